package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/cores"
	"github.com/forage-rl/forage/internal/native"
	"github.com/forage-rl/forage/internal/progress"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// Agent is one run in progress. It is not safe for concurrent use.
type Agent struct {
	config  Config
	inputs  *Inputs
	dir     *rundir.Dir // nil without a run folder
	env     envs.Env    // for evaluation; nil without one
	session *torch.Session
	bar     *progress.Bar // nil outside Train

	setup     *Setup
	learner   Learner
	validator *validator // nil online
	collector *collector // nil offline

	step int64
	counts
	reported     report
	saved        int64 // the step of the newest checkpoint, or -1
	started      bool  // whether the folder has been written to
	savedUpdates int64 // of the newest checkpoint
}

// counts are a run's counters other than its steps.
type counts struct {
	updates, episodes int64
	owed              int // updates that are due before the next step
}

// New loads and audits the data, and builds the learner: afresh, or as the newest checkpoint in the
// run folder has it. It writes nothing, and the caller must Close the agent.
func New(c *Config) (*Agent, error) {
	a := &Agent{config: *c, saved: -1}
	a.reported.Step = -1
	if err := a.open(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Agent) open() (err error) {
	c := &a.config
	if a.inputs, err = c.Check(nil); err != nil {
		return err
	}
	c.Steps = c.wholeSteps(c.Steps)
	if c.hasEnv() {
		if a.env, err = c.makeEnv(); err != nil {
			return err
		}
	}
	if c.Out != "" {
		if a.dir, err = rundir.Open(c.Out, rundir.Options{Force: c.Force, Warn: a.warn}); err != nil {
			return err
		}
	}
	options := c.Torch
	options.Device, options.Threads, options.NoGraphs, options.TF32, options.Warn = torch.Device(c.Device), c.Threads, !c.Graphs, c.TF32, a.warn
	if a.dir != nil && a.dir.Previous() != nil {
		previous := a.dir.Previous()
		options.Threads = cmp.Or(c.Threads, min(previous.Threads, cores.Available()))
		if c.ScheduleSteps == 0 {
			if err := config.New("schedule_steps", previous.Settings["schedule_steps"], c.Out).Decode(&c.ScheduleSteps); err != nil {
				return err
			}
		}
	}
	c.ScheduleSteps = cmp.Or(c.ScheduleSteps, c.Steps)
	if a.session, err = torch.Open(options); err != nil {
		return err
	}

	var from *rundir.Checkpoint
	if a.dir != nil {
		if from, err = a.dir.Prepare(a.info(), c.Free); err != nil {
			return err
		}
	}
	if from != nil && from.Step > c.Steps {
		return fmt.Errorf("%s already has %d steps, more than the %d asked for; steps are a total, so raise them or choose another --out", c.Out, from.Step, c.Steps)
	}
	if err := a.do(func(s *torch.Scope) error { return a.build(s.Lasting(), from) }); err != nil {
		return err
	}
	for _, warning := range a.inputs.Warnings {
		a.warn(warning)
	}
	return nil
}

func (a *Agent) info() rundir.Info {
	c, options := &a.config, a.session.Options()
	info := rundir.Info{
		Algo: c.Algorithm.Name, Env: c.Env, Seed: uint64(c.Seed), TargetSteps: c.Steps, Data: a.inputs.Files, Settings: c.Values(),
		Device: string(options.Device), Threads: options.Threads, Versions: map[string]string{"go": runtime.Version(), "kernels": options.Kernels},
	}
	for _, part := range native.Status().Parts {
		if part.Problem == "" {
			info.Versions[string(part.Part)] = part.Version
		}
	}
	if a.inputs.train != nil && a.inputs.train.Rewards != nil {
		info.DataReturn = new(a.inputs.train.Returns().Mean)
	}
	return info
}

// build makes the buffers and the learner, and gives the learner its first state.
func (a *Agent) build(s *torch.Scope, from *rundir.Checkpoint) error {
	c, in := &a.config, a.inputs
	init, err := a.initialPolicy(from)
	if err != nil {
		return err
	}
	run := newSetup(s, c.Seed)
	run.ObsSize, run.Transform, run.Horizon = in.observations.Size, in.transform(c, init), c.ScheduleSteps
	run.Init, run.FrozenSteps, run.Warn = init, c.FreezeActor, a.warn
	run.NumEnvs, run.NormalizeObservations, run.data, run.elapsed = c.Online.NumEnvs, c.NormalizeObservations, in.chosen, &a.step
	if in.task != nil {
		run.Task = *in.task
	}
	run.online, a.setup = c.Algorithm.Online, run

	if !c.Algorithm.Online {
		if err := a.fillBuffers(s); err != nil {
			return err
		}
	}
	if a.learner, err = c.Learner.NewLearner(s, run); err != nil {
		return err
	}
	if c.Algorithm.Online {
		if err := a.startCollector(); err != nil {
			return err
		}
	}
	switch {
	case from != nil:
		return a.restore(s, from)
	case init != nil:
		return a.finishInit(s)
	}
	return nil
}

// fillBuffers puts an offline run's data on the device.
func (a *Agent) fillBuffers(s *torch.Scope) (err error) {
	run, in, newBuffer := a.setup, a.inputs, replay.New
	if a.config.Algorithm.Imitates {
		newBuffer = replay.NewDemonstrations
	} else if a.config.Algorithm.NextActions {
		newBuffer = replay.NewWithNextActions
	}
	if run.buffer, err = newBuffer(s, in.chosen, run.Transform); err != nil {
		return fmt.Errorf("%s: %w", in.Files[0].Path, err)
	}
	a.validator = &validator{buffer: run.buffer}
	if in.heldOut != nil {
		if a.validator.buffer, err = newBuffer(s, in.heldOut, run.Transform); err != nil {
			return fmt.Errorf("validation on %s: %w", in.heldOut.Sources[0].Path, err)
		}
	}
	return nil
}

// Do calls f where tensors may be used, to look into the learner.
func (a *Agent) Do(f func(s *torch.Scope, learner Learner, run *Setup)) error {
	return a.session.Do(func(s *torch.Scope) { f(s, a.learner, a.setup) })
}

func (a *Agent) do(f func(s *torch.Scope) error) (err error) {
	if failed := a.session.Do(func(s *torch.Scope) { err = f(s) }); failed != nil {
		return failed
	}
	return err
}

// Step returns the number of steps taken, by earlier starts too.
func (a *Agent) Step() int64 { return a.step }

// Updates returns the number of updates made. Offline, that is the steps.
func (a *Agent) Updates() int64 { return a.updates }

// Episodes returns the number of episodes that have ended in training.
func (a *Agent) Episodes() int64 { return a.episodes }

// Policy returns a copy of the policy as it is now. It acts in the log's own units.
func (a *Agent) Policy() (*policy.Policy, error) {
	c, t := &a.config, a.setup.Transform
	p := &policy.Policy{
		Observation: a.inputs.observations, Action: t.Actions, Normalizer: t.Observations,
		Env: c.Env, EnvOptions: map[string]string{}, Origin: fmt.Sprintf("%s after %d steps, seed %d", c.Algorithm.Name, a.step, c.Seed),
	}
	for key, value := range c.Values() {
		if option, isEnv := strings.CutPrefix(key, "env."); isEnv {
			p.EnvOptions[option] = config.New(key, value, "").Text()
		}
	}
	if err := a.session.Do(func(*torch.Scope) {
		p.Layers, p.Head = a.learner.Actor().Describe()
		if own, has := a.learner.(Normalizing); has {
			p.Normalizer = own.Normalizer()
		}
	}); err != nil {
		return nil, err
	}
	return p, p.Validate()
}

// Weights returns a copy of the networks' weights, sorted by name.
func (a *Agent) Weights() (weights []tensorfile.Tensor, err error) {
	err = a.session.Do(func(s *torch.Scope) { weights = nn.Save(s, a.learner.State().Networks) })
	return weights, err
}

func hashWeights(weights []tensorfile.Tensor) string {
	hash := sha256.New()
	for _, t := range weights {
		hash.Write(t.Data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Close frees the agent and lets its folder go. Closing twice is safe.
func (a *Agent) Close() error {
	var errs []error
	if a.session != nil {
		errs = append(errs, a.session.Close())
	}
	if a.collector != nil && a.collector.vector != nil {
		errs = append(errs, a.collector.vector.Close())
	}
	if a.env != nil {
		errs = append(errs, a.env.Close())
	}
	if a.dir != nil {
		errs = append(errs, a.dir.Close())
	}
	return errors.Join(errs...)
}

func (a *Agent) warn(message string) { a.say("warning: " + message) }

func (a *Agent) say(message string) {
	if a.bar != nil {
		a.bar.Println(message)
	} else {
		fmt.Fprintln(cmp.Or(a.config.Progress, io.Discard), message)
	}
}
