// Package skills is the first phase of SkiMo (Shi, Lim and Lee, arXiv:2207.07560). From play with no
// rewards it learns a space of skills, a policy that carries one out, a prior over which to choose, and
// a model that jumps a whole skill ahead. Package skimo has the second phase.
//
// This file has the update, and networks.go the parts that both phases share.
package skills

import (
	"errors"
	"fmt"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
	"github.com/forage-rl/forage/torch/nn"
)

// Algorithm is "skills". Its policy is the prior over the skill policy.
var Algorithm = agent.Algorithm{
	Name: "skills", Summary: "skills, their prior and their dynamics, from play", Continuous: true, Imitates: true,
	Defaults: func(run *agent.Config) agent.LearnerConfig {
		run.Steps, run.Eval.Every, run.Validation.Share = 15_000, 2500, 0.01
		c := &Config{SkillSize: 4, SkillHorizon: 10, Encoder: "mlp", Joint: true, Regularization: 1e-4, Position: []int{0, 1}}
		c.Shape, c.Training = Defaults()
		return c
	},
	Presets: map[string][]string{"published": {"steps=1000000", "hidden=[128,128,128,128]", "latent_size=128", "skill_size=10", "window=10", "batch_size=512"}},
	Small:   []string{"latent_size=8", "skill_size=2", "skill_horizon=2", "window=2"}, SmallLearning: []string{"regularization=0.1"},
}

// Config holds the settings of pre-training.
type Config struct {
	Shape
	Training
	SkillSize      int     `key:"skill_size" help:"Z, the numbers in a skill" min:"1"`
	SkillHorizon   int     `key:"skill_horizon" help:"H, the steps in a skill" min:"1" max:"1e4"`
	Encoder        string  `key:"encoder" help:"what reads a skill from its steps" choices:"mlp|lstm"`
	Joint          bool    `key:"joint" help:"let the model's loss shape the skills, and the prior's the state encoder"`
	Regularization float64 `key:"regularization" help:"β, the weight of the skills' divergence from N(0, I)" min:"0"`
	Position       []int   `key:"position" help:"the two values of an observation that paths are drawn and measured in" min:"0" resume:"free"`
}

// Choose implements [agent.Chooser], to refuse data that has no window.
func (c *Config) Choose(d *data.Dataset) (*data.Dataset, error) {
	longest := slices.MaxFunc(d.Episodes, func(a, b data.Episode) int { return a.Len() - b.Len() }).Len()
	if rows := c.Window*c.SkillHorizon + 1; longest < rows {
		return nil, fmt.Errorf("%s: a window of %d skills of %d steps needs %d rows of one episode, but the longest has %d; lower window or skill_horizon",
			d.Sources[0].Path, c.Window, c.SkillHorizon, rows, longest)
	}
	return d, nil
}

