package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// workspace is an empty scratch folder in the cache, which one process holds at a time.
type workspace struct {
	cache cache
	dir   string
	lock  *os.File
}

// workspace waits for the named lock, and clears whatever an interrupted holder left.
func (c cache) workspace(ctx context.Context, name string, log func(string)) (*workspace, error) {
	w := &workspace{cache: c, dir: c.abs("work/" + name)}
	err := os.MkdirAll(filepath.Dir(w.dir), 0o777)
	if err == nil {
		w.lock, err = os.OpenFile(w.dir+".lock", os.O_RDWR|os.O_CREATE, 0o666)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to the cache: %w; set FORAGE_CACHE to a folder of your own", err)
	}
	if err = w.acquire(ctx, log); err == nil {
		err = errors.Join(os.RemoveAll(w.dir), os.Mkdir(w.dir, 0o777))
	}
	if err != nil {
		_ = w.lock.Close()
		return nil, err
	}
	return w, nil
}

func (w *workspace) acquire(ctx context.Context, log func(string)) error {
	for tries := 0; ; tries++ {
		err := syscall.Flock(int(w.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			// Some cluster file systems are mounted without locks.
			log(fmt.Sprintf("warning: cannot lock %s (%v); run only one `forage setup` at a time", w.lock.Name(), err))
			return nil
		}
		if tries == 10 {
			log("Waiting for another `forage setup`")
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (w *workspace) close() {
	_ = os.RemoveAll(w.dir) // The next holder tries again.
	_ = w.lock.Close()
}

// run runs a tool in the cache folder, with the extra variables env, and returns its output.
func (w *workspace) run(ctx context.Context, command []string, env ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = string(w.cache)
	// Wheels unpack to gigabytes, more than many a /tmp holds.
	cmd.Env = slices.Concat(cmd.Environ(), env, []string{"TMPDIR=" + w.dir})
	// The tool shares the lock: if we are killed, nobody clears the folder that it still writes.
	cmd.ExtraFiles = []*os.File{w.lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.CombinedOutput()
	if err == nil {
		return string(output), nil
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	message := fmt.Sprintf("%s failed (%v): %s", filepath.Base(command[0]), err, firstComplaint(string(output)))
	logFile := w.dir + ".log"
	if os.WriteFile(logFile, fmt.Appendf(nil, "%s\n%s", cmd, output), 0o666) == nil {
		message += "\nIts whole output is in " + logFile
	}
	return "", errors.New(message)
}

// firstComplaint picks the line of a tool's output that most likely gives the cause.
func firstComplaint(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	for i, line := range lines {
		lower := strings.ToLower(line)
		for _, mark := range []string{"error:", "error ", "undefined reference", "critical "} {
			if strings.Contains(lower, mark) && !strings.HasPrefix(lower, "warning") {
				if line = strings.TrimSpace(line); strings.HasSuffix(line, ":") && i+1 < len(lines) {
					return line + " " + strings.TrimSpace(lines[i+1])
				}
				return line
			}
		}
	}
	return strings.TrimSpace(lines[len(lines)-1])
}
