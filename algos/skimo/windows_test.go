package skimo

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// countFrom returns an episode that terminates, with the observations first, first + 1 and so on.
func countFrom(first, skills int) (episode []replay.Transition) {
	for i := range skills {
		x := float32(first + i)
		episode = append(episode, replay.Transition{Obs: []float32{x}, NextObs: []float32{x + 1}, First: i == 0, Terminated: i == skills-1})
	}
	return episode
}

func TestTheLastWindowIsTheLikeliest(t *testing.T) {
	const draws = 40_000
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		l := &learner{scope: s}
		l.cfg.Window, l.cfg.BatchSize, l.cfg.BufferSize = 5, draws, 30
		buffer, err := replay.NewRing(s, replay.RingConfig{Request: l.cfg.Request(), Capacity: 30, ObsSize: 1}, replay.Transform{Actions: policy.ActionSpace{Low: []float32{0}}})
		require.NoError(t, err)
		l.buffer, l.sampling, l.starts = buffer, rand.New(rand.NewPCG(1, 1)), s.Zeros(draws).To(torch.Int64)
		keep := func(episode []replay.Transition) error {
			l.keep(episode)
			return l.checkWindows()
		}
		require.ErrorContains(t, keep(countFrom(100, 4)), "a window is 5 skills, but the longest episode so far has 4")
		require.ErrorContains(t, keep(countFrom(100, 31)), "buffer_size is 30, but an episode has up to 31 skills")
		require.NoError(t, keep(countFrom(200, 20)))
		require.NoError(t, keep(countFrom(0, 20))) // which takes the place of that one

		l.chooseStarts()
		w, shares := l.windows(s), map[float32]float64{}
		last, terminated := w.obs.Select(0, 5).Floats(), w.terminated.Floats()[4*draws:]
		for b, first := range w.obs.Select(0, 0).Floats() {
			shares[first] += 1.0 / draws
			require.Equal(t, first+5, last[b])
			require.Equal(t, first == 15, terminated[b] == 1)
		}
		require.Len(t, shares, 16)
		for start, share := range shares {
			assert.InDelta(t, map[bool]float64{true: 0.25, false: 0.05}[start == 15], share, 0.007)
		}
	}))
}