type learner struct {
	cfg   Config
	run   *agent.Setup
	scope *torch.Scope

	policy                           *Policy
	encoderTarget, dynamics, decoder *nn.MLP
	reader                           *nn.Recurrent // nil unless the skill encoder is an LSTM
	posterior                        *nn.MLP       // the rest of the skill encoder
	optimizer                        *Optimizer
	weights                          torch.Tensor
	train, heldOut                   *windows
	learn                            *torch.Step
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (_ agent.Learner, err error) {
	l := &learner{cfg: *c, run: run, scope: s, weights: c.Weights(s)}
	if run.Players != nil {
		return nil, errors.New("skills are learned with team.shared=true")
	}
	if run.Init == nil {
		l.policy, err = c.NewPolicy(s, run, c.SkillSize, c.SkillHorizon)
	} else if l.policy, err = PolicyFrom(s, run.Init); err == nil && (l.policy.Low == nil || l.policy.Horizon != c.SkillHorizon) {
		err = fmt.Errorf("init: the policy has no skills of skill_horizon=%d steps", c.SkillHorizon)
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(CheckPosition(c.Position, run.ObsSize), l.makeWindows(s)); err != nil {
		return nil, err
	}
	g, shape, actionSize, outputs := run.Weights, l.policy.Shape(), run.Transform.Actions.Size(), 2*l.policy.SkillSize()
	l.encoderTarget, l.dynamics = l.policy.Encoder.Clone(s), l.policy.NewDynamics(s, g)
	l.decoder = NewMLP(s, g, shape.LatentSize, shape.Hidden[:min(2, len(shape.Hidden))], 2*run.ObsSize)
	if c.Encoder == "lstm" {
		l.reader, l.posterior = nn.NewRecurrent(s, g, nn.LSTM, actionSize+shape.LatentSize, shape.Hidden[0]), NewMLP(s, g, shape.Hidden[0], nil, outputs)
	} else {
		l.posterior = NewMLP(s, g, c.SkillHorizon*actionSize+shape.LatentSize, shape.Hidden, outputs)
	}
	l.optimizer = c.NewOptimizer(s, l.policy.Parts(), l.others())
	batches := run.Generator("batches")
	l.learn = run.Step("skills", func(*torch.Scope) agent.Stats {
		losses, _ := l.losses(l.train.draw(batches, c.BatchSize), run.Noise)
		model := losses["reconstruction_loss"].AddScaled(2, losses["consistency_loss"])
		l.optimizer.Minimize(losses["prior_loss"].AddScaled(2, losses["cloning_loss"]).AddScaled(c.Regularization, losses["kl"]).AddScaled(1/float64(c.Window), model))
		return losses
	})
	run.Figures = l.validate
	return l, nil
}

func (l *learner) Update(number int64) {
	l.optimizer.Freeze(number < l.run.FrozenSteps)
	if l.learn.Run(); number%2 == 1 {
		l.encoderTarget.MoveToward(l.policy.Encoder, l.cfg.TargetRate)
	}
}

// losses returns the terms of the objective. The imagined states are [N+1,B,S].
func (l *learner) losses(w window, g *torch.Generator) (_ agent.Stats, imagined torch.Tensor) {
	p, n, steps, size := l.policy, l.cfg.Window, l.cfg.SkillHorizon, l.policy.Shape().LatentSize
	shared := func(t torch.Tensor) torch.Tensor {
		if l.cfg.Joint {
			return t
		}
		return t.Detach()
	}
	e := p.LowEncoder.Forward(Rows(w.obs))
	q := l.encodeSkills(w.actions, e.Reshape(steps, -1, size))
	z := q.Sample(g).Tanh()
	cloned := p.Low.Forward(e, Rows(z.Expand(steps, -1, -1))).Tanh()

	encoded := p.Encoder.Forward(Rows(w.ends))
	h := encoded.Reshape(n+1, -1, size)
	prior := p.At(shared(Rows(h.Narrow(0, 0, n))))
	imagined = Imagine(l.dynamics, h.Select(0, 0), shared(z).Reshape(n, -1, p.SkillSize()))
	drift := imagined.Narrow(0, 1, n).Sub(l.encoderTarget.Eval(Rows(w.ends.Narrow(0, 1, n))).Reshape(n, -1, size)).Square().Mean(-1)
	return agent.Stats{
		"cloning_loss":        cloned.Sub(Rows(w.actions)).Square().Mean(),
		"kl":                  q.KL(Standard(z.Scope(), p.SkillSize())).AtMost(100).Mean(),
		"prior_loss":          dist.Normal{Mean: q.Mean.Detach(), LogStd: q.LogStd.Detach()}.KL(prior).Mean(),
		"reconstruction_loss": l.decode(encoded).LogProb(Rows(w.ends)).Mean().Neg(),
		"consistency_loss":    drift.Mul(l.weights).Sum(0).AtMost(1e4).Mean(),
	}, imagined
}

// encodeSkills is q(z | ·), from the actions and the encoded states of some skills: [H,K,·].
func (l *learner) encodeSkills(actions, e torch.Tensor) dist.Normal {
	s, shape := e.Scope(), e.Shape()
	if l.reader == nil {
		return Gaussian(l.posterior.Forward(actions.Transpose(0, 1).Reshape(shape[1], -1), e.Select(0, 0)))
	}
	outputs, _ := l.reader.Forward(torch.Cat(-1, actions, e), s.Zeros(shape[1], l.reader.StateSize()), s.Full(1, shape[0], shape[1]))
	return Gaussian(l.posterior.Forward(outputs.Select(0, -1)))
}

func (l *learner) decode(h torch.Tensor) dist.Normal {
	out, size := l.decoder.Forward(h), l.run.ObsSize
	return dist.Normal{Mean: out.Narrow(1, 0, size), LogStd: out.Narrow(1, size, size).Tanh().Times(0.7).Plus(0.8).Log()}
}

func (l *learner) others() nn.Group {
	others := nn.Group{"dynamics": l.dynamics, "decoder": l.decoder, "skill_encoder": l.posterior}
	if l.reader != nil {
		others["skill_reader"] = l.reader
	}
	return others
}

func (l *learner) Actor() agent.Actor { return l.policy }

func (l *learner) State() agent.State {
	networks := l.others()
	networks["actor"], networks["encoder_target"] = l.policy.Parts(), l.encoderTarget
	return agent.State{Networks: networks, Rest: nn.Group{"optimizer": l.optimizer}}
}
