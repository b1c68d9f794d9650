package mpi

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

func number(names ...string) int {
	for _, name := range names {
		if n, err := strconv.Atoi(os.Getenv(name)); err == nil {
			return n
		}
	}
	return 0
}

// launched returns how many copies of this command a launcher has started, or 0.
func launched() int {
	byHydra := os.Getenv("MPI_LOCALNRANKS") != "" // MPICH's mpirun, whose PMI_SIZE srun sets too
	if task := number("SLURM_TASK_PID"); task > 0 && !byHydra && (isTerminalSession(task) || isBatchScript(task)) {
		return number("OMPI_COMM_WORLD_SIZE")
	}
	return number("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
}

// isTerminalSession reports whether Slurm's task is a shell that this command was typed in, as after
// "srun -n 4 --pty bash". The variables cannot tell: an srun that is typed there hands them on to its tasks.
func isTerminalSession(task int) bool {
	input, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", task))
	if !strings.HasPrefix(input, "/dev/pts/") {
		return false
	}
	// A script keeps its commands in its own process group, and a bare shell has only options.
	group, err := syscall.Getpgid(task)
	hasScript := slices.ContainsFunc(argumentsOf(task), func(word string) bool { return !strings.HasPrefix(word, "-") })
	return err == nil && group != syscall.Getpgrp() || !hasScript
}

// isBatchScript reports whether the task is a job's script, which has the variables of the shell that submitted it.
func isBatchScript(task int) bool {
	return slices.ContainsFunc(argumentsOf(task), func(word string) bool { return filepath.Base(word) == "slurm_script" })
}

func argumentsOf(process int) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", process)) // Without it, there are none.
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")[1:]
}
