package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
	"github.com/forage-rl/forage/torch"
)

// Inputs is what a run learns from, loaded and audited.
type Inputs struct {
	// Files identify the training data.
	Files []rundir.DataFile
	// Warnings are findings that do not stop training.
	Warnings []string

	train, heldOut *data.Dataset // online, both may be nil; offline, the second
	chosen         *data.Dataset // the episodes of train that batches come from
	// chosen and heldOut again, for each ally. In a team's run the others hold all allies' own episodes.
	eachChosen, eachHeldOut []*data.Dataset
	task                    *envs.Spec // nil without an environment
	masked                  bool       // the task forbids some choices at times
	layout                  space.Layout
	observations            policy.ObservationSpace
	actions                 policy.ActionSpace
	rewardScale             float64
	dataReturn              *float64 // a team's log has none that compares with an evaluation's
	problems                data.Problems
	heldOutHash             string
	callbacks               Callbacks // the config's
}

// Check loads and audits the data, and finds what would keep the run from starting, as far as that
// can be known without libtorch. The cache may be nil.
func (c *Config) Check(cache *DataCache) (*Inputs, error) {
	if cache == nil {
		cache = &DataCache{}
	}
	in := &Inputs{}
	if err := c.resolveEnv(); err != nil {
		return nil, err
	}
	if err := c.schema().Check("the config"); err != nil {
		return nil, err
	}
	var err error
	if in.callbacks, err = parseCallbacks(config.New("callbacks", c.Callbacks, "the config")); err != nil {
		return nil, err
	}
	var task *envs.Spec
	if c.hasEnv() {
		spec, err := c.envSpec()
		if err != nil {
			return nil, err
		}
		task = &spec
	}
	if first := c.Algorithm.Follows; first != nil && !c.hasInit() {
		return nil, fmt.Errorf("%s builds on a run of `forage train %s`; name it with %[2]s=RUN", c.Algorithm.Name, first.Name)
	}
	if c.Algorithm.Team && c.Team.Shared {
		return nil, fmt.Errorf("%s has networks for each ally, and cannot take team.shared=true", c.Algorithm.Name)
	}
	if c.Algorithm.Online {
		if err := c.checkOnline(task); err != nil {
			return nil, err
		}
		if !c.hasData() {
			return in, in.fromTask(c, task)
		}
	}

	// A team's log has the partners' seats too.
	logged := task
	if len(c.Team.Partners) > 0 && logged != nil {
		logged = new(*logged)
		logged.Agents += len(c.Team.Partners)
	}
	var all *audited
	switch {
	case c.Dataset != nil:
		all, err = audit(c.Dataset, logged)
	case len(c.Data) == 0:
		err = fmt.Errorf("%s learns from logged data; name a dataset with --data", c.Algorithm.Name)
	default:
		all, err = cache.load(c.Data, c.DataOptions, logged)
	}
	if err != nil {
		return nil, err
	}
	if all.dataset.Rewards != nil && all.dataset.Agents <= 1 {
		in.dataReturn = &all.returns.Mean
	}
	in.Warnings = slices.Clone(all.warnings)
	for _, source := range all.dataset.Sources {
		in.Files = append(in.Files, rundir.DataFile{Path: source.Path, Hash: source.Hash, ReadHash: source.ReadHash})
	}
	if err := c.checkSuits(all.dataset); err != nil {
		return nil, err
	}
	if in.rewardScale, err = c.rewardScale(all.returns); err != nil {
		return nil, err
	}
	if err := in.chooseLayout(c, all.dataset, task); err != nil {
		return nil, err
	}
	if in.train, err = all.dataset.Conform(in.layout); err != nil {
		return nil, err
	}
	if err := cmp.Or(in.checkTask(c), in.chooseBounds(c)); err != nil {
		return nil, err
	}
	if err := in.holdOut(c, cache, logged); err != nil {
		return nil, err
	}
	in.chosen = in.train
	if chooser, chooses := c.Learner.(Chooser); chooses {
		if in.chosen, err = chooser.Choose(in.train); err != nil {
			return nil, err
		}
	}
	in.noteProblems()
	return in, in.seatData(c)
}

// Try builds on the CPU the learner of the config that was checked, and drops it. So it finds the
// mistakes that [Config.Check] cannot, such as a policy to start from that does not fit. It writes nothing.
func (in *Inputs) Try(c *Config) (err error) {
	a := &Agent{config: *c, inputs: in, trial: true}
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

func (c *Config) checkOnline(task *envs.Spec) error {
	name := c.Algorithm.Name
	switch {
	case task == nil:
		return fmt.Errorf("%s learns by playing; name an environment with --env", name)
	case c.Algorithm.Goals && c.Online.FrameStack > 1:
		return fmt.Errorf("%s replaces the goal in an observation, so frame_stack must be 1", name)
	case c.hasData() && !c.Algorithm.Replays:
		return fmt.Errorf("%s learns only from its own play, and cannot use --data; train bc on the data, and give that run as init=", name)
	case c.hasData() && c.Online.FrameStack > 1:
		return errors.New("frame_stack cannot be used with --data, whose observations are single frames")
	case !c.Team.Shared && !c.Algorithm.Team:
		return fmt.Errorf("%s shares its networks between the agents; for one each, train maddpg, or offline", name)
	case c.Validation.Share > 0 || len(c.Validation.Data) > 0 || c.Validation.Mask != "":
		return fmt.Errorf("validation is for offline runs; %s is judged by playing", name)
	case !c.hasData() && c.Reward.ReturnRange > 0:
		return errors.New("reward.return_range needs the returns of a dataset; give --data, or use reward.scale")
	}
	return c.Algorithm.checkActions(task.ID, task.Action.IsDiscrete())
}

// checkTask asks whether an online learner suits the task as it will see it.
func (in *Inputs) checkTask(c *Config) error {
	switch checker, checks := c.Learner.(TaskChecker); {
	case !c.Algorithm.Online:
	case c.Algorithm.Goals && in.task.Goals == nil:
		return fmt.Errorf("%s needs a task with goals, and %s has none; `forage list` shows those under Goal/. One from Gymnasium needs achieved_goal and "+
			"desired_goal in its observations, and a sparse compute_reward that depends only on their distance", c.Algorithm.Name, in.task.ID)
	case checks:
		return checker.CheckTask(*in.task)
	}
	return nil
}

// fromTask completes the inputs of an online run that has no data.
func (in *Inputs) fromTask(c *Config, task *envs.Spec) error {
	in.rewardScale = c.Reward.Scale
	if err := in.chooseLayout(c, nil, task); err != nil {
		return err
	}
	return cmp.Or(in.checkTask(c), in.chooseBounds(c))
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
		return fmt.Errorf("%s: there are no rewards, which %s needs; name their column with data.rewards, or train bc", name, a.Name)
	}
	return nil
}
