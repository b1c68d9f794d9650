// Package sac is soft actor-critic with a tuned temperature (Haarnoja et al., arXiv:1812.05905).
// The defaults are the paper's, and its equations are in package soft.
package sac

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/algos/offpolicy"
	"github.com/forage-rl/forage/algos/soft"
	"github.com/forage-rl/forage/torch"
)

// Algorithm is "sac".
var Algorithm = agent.Algorithm{
	Name: "sac", Summary: "soft actor-critic", Continuous: true, Online: true, Replays: true,
	Defaults: func(*agent.Config) agent.LearnerConfig {
		return &Config{
			Hidden: []int{256, 256}, BatchSize: 256, LearningRate: 3e-4, Discount: 0.99, TargetRate: 0.005,
			Entropy: soft.DefaultEntropy(), Config: offpolicy.DefaultConfig(),
		}
	},
	Tuned: map[string][]string{
		"Pendulum-v1": {"steps=20000", "hidden=[64,64]", "learning_rate=1e-3"},
	},
	Small: []string{"entropy.temperature=0.1"},
}

// Config holds SAC's settings.
type Config struct {
	Hidden       []int        `key:"hidden" help:"widths of the hidden layers" min:"1"`
	BatchSize    int          `key:"batch_size" help:"transitions in an update" min:"1"`
	LearningRate float64      `key:"learning_rate" help:"Adam's step size" above:"0"`
	Discount     float64      `key:"discount" help:"γ, the weight of the next step's value" min:"0" max:"1"`
	TargetRate   float64      `key:"target_rate" help:"share of the way that the target critics move in an update" above:"0" max:"1"`
	Entropy      soft.Entropy `key:"entropy"`
	offpolicy.Config
}

type learner struct {
	*soft.Core
	cfg   Config
	run   *agent.Setup
	learn *torch.Step
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	core, err := soft.New(s, run, soft.Config{
		Actor:   actor.Config{Hidden: c.Hidden, Head: actor.Squashed(-20, 2), Rate: c.LearningRate},
		Critic:  critic.Config{Hidden: c.Hidden, Members: 2, Rate: c.LearningRate},
		Entropy: c.Entropy, TemperatureRate: c.LearningRate,
	})
	if err != nil {
		return nil, err
	}
	l := &learner{Core: core, cfg: *c, run: run}
	l.learn = run.Step("sac", l.update)
	return c.Play(s, run, l, offpolicy.Sampling(run, core.Policy))
}

func (l *learner) Update(number int64) {
	l.Policy.Schedule(number)
	l.learn.Run()
}

// update is the inner loop of the paper's algorithm 1: critics, policy, temperature, targets.
func (l *learner) update(*torch.Scope) agent.Stats {
	b := l.run.Sample(l.cfg.BatchSize)
	criticLoss := l.Critic.Regress(b.Obs, b.Action, l.Target(b, l.run.Noise, l.cfg.Discount))
	stats := l.Improve(b.Obs, l.run.Noise)
	l.Critic.MoveTarget(l.cfg.TargetRate)
	stats["critic_loss"] = criticLoss
	return stats
}

func (l *learner) Actor() agent.Actor { return l.Policy }
