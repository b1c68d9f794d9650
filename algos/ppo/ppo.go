// Package ppo is proximal policy optimisation (Schulman et al., arXiv:1707.06347), for one agent or a team.
//
// The policy plays a rollout. Then several passes over it make the actions that did better than the
// critic expected more likely, but only until they are 1 + ε times as likely as when they were taken.
// All agents of a team share one actor and one critic, and each agent's step is a sample of its own.
//
// This file has the update, network.go and policy.go the two networks, play.go the acting and rate.go the schedules.
package ppo

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/rollout"
	"github.com/forage-rl/forage/algos/internal/running"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

type learner struct {
	cfg   Config
	run   *agent.Setup
	scope *torch.Scope

	policy              *policyNet
	critic              *network
	returns             *running.Moments // the units of the critic's output
	actorOpt, criticOpt *optim.Adam
	rate                float64 // the actor's
	frozen              bool    // this update leaves the actor as it is

	player
	buffer rollout.Buffer

	table    *table
	shuffler *rand.Rand
	kl       torch.Tensor // summed over the minibatches of a pass
	learn    *torch.Step
	report   *torch.Step
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (_ agent.Learner, err error) {
	if c.MaxRatio != 0 && c.MaxRatio <= 1+c.ClipRange {
		return nil, fmt.Errorf("max_ratio is %g, and must be 0 or above 1 + clip_range", c.MaxRatio)
	}
	l := &learner{cfg: *c, run: run, scope: s, rate: c.LearningRate, shuffler: run.Rand("minibatches"), kl: s.Zeros()}
	l.buffer = rollout.Buffer{View: rollout.View(c.CriticInput), EndAtTimeLimits: !c.BootstrapTimeLimits}
	if l.policy, err = c.newPolicy(s, run); err != nil {
		return nil, err
	}
	l.critic, l.returns = c.newCritic(s, run), running.New(s, minValueVariance)
	if l.table, err = c.newTable(s, run, l.policy.network, l.critic); err != nil {
		return nil, err
	}
	adam := optim.AdamConfig{Rate: c.LearningRate, Epsilon: c.AdamEpsilon}
	l.actorOpt, l.criticOpt = optim.NewAdam(s, adam, l.policy.weights(c.LearnStd)), optim.NewAdam(s, adam, l.critic.net)
	l.player = newPlayer(s, run, l.policy)
	l.learn, l.report = run.Step("minibatch", l.minibatch), run.Step("report", l.summary)
	return l, nil
}

// minValueVariance keeps returns that hardly vary from being magnified into noise.
const minValueVariance = 0.01

// Update learns from the rollout just played (algorithm 1 of the paper).
func (l *learner) Update(number int64) {
	c := &l.cfg
	l.frozen = number < l.run.FrozenSteps
	defer l.buffer.Clear()
	// If any process has nothing to learn from, all let the rollout go.
	if idle := !slices.Contains(l.buffer.Active, true); l.scope.AnyPeer(idle) {
		return
	}
	l.scope.With(l.prepare)
	l.host = nil

	l.schedule()
	l.setRates()
	l.run.Log("learning_rate", l.rate)
	passes, total := 0, 0.0
	for passes < c.Epochs {
		kl := l.pass()
		passes, total = passes+1, total+kl
		l.adapt("epoch", kl)
		if c.MaxKL > 0 && kl > c.MaxKL {
			break
		}
	}
	l.adapt("rollout", total/float64(passes))
	l.report.Run()
}

// prepare fills the table from the rollout. The networks are still those that played it, so what they
// said then is computed here, for all steps at once.
func (l *learner) prepare(s *torch.Scope) {
	c, b, all, rows := &l.cfg, &l.buffer, &l.table.all, l.run.Rows()
	obs, views := s.Floats(b.Obs, b.Len(), l.run.ObsSize), s.Floats(b.Views, b.Len(), l.critic.inputs)
	weight, keep := torch.From(s, b.Active).To(torch.Float32), torch.From(s, b.Continues).To(torch.Float32)
	all.action.Set(s.Floats(b.Actions, all.action.Shape()...))
	fill(all.weight, weight)
	fill(all.keep, keep)
	if all.mask.Defined() {
		all.mask.Set(torch.From(s, b.Masks, all.mask.Shape()...))
	}

	outputs, _ := l.policy.replay(obs, keep, all.actorState)
	all.logProb.Set(l.policy.distribution(outputs, all.mask).LogProb(all.action))
	values, states := l.critic.replay(views, keep, all.criticState)
	nextValues := l.critic.lookAhead(s.Floats(b.NextViews, b.Len(), l.critic.inputs), states)
	values, nextValues = values.Squeeze(-1), nextValues.Squeeze(-1)
	fill(all.value, values)

	values, nextValues = l.returns.Denormalize(values), l.returns.Denormalize(nextValues)
	rewards := s.Floats(b.Rewards).Times(l.run.Transform.RewardScale).Plus(l.run.Transform.RewardShift)
	advantage := s.Floats(b.Advantages(rows, rewards.Floats(), values.Floats(), nextValues.Floats(), c.Discount, c.Lambda))
	returns := advantage.Add(values)
	mean, variance := running.Of(advantage, weight)
	_, spread := running.Of(returns, weight)
	l.run.Log("explained_variance", 1-variance.Item()/spread.Item())
	if c.NormalizeAdvantages {
		advantage = advantage.Sub(mean).Div(variance.Sqrt().Plus(1e-8))
	}
	all.advantage.Set(advantage)

	// The normalisers move before the passes, so the policy that plays next is the one that they train.
	if c.NormalizeValues {
		l.returns.Absorb(returns, weight)
	}
	all.target.Set(l.returns.Normalize(returns))
	if !l.frozen {
		l.policy.absorb(obs, weight)
	}
	l.critic.absorb(views, weight)
	all.obs.Set(l.policy.moments.Apply(obs))
	all.view.Set(l.critic.moments.Apply(views))
}

// pass visits the rollout once, in a new order. It returns the mean KL divergence, if anything needs it.
func (l *learner) pass() (kl float64) {
	l.scope.With(func(s *torch.Scope) {
		order := torch.From(s, l.table.shuffle(l.shuffler), l.table.minibatches, l.table.rows.Len())
		for i := range l.table.minibatches {
			s.With(func(*torch.Scope) { l.table.rows.Set(order.Select(0, i)) })
			l.learn.Run()
			if l.adapts("minibatch") {
				own := l.takeKL()
				l.adapt("minibatch", own)
				kl += own
			}
		}
		if l.watchesKL() {
			kl += l.takeKL()
		}
	})
	return kl / float64(l.table.minibatches)
}

// terms are the parts of the objective, one value for each sample.
type terms struct {
	pi                                  distribution
	logRatio, ratio, surrogate, misfits torch.Tensor
}

func (l *learner) terms(b *batch) (t terms) {
	c := &l.cfg
	outputs, _ := l.policy.net.Forward(b.obs, b.memory(b.actorState))
	t.pi = l.policy.distribution(outputs, b.mask)

	// One ratio for the whole action, however many values it has.
	t.logRatio = t.pi.LogProb(b.action).Sub(b.logProb)
	t.ratio = t.logRatio.Exp()
	capped := t.ratio
	if c.MaxRatio > 0 {
		capped = t.ratio.AtMost(c.MaxRatio)
	}
	t.surrogate = loss.Surrogate(capped, b.advantage, c.ClipRange)

	value, _ := l.critic.net.Forward(b.view, b.memory(b.criticState))
	value = value.Squeeze(-1)
	t.misfits = loss.Errors(value, b.target, c.HuberDelta)
	if c.ValueClip > 0 {
		near := b.value.Add(value.Sub(b.value).Clamp(-c.ValueClip, c.ValueClip))
		t.misfits = t.misfits.Maximum(loss.Errors(near, b.target, c.HuberDelta))
	}
	return t
}

// kl estimates KL(old ‖ new) from each sample, without bias and never below zero.
func (t terms) kl() torch.Tensor { return t.ratio.Detach().Sub(t.logRatio.Detach()).Plus(-1) }

// minibatch takes one step up the objective (equation 9).
func (l *learner) minibatch(*torch.Scope) agent.Stats {
	c, b := &l.cfg, l.table.minibatch()
	t := l.terms(b)
	objective := t.surrogate.AddScaled(-c.ValueWeight, t.misfits)
	if c.EntropyWeight > 0 {
		objective = objective.AddScaled(c.EntropyWeight, t.pi.Entropy())
	}
	if normal, continuous := t.pi.(dist.Normal); continuous && c.BoundsWeight > 0 {
		objective = objective.AddScaled(-c.BoundsWeight, loss.Bounds(normal.Mean))
	}
	if l.watchesKL() {
		l.kl.Set(l.kl.Add(b.mean(t.kl())))
	}

	split := len(l.actorOpt.Parameters())
	gradients := optim.Gradients(b.mean(objective).Neg(), slices.Concat(l.actorOpt.Parameters(), l.criticOpt.Parameters())...)
	ofActor, ofCritic, stats := gradients[:split], gradients[split:], agent.Stats{}
	switch {
	case c.MaxGradientNorm == 0:
	case c.JointClip:
		gradients, stats["gradient_norm"] = optim.ClipNorm(gradients, c.MaxGradientNorm)
		ofActor, ofCritic = gradients[:split], gradients[split:]
	default:
		ofActor, stats["actor_gradient_norm"] = optim.ClipNorm(ofActor, c.MaxGradientNorm)
		ofCritic, stats["critic_gradient_norm"] = optim.ClipNorm(ofCritic, c.MaxGradientNorm)
	}
	l.actorOpt.Apply(ofActor)
	l.criticOpt.Apply(ofCritic)
	return stats
}

// summary measures the updated networks on the whole rollout, which costs less than doing so in each minibatch.
func (l *learner) summary(s *torch.Scope) (stats agent.Stats) {
	s.NoGrad(func() {
		b := &l.table.all
		t := l.terms(b)
		stats = agent.Stats{
			"policy_loss": b.mean(t.surrogate).Neg(), "value_loss": b.mean(t.misfits), "entropy": b.mean(t.pi.Entropy()), "kl": b.mean(t.kl()),
			"clip_fraction": b.mean(t.ratio.Plus(-1).Abs().Above(l.cfg.ClipRange).To(torch.Float32)),
		}
		if normal, continuous := t.pi.(dist.Normal); continuous {
			stats["bounds_loss"] = b.mean(loss.Bounds(normal.Mean))
		}
		if b.weight.Defined() {
			stats["active_share"] = b.weight.Mean()
		}
	})
	return stats
}

func (l *learner) Actor() agent.Actor            { return l.policy }
func (l *learner) Normalizer() policy.Normalizer { return l.policy.moments.Describe() }

func (l *learner) State() agent.State {
	host := l.buffer.State()
	host["rate"] = &l.rate
	return agent.State{
		// The critic's weights mean nothing without its units, so init= takes them together.
		Networks: nn.Group{
			"actor": l.policy.weights(true), "actor_inputs": l.policy.moments,
			"critic": nn.Group{"": l.critic.net, "inputs": l.critic.moments, "returns": l.returns},
		},
		Rest: nn.Group{
			"actor_optimizer": l.actorOpt, "critic_optimizer": l.criticOpt,
			"memory": nn.StateDict{"playing": l.memory, "actor": l.policy.start, "critic": l.critic.start},
		},
		Host: host,
	}
}
