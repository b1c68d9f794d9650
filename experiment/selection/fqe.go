package selection

import (
	"context"
	"errors"
	"math"

	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

// horizons is how many times 1 / (1 - γ) backups a fit makes, which leaves e⁻⁵ of its first guess.
const horizons = 5

// The columns that a fit adds to the log's: the policy's action, and its next.
const answerColumn, nextColumn = "answer", "next answer"

// fitted is what fitted Q evaluation found.
type fitted struct {
	values []float64 // [fits,starts]: the value of each start
	tails  []float64 // [fits,starts]: the value that follows the last item of each start's episode
	// unsettled is how far further backups would still move the mean value: the mean TD error, over the horizon.
	unsettled float64
}

// fitQ evaluates the policy that gave the answers.
func (j *Judge) fitQ(ctx context.Context, s *torch.Scope, v *view, a answers) (f fitted, err error) {
	c, scale, features := &j.config, v.valueScale(j.config.Discount), v.features(s)
	shape := nn.MLPConfig{Inputs: v.inputs() + v.ActionSize, Hidden: c.Hidden, Members: c.Fits}
	if v.Choices > 0 {
		shape.Inputs, shape.Outputs = v.inputs(), v.Choices
	}
	q := func(net *nn.MLP, obs, action torch.Tensor) torch.Tensor { // [E,B]
		if v.Choices > 0 {
			return net.Forward(features(obs)).Pick(action.To(torch.Int64).Expand(c.Fits, -1))
		}
		return net.Forward(features(obs), action)
	}
	value := func(net *nn.MLP, obs, action torch.Tensor) (x torch.Tensor) {
		obs.Scope().NoGrad(func() { x = q(net, obs, action).Times(scale.unit).Plus(scale.middle).Clamp(scale.low, scale.high) })
		return x
	}
	// Each fit backs up its own target. There is no minimum over them and no penalty, which would bias the estimate.
	backup := func(net *nn.MLP, b replay.Batch) torch.Tensor {
		next := value(net, b.NextObs, b.Column(nextColumn))
		return loss.TDTarget(b.Reward.Expand(c.Fits, -1), next, b.Terminated.Expand(c.Fits, -1), c.Discount)
	}

	store, err := v.store(s, j.sample.weights, c.Fits, j.sample.blockOf)
	if err != nil {
		return f, err
	}
	store.Put(answerColumn, replay.ActionColumn(s, a.now, v.actions, torch.Share(s, v.rows)))
	store.Put(nextColumn, replay.ActionColumn(s, a.next, v.actions, torch.Share(s, v.rows)))
	net := nn.NewMLP(s, s.HostGenerator(torch.SeedFor(c.Seed, "weights")), shape)
	target, adam := net.Clone(s), optim.NewAdam(s, optim.AdamConfig{}, net)
	g := s.Generator(torch.SeedFor(c.Seed, "batches"))
	rate := min(1, max(0.02, horizons*c.horizon()/float64(c.Steps)))
	step := s.Step("fitted Q evaluation", func(*torch.Scope) {
		b := store.Sample(g, c.BatchSize)
		errors := q(net, b.Obs, b.Action).Sub(backup(target, b).Plus(-scale.middle).Times(1 / scale.unit))
		adam.Minimize(errors.Square().Mul(b.Column(weightColumn).Transpose(0, 1)).Mean())
		target.MoveToward(net, rate)
	})
	if err := j.descend(ctx, s, step, adam, c.Steps); err != nil {
		return f, err
	}

	var starts, lasts []int
	for _, start := range j.sample.starts {
		starts, lasts = append(starts, start.item), append(lasts, start.end-1)
	}
	first, last, some := items(s, store, starts), items(s, store, lasts), items(s, store, spread(len(v.rows), checkedItems))
	f.values = widen(value(net, first.Obs, first.Column(answerColumn)))
	f.tails = widen(value(net, last.NextObs, last.Column(nextColumn)))
	weights := some.Column(weightColumn).Transpose(0, 1)
	f.unsettled = backup(net, some).Sub(value(net, some.Obs, some.Action)).Mul(weights).Sum().Div(weights.Sum()).Item() * scale.steps
	if math.IsNaN(f.unsettled) {
		return f, errors.New("the fit diverged; try a lower learning_rate")
	}
	return f, nil
}

// checkedItems is how many the TD error is measured on.
const checkedItems = 1 << 15

// descend runs a step so many times, under a rate that decays to zero.
func (j *Judge) descend(ctx context.Context, s *torch.Scope, step *torch.Step, adam *optim.Adam, steps int64) error {
	for i := range steps {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		s.With(func(*torch.Scope) { adam.SetRate(j.config.LearningRate * optim.Cosine(i, steps)) })
		step.Run()
		j.bar.Set(j.done.Add(1))
	}
	return nil
}

func items(s *torch.Scope, store *replay.Store, which []int) replay.Batch {
	indices := make([]int64, len(which))
	for i, item := range which {
		indices[i] = int64(item)
	}
	return store.Rows(torch.From(s, indices))
}

func widen(t torch.Tensor) (values []float64) {
	for _, x := range t.Floats() {
		values = append(values, float64(x))
	}
	return values
}

// earned returns what the log itself went on to earn from each start, [fits,starts]. Where a recording ends
// before its episode does, the fit of the logged actions supplies the rest.
func (j *Judge) earned(own fitted) []float64 {
	const negligible = 1e-6
	l, starts := j.log, j.sample.starts
	values := make([]float64, len(own.tails))
	for i, start := range starts {
		sum, weight := 0.0, 1.0
		for item := start.item; item < start.end && weight > negligible; item++ {
			row := l.rows[item]
			sum += weight * float64(l.Rewards[row])
			if weight *= j.config.Discount; l.Terminated[row] {
				weight = 0
			}
		}
		for at := i; at < len(values); at += len(starts) {
			values[at] = sum + weight*own.tails[at]
		}
	}
	return values
}
