package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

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
}

// report is the newest evaluation and validation.
type report struct {
	Step     int64              `json:"step"`
	Episodes int                `json:"episodes"`
	Values   map[string]float64 `json:"values"` // under their names in the log
}

// Train runs until the run has the steps that its config asks for. If ctx ends first, it saves a
// checkpoint and returns an error that wraps the context's cause; it may then be called again.
func (a *Agent) Train(ctx context.Context) (Result, error) {
	c := &a.config
	if a.dir != nil && !a.started {
		if err := a.dir.Start(); err != nil {
			return Result{}, err
		}
		a.started = true
	}
	if c.Progress != nil {
		a.bar = progress.New(c.Progress, c.Algorithm.Name, "steps", a.step, c.Steps)
		defer func() {
			a.bar.Close()
			a.bar = nil
		}()
	}
	result, start := Result{ResumedFrom: a.step}, time.Now()
	err := a.do(func(s *torch.Scope) error { return a.loop(ctx, s) })
	result.Steps, result.Seconds = a.step, time.Since(start).Seconds()
	result.StepsPerSecond = float64(a.step-result.ResumedFrom) / result.Seconds

	ending := rundir.Result{Status: rundir.Done, Step: a.step}
	switch {
	case err == nil:
		weights, err := a.Weights()
		if err != nil {
			return result, err
		}
		result.WeightsSHA256, result.Figures = hashWeights(weights), map[string]float64{}
		for name, value := range a.reported.Values {
			result.Figures[strings.TrimPrefix(name, "eval/")] = value
		}
		ending.WeightsSHA256, ending.Figures = result.WeightsSHA256, result.Figures
	case errors.As(err, new(interruption)):
		ending.Status = rundir.Stopped
	default:
		err = a.explain(err)
		ending = rundir.Result{Status: rundir.Failed, Error: err.Error(), Step: max(0, a.saved)}
	}
	if a.dir != nil {
		// On a full disk this fails too, and the first error is the one to tell.
		if unrecorded := a.dir.Finish(ending); err == nil {
			err = unrecorded
		}
	}
	return result, err
}

func (a *Agent) explain(err error) error {
	if errors.As(err, new(divergence)) {
		err = fmt.Errorf("training diverged: %w; try a lower learning_rate or a smaller reward.scale", err)
	}
	if a.saved >= 0 {
		err = fmt.Errorf("%w\n%s keeps its checkpoint of step %d", err, a.config.Out, a.saved)
	}
	return err
}

// interruption is the error of a run that was asked to stop, and did so in good order.
type interruption struct{ error }

func (i interruption) Unwrap() error { return i.error }

// due reports whether the steps last taken reached or crossed a multiple of every.
func (a *Agent) due(every int64) bool {
	return every > 0 && a.step > 0 && a.step%every < a.config.stride()
}

// loop is the one training loop. Each pass first does what is owed at the present step, so a run
// that stopped between an update and its evaluation makes up for it when it continues.
func (a *Agent) loop(ctx context.Context, s *torch.Scope) error {
	c, savedAt := &a.config, time.Now()
	for {
		if err := a.learn(ctx, s); err != nil {
			return err
		}
		if a.owed > 0 {
			return a.stop(ctx, s, nil)
		}
		last := a.step >= c.Steps
		if last || a.due(c.Log.Every) {
			if err := a.logStats(); err != nil {
				return err
			}
		}
		if last || a.due(c.Eval.Every) {
			if err := a.evaluate(ctx, s); err != nil {
				return a.stop(ctx, s, err)
			}
		}
		if ctx.Err() != nil && !last {
			return a.stop(ctx, s, nil)
		}
		overdue := c.Checkpoint.Interval > 0 && time.Since(savedAt) > c.Checkpoint.Interval
		if last || (a.saved != a.step || a.savedUpdates != a.updates) && (a.step == 0 || overdue || a.due(c.Checkpoint.Every)) {
			if err := a.save(s); err != nil || last {
				return err
			}
			savedAt = time.Now()
		}

		if err := a.advance(s); errors.As(err, new(envFailure)) {
			return a.stop(ctx, s, err)
		} else if err != nil {
			return err
		}
		a.bar.Set(a.step)
	}
}

// advance takes the run's next step: offline an update, and online a step of every copy.
func (a *Agent) advance(s *torch.Scope) error {
	if a.collector == nil {
		s.With(func(*torch.Scope) { a.learner.Update(a.updates) })
		a.step, a.updates = a.step+1, a.updates+1
		return a.setup.stats.afterUpdate(a.step)
	}
	if a.collector.broken {
		if err := a.restartEpisodes(s); err != nil {
			return envFailure{err}
		}
	}
	_, err := a.collect(s)
	return err
}

// learn makes the updates that an online learner has asked for, unless ctx ends first.
func (a *Agent) learn(ctx context.Context, s *torch.Scope) error {
	for a.owed > 0 && ctx.Err() == nil {
		s.With(func(*torch.Scope) {
			if a.setup.growing != nil {
				a.setup.growing.Flush()
			}
			a.learner.Update(a.updates)
		})
		a.owed, a.updates = a.owed-1, a.updates+1
		if err := a.setup.stats.afterUpdate(a.step); err != nil {
			return err
		}
	}
	return nil
}

// stop saves a run that was asked to stop, or whose environment failed: its weights are sound.
func (a *Agent) stop(ctx context.Context, s *torch.Scope, failure error) error {
	if err := a.save(s); err != nil {
		return err
	}
	cause := context.Cause(ctx)
	switch {
	case cause == nil:
		return failure
	case a.dir == nil:
		return interruption{fmt.Errorf("%w at step %d", cause, a.step)}
	}
	return interruption{fmt.Errorf("%w at step %d; the run is saved, and the same command continues it", cause, a.step)}
}

func (a *Agent) logStats() error {
	if err := a.setup.stats.read(); err != nil {
		return err
	}
	values := a.setup.stats.takeMeans()
	a.setup.means.moveTo(values)
	a.log(values)
	return nil
}

func (a *Agent) log(values map[string]float64) {
	if a.dir != nil && len(values) > 0 {
		_ = a.dir.Log(a.step, values) // the row waits in memory, and the next checkpoint writes it or fails
	}
}

// evaluate plays episodes and validates, unless that was done at this step. It draws on no
// generator of the training.
func (a *Agent) evaluate(ctx context.Context, s *torch.Scope) error {
	c := &a.config
	if a.reported.Step == a.step && a.reported.Episodes == c.Eval.Episodes {
		return nil
	}
	if _, err := a.finiteState(s); err != nil {
		return err
	}
	values, err := a.validate(s)
	if err != nil {
		return err
	}
	if a.env != nil {
		p, err := a.Policy()
		if err != nil {
			return err
		}
		played, err := Evaluate(ctx, p, a.env, EvalOptions{Episodes: c.Eval.Episodes, Seed: uint64(torch.SeedFor(c.Seed, "evaluation"))})
		if err != nil {
			return fmt.Errorf("evaluating in %s: %w", a.inputs.task.ID, err)
		}
		for name, value := range played.Figures() {
			values["eval/"+name] = value
		}
		if warning := played.Warning(); warning != "" {
			a.warn(warning)
		}
		a.bar.SetStatus(fmt.Sprintf("return %.1f", played.ReturnMean))
	}
	a.log(values)
	a.reported = report{a.step, c.Eval.Episodes, values}
	return nil
}
