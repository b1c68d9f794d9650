package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/agent/internal/logs"
	"github.com/forage-rl/forage/agent/internal/owner"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data"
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
	config       Config
	inputs       *Inputs
	dir          *owner.Dir // nil without a run folder
	openSchedule bool       // neither a setting nor an earlier start has fixed schedule_steps
	parts

	step int64
	counts
	reported  report
	stoppedBy string // a callback's reason

	started   bool     // the folder has been written to, and the loggers run
	saved     position // of the newest checkpoint; its step is -1 if there is none
	savedAt   time.Time
	id        string // the run's in Weights & Biases
	loggers   []Logger
	console   *logs.Console
	logFailed bool

	trial       bool // it will never train
	leaderSaves bool // among peers

	// The state of a call to Train.
	accord              accord
	training, inRollout bool
	bar                 *progress.Bar
	callbacks           Callbacks
	event               Event
	remembered          map[string]json.RawMessage // the checkpoint's memories, until callbacks take them
}

// parts are what [Agent.replace] makes anew.
type parts struct {
	session   *torch.Session
	env       envs.Env // for evaluation; nil without one
	setup     *Setup
	learner   Learner
	validator *validator // nil online
	collector *collector // nil offline

	actors   []*policy.Actor // of Act, one for each row
	seats    int             // the first so many of them have networks of their own
	actorsAt int64           // the updates that their weights have had
}

// counts are a run's counters other than its steps.
type counts struct {
	updates, episodes int64
	owed              int // updates that are due before the next step
}

type position struct{ step, updates int64 }

func (a *Agent) position() position { return position{a.step, a.updates} }

