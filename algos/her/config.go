package her

import (
	"fmt"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/dynamics"
	"github.com/forage-rl/forage/envs"
)

// Algorithm is "her": a round of updates after each episode. MapGo is "mapgo": a round after each step,
// with FGI and UMPO. They differ only in those settings. Their defaults suit a laptop, and the preset
// "published" has the sizes of MapGo's code.
var (
	Algorithm = describe("her", "DDPG with hindsight experience replay", func(*Config) {}, nil)
	MapGo     = describe("mapgo", "HER with goals and rollouts from a learned model", func(c *Config) {
		c.Round, c.Updates, c.UseFGI, c.UseUMPO, c.Epochs = "step", 5, true, true, 2
	}, []string{"updates=10"})
)

func describe(name, summary string, adjust func(*Config), published []string) agent.Algorithm {
	return agent.Algorithm{
		Name: name, Summary: summary, Continuous: true, Online: true, FineTunes: true, Goals: true, NoImages: true,
		Defaults: func(run *agent.Config) agent.LearnerConfig {
			run.Eval.Episodes = 100
			c := defaults()
			adjust(c)
			return c
		},
		Tuned: map[string][]string{
			"Goal/FetchReach": {"hgg.jitter=0.05"}, "Goal/FetchPush": {"hgg.jitter=0.05"},
			"Goal/World2D": {"action_penalty=0.01"}, // at 1, the policy creeps and never nears the goal
		},
		Presets: map[string][]string{"published": slices.Concat([]string{
			"epochs=20", "cycles=15", "episodes=50", "learning_starts=10000", "hidden=[256,256,256]", "batch_size=256",
			"model.members=6", "model.elites=3", "model.hidden=[200,200,200,200]", "model.learning_rate=1e-3",
			"model.max_epochs=10", "model.every=1", "model.standardize=false", "model.beta=0",
			"umpo.branches=10000", "umpo.episodes=120000",
		}, published)},
	}
}

// Config holds the settings of both.
type Config struct {
	Hidden            []int    `key:"hidden" help:"widths of the hidden layers" min:"1"`
	BatchSize         int      `key:"batch_size" help:"transitions in an update" min:"1"`
	LearningRate      float64  `key:"learning_rate" help:"Adam's step size" above:"0"`
	ActorLearningRate *float64 `key:"actor_learning_rate" help:"that of the actor alone (null: the same)" above:"0"`
	Discount          float64  `key:"discount" help:"γ, the weight of the next step's value" min:"0" below:"1"`
	TargetRate        float64  `key:"target_rate" help:"the Polyak rate: how far the targets move after each round" above:"0" max:"1"`
	ActionPenalty     float64  `key:"action_penalty" help:"weight of the mean square of the actor's actions" min:"0"`
	RandomShare       float64  `key:"random_share" help:"ε: the chance of a uniform action in exploration" min:"0" max:"1"`
	Noise             float64  `key:"exploration_noise" help:"standard deviation of the noise on the others, in half-widths of the bounds" min:"0"`

	Epochs         int    `key:"epochs" help:"unless --steps is given, train for this many" min:"1" resume:"free"`
	Cycles         int    `key:"cycles" help:"cycles in an epoch; unless eval.every is given, a test ends each" min:"1"`
	Episodes       int    `key:"episodes" help:"episodes in a cycle, which is also how many goals HGG chooses at once" min:"1" max:"1e4"`
	LearningStarts int64  `key:"learning_starts" help:"steps of finished episodes before the first update; they are random, unless init= gives a policy" min:"0"`
	Round          string `key:"round" help:"what a round of updates follows" choices:"episode|step"`
	Updates        int    `key:"updates" help:"updates in a round" min:"1" max:"1e5"`
	BufferEpisodes int    `key:"buffer_episodes" help:"the latest real episodes to keep" min:"1" max:"1e7"`

	HER struct {
		Strategy string  `key:"strategy" help:"a step takes as its goal what some later step achieved, or what the last did" choices:"future|final"`
		Ratio    float64 `key:"ratio" help:"the chance that it does; otherwise it keeps its own" min:"0" max:"1"`
	} `key:"her"`
	Energy bool `key:"energy" help:"draw episodes in proportion to the energy that they gave the object"`
	UseHGG bool `key:"hgg" help:"explore toward goals that old episodes reached"`
	HGG    struct {
		StartWeight float64 `key:"start_weight" help:"c: the cost of the distance between a task's start and an old episode's" min:"0"`
		Lipschitz   float64 `key:"lipschitz" help:"L: the larger, the less a goal's low value counts against it" above:"0"`
		Pool        int     `key:"pool" help:"the latest episodes that moved, which goals are taken from" min:"1" max:"1e5"`
		Jitter      float64 `key:"jitter" help:"standard deviation of the noise on a chosen goal's first two values" min:"0"`
	} `key:"hgg"`
	UseFGI bool `key:"fgi" help:"relabel real rows with goals that a model expects the policy to reach"`
	FGI    struct {
		Length   int     `key:"length" help:"F: the most steps that are imagined for a goal" min:"1"`
		Share    float64 `key:"share" help:"the share of the real rows that it relabels; HER takes the rest" above:"0" max:"1"`
		Steering string  `key:"steering" help:"what the imagined policy heads for: what a later step achieved, or the episode's own goal" choices:"hindsight|own"`
	} `key:"fgi"`

	UseUMPO bool `key:"umpo" help:"fill most of each batch from short rollouts in a model"`
	UMPO    struct {
		RealShare float64 `key:"real_share" help:"the share of a batch that stays real" min:"0" max:"1"`
		Branches  int     `key:"branches" help:"rollouts after each real episode" min:"1" max:"1e7"`
		Length    int     `key:"length" help:"steps in each" min:"1"`
		Episodes  int     `key:"episodes" help:"the latest of them to keep" min:"1" max:"1e8"`
	} `key:"umpo"`
	Model struct {
		dynamics.ModelConfig
		Every       int64 `key:"every" help:"episodes between fits of the model" min:"1"`
		Standardize bool  `key:"standardize" help:"predict each value's change relative to its usual size, and not in the task's units" earlier:"false"`
	} `key:"model"`
}

