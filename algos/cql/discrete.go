package cql

import (
	"cmp"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

func newDiscrete(s *torch.Scope, run *agent.Setup, c *Config) (agent.Learner, error) {
	config := critic.GreedyConfig{
		Actor:    actor.Config{Hidden: c.Hidden, Rate: c.LearningRate},
		Discount: c.Discount, TargetEvery: c.TargetEvery, TargetRate: c.TargetRate,
	}
	return critic.NewGreedy(s, run, config, "cql", func(net *critic.Greedy) agent.Stats { return c.updateDiscrete(net, run.Sample(c.BatchSize)) })
}

// updateDiscrete is equation 4 of the paper, whose soft maximum is exact here.
func (c *Config) updateDiscrete(net *critic.Greedy, b replay.Batch) agent.Stats {
	q := net.Q(b.Obs)
	criticLoss, gap := loss.Huber(q.Pick(b.Action), net.TDTarget(b)), discreteGap(q, b.Action)
	net.Policy.Minimize(criticLoss.AddScaled(*cmp.Or(c.Weight, new(1.0)), gap))
	return agent.Stats{"critic_loss": criticLoss, "gap": gap}
}

// discreteGap is the mean of log Σ exp Q(s, ·) - Q(s, a). That is a cross-entropy with the values as
// logits, so where rewards are small beside the weight, CQL clones the log.
func discreteGap(q, action torch.Tensor) torch.Tensor {
	return q.LogSoftmax(-1).Pick(action).Mean().Neg()
}
