// Package rebrac is ReBRAC (Tarasov et al., arXiv:2305.09836): TD3+BC with deeper networks, LayerNorm
// in the critics, and a second cloning penalty, in the critics' target.
//
// The defaults are CORL's for hopper-medium. Both penalties need tuning for each dataset.
package rebrac

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Algorithm is "rebrac".
var Algorithm = agent.Algorithm{
	Name: "rebrac", Summary: "TD3 with cloning penalties on the actor and the critics", Continuous: true, NextActions: true, Parallel: true,
	Defaults: func(run *agent.Config) agent.LearnerConfig {
		run.NormalizeObservations = false
		return &Config{
			Hidden: []int{256, 256, 256}, BatchSize: 1024, LearningRate: 1e-3, Discount: 0.99, TargetRate: 0.005,
			ActorPenalty: 0.01, CriticPenalty: 0.01, TargetNoise: 0.2, NoiseClip: 0.5, PolicyDelay: 2,
		}
	},
}

// Config holds ReBRAC's settings.
type Config struct {
	Hidden        []int   `key:"hidden" help:"widths of the hidden layers" min:"1"`
	BatchSize     int     `key:"batch_size" help:"transitions in an update" min:"1"`
	LearningRate  float64 `key:"learning_rate" help:"Adam's step size" above:"0"`
	Discount      float64 `key:"discount" help:"γ, the weight of the next step's value" min:"0" max:"1"`
	TargetRate    float64 `key:"target_rate" help:"share of the way that the targets move with each step of the actor" above:"0" max:"1"`
	ActorPenalty  float64 `key:"actor_penalty" help:"β₁: the cost to the actor of its squared distance from the logged action" min:"0"`
	CriticPenalty float64 `key:"critic_penalty" help:"β₂: the value lost by the squared distance from the logged next action" min:"0"`
	TargetNoise   float64 `key:"target_noise" help:"deviation of the noise on the target's action, in half-widths of the bounds" min:"0"`
	NoiseClip     float64 `key:"noise_clip" help:"the largest size of that noise" min:"0"`
	PolicyDelay   int64   `key:"policy_delay" help:"updates of the critics for each one of the actor" min:"1"`
}

type learner struct {
	cfg                  Config
	run                  *agent.Setup
	policy, policyTarget *actor.Actor
	critic               *critic.Critic
	criticOnly, both     *torch.Step
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	policy, err := actor.New(s, run, actor.Config{Hidden: c.Hidden, Head: actor.Deterministic(), Rate: c.LearningRate, Init: actor.NearZero(1e-3)})
	if err != nil {
		return nil, err
	}
	l := &learner{cfg: *c, run: run, policy: policy, policyTarget: policy.Target(s)}
	l.critic = critic.New(s, run, critic.Config{Hidden: c.Hidden, Members: 2, LayerNorm: true, Rate: c.LearningRate, Init: actor.NearZero(3e-3)})
	l.criticOnly = run.Step("rebrac critics", func(*torch.Scope) agent.Stats {
		return agent.Stats{"critic_loss": l.updateCritics(run.Sample(c.BatchSize))}
	})
	l.both = run.Step("rebrac critics and actor", func(*torch.Scope) agent.Stats {
		b := run.Sample(c.BatchSize)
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

func (l *learner) target(b replay.Batch, g *torch.Generator) torch.Tensor {
	noise := g.Normal(b.Action.Shape()...).Times(l.cfg.TargetNoise).Clamp(-l.cfg.NoiseClip, l.cfg.NoiseClip)
	next := l.policyTarget.Act(b.NextObs).Add(noise).Clamp(-1, 1)
	return l.cfg.penalizedTarget(b, next, l.critic.MinTarget(b.NextObs, next))
}

// penalizedTarget is r + γ (1 - terminated) [q - β₂ ‖a' - â'‖²], where q values the action a', and â' is the logged one.
func (c *Config) penalizedTarget(b replay.Batch, next, q torch.Tensor) torch.Tensor {
	return loss.TDTarget(b.Reward, q.AddScaled(-c.CriticPenalty, distance(next, b.NextAction)), b.Terminated, c.Discount)
}

// updateActor lowers β₁ ‖π(s) - a‖² - Q / mean |Q|. No gradient flows through the divisor.
func (l *learner) updateActor(b replay.Batch) torch.Tensor {
	action := l.policy.Forward(b.Obs).Mode()
	q := l.critic.Q(b.Obs, action).Min(0)
	policyLoss := distance(action, b.Action).Mean().Times(l.cfg.ActorPenalty).Sub(q.Mean().Div(q.Detach().Abs().Mean()))
	l.policy.Minimize(policyLoss)

	l.critic.MoveTarget(l.cfg.TargetRate)
	l.policyTarget.MoveToward(l.policy, l.cfg.TargetRate)
	return policyLoss
}

// distance is a sum over the action's values, where TD3+BC takes a mean.
func distance(action, logged torch.Tensor) torch.Tensor { return action.Sub(logged).Square().Sum(-1) }

func (l *learner) Values(b replay.Batch, g *torch.Generator) (q, target torch.Tensor) {
	return l.critic.Q(b.Obs, b.Action).Mean(0), l.target(b, g)
}

func (l *learner) Discount() float64  { return l.cfg.Discount }
func (l *learner) Actor() agent.Actor { return l.policy }

func (l *learner) State() agent.State {
	return agent.State{
		Networks: nn.Group{"actor": l.policy, "actor_target": l.policyTarget, "critic": l.critic.Net, "critic_target": l.critic.Target},
		Rest:     nn.Group{"actor_optimizer": l.policy.Optimizer(), "critic_optimizer": l.critic.Optimizer},
	}
}
