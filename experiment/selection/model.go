package selection

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// model is an ensemble that predicts a step of the log's task, for any kind of action. Its D outcomes are the change
// of each column, the reward if the episode goes on, and the reward if it terminates, all standardised. It gives a mean and
// a log variance for each, and a logit of termination.
type model struct {
	*view
	shape   nn.MLPConfig
	weights []tensorfile.Tensor
	// residuals are errors on logged steps, each in its predicted deviations, [members,n,D]. Imagined steps draw their
	// noise from these, so that a set-point that jumps now and then does not wander at every step.
	residuals []float32
}

const (
	outcomeColumn        = "outcome"
	minLogVar, maxLogVar = -8, 6
	keptResiduals        = 4096
	// One termination decides more than the error of any one column.
	endLossWeight = 4
)

type prediction struct{ mean, logVar, endLogit torch.Tensor }

func (v *view) outcomes() int { return v.ObservationSize + 2 }

// predict takes features and actions as inputs, [B,·] or [E,B,·].
func (v *view) predict(net *nn.MLP, features, action torch.Tensor) prediction {
	out, d := net.Forward(features, action), v.outcomes()
	logVar := out.Narrow(-1, d, d).Sigmoid().Times(maxLogVar - minLogVar).Plus(minLogVar)
	return prediction{out.Narrow(-1, 0, d), logVar, out.Select(-1, 2*d)}
}

// outcomeTable has the outcomes of each item. Those that it does not show are 0.
func (v *view) outcomeTable() []float32 {
	o, table := v.ObservationSize, make([]float32, len(v.rows)*v.outcomes())
	for item, row := range v.rows {
		set := func(outcome int, x float32) {
			if m := v.changes[outcome]; !m.Constant() {
				table[item*v.outcomes()+outcome] = float32((float64(x) - m.Mean) / m.Std())
			}
		}
		if v.Terminated[row] {
			set(o+1, v.Rewards[row])
			continue
		}
		set(o, v.Rewards[row])
		for i, x := range v.obs(int(row)) {
			set(i, v.nextObs(item)[i]-x)
		}
	}
	return table
}

// outcome undoes the standardisation.
func (v *view) outcome(i int, x float32) float64 {
	return v.changes[i].Mean + v.changes[i].Std()*float64(x)
}

// endWeight is how many times a terminal step counts in a fit, so that rare ones are learned. Predictions correct for it.
func (v *view) endWeight() float64 { return min(30, max(1, 0.1/v.endRate())) }

// modelFit is a model while its tensors live.
type modelFit struct {
	*view
	net      *nn.MLP
	store    *replay.Store
	features func(torch.Tensor) torch.Tensor
	oneHot   torch.Tensor // for discrete actions
	shown    torch.Tensor // [2,D]: 1 for each outcome of a step that goes on, and of one that terminates
}

// errors returns the prediction for a batch, its errors, and 1 for each outcome that is known.
func (m *modelFit) errors(b replay.Batch) (p prediction, errors, known torch.Tensor) {
	action := b.Action
	if m.Choices > 0 {
		action = m.oneHot.Rows(action)
	}
	p = m.predict(m.net, m.features(b.Obs), action)
	known = m.shown.Rows(b.Terminated.To(torch.Int64))
	return p, b.Column(outcomeColumn).Sub(p.mean).Mul(known), known
}

// fitModel trains members that weigh the items by blocks, [blocks,members].
func (j *Judge) fitModel(ctx context.Context, s *torch.Scope, v *view, weights []float32, members int, blockOf []int32, steps int64) (*modelFit, error) {
	c, d := &j.config, v.outcomes()
	store, err := v.store(s, weights, members, blockOf)
	if err != nil {
		return nil, err
	}
	store.Put(outcomeColumn, torch.Column{Table: torch.Share(s, v.outcomeTable(), len(v.rows), d)})
	m := &modelFit{view: v, store: store, features: v.features(s), oneHot: s.Eye(v.actionWidth())}
	shown := make([]float32, 2*d)
	for i := range d {
		if !v.changes[i].Constant() {
			shown[i+d*(i/(d-1))] = 1 // The last alone is a terminal step's.
		}
	}
	m.shown = s.Floats(shown, 2, d)
	m.net = nn.NewMLP(s, s.HostGenerator(torch.SeedFor(c.Seed, "model weights")), nn.MLPConfig{
		Inputs: v.inputs() + v.actionWidth(), Hidden: c.Hidden, Outputs: 2*d + 1, Members: members, Activation: nn.SiLU,
	})
	adam, g := optim.NewAdam(s, optim.AdamConfig{}, m.net), s.Generator(torch.SeedFor(c.Seed, "model batches"))
	step := s.Step("world model", func(*torch.Scope) {
		b := store.Sample(g, c.BatchSize)
		p, errors, known := m.errors(b)

		// Weighing the likelihood by the deviation keeps the mean from giving up on hard steps (Seitzer et al., arXiv:2203.09168).
		surprise := p.logVar.AddProduct(1, errors.Square(), p.logVar.Neg().Exp())
		outcomeLoss := surprise.Mul(p.logVar.Detach().Times(0.5).Exp()).Mul(known).Sum(-1)
		endLoss := p.endLogit.Softplus().Sub(p.endLogit.Mul(b.Terminated))
		weights := b.Column(weightColumn).Transpose(0, 1).Mul(b.Terminated.Times(v.endWeight() - 1).Plus(1))
		adam.Minimize(outcomeLoss.AddScaled(endLossWeight, endLoss).Mul(weights).Mean())
	})
	return m, j.descend(ctx, s, step, adam, steps)
}

// newModel fits the ensemble whose rollouts give the second opinion.
func (j *Judge) newModel(ctx context.Context, s *torch.Scope) (*model, error) {
	v := j.view(j.frames)
	fit, err := j.fitModel(ctx, s, v, j.sample.weights, j.config.Fits, j.sample.blockOf, j.config.Steps)
	if err != nil {
		return nil, err
	}
	m := &model{view: v, shape: fit.net.Config(), weights: nn.Save(s, fit.net)}
	s.NoGrad(func() {
		p, errors, _ := fit.errors(items(s, fit.store, spread(len(v.rows), keptResiduals)))
		residuals := errors.Mul(p.logVar.Times(-0.5).Exp())
		m.residuals = residuals.Sub(residuals.Mean(1).Unsqueeze(1)).Floats()
	})
	if slices.ContainsFunc(m.residuals, func(x float32) bool { return math.IsNaN(float64(x)) }) {
		return nil, errors.New("the world model diverged; try a lower learning_rate")
	}
	return m, nil
}
