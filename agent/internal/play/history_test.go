package play_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/internal/play"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/policy"
)

// oldest plans a torque from the oldest angle's sine.
type oldest struct{}

func (oldest) Reset()                        {}
func (oldest) Plan(seen []float32) []float32 { return seen[1:2] }

func TestAHistoryIsWhatTheEnvironmentWouldStack(t *testing.T) {
	const frames, size, steps = 3, 3, 450 // over two ends of episodes
	weight := make([]float32, frames*size)
	for i := range weight {
		weight[i] = float32(math.Sin(float64(i + 1)))
	}
	own := &policy.Policy{
		Observation: policy.ObservationSpace{Size: size}, History: frames,
		Action: policy.ActionSpace{Low: []float32{-2}, High: []float32{2}}, Head: policy.Head{Output: policy.TanhRescale},
		Layers: []policy.Layer{{Kind: policy.Linear, In: frames * size, Out: 1, Weight: weight}},
	}
	record := func(p *policy.Policy, planner policy.Planner) *data.Dataset {
		env, err := registry.Make("Pendulum-v1", nil)
		require.NoError(t, err)
		env, err = envs.StackFrames(env, max(1, p.Observation.Frames))
		require.NoError(t, err)
		defer env.Close()
		player, err := play.New(env, play.Options{Policy: p, Planner: planner}, rand.New(rand.NewPCG(1, 2)))
		require.NoError(t, err)
		d, err := player.Record(t.Context(), steps, 1, nil)
		require.NoError(t, err)
		return d
	}
	single, stacked := record(own, nil), record(own.WithoutHistory(), nil)
	assert.Equal(t, size, single.ObservationSize)
	assert.Len(t, single.Episodes, 3)
	assert.Equal(t, stacked.Actions, single.Actions)

	single, stacked = record(own, oldest{}), record(own.WithoutHistory(), oldest{})
	for step, action := range single.Actions {
		require.Equal(t, 2*stacked.Observations[step*frames*size+1], action, step)
	}
}
