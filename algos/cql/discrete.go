package cql

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

type discrete struct {
	cfg   Config
	run   *agent.Setup
	net   *critic.Greedy
	learn *torch.Step
}

func newDiscrete(s *torch.Scope, run *agent.Setup, c *Config) (agent.Learner, error) {
	net, err := critic.NewGreedy(s, run, actor.Config{Hidden: c.Hidden, Rate: c.LearningRate})
	if err != nil {
		return nil, err
	}
	l := &discrete{cfg: *c, run: run, net: net}
	l.learn = run.Step("cql", l.update)
	return l, nil
}

func (l *discrete) Update(number int64) {
	l.net.Schedule(number)
	l.learn.Run()
	l.net.Follow(number, l.cfg.TargetEvery, l.cfg.TargetRate)
}

// update is equation 4 of the paper, whose soft maximum is exact here.
func (l *discrete) update(*torch.Scope) agent.Stats {
	b := l.run.Sample(l.cfg.BatchSize)
	q := l.net.Q(b.Obs)
	criticLoss, gap := loss.Huber(q.Pick(b.Action), l.net.TDTarget(b, l.cfg.Discount)), discreteGap(q, b.Action)
	l.net.Minimize(criticLoss.AddScaled(valueOr(l.cfg.Weight, 1), gap))
	return agent.Stats{"critic_loss": criticLoss, "gap": gap}
}

// discreteGap is the mean of log Σ exp Q(s, ·) - Q(s, a). That is a cross-entropy with the values as
// logits, so where rewards are small beside the weight, CQL clones the log.
func discreteGap(q, action torch.Tensor) torch.Tensor {
	return q.LogSoftmax(-1).Pick(action).Mean().Neg()
}

func (l *discrete) Values(b replay.Batch, _ *torch.Generator) (q, target torch.Tensor) {
	return l.net.Q(b.Obs).Pick(b.Action), l.net.TDTarget(b, l.cfg.Discount)
}

func (l *discrete) Discount() float64  { return l.cfg.Discount }
func (l *discrete) Actor() agent.Actor { return l.net }
func (l *discrete) State() agent.State { return l.net.LearnerState() }
