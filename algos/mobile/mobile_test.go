package mobile

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/torch"
)

func TestOnlyImaginedRowsAreInconsistent(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		assert.InDeltaSlice(t, []float32{0, math.Sqrt2, 0}, inconsistency(s.Floats([]float32{1, 7, 3, 7}, 2, 2), 1).Floats(), 1e-6)
	}))
}
