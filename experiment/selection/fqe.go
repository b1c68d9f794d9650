package selection

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/forage-rl/forage/algos/loss"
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

// columns returns the usable rows' observation, action, reward, next observation, the policy's next
// action, termination and bootstrap weights.
func (l *log) columns(s *torch.Scope, a answers, weights torch.Tensor) []torch.Column {
	n, rows := len(l.Terminated), torch.Share(s, l.rows)
	obs := torch.Column{Table: torch.Share(s, l.Observations, n, l.ObservationSize), Through: rows, Shift: s.Floats(l.shift), Scale: s.Floats(l.scale)}
	next := obs
	if l.NextObservations != nil {
		next.Table = torch.Share(s, l.NextObservations, n, l.ObservationSize)
	} else {
		next.Through = torch.Share(s, l.next)
	}
	episodeOf, episodes := make([]int32, n), make([]int32, len(l.rows))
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
	return []torch.Column{
		obs, l.actionColumn(s, l.Actions, rows), {Table: torch.Share(s, l.Rewards), Through: rows}, next, l.actionColumn(s, a.next, rows),
		{Table: torch.Share(s, l.Terminated).To(torch.Float32), Through: rows}, {Table: weights, Through: torch.Share(s, episodes)},
	}
}

func (l *log) actionColumn(s *torch.Scope, actions []float32, through torch.Tensor) torch.Column {
	if l.Choices > 0 {
		return torch.Column{Table: torch.Share(s, actions), Through: through}
	}
	return torch.Column{Table: torch.Share(s, actions, len(l.Terminated), l.ActionSize), Through: through, Shift: s.Floats(l.middle), Scale: s.Floats(l.half)}
}

// evaluate returns each fit's estimate for the policy that gave the answers.
func (c *Config) evaluate(ctx context.Context, l *log, a answers, tell func(step int64)) (values []float64, err error) {
	v := l.valueScale(c.Discount)
	shape := nn.MLPConfig{Inputs: l.ObservationSize + l.ActionSize, Hidden: c.Hidden, Members: c.Fits}
	if l.Choices > 0 {
		shape.Inputs, shape.Outputs = l.ObservationSize, l.Choices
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
		columns, count, g := l.columns(s, a, weights), s.Int(int64(len(l.rows))), s.Generator(torch.SeedFor(c.Seed, "batches"))
		rate := min(1, max(0.02, horizons/(1-c.Discount)/float64(c.Steps)))

		// Each fit backs up its own target. There is no minimum over them and no penalty, which would bias the estimate.
		step := s.Step("fitted Q evaluation", func(*torch.Scope) {
			b := g.DrawRows(c.BatchSize, count, columns...)
			obs, action, reward, next, nextAction, terminated, weight := b[0], b[1], b[2], b[3], b[4], b[5], b[6]
			y := loss.TDTarget(reward.Expand(c.Fits, -1), value(target, next, nextAction), terminated.Expand(c.Fits, -1), c.Discount)
			adam.Minimize(q(net, obs, action).Sub(y.Plus(-v.middle).Times(1 / v.unit)).Square().Mul(weight.Transpose(0, 1)).Mean())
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

		obs := columns[0]
		obs.Through = torch.Tensor{}
		first := torch.PickRows(torch.From(s, starts), s.Int(int64(len(l.Terminated))), obs, l.actionColumn(s, a.now, torch.Tensor{}))
		for _, x := range value(net, first[0], first[1]).Mul(weights.Transpose(0, 1)).Sum(1).Div(weights.Sum(0)).Floats() {
			if values = append(values, float64(x)); math.IsNaN(float64(x)) {
				err = errors.New("the fit diverged; try a lower learning_rate")
			}
		}
	})
	return values, cmp.Or(failed, err)
}
