package claim

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func set[T any](t *testing.T, variable *T, value T) {
	old := *variable
	*variable = value
	t.Cleanup(func() { *variable = old })
}

func TestOneOwnerAtATime(t *testing.T) {
	for name, arrange := range map[string]func(*testing.T){
		"locks": func(*testing.T) {},
		"no locks": func(t *testing.T) {
			set(t, &fcntlLock, func(uintptr, int, *unix.Flock_t) error { return unix.ENOLCK })
		},
		"locks that other machines do not see": func(t *testing.T) {
			set(t, &fcntlLock, func(_ uintptr, _ int, lock *unix.Flock_t) error { lock.Type = unix.F_UNLCK; return nil })
			var machines atomic.Int32
			set(t, &machineID, func() string { return fmt.Sprintf("%06d", machines.Add(1)) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			set(t, &beatEvery, 10*time.Millisecond)
			arrange(t)
			for range 10 {
				path := t.TempDir()
				owners := make(chan *Claim, 4)
				var group sync.WaitGroup
				for range cap(owners) {
					group.Go(func() {
						if d, err := Acquire(path, func(string) {}); err == nil {
							owners <- d
						} else {
							assert.ErrorIs(t, err, ErrInUse)
						}
					})
				}
				group.Wait()
				require.Len(t, owners, 1)
				require.True(t, InUse(path))
				(<-owners).Release()
				require.False(t, InUse(path))
			}
		})
	}
}

func TestADeadOwnerOnAnotherMachine(t *testing.T) {
	set(t, &beatEvery, 10*time.Millisecond)
	for _, age := range []time.Duration{deadAfter - 200*time.Millisecond, time.Hour} {
		path := t.TempDir()
		stale := filepath.Join(path, Prefix+"elsewhere+1@node")
		require.NoError(t, os.WriteFile(stale, nil, 0o666))
		require.True(t, InUse(path))
		require.NoError(t, os.Chtimes(stale, time.Now(), time.Now().Add(-age)))
		c, err := Acquire(path, func(string) {})
		require.NoError(t, err)
		c.Release()
		require.NoFileExists(t, stale)
	}
}

func TestAClaimThatWasNotRenewedIsNotFresh(t *testing.T) {
	set(t, &beatEvery, time.Hour)
	c, err := Acquire(t.TempDir(), func(string) {})
	require.NoError(t, err)
	defer c.Release()
	require.True(t, c.Fresh())
	c.beat.Add(-int64(2 * beatEvery))
	require.False(t, c.Fresh())
}
