// Package td3bc is TD3+BC (Fujimoto and Gu, arXiv:2106.06860): TD3, with a term that keeps the
// policy near the logged actions. The defaults are the paper's.
package td3bc

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Algorithm is "td3bc".
var Algorithm = agent.Algorithm{
	Name: "td3bc", Summary: "TD3 with a cloning term", Continuous: true,
	Defaults: func(*agent.Config) agent.LearnerConfig {
		return &Config{
			Hidden: []int{256, 256}, BatchSize: 256, LearningRate: 3e-4, Discount: 0.99, TargetRate: 0.005,
			Alpha: 2.5, CloningWeight: 1, TargetNoise: 0.2, NoiseClip: 0.5, PolicyDelay: 2,
		}
	},
}

// Config holds TD3+BC's settings.
type Config struct {
	Hidden        []int   `key:"hidden" help:"widths of the hidden layers" min:"1"`
	BatchSize     int     `key:"batch_size" help:"transitions in an update" min:"1"`
	LearningRate  float64 `key:"learning_rate" help:"Adam's step size" above:"0"`
	Discount      float64 `key:"discount" help:"γ, the weight of the next step's value" min:"0" max:"1"`
	TargetRate    float64 `key:"target_rate" help:"share of the way that the targets move with each step of the actor" above:"0" max:"1"`
	Alpha         float64 `key:"alpha" help:"α: the weight of Q, once divided by its mean size; less keeps closer to the data" min:"0"`
	CloningWeight float64 `key:"cloning_weight" help:"the weight of the cloning term; 0 is plain TD3" min:"0"`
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
	policy, err := actor.New(s, run, actor.Config{Hidden: c.Hidden, Head: actor.Deterministic(), Rate: c.LearningRate})
	if err != nil {
		return nil, err
	}
	l := &learner{cfg: *c, run: run, policy: policy, policyTarget: policy.Target(s)}
	l.critic = critic.New(s, run, critic.Config{Hidden: c.Hidden, Members: 2, Rate: c.LearningRate})
	l.criticOnly = run.Step("td3bc critics", func(*torch.Scope) agent.Stats {
		return agent.Stats{"critic_loss": l.updateCritics(run.Sample(c.BatchSize))}
	})
	l.both = run.Step("td3bc critics and actor", func(*torch.Scope) agent.Stats {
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

// target values the target policy's next action, blurred so that a narrow peak in Q counts for little.
func (l *learner) target(b replay.Batch, g *torch.Generator) torch.Tensor {
	noise := g.Normal(b.Action.Shape()...).Times(l.cfg.TargetNoise).Clamp(-l.cfg.NoiseClip, l.cfg.NoiseClip)
	next := l.policyTarget.Act(b.NextObs).Add(noise).Clamp(-1, 1)
	return loss.TDTarget(b.Reward, l.critic.MinTarget(b.NextObs, next), b.Terminated, l.cfg.Discount)
}

func (l *learner) updateActor(b replay.Batch) torch.Tensor {
	action := l.policy.Forward(b.Obs).Mode()
	q := l.critic.Net.Member(0).Forward(b.Obs, action)
	policyLoss := actorLoss(q, action, b.Action, l.cfg.Alpha, l.cfg.CloningWeight)
	l.policy.Minimize(policyLoss)

	l.critic.MoveTarget(l.cfg.TargetRate)
	l.policyTarget.MoveToward(l.policy, l.cfg.TargetRate)
	return policyLoss
}

// actorLoss is equations 3 and 5 of the paper: -λ mean Q + mean (π(s) - a)², with λ = α / mean |Q|.
// No gradient flows through λ. The cloning term is a mean over the action's values, not a sum.
func actorLoss(q, action, logged torch.Tensor, alpha, cloningWeight float64) torch.Tensor {
	relativeQ := q.Mean().Div(q.Detach().Abs().Mean())
	return loss.MSE(action, logged).Times(cloningWeight).AddScaled(-alpha, relativeQ)
}

func (l *learner) Values(b replay.Batch, g *torch.Generator) (q, target torch.Tensor) {
	return l.critic.Net.Eval(b.Obs, b.Action).Mean(0), l.target(b, g)
}

func (l *learner) Discount() float64  { return l.cfg.Discount }
func (l *learner) Actor() agent.Actor { return l.policy }

func (l *learner) State() agent.State {
	return agent.State{
		Networks: nn.Group{"actor": l.policy, "actor_target": l.policyTarget, "critic": l.critic.Net, "critic_target": l.critic.Target},
		Rest:     nn.Group{"actor_optimizer": l.policy.Optimizer(), "critic_optimizer": l.critic.Optimizer},
	}
}
