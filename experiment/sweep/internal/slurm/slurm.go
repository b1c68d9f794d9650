// Package slurm calls Slurm's own commands: sbatch, squeue, scontrol and scancel.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrNotInstalled is the error on a machine without Slurm's commands.
var ErrNotInstalled = errors.New("not on the PATH")

// call returns a command's standard output.
func call(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	// These variables are filters, and would hide jobs that are there.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "SQUEUE_") || strings.HasPrefix(v, "SCANCEL_") || strings.HasPrefix(v, "SBATCH_WAIT=") || strings.HasPrefix(v, "SBATCH_ARRAY_INX=")
	})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case err == nil:
		return string(out), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%s is %w; run this on a machine that can submit Slurm jobs", name, ErrNotInstalled)
	}
	cause := strings.Join(strings.Fields(strings.ReplaceAll(stderr.String(), name+": ", "")), " ")
	return "", fmt.Errorf("%s failed: %s", name, cmp.Or(cause, err.Error()))
}

var arrayLimits = regexp.MustCompile(`(?m)(?:^MaxArraySize\s*=\s*|\bmax_array_tasks=)(\d+)`)

// ArrayLimit returns the most tasks that one array may have. It is 0 where arrays are turned off.
func ArrayLimit(ctx context.Context) (int, error) {
	out, err := call(ctx, "scontrol", "show", "config")
	if err != nil {
		return 0, err
	}
	return parseArrayLimit(out), nil
}

func parseArrayLimit(config string) int {
	var limits []int
	for _, match := range arrayLimits.FindAllStringSubmatch(config, -1) {
		if n, err := strconv.Atoi(match[1]); err == nil {
			limits = append(limits, n)
		}
	}
	if len(limits) == 0 {
		return 1001 // Slurm's default.
	}
	return slices.Min(limits)
}

// ErrFull is wrapped by the error of a submission that may succeed with fewer tasks, or once other jobs have ended.
var ErrFull = errors.New("no room for more jobs")

// full matches the reason that sbatch gives for MaxSubmitJobs and GrpSubmitJobs, of an association or a QOS, such
// as AssocMaxSubmitJobLimit; and its words for the cluster's MaxJobCount.
var full = regexp.MustCompile(`(Max|Grp)SubmitJob|Resource temporarily unavailable`)

// Submit queues a script and returns its job's id.
func Submit(ctx context.Context, script string, options []string) (string, error) {
	out, err := call(ctx, "sbatch", slices.Concat([]string{"--parsable"}, options, []string{script})...)
	if err != nil && full.MatchString(err.Error()) {
		return "", fmt.Errorf("%w: %w", ErrFull, err)
	}
	out = strings.TrimSpace(out)
	id, _, _ := strings.Cut(out[strings.LastIndexByte(out, '\n')+1:], ";") // A site may print notices first.
	return id, err
}

// Job is a job, or one task of an array, that Slurm has yet to finish.
type Job struct {
	ID     string // Such as "12_3".
	Index  int    // In its array, or 0.
	Script string // The last element of its script's path.
}

// Queue returns this user's unfinished jobs.
func Queue(ctx context.Context) ([]Job, error) {
	out, err := call(ctx, "squeue", "--me", "--all", "--array", "--noheader", "--states=all", "--format=%i|%T|%o")
	return parseQueue(out), err
}

// ended lists the states from which a job does not come back. Any other counts as unfinished, so a
// state that a later Slurm adds cannot cause a second submission.
var ended = []string{"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}

var queueEntry = regexp.MustCompile(`(?m)^(\d+(?:_(\d+))?)\|([A-Z_]+)\|`)

func parseQueue(out string) (jobs []Job) {
	// A script's path may hold line ends, so it runs up to the next entry.
	scripts := queueEntry.Split(out, -1)[1:]
	for i, match := range queueEntry.FindAllStringSubmatch(out, -1) {
		if !slices.Contains(ended, match[3]) {
			index, _ := strconv.Atoi(match[2]) // A plain job has none.
			jobs = append(jobs, Job{match[1], index, filepath.Base(strings.TrimSpace(scripts[i]))})
		}
	}
	return jobs
}

// Cancel ends jobs, and the whole of any array that they are part of.
func Cancel(ctx context.Context, jobs []Job) error {
	var ids []string
	for _, job := range jobs {
		if id, _, _ := strings.Cut(job.ID, "_"); !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	_, err := call(ctx, "scancel", append([]string{"--quiet"}, ids...)...)
	return err
}

// Self describes the job that this process is part of.
type Self struct {
	ID       string
	Index    int
	Restarts int
	CPUs     int // On this node; 0 if unknown.
}

// Current reads the job's own description from the environment.
func Current() Self {
	number := func(name string) int {
		n, _ := strconv.Atoi(os.Getenv(name)) // An unset variable is 0.
		return n
	}
	self := Self{os.Getenv("SLURM_JOB_ID"), number("SLURM_ARRAY_TASK_ID"), number("SLURM_RESTART_COUNT"), number("SLURM_CPUS_ON_NODE")}
	// One task of an array has the array's own number, which would stand for all of them.
	if array := os.Getenv("SLURM_ARRAY_JOB_ID"); array != "" {
		self.ID = fmt.Sprintf("%s_%d", array, self.Index)
	}
	return self
}

// Requeue puts the job back in the queue. Slurm then ends its processes.
func (s Self) Requeue(ctx context.Context) error {
	_, err := call(ctx, "scontrol", "requeue", s.ID)
	return err
}

// Quote returns text as one word of a shell script.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
