package rundir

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
				path := filepath.Join(t.TempDir(), "run")
				owners := make(chan *Dir, 4)
				var group sync.WaitGroup
				for range cap(owners) {
					group.Go(func() {
						if d, err := Open(path, Options{Force: true}); err == nil {
							owners <- d
						} else {
							assert.ErrorIs(t, err, ErrInUse)
						}
					})
				}
				group.Wait()
				require.Len(t, owners, 1)
				require.True(t, InUse(path))
				require.NoError(t, (<-owners).Close())
				require.False(t, InUse(path))
			}
		})
	}
}

func TestAnotherProcessIsRefused(t *testing.T) {
	path := t.TempDir()
	d := started(t, path, Options{}, Info{Algo: "sum"})
	require.True(t, InUse(path)) // Looking must not drop the lock.
	out, err := child(t, path, 0).Output()
	require.Error(t, err)
	require.Contains(t, string(out), "is in use by another process")
	require.NoError(t, d.Close())
	require.NoError(t, child(t, path, 0).Run())
}

func TestADeadOwnerOnAnotherMachine(t *testing.T) {
	set(t, &beatEvery, 10*time.Millisecond)
	for _, age := range []time.Duration{deadAfter - 200*time.Millisecond, time.Hour} {
		path := t.TempDir()
		stale := filepath.Join(path, claimPrefix+"elsewhere+1@node")
		writeFile(t, stale, "", "")
		require.True(t, InUse(path))
		require.NoError(t, os.Chtimes(stale, time.Now(), time.Now().Add(-age)))
		require.NoError(t, started(t, path, Options{}, Info{}).Close())
		require.NoFileExists(t, stale)
	}
}

func TestAnOwnerTakenForDeadWritesNoMore(t *testing.T) {
	path := t.TempDir()
	frozen := started(t, path, Options{}, Info{})
	require.NoError(t, os.Remove(frozen.claim.file.Name()))
	frozen.claim.beat.Add(-int64(deadAfter))
	next := started(t, path, Options{}, Info{})

	require.ErrorContains(t, frozen.Log(1, map[string]float64{"a": 1}), "taken over")
	require.ErrorContains(t, frozen.SaveCheckpoint(1, nil, nil), "taken over")
	require.ErrorContains(t, frozen.Finish(Result{Status: Failed}), "taken over")
	require.NoError(t, frozen.Close())
	require.True(t, InUse(path))
	require.NoError(t, next.Close())
	require.Equal(t, "step\n", readFile(t, path, metricsFile))
}
