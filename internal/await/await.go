// Package await keeps a call that may hang, such as the making of a user's environment, from holding up a program's end.
package await

import (
	"context"
	"io"
	"time"
)

// grace lets a call that is merely under way finish.
const grace = 3 * time.Second

// Call returns what f does, unless ctx ends and f does not return soon after. Then it returns the context's cause and
// leaves f to itself. A result that comes too late is closed, if it can be.
func Call[T any](ctx context.Context, f func() (T, error)) (none T, err error) {
	if ctx.Done() == nil {
		return f()
	}
	type outcome struct {
		result T
		err    error
	}
	done, abandoned := make(chan outcome), make(chan struct{})
	defer close(abandoned)
	go func() {
		result, err := f()
		select {
		case done <- outcome{result, err}:
		case <-abandoned:
			if closer, closes := any(result).(io.Closer); closes && err == nil {
				_ = closer.Close() // Nobody is left to tell.
			}
		}
	}()
	late, release := Linger(ctx, grace)
	defer release()
	select {
	case o := <-done:
		return o.result, o.err
	case <-late.Done():
		return none, context.Cause(late)
	}
}

// Linger returns a context that ends some time after its parent, with the same cause.
func Linger(parent context.Context, delay time.Duration) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		time.AfterFunc(delay, func() { cancel(context.Cause(parent)) })
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
