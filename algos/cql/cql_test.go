package cql

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/torch"
)

// Each of ten uniform actions in [-1, 1]² stands for an area of 4.
func TestAFlatCriticHasTheGapOfTheSamplesArea(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		_, logDensity := drawUniform(s.Generator(0), 10, 3, 2)
		for _, gap := range importanceSampled(s.Full(7, 2, 10, 3), logDensity, 1).Plus(-7).Floats() {
			assert.InDelta(t, math.Log(40), gap, 1e-5)
		}
	}))
}

func TestTheDiscreteGapIsACrossEntropy(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		action := torch.From(s, []int64{1})
		assert.InDelta(t, math.Log(4), discreteGap(s.Full(-3, 1, 4), action).Item(), 1e-6)
		q := s.Variable(s.Floats([]float32{1, 2, 3, 4}, 1, 4).Log())
		assert.InDeltaSlice(t, []float32{0.1, 0.2 - 1, 0.3, 0.4}, torch.Grad(discreteGap(q, action), q)[0].Floats(), 1e-6)
	}))
}
