// Package skimo is the second phase of SkiMo (Shi, Lim and Lee, arXiv:2207.07560): TD-MPC (Hansen et
// al., arXiv:2203.04955) over frozen skills, with a policy that is held near the skills' prior.
//
// This file has the update, planner.go the search, and learner.go and play.go the rest of a run. Below,
// a window is N skills z, h an encoded state, and ĥ one that the dynamics imagined from a window's first.
package skimo

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/latent"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
	"github.com/forage-rl/forage/torch/nn"
)

// The authors' code has these.
const (
	consistencyWeight, rewardWeight, valueWeight = 2, 0.25, 0.1 // of the model's losses

	maxLoss         = 1e5 // of one window, in each of those
	priorWeightRate = 3e-4
)

func (l *learner) Update(number int64) {
	l.chooseStarts()
	if l.cfg.CapValues {
		l.ceiling.Fill(l.prizes.ceiling(l.cfg.Discount))
	}
	l.modelOptimizer.Freeze(number < l.run.FrozenSteps)
	l.actorOptimizer.Freeze(number < l.run.FrozenSteps)
	l.learn.Run()
	if (number+1)%latent.TargetEvery == 0 {
		nn.MoveToward(l.encoderTarget, l.Encoder, l.cfg.TargetRate)
		nn.MoveToward(l.criticTarget.parts(), l.critic.parts(), l.cfg.TargetRate)
	}
}

// update takes a step of the model, which is E, D, R and Q, and then one of the policy.
func (l *learner) update(s *torch.Scope) agent.Stats {
	w := l.windows(s)
	h := latent.Encode(l.Encoder.Forward, w.obs) // [N+1,B,S]
	y := l.target(w, latent.After(h))

	// D imagines the window from its first state, and should arrive where the target encoder does.
	imagined := latent.Imagine(l.dynamics, h.Select(0, 0), w.skills)
	arrived := latent.Encode(l.encoderTarget.Eval, latent.After(w.obs))
	drift := latent.After(imagined).Sub(arrived).Square().Mean(-1)

	// R and Q learn at the imagined states and at the true ones.
	at := pair(latent.Before(imagined), latent.Before(h), w.skills)
	total, stats := modelLoss(drift, at.errors(l.reward, w.reward), at.errors(l.critic, y), l.decay)
	l.modelOptimizer.Minimize(total)

	// The policy climbs the updated Q, and pays for its divergence from the prior.
	from := latent.Before(imagined)
	if l.cfg.ActorStates == "first" {
		from = h.Select(0, 0).Expand(l.cfg.Window, -1, -1)
	}
	q := l.value(l.critic, latent.Rows(from.Detach()))
	pi := l.At(latent.Rows(latent.Before(h).Detach()))
	return l.improve(q, l.divergence(pi, latent.Rows(latent.Before(w.obs))), stats)
}

// target is r + γ (1 - terminated) min(Q̄(h', z'), the ceiling), [N·B], without gradients. The ceiling is our addition.
func (l *learner) target(w windows, next torch.Tensor) (y torch.Tensor) {
	next.Scope().NoGrad(func() {
		q := l.value(l.criticTarget, latent.Rows(next)).Minimum(l.ceiling)
		y = loss.TDTarget(w.reward, q, w.terminated, l.cfg.Discount)
	})
	return y
}

// value is the lesser critic's, for a skill that the policy draws at each encoded state.
func (l *learner) value(critic *scorer, h torch.Tensor) torch.Tensor {
	return critic.forward(h, l.sample(h, l.run.Noise)).Min(0)
}

// modelLoss sums squared errors, [N,B], over each window. One that is imagined i skills ahead has the weight ρ^i.
func modelLoss(drift torch.Tensor, rewards, values squaredErrors, decay torch.Tensor) (torch.Tensor, agent.Stats) {
	perWindow := func(errors torch.Tensor) torch.Tensor { return errors.Sum(0).AtMost(maxLoss).Mean() }
	consistency := perWindow(drift.Mul(decay))
	reward := perWindow(rewards.encoded.AddProduct(1, rewards.imagined, decay))
	value := perWindow(values.encoded.AddProduct(1, values.imagined, decay))
	total := consistency.Times(consistencyWeight).AddScaled(rewardWeight, reward).AddScaled(valueWeight, value)
	return total.Times(1 / float64(decay.Len())), agent.Stats{"consistency_loss": consistency, "reward_loss": reward, "critic_loss": value}
}

// divergence is KL(π ‖ p₀), with p₀ at the observations through its own frozen encoder.
func (l *learner) divergence(pi dist.Normal, obs torch.Tensor) torch.Tensor {
	prior := latent.Standard(obs.Scope(), l.SkillSize())
	if l.frozen != nil {
		obs.Scope().NoGrad(func() { prior = l.frozen.At(l.frozen.Encoder.Forward(obs)) })
	}
	return pi.KL(prior).AtMost(latent.MaxKL)
}

// improve takes the steps of the policy and of α, from values and divergences [N·B].
func (l *learner) improve(q, kl torch.Tensor, stats agent.Stats) agent.Stats {
	alpha := l.logWeight.Exp()
	costs := kl.Mul(alpha.Detach()).Sub(q).Reshape(l.cfg.Window, -1)
	l.actorOptimizer.Minimize(costs.Mul(l.decay).Mean())

	// α rises while the divergence is above its target.
	meanKL := kl.Detach().Mean()
	if l.cfg.Prior.Target > 0 {
		l.weightOptimizer.Minimize(alpha.Mul(meanKL.Neg().Plus(l.cfg.Prior.Target)))
	}
	stats["q_mean"], stats["kl"], stats["prior_weight"] = q.Mean(), meanKL, alpha
	return stats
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
		y = loss.TDTarget(w.reward, q.Minimum(l.ceiling).AddProduct(-1, l.logWeight.Exp(), kl), w.terminated, l.cfg.Discount)
	})
	criticLoss := l.critic.forward(obs, latent.Rows(w.skills)).Sub(y).Square().Sum(0).Mean()
	l.modelOptimizer.Minimize(criticLoss)

	q, kl := choose(obs, l.critic)
	return l.improve(q, kl, agent.Stats{"critic_loss": criticLoss})
}
