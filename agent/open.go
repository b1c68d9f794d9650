package agent

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/forage-rl/forage/agent/internal/checkpoint"
	"github.com/forage-rl/forage/agent/internal/owner"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/internal/cores"
	"github.com/forage-rl/forage/internal/native"
	"github.com/forage-rl/forage/internal/version"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// New loads and audits the data, and builds the learner: afresh, or as the newest checkpoint in the
// run folder has it. It writes nothing, and the caller must Close the agent.
func New(c *Config) (*Agent, error) {
	a := &Agent{config: *c, saved: position{step: -1}, reported: checkpoint.Report{Step: -1}}
	if err := a.open(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Agent) open() (err error) {
	c := &a.config
	// The record may decide how the data is read. What is wrong with it is told once the folder has been taken.
	if run, err := rundir.Read(c.Out); err == nil && c.Out != "" && !c.Force {
		if err := c.continueRun(run); err != nil {
			return err
		}
	}
	if a.inputs, err = c.Check(nil); err != nil {
		return err
	}
	if err := a.meet(); err != nil {
		return err
	}
	c.Steps = c.wholeSteps(c.Steps)
	if c.hasEnv() && !c.follows() {
		if a.env, err = a.ownEnv(); err != nil {
			return err
		}
	}
	if c.Out != "" {
		options := owner.Options{Force: c.Force, Inputs: c.inputFiles(), Warn: a.warn, NoCSV: !c.Log.CSV, NoEvents: !c.Log.TensorBoard}
		if a.dir, err = owner.Open(c.Out, options); err != nil {
			return err
		}
	}
	options := c.Torch
	options.Device, options.Threads, options.NoGraphs, options.TF32, options.Warn = torch.Device(c.Device), c.Threads, !c.Graphs, c.TF32, a.warn
	var conflicts []string
	if a.dir != nil && a.dir.Previous() != nil {
		previous := a.dir.Previous()
		options.Threads = cmp.Or(c.Threads, min(previous.Threads, cores.Available()))
		// Another process may have begun the run while the data was being read.
		if err := c.continueRun(previous); err != nil {
			return err
		}
		for _, change := range c.differences(previous) {
			if !change.Free {
				conflicts = append(conflicts, change.Text)
			}
		}
	}
	a.openSchedule, c.ScheduleSteps = c.ScheduleSteps == 0, cmp.Or(c.ScheduleSteps, c.Steps)
	if a.session, err = torch.Open(options); err != nil {
		return err
	}

	var from *checkpoint.Saved
	if a.dir != nil {
		if from, err = checkpoint.Parse(a.dir.Prepare(a.info(), conflicts)); err != nil {
			return err
		}
	}
	if from, err = a.shareStart(from); err != nil {
		return err
	}
	if from != nil && from.Step > c.Steps {
		return fmt.Errorf("%s already has %d steps, more than the %d asked for; steps are a total, so raise them or choose another --out", c.Out, from.Step, c.Steps)
	}
	if err := a.do(func(s *torch.Scope) error { return a.start(s.Lasting(), from) }); err != nil {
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
		Algo: c.Algorithm.Name, Env: c.Env, Seed: uint64(c.Seed), TargetSteps: c.Steps,
		Settings: c.located(), Files: c.fileHashes(), DataReturn: a.inputs.dataReturn, Problems: a.inputs.recordedProblems(),
		Device: string(options.Device), Threads: options.Threads,
		Versions: map[string]string{"forage": version.Get().String(), "go": runtime.Version(), "kernels": options.Kernels},
	}
	for _, part := range native.Status().Parts {
		if part.Problem == "" {
			info.Versions[string(part.Part)] = part.Version
		}
	}
	// The run itself fills in schedule_steps.
	info.Given = slices.DeleteFunc(c.givenKeys(), func(key string) bool { return c.Free(key) || key == "schedule_steps" })
	for _, file := range a.inputs.Files {
		info.Data = append(info.Data, rundir.DataFile{Path: absolute(file.Path, "*"), Hash: file.Hash, ReadHash: file.ReadHash})
	}
	return info
}

// start builds the learner, and gives it its first state.
func (a *Agent) start(s *torch.Scope, from *checkpoint.Saved) error {
	init, err := a.initialPolicy(from)
	if err != nil {
		return err
	}
	units, err := a.units(from, init)
	if err != nil {
		return err
	}
	switch err := a.build(s, init, units, from != nil); {
	case err != nil:
		return err
	case from != nil:
		return a.restore(s, from)
	case init != nil:
		return a.finishInit(s)
	}
	return nil
}

// build makes the buffers and a fresh learner.
func (a *Agent) build(s *torch.Scope, init *policy.Policy, units replay.Transform, continues bool) (err error) {
	c, in := &a.config, a.inputs
	run := newSetup(s, c.Seed, c.seedFor)
	run.ObsSize, run.Transform, run.Horizon = in.observations.Size, units, c.ScheduleSteps
	run.began, run.Init = init, extended(init, units)
	run.FrozenSteps, run.Warn, run.Say = c.FreezeActor, a.warn, a.say
	run.Folder, run.Continues, run.NewEnv = c.Out, continues, a.ownEnv
	run.NumEnvs, run.NormalizeObservations, run.Data, run.elapsed = c.Online.NumEnvs, c.NormalizeObservations, in.chosen, &a.step
	if run.HeldOut = in.heldOut; in.task != nil {
		run.Task = *in.task
	}
	run.online, a.setup = c.Algorithm.Online, run

	if c.separate() {
		err = a.addPlayers()
	} else if init != nil && init.Single() != nil {
		err = fmt.Errorf("init: %w", init.Single())
	}
	if err == nil && !c.Algorithm.Online {
		err = a.fillBuffers(s)
	}
	switch {
	case err != nil:
	case c.separate() && !c.Algorithm.Team:
		a.learner, err = newIndependents(s, run, c.Learner)
	default:
		a.learner, err = run.newLearner(s, c.Learner)
	}
	if err != nil {
		return err
	}
	if c.Algorithm.Online && !a.trial {
		return a.startCollector()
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
	learners, heldOut := []*Setup{run}, []*data.Dataset{in.heldOut}
	if run.Players != nil {
		learners, heldOut = run.Players, in.eachHeldOut
	}
	a.validator = &validator{}
	for i, own := range learners {
		if own.buffer, err = newBuffer(s, own.Data, run.Transform); err != nil {
			return fmt.Errorf("%s: %w", in.Files[0].Path, err)
		}
		if a.validator.buffers = append(a.validator.buffers, own.buffer); heldOut[i] != nil {
			if a.validator.buffers[i], err = newBuffer(s, heldOut[i], run.Transform); err != nil {
				return fmt.Errorf("validation on %s: %w", in.heldOut.Sources[0].Path, err)
			}
		}
	}
	run.buffer = learners[0].buffer
	return nil
}
