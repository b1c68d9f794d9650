package replay

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

var units = Transform{
	Observations: policy.Normalizer{Shift: []float32{10}, Scale: []float32{2}, Clip: 50},
	Actions:      policy.ActionSpace{Low: []float32{200}, High: []float32{900}, Columns: []string{"rpm"}},
	RewardScale:  2, RewardShift: -1,
}

// twoEpisodes has no stored successors. The first runs out of time, and the second terminates.
func twoEpisodes(t *testing.T) *data.Dataset {
	t.Helper()
	d, err := data.New(data.Columns{
		ObservationSize: 1, ActionSize: 1, Observations: []float32{10, 12, 14, 16, 18, 20},
		Actions: []float32{200, 375, 550, 725, 900, 200}, Rewards: []float32{0, 1, 2, 3, 4, 5},
		Truncated: []bool{false, false, true, false, false, false}, Terminated: []bool{false, false, false, false, false, true},
	})
	require.NoError(t, err)
	return d
}

func values(x torch.Tensor) []float32 {
	return slices.Compact(slices.Sorted(slices.Values(x.Floats())))
}

func TestNoTransitionCrossesEpisodes(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		buffer, err := NewWithNextActions(s, twoEpisodes(t), units)
		require.NoError(t, err)
		require.Equal(t, 5, buffer.Len())
		b := buffer.Rows(s.Arange(5).To(torch.Int64))
		assert.Equal(t, []float32{0, 1, 3, 4, 5}, b.Obs.Floats())
		assert.Equal(t, []float32{-1, -0.5, 0.5, 1, -1}, b.Action.Floats())
		assert.Equal(t, []float32{-1, 1, 5, 7, 9}, b.Reward.Floats())
		assert.Equal(t, []float32{0, 0, 0, 0, 1}, b.Terminated.Floats())
		assert.Equal(t, []float32{1, 2, 4, 5}, b.NextObs.Floats()[:4])
		assert.Equal(t, []float32{-0.5, 0, 1, -1}, b.NextAction.Floats()[:4])

		all, err := NewDemonstrations(s, twoEpisodes(t), units)
		require.NoError(t, err)
		assert.Equal(t, []float32{0, 1, 2, 3, 4, 5}, values(all.Sample(s.Generator(1), 300).Obs))
	}))
}

func TestTheOldestAddedRowsGiveWayAndTheDatasetStays(t *testing.T) {
	// A strict session copies rows to its tables, as a GPU does.
	for _, strict := range []bool{false, true} {
		require.NoError(t, torch.RunWith(torch.Options{Strict: strict}, func(s *torch.Scope) {
			b, err := NewGrowing(s, GrowingConfig{Capacity: 3, ObsSize: 1, Start: twoEpisodes(t)}, units)
			require.NoError(t, err)
			for i := range 7 {
				if b.Add(Transition{Obs: []float32{float32(30 + 2*i)}, NextObs: []float32{0}, Action: []float32{0}}); i == 1 {
					b.Flush()
					assert.Equal(t, []float32{0, 1, 3, 4, 5, 10, 11}, values(b.Sample(s.Generator(1), 300).Obs))
				}
			}
			b.Flush()
			assert.Equal(t, []float32{0, 1, 3, 4, 5, 14, 15, 16}, values(b.Sample(s.Generator(1), 300).Obs))
		}))
	}
}

func TestRecentKeepsTheWantedRowsOfTheLastRounds(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		b, err := NewRecent(s, 1, 1, 2, 3)
		require.NoError(t, err)
		for round, want := range [][]float32{{0, 2}, {0, 2, 10, 12}, {10, 12, 20, 22}, {20, 22, 30, 32}, {30, 32, 40, 42}} {
			x := s.Arange(3).To(torch.Float32).Plus(float64(10 * round))
			column := x.Unsqueeze(1)
			b.BeginRound()
			b.Add(Batch{Obs: column, Action: column, NextObs: column.Plus(1), Reward: x.Neg(), Terminated: s.Zeros(3)}, torch.From(s, []bool{true, false, true}))
			drawn := b.Sample(s.Generator(1), 200)
			assert.Equal(t, want, values(drawn.Obs))
			assert.Equal(t, want, values(drawn.Reward.Neg()))
		}
	}))
}

func TestDataThatDoesNotFitNamesBothSizes(t *testing.T) {
	require.NoError(t, roomFor(1<<30, 1<<30, "cuda:0"))
	assert.ErrorContains(t, roomFor(3<<30, 1<<29, "cuda:1"), "needs 3.00 GiB on cuda:1, which has 0.50 GiB free")
}

func TestATransformSurvivesJSON(t *testing.T) {
	text, err := json.Marshal(units)
	require.NoError(t, err)
	var back Transform
	require.NoError(t, json.Unmarshal(text, &back))
	assert.Equal(t, units, back)
}
