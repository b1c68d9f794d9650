package skimo

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/skills"
	"github.com/forage-rl/forage/torch/nn"
)

// Algorithm is "skimo". Flat is "tdmpc": the same with single actions as its skills, and N(0, I) as their prior.
var (
	Algorithm = agent.Algorithm{
		Name: "skimo", Summary: "planning over frozen skills, with a learned model of them", Continuous: true, Online: true, ScalesByBounds: true, NoImages: true,
		Follows: &skills.Algorithm, Aliases: map[string]string{"skills": "init", "reward_scale": "reward.scale"},
		Defaults: func(run *agent.Config) agent.LearnerConfig {
			c := defaults(run).(*Config)
			c.needsSkills = true
			return c
		},
		Presets: map[string][]string{"published": {
			"steps=2000000", "eval.every=5000", "eval.episodes=1", "window=10", "learning_starts=50000", "every_steps=500", "updates=10",
			"plan.iterations=6", "plan.samples=512", "plan.guided=25", "plan.elites=64", "plan.schedule=1000000", "cap_values=false",
		}},
	}
	Flat = agent.Algorithm{
		Name: "tdmpc", Summary: "planning over actions, with a learned model and a critic", Continuous: true, Online: true, ScalesByBounds: true, NoImages: true,
		Aliases: map[string]string{"reward_scale": "reward.scale"}, Defaults: defaults,
		Tuned: map[string][]string{
			"Pendulum-v1": {"steps=5000", "eval.every=1000", "discount=0.95", "learning_starts=1000", "every_steps=10", "updates=10", "plan.schedule=4000", "reward.scale=0.1", "prior.weight=0.01", "prior.target=0"},
		},
	}
)

// Config holds the settings of both.
type Config struct {
	skills.Shape
	skills.Training
	EverySteps     int64   `key:"every_steps" help:"learn at the first end of a skill after every so many steps" min:"1"`
	EveryEpisodes  int64   `key:"every_episodes" help:"learn after every so many episodes instead (0: do not)" min:"0"`
	Discount       float64 `key:"discount" help:"γ, the weight of the value after a skill" min:"0" max:"1"`
	SkillHorizon   int     `key:"skill_horizon" help:"H, the steps in a skill, which must be those that it was trained for (0: whatever they are)" min:"0"`
	LearningStarts int64   `key:"learning_starts" help:"steps before the first update; their skills are drawn from the prior" min:"0"`
	Updates        int64   `key:"updates" help:"updates for each period of every_steps or every_episodes, those before learning_starts too" min:"1" max:"1e6"`
	BufferSize     int     `key:"buffer_size" help:"the latest skills to keep" min:"1" max:"1e9"`
	ActorStates    string  `key:"actor_states" help:"where the actor's values are taken: at a window's first state, as in the authors' code, or along the imagined ones" choices:"first|imagined"`
	CapValues      bool    `key:"cap_values" help:"take no next value above what the greatest rewards so far can add up to" earlier:"false"`
	SAC            bool    `key:"sac" help:"soft actor-critic over the skills, with no model and no planner"`
	Position       []int   `key:"position" help:"the two values of an observation that visits.png shows" min:"0"`

	ActorLearningRate *float64 `key:"actor_learning_rate" help:"the step size of the policy alone (null: learning_rate)" above:"0"`

	Prior struct {
		Weight float64 `key:"weight" help:"α, the weight of the policy's divergence from the prior" above:"0"`
		Target float64 `key:"target" help:"learn α, so that the divergence comes to this (0: keep it fixed)" min:"0"`
	} `key:"prior"`

	UsePlanner bool       `key:"planner" help:"choose by searching the model; otherwise the policy chooses"`
	Plan       PlanConfig `key:"plan"`

	needsSkills bool
}

func defaults(run *agent.Config) agent.LearnerConfig {
	run.Steps, run.Eval.Every, run.Eval.Episodes, run.Log.Every, run.Checkpoint.Every = 150_000, 25_000, 20, 2500, 25_000
	c := &Config{
		EverySteps: 250, Discount: 0.99, LearningStarts: 20_000, Updates: 25, BufferSize: 1_000_000,
		ActorStates: "first", CapValues: true, Position: []int{0, 1}, UsePlanner: true,
		Plan: PlanConfig{Iterations: 4, Samples: 128, Guided: 16, Elites: 16, Temperature: 0.5, Momentum: 0.1, Schedule: 100_000},
	}
	first := agent.NewConfig(skills.Algorithm).Learner.(*skills.Config)
	run.Activation = nn.ELU
	c.Shape, c.Training = first.Shape, first.Training
	c.Prior.Weight, c.Prior.Target = 1, 3
	return c
}
