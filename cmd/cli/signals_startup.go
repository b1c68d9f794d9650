package cli

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// exitOnSIGUSR1 is for a time when there is nothing to save yet, and making an environment may hang. The other signals
// of [stopOnSignal] then end the program, but Go would ignore this one.
func exitOnSIGUSR1() (release func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	go func() {
		if _, received := <-signals; received {
			os.Exit(128 + int(syscall.SIGUSR1))
		}
	}()
	return sync.OnceFunc(func() {
		signal.Stop(signals)
		close(signals)
	})
}
