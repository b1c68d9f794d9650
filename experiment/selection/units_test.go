package selection

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
)

func TestEstimatesFollowTheLogsUnits(t *testing.T) {
	estimate := func(observed, paid, offset float32) float64 {
		rng, columns := rand.New(rand.NewPCG(1, 1)), data.Columns{ObservationSize: 1, ActionSize: 1}
		for row := range 300 {
			x, action := rng.Float32(), 2*rng.Float32()-1
			columns.Observations, columns.Actions = append(columns.Observations, observed*x), append(columns.Actions, action)
			columns.Rewards = append(columns.Rewards, paid*x*action+offset)
			columns.Terminated, columns.Truncated = append(columns.Terminated, false), append(columns.Truncated, row%10 == 9)
		}
		d, err := data.New(columns)
		require.NoError(t, err)
		c := DefaultConfig()
		c.Steps, c.Discount, c.Hidden, c.BatchSize, c.Fits, c.Threads = 200, 0.5, []int{16}, 64, 2, 1
		result, err := Rank(t.Context(), d, []Candidate{linear("copy", []float32{1 / observed}, []float32{0})}, c)
		require.NoError(t, err)
		return result.Ranking[0].Estimate
	}
	plain := estimate(1, 1, 0)
	assert.InEpsilon(t, plain*0x1p-17, estimate(0x1p-30, 0x1p-17, 0), 1e-5)
	assert.InDelta(t, plain+20/(1-0.5), estimate(1, 1, 20), 0.01)
}
