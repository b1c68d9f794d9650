// Package hindsight keeps whole episodes of a task with goals, and draws steps from them under other
// goals than the ones that they were played for: those that the episode went on to achieve (HER), or
// that a model expects the present policy to achieve (FGI). It also chooses goals to explore toward (HGG).
//
// Everything is in Go's memory and in the environment's units. A goal is chosen when a step is drawn,
// so what is stored never changes.
package hindsight

import (
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/forage-rl/forage/envs"
)

// Shape is the sizes of a task's episodes.
type Shape struct {
	*envs.Goals
	ObsSize, ActionSize, Horizon int
}

// Episode is T actions and the T + 1 observations around them.
type Episode struct {
	shape        *Shape
	Obs, Actions []float32
}

// Len returns T.
func (e Episode) Len() int { return len(e.Actions) / e.shape.ActionSize }

// At returns the observation of step t.
func (e Episode) At(t int) []float32 { return e.Obs[t*e.shape.ObsSize:][:e.shape.ObsSize] }

// Achieved returns φ(s_t).
func (e Episode) Achieved(t int) []float32 { return e.shape.AchievedIn(e.At(t)) }

// Episodes is a ring of the latest ones, each with room for the whole horizon.
type Episodes struct {
	Shape
	capacity     int
	obs, actions []float32
	lengths      []int32
	priorities   []float32
	added        int64
}

// NewEpisodes returns an empty ring, which takes memory only as it fills.
func NewEpisodes(shape Shape, capacity int) *Episodes {
	return &Episodes{Shape: shape, capacity: capacity}
}

// Len returns the number of episodes held.
func (b *Episodes) Len() int { return len(b.lengths) }

// Episode returns a view of one of them.
func (b *Episodes) Episode(i int) Episode {
	steps := int(b.lengths[i])
	return Episode{&b.Shape, b.obs[i*(b.Horizon+1)*b.ObsSize:][:(steps+1)*b.ObsSize], b.actions[i*b.Horizon*b.ActionSize:][:steps*b.ActionSize]}
}

// Add copies an episode in, in place of the oldest if the ring is full, and returns a view of it.
func (b *Episodes) Add(obs, actions []float32) Episode {
	i := int(b.added % int64(b.capacity))
	if b.added++; i == b.Len() {
		b.obs, b.actions = append(b.obs, make([]float32, (b.Horizon+1)*b.ObsSize)...), append(b.actions, make([]float32, b.Horizon*b.ActionSize)...)
		b.lengths, b.priorities = append(b.lengths, 0), append(b.priorities, 0)
	}
	b.lengths[i], b.priorities[i] = int32(len(actions)/b.ActionSize), 0
	e := b.Episode(i)
	copy(e.Obs, obs)
	copy(e.Actions, actions)
	return e
}

// Prioritize makes the newest episode be drawn in proportion to a weight. While all weights are zero, draws are uniform.
func (b *Episodes) Prioritize(weight float64) {
	b.priorities[(b.added-1)%int64(b.capacity)] = float32(weight)
}

// Step is a moment of an episode, and the goal to learn it under.
type Step struct {
	Episode
	T    int
	Goal []float32 // it may be a view of the episode, so replace it and never write to it
}

// Draw returns n steps, each a uniform one of a drawn episode, under their own goals.
func (b *Episodes) Draw(rng *rand.Rand, n int) []Step {
	var sums []float64
	if total := 0.0; slices.ContainsFunc(b.priorities, func(p float32) bool { return p > 0 }) {
		for _, p := range b.priorities {
			total += float64(p)
			sums = append(sums, total)
		}
	}
	steps := make([]Step, n)
	for k := range steps {
		i := rng.IntN(b.Len())
		if sums != nil {
			u := rng.Float64() * sums[len(sums)-1]
			i = sort.Search(len(sums)-1, func(i int) bool { return sums[i] > u })
		}
		e := b.Episode(i)
		t := rng.IntN(e.Len())
		steps[k] = Step{e, t, b.DesiredIn(e.At(t))}
	}
	return steps
}

// AppendObs appends the observation of step t under the step's goal.
func (s Step) AppendObs(rows []float32, t int) []float32 {
	rows = append(rows, s.At(t)...)
	copy(s.shape.DesiredIn(rows[len(rows)-s.shape.ObsSize:]), s.Goal)
	return rows
}

// AppendRow appends the observation, the next one, the action, and the reward for the step's goal.
func (s Step) AppendRow(rows []float32) []float32 {
	rows = s.AppendObs(s.AppendObs(rows, s.T), s.T+1)
	reward, size := s.shape.Reward(rows[len(rows)-s.shape.ObsSize:]), s.shape.ActionSize
	return append(append(rows, s.Actions[s.T*size:][:size]...), reward)
}

// AddState names the ring's contents in a learner's host state.
func (b *Episodes) AddState(state map[string]any, prefix string) {
	for name, value := range map[string]any{"obs": &b.obs, "actions": &b.actions, "lengths": &b.lengths, "priorities": &b.priorities, "added": &b.added} {
		state[prefix+"."+name] = value
	}
}

// Energy is how much an episode did to an object whose place is the achieved goal: the sum of each
// step's gain in potential and kinetic energy, up to a limit (Zhao and Tresp, arXiv:1810.01363).
func (e Episode) Energy() (total float64) {
	const gravity, dt, limit = 9.81, 0.04, 0.5
	before := 0.0
	for t := 1; t <= e.Len(); t++ {
		speed := envs.Distance(e.Achieved(t), e.Achieved(t-1)) / dt
		now := gravity*float64(e.Achieved(t)[2]-e.Achieved(0)[2]) + speed*speed/2
		total, before = total+min(max(now-before, 0), limit), now
	}
	return total
}
