// Package td3bc is TD3+BC (Fujimoto and Gu, arXiv:2106.06860): TD3, with a term that keeps the
// policy near the logged actions. The defaults are the paper's.
package td3bc

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/algos/td3"
	"github.com/forage-rl/forage/torch"
)

// Algorithm is "td3bc".
var Algorithm = agent.Algorithm{
	Name: "td3bc", Summary: "TD3 with a cloning term", Continuous: true, Parallel: true, NStep: true,
	Defaults: func(*agent.Config) agent.LearnerConfig {
		return &Config{Rule: td3.DefaultRule(), Alpha: 2.5, CloningWeight: 1}
	},
}

// Config holds TD3+BC's settings.
type Config struct {
	td3.Rule
	Alpha         float64 `key:"alpha" help:"α: the weight of Q, once divided by its mean size; less keeps closer to the data" min:"0"`
	CloningWeight float64 `key:"cloning_weight" help:"the weight of the cloning term; 0 is plain TD3" min:"0"`
}

type learner struct {
	*td3.Core
	cfg Config
	run *agent.Setup
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (_ agent.Learner, err error) {
	l := &learner{cfg: *c, run: run}
	l.Core, err = c.NewCore(s, run, td3.Networks{Critics: 2}, l.update)
	return l, err
}

// update is TD3's, but for the actor's loss.
func (l *learner) update(withActor bool) agent.Stats {
	b := l.run.Sample(l.cfg.BatchSize)

	// The critics back up the lesser target critic, at the target policy's blurred action.
	criticLoss := l.Critic.Regress(b.Obs, b.Action, l.Target(b, l.run.Noise))
	if !withActor {
		return agent.Stats{"critic_loss": criticLoss}
	}

	// The actor climbs the first critic, and stays near the logged action.
	action := l.Policy.Forward(b.Obs).Mode()
	q := l.Critic.Net.Member(0).Forward(b.Obs, action)
	relativeQ := loss.RelativeMean(q, l.run.Transform.LeastValue(l.cfg.Discount))
	policyLoss := actorLoss(relativeQ, action, b.Action, l.cfg.Alpha, l.cfg.CloningWeight)
	l.Policy.Minimize(policyLoss)

	l.MoveTargets()
	return agent.Stats{"critic_loss": criticLoss, "policy_loss": policyLoss}
}

// actorLoss is equations 3 and 5 of the paper: -λ mean Q + mean (π(s) - a)², with λ = α / mean |Q|.
// It takes mean Q already divided. The cloning term is a mean over the action's values, not a sum.
func actorLoss(relativeQ, action, logged torch.Tensor, alpha, cloningWeight float64) torch.Tensor {
	return loss.MSE(action, logged).Times(cloningWeight).AddScaled(-alpha, relativeQ)
}
