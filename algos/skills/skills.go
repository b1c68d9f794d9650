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
	batches           *torch.Generator
	learn             *torch.Step
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (_ agent.Learner, err error) {
	l := &learner{cfg: *c, run: run, scope: s, batches: run.Generator("batches"), weights: latent.Decays(s, c.Window, c.Decay)}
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
	l.learn = run.Step("skills", l.update)
	return l, nil
}

func (l *learner) Update(number int64) {
	l.optimizer.Freeze(number < l.run.FrozenSteps)
	l.learn.Run()
	if (number+1)%latent.TargetEvery == 0 {
		nn.MoveToward(l.encoderTarget, l.policy.Encoder, l.cfg.TargetRate)
	}
}

// The authors' code has these.
const (
	cloningWeight, consistencyWeight = 2, 2
	maxConsistencyLoss               = 1e4 // of one window
)

// update takes one step of all the networks together.
func (l *learner) update(*torch.Scope) agent.Stats {
	losses, _ := l.losses(l.train(l.batches, l.cfg.BatchSize), l.run.Noise)
	skills := losses["prior_loss"].AddScaled(cloningWeight, losses["cloning_loss"]).AddScaled(l.cfg.Regularization, losses["kl"])
	model := losses["reconstruction_loss"].AddScaled(consistencyWeight, losses["consistency_loss"])
	l.optimizer.Minimize(skills.AddScaled(1/float64(l.cfg.Window), model))
	return losses
}

// losses returns the terms of the objective. The imagined states are [N+1,B,S].
func (l *learner) losses(w window, g *torch.Generator) (_ agent.Stats, imagined torch.Tensor) {
	p, n, steps, size := l.policy, l.cfg.Window, l.cfg.SkillHorizon, l.policy.Shape().LatentSize

	// A skill z is drawn for each H steps, and π_low should repeat their actions from it.
	e := p.LowEncoder.Forward(latent.Rows(w.obs))
	q := l.encodeSkills(w.actions, e.Reshape(steps, -1, size))
	z := q.Sample(g).Tanh()
	cloned := p.Perform(e, latent.Rows(z.Expand(steps, -1, -1)))

	// The prior guesses each skill from the state at its start.
	encoded := p.Encoder.Forward(latent.Rows(w.ends))
	h := encoded.Reshape(n+1, -1, size)
	prior := p.At(l.ifJoint(latent.Rows(latent.Before(h))))
	drawnFrom := dist.Normal{Mean: q.Mean.Detach(), LogStd: q.LogStd.Detach()}

	// D imagines the window from its first state, and should arrive where the target encoder does.
	imagined = latent.Imagine(l.dynamics, h.Select(0, 0), l.ifJoint(z).Reshape(n, -1, p.SkillSize()))
	arrived := latent.Encode(l.encoderTarget.Eval, latent.After(w.ends))
	drift := latent.After(imagined).Sub(arrived).Square().Mean(-1)
	return agent.Stats{
		"cloning_loss":        cloned.Sub(latent.Rows(w.actions)).Square().Mean(),
		"kl":                  q.KL(latent.Standard(z.Scope(), p.SkillSize())).AtMost(latent.MaxKL).Mean(),
		"prior_loss":          drawnFrom.KL(prior).Mean(),
		"reconstruction_loss": l.decode(encoded).LogProb(latent.Rows(w.ends)).Mean().Neg(),
		"consistency_loss":    drift.Mul(l.weights).Sum(0).AtMost(maxConsistencyLoss).Mean(),
	}, imagined
}

// ifJoint lets gradients through only in joint training.
func (l *learner) ifJoint(t torch.Tensor) torch.Tensor {
	if l.cfg.Joint {
		return t
	}
	return t.Detach()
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
	const middle, reach = 0.8, 0.7 // of the standard deviation, which so stays within 0.1 and 1.5
	out, size := l.decoder.Forward(h), l.run.ObsSize
	return dist.Normal{Mean: out.Narrow(1, 0, size), LogStd: out.Narrow(1, size, size).Tanh().Times(reach).Plus(middle).Log()}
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
