// Package bcq is batch-constrained Q-learning for discrete actions (Fujimoto et al., arXiv:1910.01708).
//
// It is double DQN among the actions that the log makes likely. One network gives each action a
// value and a cloning logit, and both the target and the policy take the best value among actions
// whose probability is more than a threshold times the likeliest one's. The saved policy does so too.
package bcq

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// Algorithm is "bcq".
var Algorithm = agent.Algorithm{
	Name: "bcq", Summary: "batch-constrained Q-learning", Discrete: true, Parallel: true,
	Defaults: func(*agent.Config) agent.LearnerConfig {
		return &Config{
			Hidden: []int{256, 256}, BatchSize: 256, LearningRate: 3e-4, Discount: 0.99, TargetRate: 0.005, TargetEvery: 1,
			Threshold: 0.3, LogitPenalty: 0.01,
		}
	},
}

// Config holds BCQ's settings.
type Config struct {
	Hidden       []int   `key:"hidden" help:"widths of the hidden layers" min:"1"`
	BatchSize    int     `key:"batch_size" help:"transitions in an update" min:"1"`
	LearningRate float64 `key:"learning_rate" help:"Adam's step size" above:"0"`
	Discount     float64 `key:"discount" help:"γ, the weight of the next step's value" min:"0" max:"1"`
	TargetRate   float64 `key:"target_rate" help:"share of the way that the target moves; 1 copies the network" above:"0" max:"1"`
	TargetEvery  int64   `key:"target_every" help:"updates between those moves" min:"1"`
	Threshold    float32 `key:"threshold" help:"τ: allow actions more than this times as likely as the likeliest; 0 is double DQN, and near 1 is cloning" min:"0" below:"1"`
	LogitPenalty float64 `key:"logit_penalty" help:"the weight of the mean squared log probability, which flattens the cloning head" min:"0"`
}

type learner struct {
	cfg   Config
	run   *agent.Setup
	net   *critic.Greedy
	learn *torch.Step
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	head := policy.Head{Output: policy.Constrained, Threshold: c.Threshold}
	net, err := critic.NewGreedy(s, run, actor.Config{Hidden: c.Hidden, Head: head, Rate: c.LearningRate})
	if err != nil {
		return nil, err
	}
	l := &learner{cfg: *c, run: run, net: net}
	l.learn = run.Step("bcq", l.update)
	return l, nil
}

func (l *learner) Update(number int64) {
	l.net.Schedule(number)
	l.learn.Run()
	l.net.Follow(number, l.cfg.TargetEvery, l.cfg.TargetRate)
}

// update is algorithm 1 of the paper. The constraint is in the head, which chooses the target's next action.
func (l *learner) update(*torch.Scope) agent.Stats {
	b := l.run.Sample(l.cfg.BatchSize)
	heads := l.net.Forward(b.Obs)
	criticLoss := loss.Huber(heads.Logits().Pick(b.Action), l.net.TDTarget(b, l.cfg.Discount))

	logProb := heads.Behaviour().LogSoftmax(-1)
	cloningLoss := logProb.Pick(b.Action).Mean().Neg()
	l.net.Minimize(criticLoss.Add(cloningLoss).AddScaled(l.cfg.LogitPenalty, logProb.Square().Mean()))
	return agent.Stats{"critic_loss": criticLoss, "cloning_loss": cloningLoss}
}

func (l *learner) Values(b replay.Batch, _ *torch.Generator) (q, target torch.Tensor) {
	return l.net.Q(b.Obs).Pick(b.Action), l.net.TDTarget(b, l.cfg.Discount)
}

func (l *learner) Discount() float64  { return l.cfg.Discount }
func (l *learner) Actor() agent.Actor { return l.net }
func (l *learner) State() agent.State { return l.net.LearnerState() }
