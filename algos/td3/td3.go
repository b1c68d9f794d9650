// Package td3 is twin delayed DDPG (Fujimoto, van Hoof and Meger, arXiv:1802.09477). The defaults
// are those of the authors' code, but for a shorter random start.
//
// DDPG, TD3+BC and ReBRAC take the same steps in the same order, so each is a [Variant] of this update.
package td3

import (
	"cmp"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/algos/offpolicy"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

// Algorithm is "td3".
var Algorithm = agent.Algorithm{
	Name: "td3", Summary: "twin delayed DDPG", Continuous: true, Online: true, Replays: true, Parallel: true, NStep: true,
	Defaults: func(*agent.Config) agent.LearnerConfig {
		return &Config{Rule: DefaultRule(), ExplorationNoise: 0.1, Settings: offpolicy.DefaultSettings()}
	},
	Tuned: map[string][]string{
		"MountainCarContinuous-v0": {"steps=30000", "hidden=[64,64]", "learning_rate=1e-3", "learning_starts=10000", "start_hold=30"},
		"Pendulum-v1":              {"steps=20000", "hidden=[64,64]", "learning_rate=1e-3", "discount=0.98"},
	},
}

// Config holds TD3's settings.
type Config struct {
	Rule
	ExplorationNoise float64 `key:"exploration_noise" help:"deviation of the noise on played actions, in half-widths of the bounds" min:"0"`
	offpolicy.Settings
}

// Rule holds the settings of the update.
type Rule struct {
	Hidden       []int   `key:"hidden" help:"widths of the hidden layers" min:"1"`
	BatchSize    int     `key:"batch_size" help:"transitions in an update" min:"1"`
	LearningRate float64 `key:"learning_rate" help:"Adam's step size" above:"0"`
	Discount     float64 `key:"discount" help:"γ, the weight of the next step's value" min:"0" max:"1"`
	TargetRate   float64 `key:"target_rate" help:"share of the way that the targets move with each step of the actor" above:"0" max:"1"`
	TargetNoise  float64 `key:"target_noise" help:"deviation of the noise on the target's action, in half-widths of the bounds" min:"0"`
	NoiseClip    float64 `key:"noise_clip" help:"the largest size of that noise" min:"0"`
	PolicyDelay  int64   `key:"policy_delay" help:"updates of the critics for each one of the actor" min:"1"`
}

// DefaultRule returns the authors' settings.
func DefaultRule() Rule {
	return Rule{
		Hidden: []int{256, 256}, BatchSize: 256, LearningRate: 3e-4, Discount: 0.99, TargetRate: 0.005,
		TargetNoise: 0.2, NoiseClip: 0.5, PolicyDelay: 2,
	}
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	l, err := c.NewUpdate(s, run, Variant{})
	if err != nil {
		return nil, err
	}
	return c.Play(s, run, l, offpolicy.Noisy(run, l.Actor(), c.ExplorationNoise))
}

// Variant is how an algorithm departs from TD3's update. The zero value is TD3.
type Variant struct {
	// Critics is their number, if not 2. LayerNorm puts one after each of their activations.
	Critics   int
	LayerNorm bool
	// ActorInit and CriticInit, if set, redraw the first weights.
	ActorInit, CriticInit actor.Init
	// NextValue, if set, changes the value q of the target's next action, [B], before it is discounted.
	NextValue func(q, action torch.Tensor, b replay.Batch) torch.Tensor
	// ActorLoss, if set, is minimised in place of -mean q, where q values the actor's actions, [B].
	ActorLoss func(q, action torch.Tensor, b replay.Batch) torch.Tensor
	// Cautious takes that q from the least of the critics, and not from the first.
	Cautious bool
}

type learner struct {
	cfg                  Rule
	variant              Variant
	run                  *agent.Setup
	policy, policyTarget *actor.Actor
	critic               *critic.Critic
	criticOnly, both     *torch.Step
}

// NewUpdate returns a learner, owned by s, that does not play. It is an [agent.Valuer].
func (r Rule) NewUpdate(s *torch.Scope, run *agent.Setup, v Variant) (agent.Learner, error) {
	policy, err := actor.New(s, run, actor.Config{Hidden: r.Hidden, Head: actor.Deterministic(), Rate: r.LearningRate, Init: v.ActorInit})
	if err != nil {
		return nil, err
	}
	l := &learner{cfg: r, variant: v, run: run, policy: policy, policyTarget: policy.Target(s)}
	l.critic = critic.New(s, run, critic.Config{Hidden: r.Hidden, Members: cmp.Or(v.Critics, 2), LayerNorm: v.LayerNorm, Rate: r.LearningRate, Init: v.CriticInit})
	l.criticOnly = run.Step("critics", func(*torch.Scope) agent.Stats {
		return agent.Stats{"critic_loss": l.updateCritics(run.Sample(r.BatchSize))}
	})
	l.both = run.Step("critics and actor", func(*torch.Scope) agent.Stats {
		b := run.Sample(r.BatchSize)
		return agent.Stats{"critic_loss": l.updateCritics(b), "policy_loss": l.updateActor(b)}
	})
	return l, nil
}

func (l *learner) Update(number int64) {
	if (number+1)%l.cfg.PolicyDelay != 0 {
		l.criticOnly.Run()
		return
	}
	l.policy.Schedule(number)
	l.both.Run()
}

func (l *learner) updateCritics(b replay.Batch) torch.Tensor {
	return l.critic.Regress(b.Obs, b.Action, l.target(b, l.run.Noise))
}

// target values the target policy's next action, blurred so that a narrow peak in Q counts for little.
func (l *learner) target(b replay.Batch, g *torch.Generator) torch.Tensor {
	next := l.policyTarget.Act(b.NextObs)
	if l.cfg.TargetNoise > 0 {
		noise := g.Normal(b.Action.Shape()...).Times(l.cfg.TargetNoise).Clamp(-l.cfg.NoiseClip, l.cfg.NoiseClip)
		next = next.Add(noise).Clamp(-1, 1)
	}
	q := l.critic.MinTarget(b.NextObs, next)
	if l.variant.NextValue != nil {
		q = l.variant.NextValue(q, next, b)
	}
	return loss.TDTarget(b.Reward, q, b.Terminated, l.cfg.Discount)
}

func (l *learner) updateActor(b replay.Batch) torch.Tensor {
	policyLoss := l.actorLoss(l.policy.Forward(b.Obs).Mode(), b)
	l.policy.Minimize(policyLoss)

	l.critic.MoveTarget(l.cfg.TargetRate)
	l.policyTarget.MoveToward(l.policy, l.cfg.TargetRate)
	return policyLoss
}

// actorLoss is that of the deterministic policy gradient, unless the variant has its own.
func (l *learner) actorLoss(action torch.Tensor, b replay.Batch) torch.Tensor {
	var q torch.Tensor
	if l.variant.Cautious {
		q = l.critic.Q(b.Obs, action).Min(0)
	} else {
		q = l.critic.Net.Member(0).Forward(b.Obs, action)
	}
	if l.variant.ActorLoss != nil {
		return l.variant.ActorLoss(q, action, b)
	}
	return q.Mean().Neg()
}

func (l *learner) Values(b replay.Batch, g *torch.Generator) (q, target torch.Tensor) {
	return l.critic.Net.Eval(b.Obs, b.Action).Mean(0), l.target(b, g)
}

func (l *learner) Discount() float64  { return l.cfg.Discount }
func (l *learner) Actor() agent.Actor { return l.policy }

func (l *learner) State() agent.State {
	state := l.critic.LearnerState(l.policy)
	state.Networks["actor_target"] = l.policyTarget
	return state
}
