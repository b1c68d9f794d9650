package play_test

import (
	"slices"
	"testing"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/internal/play"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/envtest"
	"github.com/forage-rl/forage/envs/overcooked"
	"github.com/forage-rl/forage/internal/kitchen"
	"github.com/forage-rl/forage/policy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSeatedTasksKeepTheContractAndShareRewards(t *testing.T) {
	partner := &policy.Policy{
		Observation: policy.ObservationSpace{Size: kitchen.FeatureSize}, Action: policy.ActionSpace{Choices: kitchen.Actions}, Head: policy.Head{Output: policy.Softmax},
		Layers: []policy.Layer{{
			Kind: policy.Linear, In: kitchen.FeatureSize, Out: kitchen.Actions,
			Weight: make([]float32, kitchen.FeatureSize*kitchen.Actions), Bias: make([]float32, kitchen.Actions),
		}},
	}
	seated := func(seating play.Seating) func() (envs.Env, error) {
		return func() (envs.Env, error) {
			o := overcooked.Default("asymmetric_advantages")
			o.Shaping = 1
			env, err := o.New()
			require.NoError(t, err)
			return play.Seat(env, seating)
		}
	}
	require.NoError(t, envtest.Check(seated(play.Seating{Allies: []int{1}, Partners: []*policy.Policy{partner}, Sample: true})))

	var rewards [2][]float32
	for i := range rewards {
		env, err := seated(play.Seating{Allies: []int{0, 1}, CommonReward: i == 1})()
		require.NoError(t, err)
		d, err := agent.Record(t.Context(), env, agent.RecordOptions{Steps: 30, Scripted: true})
		require.NoError(t, err)
		rewards[i] = d.AgentRewards
	}
	first := slices.Index(rewards[0], 3) &^ 1
	assert.ElementsMatch(t, []float32{3, 0}, rewards[0][first:][:2])
	assert.Equal(t, []float32{3, 3}, rewards[1][first:][:2])
}
