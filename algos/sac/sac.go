// Package sac is soft actor-critic with a tuned temperature (Haarnoja et al., arXiv:1812.05905).
// The defaults are the paper's, and its equations are in package soft.
package sac

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/algos/offpolicy"
	"github.com/forage-rl/forage/algos/soft"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

// Algorithm is "sac".
var Algorithm = agent.Algorithm{
	Name: "sac", Summary: "soft actor-critic", Continuous: true, Online: true, Replays: true, Parallel: true,
	Defaults: func(*agent.Config) agent.LearnerConfig {
		return &Config{
			Hidden: []int{256, 256}, BatchSize: 256, LearningRate: 3e-4, Discount: 0.99, TargetRate: 0.005,
			Entropy: soft.DefaultEntropy(), Config: offpolicy.DefaultConfig(),
		}
	},
	Tuned: map[string][]string{
		"MountainCarContinuous-v0": {"steps=30000", "hidden=[64,64]", "learning_rate=1e-3", "learning_starts=10000", "start_hold=30", "entropy.temperature=0.1"},
		"Pendulum-v1":              {"steps=20000", "hidden=[64,64]", "learning_rate=1e-3"},
		"HalfCheetah-v5":           {"hidden=[128,128]", "learning_rate=1e-3", "discount=0.98", "learning_starts=5000"},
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

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	l, err := c.NewUpdate(s, run)
	if err != nil {
		return nil, err
	}
	return c.Explore(s, run, l)
}

// NewUpdate returns the networks and their update, owned by s, which do not yet play.
func (c *Config) NewUpdate(s *torch.Scope, run *agent.Setup) (*Learner, error) {
	core, err := soft.New(s, run, soft.Config{
		Actor:   actor.Config{Hidden: c.Hidden, Head: actor.Squashed(-20, 2), Rate: c.LearningRate},
		Critic:  critic.Config{Hidden: c.Hidden, Members: 2, Rate: c.LearningRate},
		Entropy: c.Entropy, TemperatureRate: c.LearningRate,
	})
	if err != nil {
		return nil, err
	}
	return NewLearner(run, core, c.BatchSize, c.Discount, c.TargetRate), nil
}

// Explore takes a learner online, to play with its policy's own randomness.
func (c *Config) Explore(s *torch.Scope, run *agent.Setup, l agent.Learner) (agent.Learner, error) {
	return c.Play(s, run, l, offpolicy.Sampling(run, l.Actor()))
}

// Learner is SAC's update on the run's batches, wherever they come from. SAC-N, MOPO and MBPO use it too.
type Learner struct {
	*soft.Core
	discount float64
	learn    *torch.Step
}

// NewLearner returns the update of a core.
func NewLearner(run *agent.Setup, core *soft.Core, batchSize int, discount, targetRate float64) *Learner {
	// This is the inner loop of the paper's algorithm 1: critics, policy, temperature, targets.
	update := func(*torch.Scope) agent.Stats {
		b := run.Sample(batchSize)
		criticLoss := core.Critic.Regress(b.Obs, b.Action, core.Target(b, run.Noise, discount))
		stats := core.Improve(b.Obs, run.Noise)
		core.Critic.MoveTarget(targetRate)
		stats["critic_loss"] = criticLoss
		return stats
	}
	return &Learner{Core: core, discount: discount, learn: run.Step("sac", update)}
}

func (l *Learner) Update(number int64) {
	l.Policy.Schedule(number)
	l.learn.Run()
}

func (l *Learner) Values(b replay.Batch, g *torch.Generator) (q, target torch.Tensor) {
	return l.Critic.Q(b.Obs, b.Action).Mean(0), l.Target(b, g, l.discount)
}

func (l *Learner) Discount() float64  { return l.discount }
func (l *Learner) Actor() agent.Actor { return l.Policy }
