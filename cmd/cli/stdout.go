package cli

import (
	"cmp"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// checkedWriter keeps the first error of its writes, so that those who print need not look at each.
type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// surviveClosedPipes makes a write to a closed standard output or error fail, where Go would end the process at once.
// The signal is caught and not ignored, since children would inherit that.
func surviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// readerHasGone tells a SIGPIPE from standard output or error from that of any other pipe, such as Python's.
func readerHasGone() bool {
	streams := []unix.PollFd{{Fd: int32(syscall.Stdout)}, {Fd: int32(syscall.Stderr)}}
	_, _ = unix.Poll(streams, 0) // If it fails, the next write brings the signal again.
	return (streams[0].Revents|streams[1].Revents)&(unix.POLLERR|unix.POLLHUP) != 0
}
