package selection

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

// horizons is how many times 1 / (1 - γ) backups a fit makes, which leaves e⁻⁵ of its first guess.
const horizons = 5

// valueScale relates a network's output x to a value, middle + unit x, so that one rate suits any rewards.
type valueScale struct {
	middle, unit float64
	low, high    float64 // no return lies outside these
}

func (l *log) valueScale(discount float64) valueScale {
	n, mean, squares, ends := float64(len(l.rows)), 0.0, 0.0, 0.0
	least, most := math.Inf(1), math.Inf(-1)
	for _, row := range l.rows {
		r := float64(l.Rewards[row])
		mean, squares, least, most = mean+r/n, squares+r*r/n, min(least, r), max(most, r)
		if l.Terminated[row] {
			ends += 1 / n
		}
	}
	// This many steps count, if episodes end at the log's average rate.
	steps, spread := 1/(1-discount*(1-ends)), math.Sqrt(max(0, squares-mean*mean))
	v := valueScale{middle: mean * steps, low: least / (1 - discount), high: most / (1 - discount)}
	if ends > 0 {
		v.low, v.high, spread = min(v.low, least), max(v.high, most), max(spread, math.Abs(mean))
	}
	v.unit = cmp.Or(spread*steps/10, 1)
	return v
}

// episodeWeights returns each fit's weight for each episode, [episodes,fits], as in the Bayesian bootstrap.
func (c *Config) episodeWeights(episodes int) []float32 {
	rng, weights := rand.New(rand.NewPCG(uint64(c.Seed), 0)), make([]float32, episodes*c.Fits)
	for i := range weights {
		weights[i] = float32(rng.ExpFloat64())
	}
	return weights
}

// starts returns the first row of each episode, except those that only go on past a terminal.
func (l *log) starts() (rows []int64) {
	for _, e := range l.Episodes {
		if !e.Continues() {
			rows = append(rows, int64(e.Start))
		}
	}
	return rows
}

// The columns that a fit adds to the log's: the policy's next action, and the bootstrap weights.
const answerColumn, weightColumn = "answer", "weights"

// units are those of a fit for a policy that sees so many frames.
func (l *log) units(frames int) replay.Transform {
	return replay.Transform{Actions: l.actions, Observations: policy.Normalizer{Shift: slices.Repeat(l.shift, frames), Scale: slices.Repeat(l.scale, frames)}}
}

// store returns the usable rows. A policy's value depends on all that it sees, so they have its history.
func (l *log) store(s *torch.Scope, a answers, weights torch.Tensor) (*replay.Store, error) {
	store, err := replay.New(s, l.Dataset, l.units(a.frames), replay.Request{History: a.frames})
	if err != nil {
		return nil, err
	}
	episodeOf, episodes := make([]int32, len(l.Terminated)), make([]int32, len(l.rows))
	i := -1
	for _, e := range l.Episodes {
		if !e.Continues() {
			i++
		}
		for row := e.Start; row < e.End; row++ {
			episodeOf[row] = int32(i)
		}
	}
	for i, row := range l.rows {
		episodes[i] = episodeOf[row]
	}
	store.Put(answerColumn, replay.ActionColumn(s, a.next, l.actions, torch.Share(s, l.rows)))
	store.Put(weightColumn, torch.Column{Table: weights, Through: torch.Share(s, episodes)})
	return store, nil
}

// firstSteps returns the observations at some episodes' first rows, and the policy's actions there.
func (l *log) firstSteps(s *torch.Scope, a answers, starts []int64) (obs, action torch.Tensor) {
	var seen []float32
	for _, row := range starts {
		seen = append(seen, slices.Repeat(l.obs(int(row)), a.frames)...)
	}
	l.units(a.frames).Normalize(seen)
	actions := replay.ActionColumn(s, a.now, l.actions, torch.Tensor{})
	return s.Floats(seen, len(starts), a.frames*l.ObservationSize), torch.PickRows(torch.From(s, starts), s.Int(int64(len(l.Terminated))), actions)[0]
}

// evaluate returns each fit's estimate for the policy that gave the answers.
func (c *Config) evaluate(ctx context.Context, l *log, a answers, tell func(step int64)) (values []float64, err error) {
	v := l.valueScale(c.Discount)
	shape := nn.MLPConfig{Inputs: a.frames*l.ObservationSize + l.ActionSize, Hidden: c.Hidden, Members: c.Fits}
	if l.Choices > 0 {
		shape.Inputs, shape.Outputs = a.frames*l.ObservationSize, l.Choices
	}
	q := func(net *nn.MLP, obs, action torch.Tensor) torch.Tensor { // [E,B]
		if l.Choices > 0 {
			return net.Forward(obs).Pick(action.To(torch.Int64).Expand(c.Fits, -1))
		}
		return net.Forward(obs, action)
	}
	value := func(net *nn.MLP, obs, action torch.Tensor) (x torch.Tensor) {
		obs.Scope().NoGrad(func() { x = q(net, obs, action).Times(v.unit).Plus(v.middle).Clamp(v.low, v.high) })
		return x
	}

	failed := torch.RunWith(torch.Options{Device: torch.Device(c.Device), Threads: c.Threads}, func(s *torch.Scope) {
		net := nn.NewMLP(s, s.HostGenerator(torch.SeedFor(c.Seed, "weights")), shape)
		target, adam := net.Clone(s), optim.NewAdam(s, optim.AdamConfig{}, net)
		starts := l.starts()
		weights := s.Floats(c.episodeWeights(len(starts)), len(starts), c.Fits)
		var store *replay.Store
		if store, err = l.store(s, a, weights); err != nil {
			return
		}
		g := s.Generator(torch.SeedFor(c.Seed, "batches"))
		rate := min(1, max(0.02, horizons/(1-c.Discount)/float64(c.Steps)))

		// Each fit backs up its own target. There is no minimum over them and no penalty, which would bias the estimate.
		step := s.Step("fitted Q evaluation", func(*torch.Scope) {
			b := store.Sample(g, c.BatchSize)
			y := loss.TDTarget(b.Reward.Expand(c.Fits, -1), value(target, b.NextObs, b.Column(answerColumn)), b.Terminated.Expand(c.Fits, -1), c.Discount)
			errors := q(net, b.Obs, b.Action).Sub(y.Plus(-v.middle).Times(1 / v.unit))
			adam.Minimize(errors.Square().Mul(b.Column(weightColumn).Transpose(0, 1)).Mean())
			target.MoveToward(net, rate)
		})
		for i := range c.Steps {
			if err = context.Cause(ctx); err != nil {
				return
			}
			s.With(func(*torch.Scope) { adam.SetRate(c.LearningRate * optim.Cosine(i, c.Steps)) })
			step.Run()
			tell(i + 1)
		}

		obs, action := l.firstSteps(s, a, starts)
		for _, x := range value(net, obs, action).Mul(weights.Transpose(0, 1)).Sum(1).Div(weights.Sum(0)).Floats() {
			if values = append(values, float64(x)); math.IsNaN(float64(x)) {
				err = errors.New("the fit diverged; try a lower learning_rate")
			}
		}
	})
	return values, cmp.Or(failed, err)
}