func defaults() *Config {
	c := &Config{
		Hidden: []int{128, 128, 128}, BatchSize: 128, LearningRate: 1e-3, Discount: 0.98, TargetRate: 0.05, ActionPenalty: 1, RandomShare: 0.3, Noise: 0.2,
		Epochs: 10, Cycles: 10, Episodes: 20, LearningStarts: 1000, Round: "episode", Updates: 20, BufferEpisodes: 10_000,
	}
	c.HER.Strategy, c.HER.Ratio = "future", 0.8
	c.HGG.StartWeight, c.HGG.Lipschitz, c.HGG.Pool = 3, 5, 1000
	c.FGI.Length, c.FGI.Share, c.FGI.Steering = 10, 1, "hindsight"
	c.UMPO.RealShare, c.UMPO.Branches, c.UMPO.Length, c.UMPO.Episodes = 0.05, 2000, 3, 24_000
	m := &c.Model
	m.ModelConfig, m.Every, m.Standardize = dynamics.DefaultModel(), 5, true
	m.Members, m.Elites, m.Hidden, m.Holdout, m.Patience, m.MaxEpochs = 4, 2, []int{64, 64, 64}, 5000, 6, 6
	m.Beta = 1 // With less, its short fits go to the values that it already predicts best.
	return c
}

// Derive implements [agent.Deriver].
func (c *Config) Derive(task envs.Spec) []string {
	cycle := c.Episodes * task.MaxSteps
	return []string{fmt.Sprint("steps=", c.Epochs*c.Cycles*cycle), fmt.Sprint("eval.every=", cycle), fmt.Sprint("log.every=", cycle)}
}

// CheckTask implements [agent.TaskChecker].
func (c *Config) CheckTask(task envs.Spec) error {
	switch {
	case task.MaxSteps == 0:
		return fmt.Errorf("%s has no time limit, which a buffer of whole episodes needs; set env.max_episode_steps", task.ID)
	case task.NumAgents() > 1:
		return fmt.Errorf("%s has several agents, and goals are learned by one", task.ID)
	case c.UseFGI && c.FGI.Length > task.MaxSteps:
		return fmt.Errorf("fgi.length is %d, more than the %d steps in an episode of %s", c.FGI.Length, task.MaxSteps, task.ID)
	case c.UseUMPO && c.UMPO.Length > task.MaxSteps:
		return fmt.Errorf("umpo.length is %d, more than the %d steps in an episode of %s", c.UMPO.Length, task.MaxSteps, task.ID)
	case c.Energy && task.Goals.Size != 3:
		return fmt.Errorf("energy needs goals that are an object's place in space, and those of %s have %d values", task.ID, task.Goals.Size)
	}
	return nil
}
