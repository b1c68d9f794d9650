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
)

// findPrograms returns those of the named programs that exist. The paths are absolute, as tools run in another folder.
func findPrograms(names ...string) (paths []string) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			if path, err = filepath.Abs(path); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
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
