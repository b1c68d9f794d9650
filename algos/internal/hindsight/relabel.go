package hindsight

import (
	"math"
	"math/rand/v2"
	"slices"
)

// HER is hindsight experience replay (Andrychowicz et al., arXiv:1707.01495).
// Package her explains its settings.
type HER struct {
	Strategy string
	Ratio    float64
}

// future returns φ(s_j), for a uniform j from t + 1 to T.
func (s Step) future(rng *rand.Rand) []float32 { return s.Achieved(s.T + 1 + rng.IntN(s.Len()-s.T)) }

// Relabel replaces the goals of some of the steps.
func (c HER) Relabel(rng *rand.Rand, steps []Step) {
	for i, s := range steps {
		switch {
		case rng.Float64() >= c.Ratio:
		case c.Strategy == "final":
			steps[i].Goal = s.Achieved(s.Len())
		default:
			steps[i].Goal = s.future(rng)
		}
	}
}

// Imagine takes one step of the exploring policy in a model, from each of many observations. The next ones keep their goals.
type Imagine func(obs []float32) (actions, next []float32)

// FGI is foresight goal inference (Zhu et al., arXiv:2105.06350).
// Package her explains its settings.
type FGI struct {
	Length   int
	Share    float64
	Steering string
}

// Relabel gives each step a goal that lies k steps ahead of the observation that it led to. If k is
// at most F, that is where the present policy would get to in the model; otherwise it is HER's.
// Only the goal is imagined. All the rollouts advance together, in at most F calls.
func (c FGI) Relabel(rng *rand.Rand, steps []Step, imagine Imagine) {
	type rollout struct{ step, k int }
	var rollouts []rollout
	for i, s := range steps {
		k := 1 + rng.IntN(s.Len()-s.T)
		if k > c.Length || c.Steering != "own" {
			steps[i].Goal = s.future(rng)
		}
		if k <= c.Length {
			rollouts = append(rollouts, rollout{i, k})
		}
	}
	// The longest come first, so that those still under way are always the first rows.
	slices.SortStableFunc(rollouts, func(a, b rollout) int { return b.k - a.k })
	var obs []float32
	for _, r := range rollouts {
		obs = steps[r.step].AppendObs(obs, steps[r.step].T+1)
	}
	for k, n := 1, len(rollouts); n > 0; k++ {
		shape := steps[0].shape
		_, obs = imagine(obs[:n*shape.ObsSize])
		for ; n > 0 && rollouts[n-1].k == k; n-- {
			steps[rollouts[n-1].step].Goal = shape.AchievedIn(obs[(n-1)*shape.ObsSize:])
		}
	}
}

// Branch imagines an episode of the ring's whole horizon from each step, with its goal fixed, and adds
// those that stay finite. This is UMPO, MapGo's universal model-based policy optimisation.
func (b *Episodes) Branch(from []Step, imagine Imagine) {
	observations, actions := make([][]float32, b.Horizon+1), make([][]float32, b.Horizon)
	for _, s := range from {
		observations[0] = s.AppendObs(observations[0], s.T)
	}
	for t := range b.Horizon {
		actions[t], observations[t+1] = imagine(observations[t])
	}
	column := func(into []float32, steps [][]float32, i, size int) []float32 {
		for _, rows := range steps {
			into = append(into, rows[i*size:][:size]...)
		}
		return into
	}
	var obs, acted []float32
	for i := range from {
		obs, acted = column(obs[:0], observations, i, b.ObsSize), column(acted[:0], actions, i, b.ActionSize)
		if !slices.ContainsFunc(obs, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }) {
			b.Add(obs, acted)
		}
	}
}
