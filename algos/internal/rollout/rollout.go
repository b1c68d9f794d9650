// Package rollout keeps the latest T steps of a vector of environments, and estimates how much
// better than expected each action turned out.
//
// A row is one agent of one copy. With R rows, the sample of row r at step t has the index t R + r.
// Everything is in Go's memory, so a step of the environments costs no tensor operation.
package rollout

import (
	"slices"

	"github.com/forage-rl/forage/envs"
)

// View is what a critic sees.
type View string

// The views. A task that declares no state has as its state the observations of all its agents.
const (
	Observation View = "observation"
	State       View = "state"
	Both        View = "both" // the state, then the agent's own observation
)

// Size returns the length of one agent's view of a task.
func (v View) Size(task envs.Spec) int {
	blank := make([]float32, task.ObservationSize())
	return len(v.append(nil, blank, make([]float32, task.State.Size()), task.NumAgents(), 1)) / task.NumAgents()
}

// append adds the view of every row.
func (v View) append(views, obs, states []float32, agents, copies int) []float32 {
	if v == Observation {
		return append(views, obs...)
	}
	if len(states) == 0 {
		states = obs
	}
	obsSize, stateSize := len(obs)/(agents*copies), len(states)/copies
	for row := range agents * copies {
		views = append(views, states[row/agents*stateSize:][:stateSize]...)
		if v == Both {
			views = append(views, obs[row*obsSize:][:obsSize]...)
		}
	}
	return views
}

// Buffer is a rollout. Its slices hold the samples so far, in the environment's units.
type Buffer struct {
	Obs, Actions []float32
	Masks        []bool // empty unless the task forbids choices
	// Views are what the critic sees before each action, and NextViews after it: at an episode's end
	// its final moment, not the next one's first.
	Views, NextViews []float32
	Rewards          []float32
	Active           []bool // the agent was still in play
	Continues        []bool // the step was not its episode's first
	Terminated       []bool // nothing more can be earned

	// View is what the critic sees. EndAtTimeLimits counts a truncated episode as terminated.
	View            View
	EndAtTimeLimits bool
}

// Len returns the number of samples.
func (b *Buffer) Len() int { return len(b.Rewards) }

// Add appends one step of every copy.
func (b *Buffer) Add(actions []float32, t envs.Transitions) {
	copies := len(t.Outcomes)
	agents := len(t.Rewards) / copies
	b.Obs, b.Actions, b.Masks = append(b.Obs, t.Obs...), append(b.Actions, actions...), append(b.Masks, t.Masks...)
	b.Views = b.View.append(b.Views, t.Obs, t.States, agents, copies)
	b.NextViews = b.View.append(b.NextViews, t.Next, t.NextStates, agents, copies)
	b.Active = append(b.Active, t.Active...)
	for row, reward := range t.Rewards {
		b.Rewards = append(b.Rewards, float32(reward))
		// Going by the length also notices an episode that was abandoned and never ended.
		b.Continues = append(b.Continues, t.Lengths[row/agents] > 1)
		b.Terminated = append(b.Terminated, t.Terminated[row] || b.EndAtTimeLimits && t.Outcomes[row/agents].Truncated)
	}
}

// State returns pointers to the slices by name, as a learner's host state takes them.
func (b *Buffer) State() map[string]any {
	return map[string]any{
		"obs": &b.Obs, "actions": &b.Actions, "masks": &b.Masks, "views": &b.Views, "next_views": &b.NextViews,
		"rewards": &b.Rewards, "active": &b.Active, "continues": &b.Continues, "terminated": &b.Terminated,
	}
}

// Clear empties the buffer, and keeps its memory.
func (b *Buffer) Clear() {
	for _, column := range b.State() {
		switch c := column.(type) {
		case *[]float32:
			*c = (*c)[:0]
		case *[]bool:
			*c = (*c)[:0]
		}
	}
}

// Advantages is generalised advantage estimation (Schulman et al., arXiv:1506.02438, equation 16)
// over a buffer of R rows, given each sample's reward and the values of its two views:
//
//	δ = r + γ (1 - terminated) V(next) - V
//	A = δ + γ λ A', where A' is that of the row's next step if the same episode goes on there
//
// So an episode that was cut short, by a time limit or by the rollout's end, keeps the value of
// where it stood.
func (b *Buffer) Advantages(rows int, rewards, values, nextValues []float32, discount, lambda float64) []float32 {
	advantages := make([]float32, b.Len())
	for i := range slices.Backward(advantages) {
		a := float64(rewards[i]) - float64(values[i])
		if !b.Terminated[i] {
			a += discount * float64(nextValues[i])
			if next := i + rows; next < len(advantages) && b.Continues[next] {
				a += discount * lambda * float64(advantages[next])
			}
		}
		advantages[i] = float32(a)
	}
	return advantages
}
