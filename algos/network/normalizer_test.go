package network_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/torch"
)

func ExampleNormalizer() {
	err := torch.Run(func(s *torch.Scope) {
		for _, batch := range [][]float32{{1, 3}, {5, 5}, {1, 2, 3}} {
			m := network.NewNormalizer(s, 0.01)
			m.Absorb(s.Floats(batch), s.Full(1, len(batch)))
			fmt.Printf("%v: mean %.3f, variance %.3f\n", batch, m.Shift.Item(), m.Scale.Square().Item())
		}
	})
	fmt.Println(err)
	// Output:
	// [1 3]: mean 2.000, variance 1.000
	// [5 5]: mean 5.000, variance 0.010
	// [1 2 3]: mean 2.000, variance 0.667
	// <nil>
}

func TestBatchesAddUpToTheWholeStream(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batches := rapid.SliceOfN(rapid.SliceOfN(rapid.Float32Range(990, 1010), 1, 9), 1, 5).Draw(t, "batches")
		var count, sum, squares float64
		var shift, scale, back []float32
		require.NoError(t, torch.Run(func(s *torch.Scope) {
			m := network.NewNormalizer(s, 1e-4, 1)
			for _, batch := range batches {
				weights := make([]float32, len(batch)+1)
				for i, x := range batch {
					weights[i] = 1
					count, sum, squares = count+1, sum+float64(x), squares+float64(x)*float64(x)
				}
				m.Absorb(s.Floats(append(batch, -1e6), len(weights), 1), s.Floats(weights)) // the last has no weight
			}
			shift, scale, back = m.Shift.Floats(), m.Scale.Floats(), m.Undo(m.Apply(s.Full(1003, 1))).Floats()
		}))
		mean := sum / count
		require.InDelta(t, mean, shift[0], 1e-4)
		require.InDelta(t, math.Sqrt(max(squares/count-mean*mean, 1e-4)), scale[0], 1e-5)
		require.InDelta(t, 1003, back[0], 1e-3)
	})
}
