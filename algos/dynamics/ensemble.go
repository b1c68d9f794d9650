// Package dynamics learns a model of a task from its transitions, and imagines more with it.
//
// An [Ensemble] is several networks, run as one operator, that each give a Gaussian over the change
// of the observation and the reward (Chua et al., arXiv:1805.12114). A [World] fits one, branches short
// rollouts of the policy from real observations, and mixes them into the run's batches (Janner et al.,
// arXiv:1906.08253). So a learner is written as ever, and draws with [agent.Setup.Sample].
//
// Everything is in a learner's units. The defaults are OfflineRL-Kit's, but for the loss's β and the fit's tolerance.
package dynamics

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

// ModelConfig holds the settings that decide a fitted ensemble. Its JSON names a cached model, and
// leaves out a Beta or Tolerance of 0 so that the caches of release 0.1.0 are still found.
type ModelConfig struct {
	Members      int     `key:"members" help:"networks in the model's ensemble" min:"1" max:"1000"`
	Elites       int     `key:"elites" help:"how many of them, the best on held-out rows, imagine" min:"1"`
	Hidden       []int   `key:"hidden" help:"widths of their hidden layers" min:"1"`
	BatchSize    int     `key:"batch_size" help:"transitions for each member in an update of the model" min:"1"`
	LearningRate float64 `key:"learning_rate" help:"Adam's step size for the model" above:"0"`
	WeightDecay  float64 `key:"weight_decay" help:"on the last layer's weights; earlier layers get a quarter, a half and then three quarters of it" min:"0"`
	Beta         float64 `key:"beta" help:"β: each error's log-likelihood is weighted by its predicted variance to this power (0: as published)" min:"0" max:"1" earlier:"0" json:",omitzero"`
	Holdout      int     `key:"holdout" help:"the most rows to hold out, and never more than a fifth" min:"1" max:"1e6"`
	Patience     int64   `key:"patience" help:"stop after this many epochs in which no member improves by 1%" min:"1"`
	MaxEpochs    int64   `key:"max_epochs" help:"or after this many (0: no limit)" min:"0"`
	Tolerance    float64 `key:"tolerance" help:"or once as many members as there are elites leave less than this share of each value's variance unexplained" min:"0" below:"1" earlier:"0" json:",omitzero"`
	Seed         *int64  `key:"seed" help:"decides the model alone (null: the run's seed, or 0 with model.cache)" min:"0"`
}

// DefaultModel returns the published settings, but for Beta and Tolerance.
func DefaultModel() ModelConfig {
	return ModelConfig{
		Members: 7, Elites: 5, Hidden: []int{200, 200, 200, 200}, BatchSize: 256, LearningRate: 1e-3, WeightDecay: 1e-4, Beta: 0.5,
		Holdout: 1000, Patience: 5, Tolerance: 5e-3,
	}
}

// Ensemble is E probabilistic networks. With O values in an observation, each predicts D: their
// changes, and then perhaps the reward. It may also predict the chance that the episode terminates.
type Ensemble struct {
	cfg       ModelConfig
	run       *agent.Setup
	seed      int64
	subject   Subject
	predicted int // D

	net                  *nn.MLP
	inputs               *network.Normalizer // of the joined observation and action
	maxLogVar, minLogVar nn.Parameter        // [D], shared by the members
	outputScale          torch.Tensor        // under Subject.Standardize, [D]
	elites               torch.Tensor        // int64 [K]

	optimizer *optim.Adam
	decay     torch.Tensor // for each of a member's parameters
	fitter
}

// Subject says what an ensemble models.
type Subject struct {
	// StateSize is O. State, if set, makes it from a batch's observations, which it otherwise is.
	StateSize int
	State     func(obs torch.Tensor) torch.Tensor
	// Standardize is for states in a task's own units, with no rewards: a member's outputs then count each value's
	// root mean square change. Otherwise a small error in a value that hardly moves is a huge input at the next step.
	Standardize bool
	// Whether it predicts rewards and termination.
	Rewards, Ends bool
	// BoundsWeight is that of the penalty which draws the bounds on the log variance together.
	BoundsWeight float64
}

