// Package rebrac is ReBRAC (Tarasov et al., arXiv:2305.09836): TD3+BC with deeper networks, LayerNorm
// in the critics, and a second cloning penalty, in the critics' target.
//
// The defaults are CORL's for hopper-medium, with observations standardised. Both penalties need tuning for each dataset.
package rebrac

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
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
		return &Config{Rule: rule, ActorPenalty: 0.01, CriticPenalty: 0.01}
	},
}

// Config holds ReBRAC's settings.
type Config struct {
	td3.Rule
	ActorPenalty  float64 `key:"actor_penalty" help:"β₁: the cost to the actor of its squared distance from the logged action" min:"0"`
	CriticPenalty float64 `key:"critic_penalty" help:"β₂: the value lost by the squared distance from the logged next action" min:"0"`
}

// NewLearner implements [agent.LearnerConfig]. The steps are TD3's: the critics in every update, and
// then in some the actor, which climbs the lesser critic, and the targets.
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	return c.NewUpdate(s, run, td3.Variant{
		LayerNorm: true, ActorInit: actor.NearZero(1e-3), CriticInit: actor.NearZero(3e-3),
		NextValue: c.nextValue, ActorLoss: c.actorLoss, Cautious: true,
	})
}

// nextValue is q - β₂ ‖a' - â'‖², where q values the action a', and â' is the logged one.
func (c *Config) nextValue(q, next torch.Tensor, b replay.Batch) torch.Tensor {
	return q.AddScaled(-c.CriticPenalty, distance(next, b.NextAction))
}

// actorLoss is β₁ ‖π(s) - a‖² - Q / mean |Q|. No gradient flows through the divisor.
func (c *Config) actorLoss(q, action torch.Tensor, b replay.Batch) torch.Tensor {
	return distance(action, b.Action).Mean().Times(c.ActorPenalty).Sub(q.Mean().Div(q.Detach().Abs().Mean()))
}

// distance is a sum over the action's values, where TD3+BC takes a mean.
func distance(action, logged torch.Tensor) torch.Tensor { return action.Sub(logged).Square().Sum(-1) }

// Request implements [agent.Requester].
func (*Config) Request() replay.Request { return replay.Request{NextAction: true} }
