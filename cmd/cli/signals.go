package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// signalError is the cause of a context that a signal cancelled.
type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return "stopped by " + unix.SignalName(e.signal) }

// Signal lets code below the command line pass the signal on to its children.
func (e signalError) Signal() syscall.Signal { return e.signal }

var stopSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGPIPE}

// stopOnSignal returns a context that SIGINT, SIGTERM, SIGHUP and SIGUSR1 cancel, as does a closed pipe on
// standard output or error. An error that wraps its [context.Cause] gives the exit status 128 + signal.
func stopOnSignal(parent context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, len(stopSignals))
	for _, s := range stopSignals {
		// Under nohup, a closed terminal must not stop the run.
		if s != syscall.SIGHUP || !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	go func() {
		s, open := <-signals
		for s == syscall.SIGPIPE && !readerHasGone() {
			s, open = <-signals
		}
		if !open {
			return
		}
		cancel(signalError{s.(syscall.Signal)})
		// A user who presses Ctrl-C again does not want to wait, and a run survives being cut off. But
		// one press can arrive twice, from the terminal and from a parent, so an echo does not count.
		first := time.Now()
		for s := range signals {
			if s == syscall.SIGINT && time.Since(first) > time.Second {
				os.Exit(128 + int(syscall.SIGINT))
			}
		}
	}()
	return ctx, sync.OnceFunc(func() {
		signal.Stop(signals)
		cancel(nil)
		close(signals)
	})
}
