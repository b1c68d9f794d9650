// Package rebrac is ReBRAC (Tarasov et al., arXiv:2305.09836): TD3+BC with deeper networks, LayerNorm
// in the critics, and a second cloning penalty, in the critics' target.
//
// The defaults are CORL's for hopper-medium-expert, which are safe on a narrow log, with observations
// standardised. A wide log gains from a lower actor penalty.
package rebrac

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/algos/td3"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

// Algorithm is "rebrac".
var Algorithm = agent.Algorithm{
	Name: "rebrac", Summary: "TD3 with cloning penalties on the actor and the critics", Continuous: true, Parallel: true, NStep: true,
	Defaults: func(*agent.Config) agent.LearnerConfig {
		rule := td3.DefaultRule()
		rule.Hidden, rule.BatchSize, rule.LearningRate = []int{256, 256, 256}, 1024, 1e-3
		return &Config{Rule: rule, ActorPenalty: 0.1, CriticPenalty: 0.01, CriticLayerNorm: true}
	},
}

// Config holds ReBRAC's settings.
type Config struct {
	td3.Rule
	ActorPenalty    float64 `key:"actor_penalty" help:"β₁: the cost to the actor of its squared distance from the logged action" min:"0"`
	CriticPenalty   float64 `key:"critic_penalty" help:"β₂: the value lost by the squared distance from the logged next action" min:"0"`
	CriticLayerNorm bool    `key:"critic_layer_norm" help:"the critics have LayerNorm, even without layer_norm"`
}

// The last layers start uniform within these bounds.
const actorStart, criticStart = 1e-3, 3e-3

type learner struct {
	*td3.Core
	cfg Config
	run *agent.Setup
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (_ agent.Learner, err error) {
	l := &learner{cfg: *c, run: run}
	l.Core, err = c.NewCore(s, run, td3.Networks{
		Critics: 2, CriticLayerNorm: c.CriticLayerNorm, ActorInit: network.NearZero(actorStart), CriticInit: network.NearZero(criticStart),
	}, l.update)
	return l, err
}

// update has TD3's order of steps.
func (l *learner) update(withActor bool) agent.Stats {
	b := l.run.Sample(l.cfg.BatchSize)
	criticLoss := l.Critic.Regress(b.Obs, b.Action, l.target(b, l.run.Noise))
	if !withActor {
		return agent.Stats{"critic_loss": criticLoss}
	}

	// The actor lowers β₁ ‖π(s) - a‖² - Q / mean |Q|, by the lesser critic. No gradient flows through the divisor.
	action := l.Policy.Forward(b.Obs).Mode()
	q := l.Critic.Q(b.Obs, action).Min(0)
	penalty := distance(action, b.Action).Mean().Times(l.cfg.ActorPenalty)
	policyLoss := penalty.Sub(loss.RelativeMean(q, l.run.Transform.LeastValue(l.cfg.Discount)))
	l.Policy.Minimize(policyLoss)

	l.MoveTargets()
	return agent.Stats{"critic_loss": criticLoss, "policy_loss": policyLoss}
}

func (l *learner) target(b replay.Batch, g *torch.Generator) torch.Tensor {
	next := l.NextAction(b, g)
	value := l.cfg.nextValue(l.Critic.MinTarget(b.NextObs, next), next, b)
	return loss.TDTarget(b.Reward, value, b.Terminated, l.cfg.Discount)
}

func (l *learner) Values(b replay.Batch, g *torch.Generator) (q, target torch.Tensor) {
	return l.Critic.Net.Eval(b.Obs, b.Action).Mean(0), l.target(b, g)
}

// nextValue is q - β₂ ‖a' - â'‖², where q values the action a', and â' is the logged one.
func (c *Config) nextValue(q, next torch.Tensor, b replay.Batch) torch.Tensor {
	return q.AddScaled(-c.CriticPenalty, distance(next, b.NextAction))
}

// distance is a sum over the action's values, where TD3+BC takes a mean.
func distance(action, logged torch.Tensor) torch.Tensor { return action.Sub(logged).Square().Sum(-1) }

// Request implements [agent.Requester].
func (*Config) Request() replay.Request { return replay.Request{NextAction: true} }