// New loads and audits the data, and builds the learner: afresh, or as the newest checkpoint in the
// run folder has it. It writes nothing, and the caller must Close the agent.
func New(c *Config) (*Agent, error) {
	a := &Agent{config: *c, saved: position{step: -1}, reported: report{Step: -1}}
	if err := a.open(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Agent) open() (err error) {
	c := &a.config
	// What is wrong with a record is told once the folder has been taken.
	if run, err := rundir.Read(c.Out); err == nil && c.Out != "" && !c.Force {
		next, err := c.continuing(run)
		if err != nil {
			return err
		}
		*c = *next
	}
	if a.inputs, err = c.Check(nil); err != nil {
		return err
	}
	if c.Peers != nil {
		if err := a.meet(); err != nil {
			return err
		}
	}
	c.Steps = c.wholeSteps(c.Steps)
	if c.hasEnv() && !c.follows() {
		if a.env, err = c.makeEnv(); err != nil {
			return err
		}
	}
	if c.Out != "" {
		if a.dir, err = owner.Open(c.Out, owner.Options{Force: c.Force, Warn: a.warn, NoCSV: !c.Log.CSV, NoEvents: !c.Log.TensorBoard}); err != nil {
			return err
		}
	}
	options := c.Torch
	options.Device, options.Threads, options.NoGraphs, options.TF32, options.Warn = torch.Device(c.Device), c.Threads, !c.Graphs, c.TF32, a.warn
	var conflicts []string
	if a.dir != nil && a.dir.Previous() != nil {
		previous := a.dir.Previous()
		options.Threads = cmp.Or(c.Threads, min(previous.Threads, cores.Available()))
		changes, err := c.Changes(previous)
		if err != nil {
			return err
		}
		for _, change := range changes {
			if !change.Free {
				conflicts = append(conflicts, change.Text)
			}
		}
	}
	a.openSchedule, c.ScheduleSteps = c.ScheduleSteps == 0, cmp.Or(c.ScheduleSteps, c.Steps)
	if a.session, err = torch.Open(options); err != nil {
		return err
	}

	var from *folder.Checkpoint
	if a.dir != nil {
		if from, err = a.dir.Prepare(a.info(), conflicts); err != nil {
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
		Settings: c.located(), Files: c.fileHashes(), DataReturn: a.inputs.dataReturn,
		Device: string(options.Device), Threads: options.Threads, Versions: map[string]string{"go": runtime.Version(), "kernels": options.Kernels},
	}
	for _, part := range native.Status().Parts {
		if part.Problem == "" {
			info.Versions[string(part.Part)] = part.Version
		}
	}
	// The run itself fills in schedule_steps.
	info.Given = slices.DeleteFunc(c.givenKeys(), func(key string) bool { return c.Free(key) || key == "schedule_steps" })
	for _, file := range a.inputs.Files {
		info.Data = append(info.Data, rundir.DataFile{Path: absolute(file.Path, "*"), Hash: file.Hash})
	}
	return info
}

// start builds the learner, and gives it its first state.
func (a *Agent) start(s *torch.Scope, from *folder.Checkpoint) error {
	init, err := a.initialPolicy(from)
	if err != nil {
		return err
	}
	switch err := a.build(s, init, a.inputs.transform(&a.config, init), from != nil); {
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
	run.Init, run.FrozenSteps, run.Warn, run.Say = init, c.FreezeActor, a.warn, a.say
	run.Folder, run.Continues, run.NewEnv = c.Out, continues, c.makeEnv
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
		a.learner, err = c.Learner.NewLearner(s, run)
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

// Target returns the number of steps at which training ends.
func (a *Agent) Target() int64 { return a.config.Steps }

// Folder returns the run folder, or "".
func (a *Agent) Folder() string { return a.config.Out }

// Task describes the run's environment, frames stacked. It is zero if there is none.
func (a *Agent) Task() envs.Spec { return a.setup.Task }

// NewEnv makes another copy of that environment, which the caller must Close.
func (a *Agent) NewEnv() (envs.Env, error) { return a.config.makeEnv() }

// Updates returns the number of updates made. Offline, that is the steps.
func (a *Agent) Updates() int64 { return a.updates }

// Copies returns the number of environments that the run plays, in all its processes. Offline it is 0.
func (a *Agent) Copies() int64 {
	if !a.config.Algorithm.Online {
		return 0
	}
	return a.config.stride()
}

// MayReplace reports whether a callback may replace a file of its own that exists: the run continues, or has Force.
func (a *Agent) MayReplace() bool {
	return a.config.Force || a.trial || a.started || a.saved.step >= 0 || a.step > 0
}

// Episodes returns the number of episodes that have ended in training.
func (a *Agent) Episodes() int64 { return a.episodes }

// Policy returns a copy of the policy as it is now. It acts in the log's own units.
func (a *Agent) Policy() (*policy.Policy, error) {
	c, t := &a.config, a.setup.Transform
	p := &policy.Policy{
		Observation: a.inputs.observations, Action: t.Actions, Normalizer: t.Observations,
		Env: c.Env, EnvOptions: map[string]string{}, Origin: fmt.Sprintf("%s after %d steps, seed %d", c.Algorithm.Name, a.step, c.Seed),
	}
	_, p.WithoutPlanner = c.planning()
	if d := a.inputs.train; d != nil && d.Variant != "" {
		key, value, _ := strings.Cut(strings.TrimPrefix(d.Variant, "env."), "=")
		p.EnvOptions[key] = value
	}
	for key, value := range c.located() {
		if option, isEnv := strings.CutPrefix(key, "env."); isEnv {
			p.EnvOptions[option] = config.Argument(value)
		}
	}
	if err := a.session.Do(func(*torch.Scope) {
		if own, has := a.learner.(Normalizing); has {
			p.Normalizer = own.Normalizer()
		}
		for i, member := range a.members() {
			network := p
			if i > 0 {
				network = p.Seat(0)
				p.Teammates = append(p.Teammates, network)
			}
			network.Layers, network.Head = member.Actor().Describe()
			if upper, has := member.Actor().(TwoLevel); has {
				network.Skills = upper.Skills()
			}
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

// Close frees the agent, closes its loggers and lets its folder go. Closing twice is safe.
func (a *Agent) Close() error {
	err := a.closeParts()
	a.closeLoggers()
	if a.dir != nil {
		err = errors.Join(err, a.dir.Close())
	}
	return err
}

func (p *parts) closeParts() error {
	var errs []error
	if p.setup != nil && p.setup.Close != nil {
		errs = append(errs, p.setup.Close())
	}
	if p.session != nil {
		errs = append(errs, p.session.Close())
	}
	if p.collector != nil && p.collector.vector != nil {
		errs = append(errs, p.collector.vector.Close())
	}
	if p.env != nil {
		errs = append(errs, p.env.Close())
	}
	return errors.Join(errs...)
}
