package torch

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASessionThatSharesMemoryIsCollectedOnlyOnceClosed(t *testing.T) {
	dropped := func() weak.Pointer[Session] {
		n, err := Open(Options{Device: CPU})
		require.NoError(t, err)
		require.NoError(t, n.Do(func(s *Scope) { Share(s, make([]float32, 1000)) }))
		return weak.Make(n)
	}()
	runtime.GC()
	require.NotNil(t, dropped.Value())

	require.NoError(t, dropped.Value().Close())
	runtime.GC()
	assert.Nil(t, dropped.Value())
}
