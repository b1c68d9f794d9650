// Package combo is conservative offline model-based policy optimisation (Yu et al., arXiv:2102.08363).
//
// It needs no measure of the model's uncertainty. As in CQL, the critics push their values down, here
// over real and imagined observations alike, and up at the logged actions alone. The defaults are
// OfflineRL-Kit's, but its soft maximum is CQL's, over all the sampled actions at once; that code
// takes one over each three, and averages them.
package combo

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/cql"
	"github.com/forage-rl/forage/algos/dynamics"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/algos/mopo"
	"github.com/forage-rl/forage/algos/soft"
	"github.com/forage-rl/forage/torch"
)

// Algorithm is "combo".
var Algorithm = agent.Algorithm{
	Name: "combo", Summary: "CQL on real and imagined transitions", Continuous: true,
	Defaults: func(*agent.Config) agent.LearnerConfig {
		c := &Config{Settings: mopo.DefaultSettings(), Weight: 5, Samples: 10, Softness: 1}
		c.Hidden, c.RealShare = []int{256, 256, 256}, 0.5
		return c
	},
}

// Config holds COMBO's settings.
type Config struct {
	mopo.Settings
	Weight   float64 `key:"weight" help:"β: the weight of the penalty, relative to the rewards' scale; more keeps closer to the data" min:"0"`
	Samples  int     `key:"samples" help:"actions from each of the soft maximum's three sources" min:"1"`
	Softness float64 `key:"softness" help:"the soft maximum's temperature" above:"0"`
}

type learner struct {
	*soft.Learner
	cfg   Config
	run   *agent.Setup
	world *dynamics.World
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	core, world, err := c.NewParts(s, run, nil)
	if err != nil {
		return nil, err
	}
	l := &learner{cfg: *c, run: run, world: world}
	l.Learner = soft.NewLearner(core, run.Step("combo", l.update), c.Discount, core.TargetWithoutEntropy)
	return l, nil
}

// update is algorithm 1 of the paper, with the critics' loss of equation 2. The real rows come first.
func (l *learner) update(*torch.Scope) agent.Stats {
	c := &l.cfg
	b := l.run.Sample(c.BatchSize)
	y := l.TargetWithoutEntropy(b, l.run.Noise, c.Discount)
	q := l.Critic.Q(b.Obs, b.Action)
	logged := q.Narrow(1, 0, l.world.RealRows(c.BatchSize))
	gaps := cql.SoftMaximum(l.Core, b, l.run.Noise, c.Samples, c.Softness).Mean(1).Sub(logged.Mean(1)) // [E]
	criticLoss := loss.EnsembleMSE(q, y)
	l.Critic.Optimizer.Minimize(criticLoss.AddScaled(c.Weight, gaps.Sum()))

	stats := l.Improve(b.Obs, l.run.Noise)
	l.Critic.MoveTarget(c.TargetRate)
	stats["critic_loss"], stats["gap"] = criticLoss, gaps.Mean()
	return stats
}

func (l *learner) State() agent.State { return l.world.AddState(l.Core.State()) }
