package agent

import (
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/forage-rl/forage/agent/vision"
	"github.com/forage-rl/forage/data"
	_ "github.com/forage-rl/forage/data/trials" // A run takes every format.
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Config is all that decides a run. Make one with [NewConfig] or [Configure], and then change any field.
type Config struct {
	Algorithm Algorithm
	// Learner, DataOptions and EnvOptions hold the algorithm's keys and those under "data." and "env.".
	Learner     LearnerConfig
	DataOptions data.Options
	EnvOptions  registry.Maker // nil means the environment's defaults

	// Online holds the keys that only online algorithms have.
	Online struct {
		NumEnvs int `key:"num_envs" help:"parallel environments; steps are rounded up to a multiple" min:"1" max:"65536"`
	}
	// FineTune holds the keys of algorithms with FineTunes. They matter only with Init.
	FineTune FineTune
	// History holds a key that all have, and Returns one that those with NStep have.
	History struct {
		Frames int `key:"frame_stack" help:"how many of the latest observations the policy sees (if they are only still images, 3 unless set)" min:"1" max:"1024" yields:""`
	}
	Returns struct {
		Steps int `key:"n_step" help:"how many steps' rewards a target sums before it takes a value" min:"1" max:"1000" yields:""`
	}

	Network
	// Vision holds the keys of the encoders, which matter only where observations have images.
	Vision vision.Config

	Data  []string `key:"data" help:"datasets to learn from" path:"*" resume:"free"`
	Env   string   `key:"env" help:"the environment to interact with; offline, only for evaluation"`
	Steps int64    `key:"steps" help:"updates, or online the environment's steps, counting those already made" min:"0" max:"1e15" resume:"free"`
	Seed  int64    `key:"seed" help:"decides the first weights, the batches and all noise" min:"0"`

	Preset string `key:"preset" help:"a named set of settings, in place of those tuned for the environment"`

	ScheduleSteps int64 `key:"schedule_steps" help:"steps over which rates decay (0: the steps of the first start)" min:"0"`

	Device  string `key:"device" help:"auto, cpu, cuda or cuda:N" resume:"free"`
	Threads int    `key:"threads" help:"CPU threads (0: as at the last start, or the cores at hand, up to 8)" min:"0" max:"1024" resume:"free"`
	Graphs  bool   `key:"graphs" help:"record each update once and replay it; on a GPU, as a CUDA graph" resume:"free"`
	TF32    bool   `key:"tf32" help:"on a GPU, trade precision in matrix products for speed"`

	Precision string `key:"precision" help:"of the factors in products between hidden layers; weights and sums stay float32" choices:"float32|bf16"`

	NormalizeObservations bool `key:"normalize_observations" help:"standardise observations by the data's mean and standard deviation; online, by running ones"`

	ObservationEpsilon float32 `key:"observation_epsilon" help:"divide by the data's standard deviation plus this, as published code does (0: depend on no units)" min:"0" earlier:"0.001"`

	Action struct {
		Low  []float32 `key:"low" help:"lower bounds, one for all or one each (none: the environment's, else the data's)"`
		High []float32 `key:"high" help:"upper bounds, likewise"`
	} `key:"action"`

	Reward struct {
		Normalize   bool    `key:"normalize" help:"offline and off-policy: standardise rewards, unless another reward key is set" earlier:"false"`
		Scale       float64 `key:"scale" help:"multiplies rewards in training" above:"0"`
		Shift       float64 `key:"shift" help:"is then added to them"`
		ReturnRange float64 `key:"return_range" help:"first scale rewards so that the best and worst episodes differ by this (0: do not)" min:"0"`
	} `key:"reward"`

	CommonReward bool `key:"common_reward" help:"with several agents, each learning agent gets the sum of their rewards"`
	Team         struct {
		Shared         bool     `key:"shared" help:"the learning agents share their networks; otherwise, offline, each learns by itself"`
		Allies         []int    `key:"allies" help:"the indices of the learning agents, from 0 (none: the first ones, which partners leave)" min:"0"`
		Partners       []string `key:"partners" help:"fixed policies for the other agents, as friends or adversaries" path:"policy.safetensors"`
		SamplePartners bool     `key:"sample_partners" help:"they draw actions with their own randomness"`
	} `key:"team"`

	Init        string `key:"init" help:"a policy file or run folder to start from" path:"policy.safetensors" resume:"free"`
	FreezeActor int64  `key:"freeze_actor" help:"updates during which the actor stays as it is, while critics warm up" min:"0"`

	Validation struct {
		Share float64  `key:"share" help:"share of the episodes to hold out" min:"0" below:"1"`
		Data  []string `key:"data" help:"other datasets to validate on" path:"*" resume:"free"`
		Mask  string   `key:"mask" help:"the split to validate on, as data.mask is the one to train on" resume:"free"`
		MaxQ  float64  `key:"max_q" help:"with no env, fail once the mean Q is so many times what the largest reward can add up to (0: never)" min:"0" resume:"free"`
	} `key:"validation"`

	Eval struct {
		Every    int64   `key:"every" help:"steps between evaluations and validations (0: only at the end)" min:"0"`
		Episodes int     `key:"episodes" help:"episodes in an evaluation" min:"1"`
		MaxSteps int     `key:"max_steps" help:"the step at which they are cut short (0: the task's time limit, or 50,000 without one)" min:"0"`
		Sample   bool    `key:"sample" help:"draw its actions with the policy's own randomness"`
		Noise    float64 `key:"noise" help:"noise on its actions, in half-widths of the bounds; for discrete ones, the chance of a random one" min:"0" max:"1"`
		Video    bool    `key:"video" help:"record a video of the first episode of each, into the run's folder videos"`
	} `key:"eval" resume:"free"`

	Log struct {
		Every int64 `key:"every" help:"steps between log rows (0: only at the end)" min:"0"`

		Console     bool   `key:"console" help:"print a table, with a row for each evaluation"`
		CSV         bool   `key:"csv" help:"write metrics.csv"`
		TensorBoard bool   `key:"tensorboard" help:"write TensorBoard events"`
		WandB       string `key:"wandb" help:"log to Weights & Biases through its Python client" choices:"off|online|offline"`
		Project     string `key:"project" help:"the project there"`
		Name        string `key:"name" help:"the experiment's name there (empty: the run folder's)"`
	} `key:"log" resume:"free"`

	Checkpoint struct {
		Every    int64         `key:"every" help:"steps between checkpoints (0: by time, and at the end)" min:"0"`
		Interval time.Duration `key:"interval" help:"the longest time between checkpoints (0s: no limit)" min:"0s"`
		Keep     int           `key:"keep" help:"how many of the policies at checkpoint.every to retain (-1: all)" min:"-1"`
	} `key:"checkpoint" resume:"free"`

	Callbacks []string `key:"callbacks" help:"a YAML list, such as [{id: stop_on_reward, threshold: 475}]" items:"mappings" resume:"free"`

	// Out is the run folder. With none, nothing is written.
	Out string
	// Force replaces whatever run the folder holds.
	Force bool
	// Dataset, if set, is learned from instead of the files in Data.
	Dataset *data.Dataset
	// InitPolicy, if set, is started from instead of the file in Init.
	InitPolicy *policy.Policy
	// NewEnv, if set, makes the environment instead of the registry. Env is then only a name.
	NewEnv func() (envs.Env, error)
	// Progress, if set, is shown a progress bar and warnings.
	Progress io.Writer
	// Loggers receive the log too. The agent closes them.
	Loggers []Logger
	// Peers, if set, are the other processes that train this run. The algorithm must be Parallel.
	Peers Peers
	// Torch holds those options of the tensor library that have no key.
	Torch torch.Options

	implied   config.Values // the keys that Configure was not given, as it left them
	forImages []string      // the defaults that images have changed since
}

// NewConfig returns an algorithm's defaults.
func NewConfig(algorithm Algorithm) *Config {
	c := &Config{
		Algorithm: algorithm, DataOptions: data.DefaultOptions(),
		Steps: 1_000_000, Device: string(torch.Auto), Graphs: true, Precision: "float32", NormalizeObservations: true,
		Network: Network{Activation: nn.ReLU}, Vision: vision.DefaultConfig(),
	}
	c.Reward.Normalize, c.Reward.Scale, c.Online.NumEnvs = true, 1, 1
	c.History.Frames, c.Returns.Steps = 1, 1
	c.FineTune = FineTune{Radius: 0.01, Std: 0.05}
	c.CommonReward, c.Team.Shared, c.Team.SamplePartners = true, !algorithm.Team, true
	c.Eval.Every, c.Eval.Episodes, c.Validation.MaxQ = 10_000, 10, 10
	c.Log.Every, c.Log.Console, c.Log.CSV, c.Log.TensorBoard, c.Log.WandB, c.Log.Project = 1000, true, true, true, "off", "forage"
	c.Checkpoint.Every, c.Checkpoint.Interval = 10_000, 5*time.Minute
	c.Learner = algorithm.Defaults(c)
	return c
}

// stride is how far one pass of the loop moves the count of steps.
func (c *Config) stride() int64 {
	if c.Algorithm.Online {
		return int64(c.Online.NumEnvs * c.ranks())
	}
	return 1
}

func (c *Config) wholeSteps(steps int64) int64 {
	return (steps + c.stride() - 1) / c.stride() * c.stride()
}

func (c *Config) hasEnv() bool { return c.Env != "" || c.NewEnv != nil }

// seatedEnv makes the environment as the allies have it.
func (c *Config) seatedEnv() (envs.Env, error) {
	newEnv := c.NewEnv
	if newEnv == nil {
		newEnv = func() (envs.Env, error) { return registry.Make(c.Env, c.EnvOptions) }
	}
	env, err := newEnv()
	if err != nil {
		return nil, err
	}
	return c.seat(env)
}

// envSpec describes that environment.
func (c *Config) envSpec() (envs.Spec, error) {
	if c.NewEnv == nil && len(c.Team.Allies)+len(c.Team.Partners) == 0 {
		return registry.Spec(c.Env, c.EnvOptions)
	}
	env, err := c.seatedEnv()
	if err != nil {
		return envs.Spec{}, err
	}
	return env.Spec(), env.Close()
}

func (c *Config) resolveEnv() (err error) {
	if c.Env != "" && c.NewEnv == nil && c.EnvOptions == nil {
		c.EnvOptions, err = registry.Options(c.Env)
	}
	return err
}

func (c *Config) schema() *config.Schema {
	// The registry takes options by value too, but keys need fields that can be set.
	if reflect.ValueOf(c.EnvOptions).Kind() == reflect.Struct {
		c.EnvOptions = cloneStruct(c.EnvOptions)
	}
	var online, fineTune, returns config.Section
	if c.Algorithm.Online {
		online.Struct = &c.Online
	}
	if c.Algorithm.FineTunes {
		fineTune = config.Section{Prefix: "finetune.", Struct: &c.FineTune}
	}
	if c.Algorithm.NStep {
		returns.Struct = &c.Returns
	}
	return config.Bind(
		config.Section{Struct: c.Learner}, online, fineTune, returns, config.Section{Struct: &c.History}, config.Section{Struct: c},
		config.Section{Struct: &c.Vision}, config.Section{Prefix: "data.", Struct: &c.DataOptions}, config.Section{Prefix: "env.", Struct: c.EnvOptions})
}

// Help lists every key with its present value and its meaning.
func (c *Config) Help() string {
	help := c.schema().Help()
	for _, alias := range slices.Sorted(maps.Keys(c.Algorithm.Aliases)) {
		help += fmt.Sprintf("  %s is another name for %s\n", alias, c.Algorithm.Aliases[alias])
	}
	return help
}

// Values returns the present value of every key.
func (c *Config) Values() map[string]any { return c.schema().Values() }

// Free reports whether a key may change when a run continues.
func (c *Config) Free(key string) bool { return c.schema().Free(key) }
