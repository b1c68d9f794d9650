package await

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type resource struct{ closed bool }

func (r *resource) Close() error { r.closed = true; return nil }

func TestOnlyACallThatOutlastsTheGraceIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		made, stopped := &resource{}, errors.New("stopped")
		takes := func(d time.Duration) func() (*resource, error) {
			return func() (*resource, error) { time.Sleep(d); return made, nil }
		}
		_, err := Call(ctx, takes(time.Hour))
		require.NoError(t, err)
		cancel(stopped)
		_, err = Call(ctx, takes(grace/2))
		require.NoError(t, err)
		assert.False(t, made.closed)

		_, err = Call(ctx, takes(time.Hour))
		require.ErrorIs(t, err, stopped)
		time.Sleep(2 * time.Hour)
		synctest.Wait()
		assert.True(t, made.closed)
	})
}
