package agent

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/forage-rl/forage/agent/internal/checkpoint"
	"github.com/forage-rl/forage/agent/internal/inputs"
	"github.com/forage-rl/forage/agent/internal/logs"
	"github.com/forage-rl/forage/agent/internal/owner"
	"github.com/forage-rl/forage/agent/internal/peers"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/progress"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// Agent is one run in progress. It is not safe for concurrent use.
type Agent struct {
	config       Config
	inputs       *inputs.Set
	configured   Callbacks  // those of the key "callbacks"
	dir          *owner.Dir // nil without a run folder
	openSchedule bool       // neither a setting nor an earlier start has fixed schedule_steps
	parts

	step int64
	counts
	reported  checkpoint.Report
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
	accord              peers.Accord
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

	portableEnv portableEnv
	summaries   []*policy.Summary // of each seat's log; nil until a policy is asked for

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

// Task describes the run's environment as the learner sees it: in the data's order, frames stacked. It is zero if there is none.
func (a *Agent) Task() envs.Spec { return a.setup.Task }

// DataFiles identifies the training data, as it was read.
func (a *Agent) DataFiles() []rundir.DataFile { return slices.Clone(a.inputs.Files) }

// DataProblems returns what was repaired or noticed in the data that the run learns from and is validated on.
func (a *Agent) DataProblems() data.Problems { return append(data.Problems{}, a.inputs.Problems...) }

// Updates returns the number of updates made. Offline, that is the steps.
func (a *Agent) Updates() int64 { return a.updates }

// Copies returns the number of environments that the run plays, in all its processes. Offline it is 0.
func (a *Agent) Copies() int64 {
	if !a.config.Algorithm.Online {
		return 0
	}
	return a.config.stride()
}

// Episodes returns the number of episodes that have ended in training.
func (a *Agent) Episodes() int64 { return a.episodes }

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
	if p.setup != nil {
		errs = append(errs, p.setup.closeHooks())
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