// NewEnsemble returns an unfitted ensemble, owned by s, of the run's real transitions.
func NewEnsemble(s *torch.Scope, run *agent.Setup, c ModelConfig, subject Subject) (*Ensemble, error) {
	if c.Elites > c.Members {
		return nil, fmt.Errorf("model.elites is %d, more than the %d of model.members", c.Elites, c.Members)
	}
	m := &Ensemble{cfg: c, run: run, seed: run.Seed(), subject: subject, predicted: subject.StateSize}
	if m.subject.Rewards {
		m.predicted++
	}
	if c.Seed != nil {
		m.seed = *c.Seed
	}
	inputs, d := m.subject.StateSize+run.Transform.Actions.Size(), m.predicted
	shape := nn.MLPConfig{Inputs: inputs, Hidden: c.Hidden, Outputs: 2 * d, Members: c.Members, Activation: nn.SiLU}
	if m.subject.Ends {
		shape.Outputs++
	}
	g := s.HostGenerator(torch.SeedFor(m.seed, "model weights"))
	m.net, m.inputs = nn.NewMLP(s, g, shape), network.NewNormalizer(s, minVariance, inputs)
	m.maxLogVar, m.minLogVar = nn.NewParameter(s, 0.5, d), nn.NewParameter(s, -10, d)
	m.outputScale = s.Full(1, d)
	m.elites = s.Make(func(s *torch.Scope) torch.Tensor { return s.Arange(c.Elites).To(torch.Int64) })

	var decay []float32
	s.With(func(s *torch.Scope) {
		for i, layer := range m.net.Layers() {
			// A normal cut off at two deviations of 1 / (2 √inputs), drawn by its quantiles.
			size, bound := layer.Weight.Shape(), math.Erf(math.Sqrt2)
			layer.Weight.Set(g.Uniform(-bound, bound, size...).Erfinv().Times(1 / math.Sqrt(2*float64(size[2]))))
			layer.Bias.Fill(0)

			share := float64(min(i+1, 3)) / 4
			if i == len(c.Hidden) {
				share = 1
			}
			decay = slices.Concat(decay, slices.Repeat([]float32{float32(share * c.WeightDecay)}, size[1]*size[2]), make([]float32, size[1]))
		}
	})
	m.decay, m.optimizer = s.Floats(decay), optim.NewAdam(s, optim.AdamConfig{Rate: c.LearningRate}, m.net, m.maxLogVar, m.minLogVar)
	m.fitter = m.newFitter(s)
	return m, nil
}

// Prediction is what every member expects.
type Prediction struct {
	Mean, LogVar torch.Tensor // [E,B,D]
	EndLogit     torch.Tensor // [E,B], if termination is learned
}

// Std returns the deviations, [E,B,D].
func (p Prediction) Std() torch.Tensor { return p.LogVar.Times(0.5).Exp() }

// Predict takes B observations and actions, or [E,B,·] to give each member its own. It records gradients.
func (m *Ensemble) Predict(obs, action torch.Tensor) (p Prediction) {
	out, d := m.net.Forward(m.inputs.Apply(torch.Cat(-1, obs, action))), m.predicted
	// The bounds are soft and learned, so that a member cannot claim any certainty far from its data.
	logVar := m.maxLogVar.Sub(m.maxLogVar.Sub(out.Narrow(-1, d, d)).Softplus())
	p.Mean, p.LogVar = out.Narrow(-1, 0, d), m.minLogVar.Add(logVar.Sub(m.minLogVar.Tensor).Softplus())
	if m.subject.Standardize {
		p.Mean, p.LogVar = p.Mean.Mul(m.outputScale), p.LogVar.AddScaled(2, m.outputScale.Log())
	}
	if m.subject.Ends {
		p.EndLogit = out.Select(-1, 2*d)
	}
	return p
}

// Elites returns the indices of the members that imagine, [K].
func (m *Ensemble) Elites() torch.Tensor { return m.elites }

// Sample draws one step for each of the B observations that p was made for, each from a random elite.
// It returns the next observations, and whichever it predicts of the rewards and the bools of termination.
func (m *Ensemble) Sample(p Prediction, obs torch.Tensor, g *torch.Generator) (next, reward, ended torch.Tensor) {
	rows, o := obs.Shape()[0], m.subject.StateSize
	member := m.elites.Rows(g.Ints(int64(m.cfg.Elites), rows))
	own := func(x torch.Tensor) torch.Tensor {
		return x.Gather(0, member.Reshape(1, rows, 1).Expand(1, rows, m.predicted)).Squeeze(0)
	}
	drawn := own(p.Mean).AddProduct(1, own(p.LogVar).Times(0.5).Exp(), g.Normal(rows, m.predicted))
	if m.subject.Ends {
		ended = p.EndLogit.Transpose(0, 1).Pick(member).Sigmoid().Sub(g.Uniform(0, 1, rows)).Above(0)
	}
	if m.subject.Rewards {
		reward = drawn.Select(1, o)
	}
	return obs.Add(drawn.Narrow(1, 0, o)), reward, ended
}

