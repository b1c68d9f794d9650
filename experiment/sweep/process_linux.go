package sweep

import "syscall"

// stopWithParent makes a run save and exit when the sweep dies, even by SIGKILL.
func stopWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
