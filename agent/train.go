package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/agent/internal/metrics"
	"github.com/forage-rl/forage/agent/internal/record"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/progress"
	"github.com/forage-rl/forage/torch"
)

// Result is how a call of [Agent.Train] ended.
type Result struct {
	Steps       int64 // in all
	ResumedFrom int64 // the step at which the call began
	// Seconds is the time of the call, with its logging, evaluations and checkpoints.
	Seconds, StepsPerSecond float64
	// WeightsSHA256 is the hash of [Agent.Weights].
	WeightsSHA256 string
	// Figures are those of the final evaluation, such as "return_mean", and of validation, such as
	// "validation/action_error".
	Figures map[string]float64
	// StoppedBy is the reason that a callback gave for ending the run, if one did.
	StoppedBy string
}

// Train runs until the run has the steps that its config asks for, or a callback stops it. If ctx
// ends first, it saves a checkpoint and returns an error that wraps the context's cause; it may then
// be called again. The callbacks come before those of the config.
func (a *Agent) Train(ctx context.Context, callbacks ...Callback) (Result, error) {
	c := &a.config
	if err := a.begin(callbacks); err != nil {
		return Result{}, err
	}
	ctx = a.accord.Begin(ctx, c.Peers, a.episodes)
	defer a.accord.End()
	if c.Progress != nil {
		a.bar = progress.New(c.Progress, c.Algorithm.Name, "steps", a.step, c.Steps)
	}
	defer func() {
		a.bar.Close()
		a.bar, a.training, a.stoppedBy = nil, false, ""
	}()
	result, start := Result{ResumedFrom: a.step}, time.Now()
	err := a.tell(ctx, Event{Moment: Started})
	if err == nil {
		err = a.do(func(s *torch.Scope) error { return a.loop(ctx, s) })
	}
	err = cmp.Or(err, a.tell(ctx, Event{Moment: Ended}))
	result.Steps, result.Seconds = a.step, time.Since(start).Seconds()
	result.StepsPerSecond = float64(a.step-result.ResumedFrom) / result.Seconds
	return a.finish(result, err)
}

// TrainFor is [Agent.Train] for that many steps more, whatever the config asks for. A run's first
// call also sets the length of its schedules, unless schedule_steps does.
func (a *Agent) TrainFor(ctx context.Context, steps int64, callbacks ...Callback) (Result, error) {
	c := &a.config
	if steps < 0 {
		return Result{}, fmt.Errorf("cannot train for %d steps", steps)
	}
	if a.training {
		return Result{}, errTraining
	}
	c.Steps, a.stoppedBy = a.step+c.wholeSteps(steps), ""
	if a.step == 0 && a.openSchedule {
		c.ScheduleSteps, a.setup.Horizon = c.Steps, c.Steps
		for _, player := range a.setup.Players {
			player.Horizon = c.Steps
		}
	}
	if a.dir != nil {
		if err := a.dir.Retarget(c.Steps, record.Located(c.schema())); err != nil {
			return Result{}, err
		}
	}
	return a.Train(ctx, callbacks...)
}

var errTraining = errors.New("the agent is training, so a callback cannot do this")

func (a *Agent) begin(callbacks []Callback) error {
	if a.training {
		return errTraining
	}
	if err := a.watch(callbacks); err != nil {
		return err
	}
	if !a.started {
		if a.dir != nil {
			if err := a.dir.Start(); err != nil {
				return err
			}
		}
		a.started = true
		a.startLoggers()
	}
	a.training, a.inRollout, a.savedAt = true, false, time.Now()
	return nil
}

// finish records how the loop ended.
func (a *Agent) finish(result Result, err error) (Result, error) {
	ending := rundir.Result{Status: rundir.Done, Step: a.step}
	switch {
	case err == nil:
		weights, err := a.Weights()
		if err != nil {
			return result, err
		}
		result.WeightsSHA256, result.Figures, result.StoppedBy = folder.HashWeights(weights), map[string]float64{}, a.stoppedBy
		for name, value := range a.reported.Values {
			result.Figures[strings.TrimPrefix(name, "eval/")] = value
		}
		ending.WeightsSHA256, ending.Figures, ending.StoppedBy = result.WeightsSHA256, result.Figures, a.stoppedBy
	case errors.As(err, new(interruption)):
		ending.Status = rundir.Stopped
	default:
		err = a.explain(err)
		ending = rundir.Result{Status: rundir.Failed, Error: err.Error(), Step: max(0, a.saved.step)}
	}
	if a.dir != nil {
		// On a full disk this fails too, and the first error is the one to tell.
		err = cmp.Or(err, a.dir.Finish(ending))
	}
	return result, err
}

func (a *Agent) explain(err error) error {
	err = a.config.explainMemory(err)
	if errors.As(err, new(metrics.Divergence)) {
		err = fmt.Errorf("training diverged: %w; try a lower learning_rate, or leave reward.scale unset", err)
	}
	if a.saved.step >= 0 {
		err = fmt.Errorf("%w\n%s keeps its checkpoint of step %d", err, a.config.Out, a.saved.step)
	}
	return err
}

// interruption is the error of a run that was asked to stop, and did so in good order.
type interruption struct{ error }

func (i interruption) Unwrap() []error { return []error{i.error, ErrInterrupted} }

// ErrInterrupted is wrapped by the error of a run that its context stopped, once it is saved.
var ErrInterrupted = errors.New("interrupted")

// outsideFailure is the error of an environment or a callback. The learner is sound, so the run is saved.
type outsideFailure struct{ error }

func (f outsideFailure) Unwrap() error { return f.error }
