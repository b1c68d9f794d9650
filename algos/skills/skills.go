// Package skills is the first phase of SkiMo (Shi, Lim and Lee, arXiv:2207.07560). From play with no
// rewards it learns a space of skills, a policy that carries one out, a prior over which to choose, and
// a model that jumps a whole skill ahead. Package skimo has the second phase.
//
// This file has the update, and algos/internal/latent the networks that both phases share.
package skills

import (
	"errors"
	"fmt"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/latent"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
	"github.com/forage-rl/forage/torch/nn"
)

type learner struct {
	cfg   Config
	run   *agent.Setup
	scope *torch.Scope

	policy            *latent.Policy
	encoderTarget     *network.Network
	dynamics, decoder *nn.MLP
	reader            *nn.Recurrent // nil unless the skill encoder is an LSTM
	posterior         *nn.MLP       // the rest of the skill encoder
	optimizer         *latent.Optimizer
	weights           torch.Tensor
	train, heldOut    windows
	learn             *torch.Step
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (_ agent.Learner, err error) {
	l := &learner{cfg: *c, run: run, scope: s, weights: latent.Decays(s, c.Window, c.Decay)}
	if run.Players != nil {
		return nil, errors.New("skills are learned with team.shared=true")
	}
	if run.Init == nil {
		l.policy, err = latent.Shape(c.Shape).NewPolicy(s, run, c.SkillSize, c.SkillHorizon)
	} else if l.policy, err = latent.PolicyFrom(s, run.Init, network.Dropout(run)); err == nil && (l.policy.Low == nil || l.policy.Horizon != c.SkillHorizon) {
		err = fmt.Errorf("init: the policy has no skills of skill_horizon=%d steps", c.SkillHorizon)
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(latent.CheckPosition(c.Position, run.ObsSize), l.makeWindows(s)); err != nil {
		return nil, err
	}
	g, shape, actionSize, outputs := run.Weights, l.policy.Shape(), run.Transform.Actions.Size(), 2*l.policy.SkillSize()
	l.encoderTarget, l.dynamics = l.policy.Encoder.Clone(s), l.policy.NewDynamics(s, g)
	l.decoder = l.policy.NewMLP(s, g, shape.LatentSize, shape.Hidden[:min(2, len(shape.Hidden))], 2*run.ObsSize)
	if c.Encoder == "lstm" {
		l.reader, l.posterior = nn.NewRecurrent(s, g, nn.LSTM, actionSize+shape.LatentSize, shape.Hidden[0]), l.policy.NewMLP(s, g, shape.Hidden[0], nil, outputs)
	} else {
		l.posterior = l.policy.NewMLP(s, g, c.SkillHorizon*actionSize+shape.LatentSize, shape.Hidden, outputs)
	}
	l.optimizer = latent.NewOptimizer(s, run, c.LearningRate, c.MaxGradientNorm, l.policy.Parts(), l.others())
	batches := run.Generator("batches")
	l.learn = run.Step("skills", func(*torch.Scope) agent.Stats {
		losses, _ := l.losses(l.train(batches, c.BatchSize), run.Noise)
		model := losses["reconstruction_loss"].AddScaled(2, losses["consistency_loss"])
		l.optimizer.Minimize(losses["prior_loss"].AddScaled(2, losses["cloning_loss"]).AddScaled(c.Regularization, losses["kl"]).AddScaled(1/float64(c.Window), model))
		return losses
	})
	return l, nil
}

func (l *learner) Update(number int64) {
	l.optimizer.Freeze(number < l.run.FrozenSteps)
	if l.learn.Run(); number%2 == 1 {
		nn.MoveToward(l.encoderTarget, l.policy.Encoder, l.cfg.TargetRate)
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
	e := p.LowEncoder.Forward(latent.Rows(w.obs))
	q := l.encodeSkills(w.actions, e.Reshape(steps, -1, size))
	z := q.Sample(g).Tanh()
	cloned := p.Perform(e, latent.Rows(z.Expand(steps, -1, -1)))

	encoded := p.Encoder.Forward(latent.Rows(w.ends))
	h := encoded.Reshape(n+1, -1, size)
	prior := p.At(shared(latent.Rows(h.Narrow(0, 0, n))))
	imagined = latent.Imagine(l.dynamics, h.Select(0, 0), shared(z).Reshape(n, -1, p.SkillSize()))
	drift := imagined.Narrow(0, 1, n).Sub(l.encoderTarget.Eval(latent.Rows(w.ends.Narrow(0, 1, n))).Reshape(n, -1, size)).Square().Mean(-1)
	return agent.Stats{
		"cloning_loss":        cloned.Sub(latent.Rows(w.actions)).Square().Mean(),
		"kl":                  q.KL(latent.Standard(z.Scope(), p.SkillSize())).AtMost(100).Mean(),
		"prior_loss":          dist.Normal{Mean: q.Mean.Detach(), LogStd: q.LogStd.Detach()}.KL(prior).Mean(),
		"reconstruction_loss": l.decode(encoded).LogProb(latent.Rows(w.ends)).Mean().Neg(),
		"consistency_loss":    drift.Mul(l.weights).Sum(0).AtMost(1e4).Mean(),
	}, imagined
}

// encodeSkills is q(z | ·), from the actions and the encoded states of some skills: [H,K,·].
func (l *learner) encodeSkills(actions, e torch.Tensor) dist.Normal {
	s, shape := e.Scope(), e.Shape()
	if l.reader == nil {
		return latent.Gaussian(l.posterior.Forward(actions.Transpose(0, 1).Reshape(shape[1], -1), e.Select(0, 0)))
	}
	outputs, _ := l.reader.Forward(torch.Cat(-1, actions, e), s.Zeros(shape[1], l.reader.StateSize()), s.Full(1, shape[0], shape[1]))
	return latent.Gaussian(l.posterior.Forward(outputs.Select(0, -1)))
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
	return agent.State{Networks: networks, Rest: nn.Group{"optimizer": l.optimizer}, Hooks: []agent.Hooks{{Figures: l.validate}}}
}
