//go:build !linux

package sweep

import "syscall"

// stopWithParent can do nothing here: the runs of a sweep that dies by SIGKILL go on to their end.
func stopWithParent() *syscall.SysProcAttr { return nil }
