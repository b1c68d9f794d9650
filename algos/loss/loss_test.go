package loss_test

import (
	"fmt"
	"log"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/torch"
)

func TestTheBestValueForZerosAndOnesIsTheExpectile(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		for _, tau := range []float64{0.5, 0.7, 0.9} {
			slope := func(at float64) float64 {
				v := s.Variable(s.Full(at))
				return torch.Grad(loss.Expectile(s.Floats([]float32{0, 1}).Sub(v), tau).Mean(), v)[0].Item()
			}
			assert.InDelta(t, 0, slope(tau), 1e-6)
			assert.Negative(t, slope(tau-0.01))
			assert.Positive(t, slope(tau+0.01))
		}
	}))
}

func TestARelativeMeanIsDividedByTheSizeOrItsFloor(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		for least, size := range map[float64]float32{0: 2, 1.5: 2, 8: 8} {
			q := s.Variable(s.Floats([]float32{3, -1}))
			relative := loss.RelativeMean(q, least)
			assert.InDelta(t, 1/size, relative.Item(), 1e-6)
			assert.InDeltaSlice(t, []float32{0.5 / size, 0.5 / size}, torch.Grad(relative, q)[0].Floats(), 1e-6)
		}
	}))
}

func TestWeightsAreCappedAndPassNoGradient(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		advantage, surprise := s.Variable(s.Floats([]float32{-1, 2})), s.Variable(s.Floats([]float32{1, 1}))
		gradients := torch.Grad(loss.ExpWeight(advantage, 3, 100).Mul(surprise).Sum(), surprise, advantage)
		assert.InDeltaSlice(t, []float32{0.049787, 100}, gradients[0].Floats(), 1e-6)
		assert.Equal(t, []float32{0, 0}, gradients[1].Floats())
	}))
}

func TestLossesRefuseShapesThatWouldBroadcast(t *testing.T) {
	for _, f := range []func(x, y torch.Tensor) torch.Tensor{
		loss.MSE, loss.Huber, func(x, y torch.Tensor) torch.Tensor { return loss.TDTarget(x, y, x, 0.9) },
	} {
		assert.ErrorContains(t, torch.Run(func(s *torch.Scope) { f(s.Zeros(3), s.Zeros(3, 1)) }), "[3] and [3 1] differ")
	}
}

// Errors of 0.5 and 3 cost 0.125 and 2.5.
func ExampleHuber() {
	if err := torch.Run(func(s *torch.Scope) {
		fmt.Println(loss.Huber(s.Floats([]float32{0.5, -3}), s.Zeros(2)).Item())
	}); err != nil {
		log.Fatal(err)
	}
	// Output: 1.3125
}
