package policy_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/policy"
)

func TestASkillLastsItsSteps(t *testing.T) {
	// The skill is a tenth of the observation, and the action is the observation plus 100 times the skill.
	p := &policy.Policy{
		Observation: policy.ObservationSpace{Size: 1}, Action: policy.ActionSpace{Low: []float32{-500}, High: []float32{500}}, Head: policy.Head{Output: policy.Clip},
		Layers: []policy.Layer{{Kind: policy.JoinSkill, In: 1, Out: 2}, {Kind: policy.Linear, In: 2, Out: 1, Weight: []float32{1, 100}}},
		Skills: &policy.Skills{Size: 1, Steps: 3, Head: policy.Head{Output: policy.Clip}, Layers: []policy.Layer{{Kind: policy.Linear, In: 1, Out: 1, Weight: []float32{0.1}}}},
	}
	var file bytes.Buffer
	require.NoError(t, p.Write(&file))
	saved, err := policy.Read(&file)
	require.NoError(t, err)
	actor, err := saved.NewActor()
	require.NoError(t, err)
	act := func(observations ...float32) (actions []float32) {
		for _, x := range observations {
			action, err := actor.Act([]float32{x})
			require.NoError(t, err)
			actions = append(actions, action[0])
		}
		return actions
	}
	assert.InDeltaSlice(t, []float32{11, 12, 13, 44, 45}, act(1, 2, 3, 4, 5), 1e-4)
	actor.Reset()
	assert.InDeltaSlice(t, []float32{66}, act(6), 1e-4)
	actor.Follow([]float32{-1})
	assert.InDeltaSlice(t, []float32{-99, -98, -97, 44}, act(1, 2, 3, 4), 1e-4)

	p.Skills.Size = 2
	require.ErrorContains(t, p.Validate(), "a skill of their size")
	p.Skills = nil
	require.ErrorContains(t, p.Validate(), "skills:")
}
