// Package skimo is the second phase of SkiMo (Shi, Lim and Lee, arXiv:2207.07560): TD-MPC (Hansen et
// al., arXiv:2203.04955) over frozen skills, with a policy that is held near the skills' prior.
//
// This file has the update, planner.go the search, and play.go the rest of a run. Below, h is an
// encoded state, ĥ one that the dynamics imagined from a window's first, and z a skill.
package skimo

import (
	"cmp"
	"math"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/hierarchy"
	"github.com/forage-rl/forage/algos/internal/latent"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

type learner struct {
	*hierarchy.Collector
	cfg   Config
	run   *agent.Setup
	scope *torch.Scope

	model
	encoderTarget *network.Network
	criticTarget  *scorer
	frozen        *latent.Policy // E₀ and p₀; nil without skills
	logWeight     nn.Parameter   // log α

	modelOptimizer, actorOptimizer *latent.Optimizer
	weightOptimizer                *optim.Adam
	decay                          torch.Tensor // ρ^i, [N,1]
	learn                          *torch.Step
	player
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (_ agent.Learner, err error) {
	l := &learner{cfg: *c, run: run, scope: s, logWeight: nn.NewParameter(s, math.Log(c.Prior.Weight))}
	p, err := l.makePolicy(s)
	if err != nil {
		return nil, err
	}
	l.model = newModel(s, run.Weights, p)
	update, byModel, byActor := l.update, nn.Group{"encoder": p.Encoder}, nn.Group{"prior": p.Prior}
	if c.SAC {
		update, byModel, byActor["encoder"], l.cfg.Window = l.updateSAC, nil, p.Encoder, 1
		l.critic = newScorer(s, run.Weights, p, 2, run.ObsSize)
	}
	l.encoderTarget, l.criticTarget, l.decay = p.Encoder.Clone(s), l.critic.clone(s), latent.Decays(s, l.cfg.Window, l.cfg.Decay)
	l.modelOptimizer = latent.NewOptimizer(s, run, c.LearningRate, c.MaxGradientNorm, byModel, l.parts())
	l.actorOptimizer = latent.NewOptimizer(s, run, *cmp.Or(c.ActorLearningRate, &c.LearningRate), c.MaxGradientNorm, byActor, nil)
	l.weightOptimizer = optim.NewAdam(s, optim.AdamConfig{Rate: 3e-4}, l.logWeight)
	l.learn = run.Step("skimo", update)
	return l, l.startPlaying(s)
}

func (l *learner) Update(number int64) {
	l.chooseStarts()
	l.modelOptimizer.Freeze(number < l.run.FrozenSteps)
	l.actorOptimizer.Freeze(number < l.run.FrozenSteps)
	if l.learn.Run(); number%2 == 1 {
		nn.MoveToward(l.encoderTarget, l.Encoder, l.cfg.TargetRate)
		nn.MoveToward(l.criticTarget.parts(), l.critic.parts(), l.cfg.TargetRate)
	}
}

func (l *learner) update(s *torch.Scope) agent.Stats {
	w, n, size := l.windows(s), l.cfg.Window, l.Shape().LatentSize
	h := l.Encoder.Forward(latent.Rows(w.obs)).Reshape(n+1, -1, size)
	var y torch.Tensor
	s.NoGrad(func() {
		next := latent.Rows(h.Narrow(0, 1, n))
		y = loss.TDTarget(w.reward, l.criticTarget.forward(next, l.sample(next, l.run.Noise)).Min(0), w.terminated, l.cfg.Discount)
	})
	imagined := latent.Imagine(l.dynamics, h.Select(0, 0), w.skills)
	target := l.encoderTarget.Eval(latent.Rows(w.obs.Narrow(0, 1, n))).Reshape(n, -1, size)

	// R and Q learn at the imagined states and at the true ones.
	states, z := latent.Rows(torch.Cat(0, imagined.Narrow(0, 0, n), h.Narrow(0, 0, n))), latent.Rows(torch.Cat(0, w.skills, w.skills))
	missed := func(c *scorer, want torch.Tensor) torch.Tensor {
		return c.forward(states, z).Reshape(-1, 2, n, l.cfg.BatchSize).Sub(want.Reshape(n, -1)).Square().Sum(0)
	}
	total, stats := modelLoss(imagined.Narrow(0, 1, n).Sub(target).Square().Mean(-1), missed(l.reward, w.reward), missed(l.critic, y), l.decay)
	l.modelOptimizer.Minimize(total)

	seen, from := latent.Rows(h.Narrow(0, 0, n).Detach()), latent.Rows(imagined.Narrow(0, 0, n).Detach())
	if l.cfg.ActorStates == "first" {
		from = latent.Rows(h.Select(0, 0).Detach().Expand(n, -1, -1))
	}
	q := l.critic.forward(from, l.sample(from, l.run.Noise)).Min(0)
	return l.improve(q, l.divergence(l.At(seen), latent.Rows(w.obs.Narrow(0, 0, n))), stats)
}

// modelLoss weighs squared errors. Those of the states are [N,B]. Those of R and Q are [2,N,B]: at ĥ, and then at h.
func modelLoss(states, rewards, values, decay torch.Tensor) (torch.Tensor, agent.Stats) {
	sum := func(errors torch.Tensor) torch.Tensor { return errors.Sum(0).AtMost(1e5).Mean() }
	both := func(errors torch.Tensor) torch.Tensor {
		return sum(errors.Select(0, 1).AddProduct(1, errors.Select(0, 0), decay))
	}
	consistency, reward, value := sum(states.Mul(decay)), both(rewards), both(values)
	total := consistency.Times(2).AddScaled(0.25, reward).AddScaled(0.1, value).Times(1 / float64(decay.Len()))
	return total, agent.Stats{"consistency_loss": consistency, "reward_loss": reward, "critic_loss": value}
}

// updateSAC has critics on the observations, and takes α times the divergence off the next value.
func (l *learner) updateSAC(s *torch.Scope) agent.Stats {
	w := l.windows(s)
	obs, next := w.obs.Select(0, 0), w.obs.Select(0, 1)
	choose := func(obs torch.Tensor, critic *scorer) (q, kl torch.Tensor) {
		pi := l.At(l.Encoder.Forward(obs))
		return critic.forward(obs, pi.Sample(l.run.Noise).Tanh()).Min(0), l.divergence(pi, obs)
	}
	var y torch.Tensor
	s.NoGrad(func() {
		q, kl := choose(next, l.criticTarget)
		y = loss.TDTarget(w.reward, q.AddProduct(-1, l.logWeight.Exp(), kl), w.terminated, l.cfg.Discount)
	})
	value := l.critic.forward(obs, latent.Rows(w.skills)).Sub(y).Square().Sum(0).Mean()
	l.modelOptimizer.Minimize(value)
	q, kl := choose(obs, l.critic)
	return l.improve(q, kl, agent.Stats{"critic_loss": value})
}

// divergence is KL(π ‖ p₀), with p₀ at the observations through its own frozen encoder.
func (l *learner) divergence(pi dist.Normal, obs torch.Tensor) torch.Tensor {
	prior := latent.Standard(pi.Mean.Scope(), l.SkillSize())
	if l.frozen != nil {
		prior = l.frozen.Prior.Read(l.frozen.Prior.Net.Eval(l.frozen.Encoder.Eval(obs))).Normal()
	}
	return pi.KL(prior).AtMost(100)
}

// improve takes the steps of the policy and of α, from values and divergences [N·B].
func (l *learner) improve(q, kl torch.Tensor, stats agent.Stats) agent.Stats {
	weight := l.logWeight.Exp()
	l.actorOptimizer.Minimize(kl.Mul(weight.Detach()).Sub(q).Reshape(l.cfg.Window, -1).Mul(l.decay).Mean())
	stats["q_mean"], stats["kl"], stats["prior_weight"] = q.Mean(), kl.Detach().Mean(), weight
	if l.cfg.Prior.Target > 0 {
		l.weightOptimizer.Minimize(weight.Mul(stats["kl"].Neg().Plus(l.cfg.Prior.Target)))
	}
	return stats
}

func (l *learner) Actor() agent.Actor { return l.Policy }

func (l *learner) State() agent.State {
	networks := l.parts()
	networks["actor"], networks["encoder_target"], networks["critic_target"] = l.Parts(), l.encoderTarget, l.criticTarget.parts()
	return agent.State{
		Networks: networks, Host: l.hostState(),
		Rest:  nn.Group{"model_optimizer": l.modelOptimizer, "actor_optimizer": l.actorOptimizer, "prior_weight": l.logWeight, "weight_optimizer": l.weightOptimizer},
		Hooks: []agent.Hooks{{Prepare: func(int64) (bool, error) { return false, l.checkWindows() }, Figures: l.drawVisits}},
	}
}