// transitions returns some of the run's real ones, as the model sees them.
func (m *Ensemble) transitions(indices torch.Tensor) replay.Batch {
	b := m.run.Buffer().Rows(indices)
	if m.subject.State != nil {
		b.Obs, b.NextObs = m.subject.State(b.Obs), m.subject.State(b.NextObs)
	}
	return b
}

// targets returns what the members should have predicted, [B,D], and 1 for each value that is known.
// Where a log stores no successors, a terminal row tells of its reward and its ending, and of no more.
func (m *Ensemble) targets(b replay.Batch) (target, known torch.Tensor) {
	change := b.NextObs.Sub(b.Obs)
	known = change.OnesLike()
	if d := m.run.Data; d != nil && d.NextObservations == nil {
		known = known.Sub(b.Terminated.Unsqueeze(1))
	}
	if !m.subject.Rewards {
		return change, known
	}
	return torch.Cat(1, change, b.Reward.Unsqueeze(1)), torch.Cat(1, known, b.Reward.OnesLike().Unsqueeze(1))
}

// learn takes one step down the negative log-likelihood. Each member has its own stretch of the batch.
func (m *Ensemble) learn(b replay.Batch) {
	members := float64(m.cfg.Members)
	split := func(x torch.Tensor) torch.Tensor { return x.Reshape(m.cfg.Members, m.cfg.BatchSize, -1) }
	p := m.Predict(split(b.Obs), split(b.Action))
	target, known := m.targets(b)
	surprise := p.LogVar.AddProduct(1, p.Mean.Sub(split(target)).Square(), p.LogVar.Neg().Exp())
	boundsWidth := m.maxLogVar.Sub(m.minLogVar.Tensor)
	// β-NLL (Seitzer et al., arXiv:2203.09168). An error's pull falls with its predicted variance, so without
	// this weight a value that is learned late, as rewards often are, is written off as noise.
	if m.cfg.Beta > 0 {
		logVar := p.LogVar.Detach()
		if m.subject.Standardize {
			logVar = logVar.AddScaled(-2, m.outputScale.Log())
		}
		weight := logVar.Times(m.cfg.Beta).Exp() // [E,B,D]
		surprise = surprise.Mul(weight)
		// The bounds' penalty is weighted alike. At full weight it would close them, and leave one variance for all inputs.
		boundsWidth = boundsWidth.Mul(weight.Mean(0, 1))
	}
	loss := surprise.Mul(split(known)).Mean().Times(members).AddScaled(m.subject.BoundsWeight, boundsWidth.Sum())
	if m.subject.Ends {
		loss = loss.AddScaled(members, p.EndLogit.BinaryCrossEntropy(split(b.Terminated).Squeeze(-1), torch.Averaged))
	}
	gradients := torch.Grad(loss, m.optimizer.Parameters()...)
	gradients[0] = gradients[0].AddProduct(1, m.decay, m.weights())
	m.optimizer.Apply(gradients)
}

// weights returns a row for each member.
func (m *Ensemble) weights() torch.Tensor { return m.net.Parameters()[0].Detach() }

// fitted is all that predictions depend on.
func (m *Ensemble) fitted() nn.Group {
	fitted := nn.Group{
		"": m.net, "max_log_var": m.maxLogVar, "min_log_var": m.minLogVar,
		"inputs": nn.StateDict{"shift": m.inputs.Shift, "scale": m.inputs.Scale}, "elites": nn.StateDict{"": m.elites},
	}
	if m.subject.Standardize {
		fitted["output_scale"] = nn.StateDict{"": m.outputScale}
	}
	return fitted
}

// AddState puts the ensemble, and any fit under way, into a learner's state.
func (m *Ensemble) AddState(state *agent.State) {
	state.Rest["model"], state.Rest["model_optimizer"], state.Rest["model_best"] = m.fitted(), m.optimizer, nn.StateDict{"": m.best}
	if state.Host == nil {
		state.Host = map[string]any{}
	}
	state.Host["model_fit"], state.Host["model_errors"] = &m.progress, m.errors
}
