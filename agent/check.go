package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/forage-rl/forage/agent/internal/inputs"
	"github.com/forage-rl/forage/agent/internal/record"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// Inputs is what a run learns from, loaded and audited.
type Inputs struct {
	// Files identify the training data, as it was read.
	Files []rundir.DataFile
	// Warnings are findings that do not stop training.
	Warnings []string

	set       *inputs.Set
	callbacks Callbacks // the config's
}

// DataCache lets [Config.Check] load a dataset once for many runs. It holds the last few. The zero value is ready.
type DataCache struct{ cache inputs.Cache }

// Check loads and audits the data, and finds what would keep the run from starting, as far as that
// can be known without libtorch. The cache may be nil.
func (c *Config) Check(cache *DataCache) (*Inputs, error) {
	resolved, err := c.resolve(nil)
	if err != nil {
		return nil, err
	}
	set, callbacks, err := c.check(resolved, &cmp.Or(cache, &DataCache{}).cache)
	if err != nil {
		return nil, err
	}
	return &Inputs{set.Files, set.Warnings, set, callbacks}, nil
}

func (c *Config) check(resolved record.Resolved, cache *inputs.Cache) (in *inputs.Set, callbacks Callbacks, err error) {
	if err := c.schema().Check("the config"); err != nil {
		return nil, nil, err
	}
	if callbacks, err = parseCallbacks(config.New("callbacks", c.Callbacks, "the config")); err != nil {
		return nil, nil, err
	}
	request := c.inputsRequest(resolved)
	if c.hasEnv() {
		spec, err := c.envSpec()
		if err != nil {
			return nil, nil, err
		}
		request.Task = &spec
	}
	if err := c.checkAlgorithm(request.Task); err != nil {
		return nil, nil, err
	}
	load := c.loadNew
	if resolved.Continues {
		load = inputs.Load
	}
	if in, err = load(request, cache); err != nil {
		return nil, nil, err
	}
	return in, callbacks, cmp.Or(c.checkImages(in), c.checkInputs(in))
}

func (c *Config) inputsRequest(resolved record.Resolved) inputs.Request {
	heldOut := inputs.Validation{Share: c.Validation.Share, Data: c.Validation.Data, Mask: c.Validation.Mask}
	r := inputs.Request{
		Dataset: c.Dataset, Paths: c.Data, Options: c.DataOptions, Validation: heldOut, Check: c.checkSuits,
		// A run of 0.1.0 inherits data.match=order, which must not keep it from being evaluated correctly.
		NamesFirst: !c.Algorithm.Online && !slices.Contains(resolved.Given, "data.match"),
		Frames:     c.History.Frames, Low: c.Action.Low, High: c.Action.High,
		Partners: len(c.Team.Partners), Allies: c.allies, CommonReward: c.CommonReward,
		Online: c.Algorithm.Online, Goal: c.Algorithm.Goals && !c.Algorithm.Online,
	}
	if chooser, chooses := c.Learner.(Chooser); chooses {
		r.Choose = chooser.Choose
	}
	if resolved.Continues {
		r.Stored, _ = policy.Load(c.Out) // A run that has saved none starts afresh.
	}
	if c.hasInit() {
		r.InitName = cmp.Or(c.Init, "Config.InitPolicy")
		if init, err := c.readInit(); err == nil { // An unreadable one is told of when it is needed.
			r.Init = init
		}
	}
	return r
}

// Try builds on the CPU the learner of the config that was checked, and drops it. So it finds the
// mistakes that [Config.Check] cannot, such as a policy to start from that does not fit. It writes nothing.
func (in *Inputs) Try(c *Config) (err error) {
	a := &Agent{config: *c, inputs: in.set, trial: true}
	a.config.Out, a.config.Progress = "", nil
	if a.session, err = torch.Open(torch.Options{Threads: 1}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.closeParts()) }()
	if err := a.do(func(s *torch.Scope) error { return a.start(s.Lasting(), nil) }); err != nil {
		return err
	}
	return a.checkCallbacks(in.callbacks)
}

