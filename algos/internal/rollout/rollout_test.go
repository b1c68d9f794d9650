package rollout_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/forage-rl/forage/algos/internal/rollout"
	"github.com/forage-rl/forage/envs"
)

// step is one step of one agent, which is the length-th of its episode.
func step(length int, outcome envs.Outcome) envs.Transitions {
	return envs.Transitions{
		Obs: []float32{0}, Next: []float32{0}, Outcomes: []envs.Outcome{outcome}, Lengths: []int{length},
		Rewards: []float64{1}, Active: []bool{true}, Terminated: []bool{outcome.Terminated},
	}
}

// An episode ends at its second step, and the third sample begins another.
func ExampleBuffer_Advantages() {
	show := func(name string, b rollout.Buffer, end envs.Outcome) {
		b.View = rollout.Observation
		for _, t := range []envs.Transitions{step(1, envs.Outcome{}), step(2, end), step(1, envs.Outcome{})} {
			b.Add([]float32{0}, t)
		}
		values, nextValues := []float32{2, 2, 0}, []float32{2, 4, 200}
		fmt.Println(name, b.Advantages(1, b.Rewards, values, nextValues, 0.5, 0.5))
	}
	show("a fall:", rollout.Buffer{}, envs.Outcome{Terminated: true})
	show("a time limit:", rollout.Buffer{}, envs.Outcome{Truncated: true})
	show("both at once:", rollout.Buffer{}, envs.Outcome{Terminated: true, Truncated: true})
	show("abandoned:", rollout.Buffer{}, envs.Outcome{})
	show("a time limit as an end:", rollout.Buffer{EndAtTimeLimits: true}, envs.Outcome{Truncated: true})
	// Output:
	// a fall: [-0.25 -1 101]
	// a time limit: [0.25 1 101]
	// both at once: [-0.25 -1 101]
	// abandoned: [0.25 1 101]
	// a time limit as an end: [-0.25 -1 101]
}

func TestViewsOfTwoCopiesWithTwoAgents(t *testing.T) {
	for _, c := range []struct {
		view         rollout.View
		states, want []float32
	}{
		{rollout.Observation, []float32{8, 9}, []float32{1, 2, 3, 4}},
		{rollout.State, []float32{8, 9}, []float32{8, 8, 9, 9}},
		{rollout.Both, []float32{8, 9}, []float32{8, 1, 8, 2, 9, 3, 9, 4}},
		{rollout.State, nil, []float32{1, 2, 1, 2, 3, 4, 3, 4}},
	} {
		b, obs := rollout.Buffer{View: c.view}, []float32{1, 2, 3, 4}
		b.Add(make([]float32, 4), envs.Transitions{
			Obs: obs, Next: obs, States: c.states, NextStates: c.states, Outcomes: make([]envs.Outcome, 2), Lengths: []int{1, 2},
			Rewards: make([]float64, 4), Active: make([]bool, 4), Terminated: make([]bool, 4),
		})
		assert.Equal(t, c.want, b.Views, c.view)
		assert.Equal(t, []bool{false, false, true, true}, b.Continues)
		task := envs.Spec{Agents: 2, Observation: envs.Unbounded(1), State: envs.Unbounded(len(c.states) / 2)}
		assert.Equal(t, len(c.want)/4, c.view.Size(task), c.view)

		b.Clear()
		assert.Zero(t, b.Len()+len(b.Views)+len(b.Active))
	}
}
