package envs

import (
	"context"
	"errors"
)

// Interruptible is an environment that waits for something outside the program, which may hang.
type Interruptible interface {
	// InterruptWhen makes a call that has waited some seconds ask cause whether to go on. If that returns an
	// error, the call fails with one that wraps it and [ErrGivenUp]. This holds until release is called.
	InterruptWhen(cause func() error) (release func())
}

// ErrGivenUp is wrapped by the error of a call that got no answer in time. The environment can then only be closed.
var ErrGivenUp = errors.New("was given up")

// Watch lets the end of ctx interrupt the environment, if it is [Interruptible], until release is called.
func Watch(ctx context.Context, env Env) (release func()) {
	if waits, is := As[Interruptible](env); is {
		return waits.InterruptWhen(func() error { return context.Cause(ctx) })
	}
	return func() {}
}