func (c *Config) hasData() bool { return c.Dataset != nil || len(c.Data) > 0 }

// checkAlgorithm asks whether it suits the other settings. The task is nil without an environment.
func (c *Config) checkAlgorithm(task *envs.Spec) error {
	name := c.Algorithm.Name
	switch {
	case c.Algorithm.Follows != nil && !c.hasInit():
		return fmt.Errorf("%s builds on a run of `forage train %s`; name it with %[2]s=RUN", name, c.Algorithm.Follows.Name)
	case c.Algorithm.Team && c.Team.Shared:
		return fmt.Errorf("%s has networks for each agent, and cannot take team.shared=true", name)
	case !c.Algorithm.Online && !c.hasData():
		return fmt.Errorf("%s learns from logged data; name a dataset with --data", name)
	case c.Algorithm.Goals && c.History.Frames > 1:
		return fmt.Errorf("%s replaces the goal in an observation, so frame_stack must be 1", name)
	case !c.Algorithm.Online:
		return nil
	case task == nil:
		return fmt.Errorf("%s learns online; name an environment with --env", name)
	case c.hasData() && !c.Algorithm.Replays:
		return fmt.Errorf("%s learns only from its own rollouts, and cannot use --data; train bc on the data, and give that run as init=", name)
	case !c.Team.Shared && !c.Algorithm.Team:
		return fmt.Errorf("%s shares its networks between the agents; for one each, train maddpg, or offline", name)
	case c.Validation.Share > 0 || len(c.Validation.Data) > 0 || c.Validation.Mask != "":
		return fmt.Errorf("validation is for offline runs; %s is judged by evaluation episodes", name)
	case !c.hasData() && c.Reward.ReturnRange > 0:
		return errors.New("reward.return_range needs the returns of a dataset; give --data, or use reward.scale")
	}
	return c.Algorithm.checkActions(task.ID, task.Action.IsDiscrete())
}

// checkInputs asks whether an online learner suits the task and the data as it will see them.
func (c *Config) checkInputs(in *inputs.Set) error {
	switch checker, checks := c.Learner.(TaskChecker); {
	case !c.Algorithm.Online:
	case c.Algorithm.Goals && in.Task.Goals == nil:
		return fmt.Errorf("%s needs a task with goals, and %s has none; `forage list` shows those under Goal/. One from Gymnasium needs achieved_goal and "+
			"desired_goal in its observations, and a sparse compute_reward that depends only on their distance", c.Algorithm.Name, in.Task.ID)
	case c.Algorithm.Team && in.Task.NumAgents() > 1 && in.LoggedAgents == 1:
		return fmt.Errorf("%s is a log of single agents, but %s needs the steps of the whole team", in.Files[0].Path, c.Algorithm.Name)
	case checks:
		return checker.CheckTask(*in.Task)
	}
	return nil
}

func (a Algorithm) checkActions(name string, discrete bool) error {
	switch {
	case discrete && !a.Discrete:
		return fmt.Errorf("%s: the actions are discrete, and %s learns only continuous ones; `forage list` shows which algorithms suit", name, a.Name)
	case !discrete && !a.Continuous:
		return fmt.Errorf("%s: the actions are continuous, and %s learns only discrete ones; `forage list` shows which algorithms suit", name, a.Name)
	}
	return nil
}

func (c *Config) checkSuits(d *data.Dataset) error {
	a, name := c.Algorithm, d.Sources[0].Path
	if err := a.checkActions(name, d.Choices > 0); err != nil && d.Choices > 0 && !c.hasEnv() {
		return fmt.Errorf("%w; if the actions are amounts, such as set-points, set data.action_type=continuous", err)
	} else if err != nil {
		return err
	}
	if d.Rewards == nil && !a.Imitates {
		return fmt.Errorf("%s: there are no rewards, which %s needs; %s, or train bc", name, a.Name, d.RewardAdvice())
	}
	if a.Imitates || a.Online || c.request().Return {
		return nil
	}
	if err := d.CheckRewardsAreUsable(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
