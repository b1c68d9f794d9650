// Package mopo is model-based offline policy optimisation (Yu et al., arXiv:2005.13239).
//
// It is soft actor-critic on batches that are mostly imagined. An imagined reward is lowered by how
// noisy the model takes that step to be, which keeps the policy where the model can be trusted. The
// defaults are OfflineRL-Kit's for hopper-medium-replay, with observations standardised.
package mopo

import (
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/critic"
	"github.com/forage-rl/forage/algos/dynamics"
	"github.com/forage-rl/forage/algos/sac"
	"github.com/forage-rl/forage/algos/soft"
	"github.com/forage-rl/forage/torch"
)

// Algorithm is "mopo".
var Algorithm = agent.Algorithm{
	Name: "mopo", Summary: "soft actor-critic in a learned model, with its noise as a penalty", Continuous: true,
	Defaults: func(run *agent.Config) agent.LearnerConfig {
		run.Steps = 3_000_000
		return &Config{Settings: DefaultSettings(), Penalty: 2.5}
	},
	Small: append(Small(), "penalty=0.5"), SmallLearning: SmallLearning(),
}

// Config holds MOPO's settings.
type Config struct {
	Settings
	Penalty float64 `key:"penalty" help:"λ: the reward lost for each unit of the model's deviation" min:"0"`
}

// Settings are those that the offline model-based algorithms share.
type Settings struct {
	Hidden            []int        `key:"hidden" help:"widths of the hidden layers of the actor and the critics" min:"1"`
	BatchSize         int          `key:"batch_size" help:"transitions in an update, real and imagined" min:"2"`
	RealShare         float64      `key:"real_share" help:"the share of them that are real" above:"0" below:"1"`
	LearningRate      float64      `key:"learning_rate" help:"Adam's step size for the critics" above:"0"`
	ActorLearningRate *float64     `key:"actor_learning_rate" help:"that for α, and for the actor before its cosine decay (null: a third of learning_rate)" above:"0"`
	Discount          float64      `key:"discount" help:"γ, the weight of the next step's value" min:"0" max:"1"`
	TargetRate        float64      `key:"target_rate" help:"share of the way that the target critics move in an update" above:"0" max:"1"`
	Entropy           soft.Entropy `key:"entropy"`

	Model struct {
		dynamics.ModelConfig
		dynamics.EndingConfig
		dynamics.Reuse
	} `key:"model"`
	Rollout dynamics.Rollouts `key:"rollout"`
}

// DefaultSettings returns the published ones.
func DefaultSettings() Settings {
	c := Settings{
		Hidden: []int{256, 256}, BatchSize: 256, RealShare: 0.05, LearningRate: 3e-4, Discount: 0.99, TargetRate: 0.005,
		Entropy: soft.DefaultEntropy(), Rollout: dynamics.Rollouts{Every: 1000, Count: 50_000, Length: 5, Keep: 5},
	}
	c.Model.ModelConfig, c.Model.Ending = dynamics.DefaultModel(), "auto"
	return c
}

// Small returns the settings for [agent.Algorithm].Small.
func Small() []string {
	return []string{
		"model.members=3", "model.elites=2", "model.hidden=[32,32]", "model.batch_size=128", "model.learning_rate=5e-3", "model.max_epochs=1",
		"rollout.every=4", "rollout.count=50", "rollout.length=2", "rollout.keep=2", "actor_learning_rate=3e-3", "entropy.temperature=0.02",
	}
}

// SmallLearning returns those for [agent.Algorithm].SmallLearning.
func SmallLearning() []string {
	return []string{"model.max_epochs=10", "rollout.every=100", "rollout.count=1000"}
}

// NewParts returns the networks and the world that feeds them, owned by s. The penalty may be nil.
func (c *Settings) NewParts(s *torch.Scope, run *agent.Setup, penalty func(dynamics.Prediction) torch.Tensor) (*soft.Core, *dynamics.World, error) {
	actorRate := c.LearningRate / 3
	if c.ActorLearningRate != nil {
		actorRate = *c.ActorLearningRate
	}
	core, err := soft.New(s, run, soft.Config{
		Actor:   actor.Config{Hidden: c.Hidden, Head: actor.Squashed(-5, 2), Rate: actorRate, Cosine: true},
		Critic:  critic.Config{Hidden: c.Hidden, Members: 2, Rate: c.LearningRate},
		Entropy: c.Entropy, TemperatureRate: actorRate, MaxTemperature: 1,
	})
	if err != nil {
		return nil, nil, err
	}
	world, err := dynamics.NewWorld(s, run, dynamics.Config{
		Model: c.Model.ModelConfig, Ending: c.Model.EndingConfig, Reuse: c.Model.Reuse, Rollouts: c.Rollout, RealShare: c.RealShare, Penalty: penalty,
	}, core.Policy)
	return core, world, err
}

// penalty is λ maxᵢ ‖σᵢ(s, a)‖ (the paper's section 4.3), over all the members, whichever is sampled.
// Published values of λ are for σ in the log's own units, to which scale brings it.
func (c *Config) penalty(p dynamics.Prediction, scale torch.Tensor) torch.Tensor {
	return p.LogVar.Exp().Mul(scale.Square()).Sum(-1).Max(0).Sqrt().Times(c.Penalty)
}

type learner struct {
	*sac.Learner
	world *dynamics.World
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	deviations := slices.Repeat([]float32{1}, run.ObsSize+1) // the last is the reward's
	copy(deviations, run.Transform.Observations.Scale)
	scale := s.Floats(deviations)
	core, world, err := c.NewParts(s, run, func(p dynamics.Prediction) torch.Tensor { return c.penalty(p, scale) })
	if err != nil {
		return nil, err
	}
	return learner{sac.NewLearner(run, core, c.BatchSize, c.Discount, c.TargetRate), world}, nil
}

func (l learner) State() agent.State { return l.world.AddState(l.Learner.State()) }
