package loss_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/torch"
)

func TestPPOLossesOnPaper(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		ratio := s.Variable(s.Floats([]float32{0.5, 1, 1.5, 0.5, 1, 1.5}))
		gain := loss.Surrogate(ratio, s.Floats([]float32{2, 2, 2, -2, -2, -2}), 0.2)
		assert.InDeltaSlice(t, []float32{1, 2, 2.4, -1.6, -2, -3}, gain.Floats(), 1e-6)
		// A step that has gone far enough the right way is left alone, and one that went wrong is undone.
		assert.Equal(t, []float32{2, 2, 0, 0, -2, -2}, torch.Grad(gain.Sum(), ratio)[0].Floats())

		errors := s.Floats([]float32{12, -2})
		assert.Equal(t, []float32{70, 2}, loss.Errors(errors, s.Zeros(2), 10).Floats())
		assert.Equal(t, []float32{144, 4}, loss.Errors(errors, s.Zeros(2), 0).Floats())

		assert.Equal(t, []float32{1.25}, loss.Bounds(s.Floats([]float32{1.5, -2, 0.3}, 1, 3)).Floats())
	}))
}
