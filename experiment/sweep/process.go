package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/atomicfile"
)

// stopSignals are those on which a run saves and exits. That is no failure.
var stopSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1}

// train runs a job to its end or until it is stopped, and returns the cause if it failed.
func (p *pool) train(ctx context.Context, j job, threads int, env []string, say func(string)) error {
	config := filepath.Join(p.folder.Dir, workDir, j.Folder+".yaml")
	if err := atomicfile.WriteFile(config, []byte(j.Config)); err != nil {
		return err
	}
	args := []string{"train", j.Algo, "--config", config, "--out", p.folder.Path(j.Run)}
	if threads > 0 {
		args = append(args, "--threads", strconv.Itoa(threads))
	}
	if len(j.DataHashes) > 0 {
		args = append(args, "--"+DataHashesFlag, strings.Join(j.DataHashes, ","))
	}
	for {
		// The runs of a sweep that was killed may still be saving.
		for tries := 0; ctx.Err() == nil && rundir.InUse(p.folder.Path(j.Run)); tries++ {
			if tries == 20 {
				say(fmt.Sprintf("%s is in use by another process; waiting for it", j.Folder))
			}
			time.Sleep(100 * time.Millisecond)
		}
		if err := cmp.Or(j.checkInputs(), j.checkProgram(p.program)); err != nil {
			return err
		}
		err := p.start(ctx, j, args, env, nil, say)
		if err == nil || !strings.Contains(err.Error(), " is "+rundir.ErrInUse.Error()+" (") {
			return err
		}
		time.Sleep(time.Second)
	}
}

// start runs the program once. What it prints goes to the run's log, or its result to stdout if that is set.
func (p *pool) start(ctx context.Context, j job, args, env []string, stdout io.Writer, say func(string)) error {
	log, err := os.OpenFile(filepath.Join(p.folder.Dir, logDir, j.Folder+".log"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer log.Close()
	from, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, p.program, args...)
	// Runs are separate, even where a launcher started the sweep.
	cmd.Env, cmd.Stdout, cmd.Stderr = append(append(os.Environ(), env...), "FORAGE_MPI=off"), cmp.Or[io.Writer](stdout, log), log
	// Always SIGTERM: a Go program that has yet to set its handlers would ignore SIGUSR1.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.SysProcAttr = stopWithParent()

	// The kernel signals the child when the thread that started it ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); ctx.Err() != nil && err != nil {
		return nil
	} else if err != nil {
		return err
	}
	exited, exit := context.WithCancel(context.Background())
	killed := make(chan bool)
	go func() { killed <- killIfDeaf(ctx, exited, cmd.Process, p.folder.Path(j.Run)) }()
	err = cmd.Wait()
	exit()
	if <-killed {
		say(j.Folder + " did not stop when told to, and was killed; it keeps its last checkpoint")
		return nil
	}
	if cmd.ProcessState == nil {
		return err
	}
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	signal := syscall.Signal(status.ExitStatus() - 128)
	if status.Signaled() {
		signal = status.Signal()
	}
	switch {
	case cmd.ProcessState.Success() || slices.Contains(stopSignals, signal):
		return nil
	case status.Signaled() && signal == syscall.SIGKILL:
		return errors.New("killed by SIGKILL, perhaps for lack of memory")
	case status.Signaled():
		return fmt.Errorf("killed by %s", unix.SignalName(signal))
	}
	return errors.New(cmp.Or(lastError(log, from), cmd.ProcessState.String()))
}

// lastError returns the error that a run printed after the offset from, if it printed one.
func lastError(log *os.File, from int64) string {
	end, err := log.Seek(0, io.SeekEnd)
	if err != nil || end < from {
		return ""
	}
	tail := make([]byte, min(end-from, 16<<10))
	n, _ := log.ReadAt(tail, end-int64(len(tail))) // Whatever was read will do.
	text := "\n" + string(tail[:n])
	const mark = "\nforage: "
	if i := strings.LastIndex(text, mark); i >= 0 {
		return strings.ReplaceAll(strings.TrimSpace(text[i+len(mark):]), "\n", "; ")
	}
	return ""
}
