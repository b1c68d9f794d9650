package rebrac

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

func TestTheTargetPaysForLeavingTheLoggedNextAction(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		b, c := replay.Batch{NextAction: s.Floats([]float32{0, 0, 0.5, 0.5}, 2, 2)}, Config{CriticPenalty: 0.1}
		assert.InDeltaSlice(t, []float32{9.95, 10}, c.nextValue(s.Full(10, 2), s.Full(0.5, 2, 2), b).Floats(), 1e-5)
	}))
}

// Two episodes of three steps: the first runs out of time, and the second terminates.
func TestNoNextActionCrossesEpisodes(t *testing.T) {
	c := data.Columns{
		ObservationSize: 1, ActionSize: 1, Observations: []float32{0, 1, 2, 3, 4, 5}, Actions: []float32{0, 1, 2, 3, 4, 5}, Rewards: make([]float32, 6),
		Truncated: []bool{2: true, 5: false}, Terminated: []bool{5: true},
	}
	check := func(want map[float32][3]float32) {
		d, err := data.New(c)
		require.NoError(t, err)
		require.NoError(t, torch.Run(func(s *torch.Scope) {
			buffer, err := replay.New(s, d, replay.Transform{Actions: policy.ActionSpace{Low: []float32{-1}, High: []float32{1}}, RewardScale: 1}, new(Config).Request())
			if !assert.NoError(t, err) {
				return
			}
			b, got := buffer.Sample(s.Generator(0), 100), map[float32][3]float32{}
			for i, obs := range b.Obs.Floats() {
				got[obs] = [3]float32{b.NextObs.Floats()[i], b.NextAction.Floats()[i], b.Terminated.Floats()[i]}
			}
			assert.Equal(t, want, got)
		}))
	}
	check(map[float32][3]float32{0: {1, 1, 0}, 1: {2, 2, 0}, 3: {4, 4, 0}, 4: {5, 5, 0}, 5: {5, 5, 1}})
	c.NextObservations = []float32{1, 2, 2.5, 4, 5, 5.5}
	check(map[float32][3]float32{0: {1, 1, 0}, 1: {2, 2, 0}, 2: {2.5, 2, 0}, 3: {4, 4, 0}, 4: {5, 5, 0}, 5: {5.5, 5, 1}})
}
