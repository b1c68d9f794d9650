package mopo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/algos/dynamics"
	"github.com/forage-rl/forage/torch"
)

func TestThePenaltyIsTheLargestNormOfAnyMember(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		deviations := s.Floats([]float32{0.03, 0.4, 0.3, 4, 0.06, 0.8, 0.05, 1.2}, 2, 2, 2)
		penalty := (&Config{Penalty: 2.5}).penalty(dynamics.Prediction{LogVar: deviations.Square().Log()}, s.Floats([]float32{10, 1}))
		assert.InDeltaSlice(t, []float32{2.5, 12.5}, penalty.Floats(), 1e-5)
	}))
}
