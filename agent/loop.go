package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/torch"
)

// due reports whether the steps last taken reached or crossed a multiple of every.
func (a *Agent) due(every int64) bool {
	return every > 0 && a.step > 0 && a.step%every < a.config.stride()
}

func (a *Agent) last() bool { return a.step >= a.config.Steps || a.stoppedBy != "" }

// loop is the one training loop.
func (a *Agent) loop(ctx context.Context, s *torch.Scope) error {
	for {
		done, err := a.pass(ctx, s)
		switch {
		case err == nil && done:
			return a.save(s)
		case err == nil:
			a.bar.Set(a.step)
		case errors.As(err, new(outsideFailure)) && a.config.Peers == nil || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)):
			return a.stop(ctx, s, err)
		default:
			return err
		}
	}
}

// pass first does what is owed at the present step, so a run that stopped between an update and its
// evaluation makes up for it when it continues. Then it takes the next step, unless it is done.
func (a *Agent) pass(ctx context.Context, s *torch.Scope) (done bool, err error) {
	c := &a.config
	if err := a.learn(ctx, s); err != nil {
		return false, err
	}
	logRow := a.last() || a.due(c.Log.Every)
	if logRow {
		if err := a.logStats(ctx); err != nil {
			return false, err
		}
	}
	if a.last() || a.due(c.Eval.Every) {
		if err := a.evaluate(ctx, s); err != nil {
			return false, err
		}
		if a.agree(); !logRow && a.last() {
			return false, nil // a callback has just stopped the run, and the next pass writes its last row
		}
		if a.console != nil {
			a.console.Flush()
		}
	}
	a.endLogRow()
	switch {
	case a.last():
		return true, nil
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	case a.saved != a.position() && (a.step == 0 || a.overdue() || a.due(c.Checkpoint.Every)):
		if err := a.save(s); err != nil {
			return false, err
		}
	}
	if a.collector != nil {
		return false, a.play(ctx, s)
	}
	if err := a.update(ctx, s, a.step+1); err != nil {
		return false, err
	}
	return false, a.tell(ctx, Event{Moment: Stepped})
}

func (a *Agent) overdue() bool { return a.accord.Overdue || a.config.Peers == nil && a.late() }

func (a *Agent) late() bool {
	limit := a.config.Checkpoint.Interval
	return limit > 0 && time.Since(a.savedAt) > limit
}

// learn makes the updates that an online learner has asked for.
func (a *Agent) learn(ctx context.Context, s *torch.Scope) error {
	for ; a.owed > 0 && a.stoppedBy == ""; a.owed-- {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := a.update(ctx, s, a.step); err != nil {
			return err
		}
	}
	return nil
}

// update makes one, after whatever the learner must prepare for it, and brings the run to a step.
func (a *Agent) update(ctx context.Context, s *torch.Scope, step int64) (err error) {
	run := a.setup
	for _, buffer := range run.rings {
		s.With(func(*torch.Scope) { buffer.Flush() })
	}
	for _, h := range run.hooks {
		if err := a.prepare(ctx, s, h); err != nil {
			return err
		}
	}
	s.With(func(*torch.Scope) { a.learner.Update(a.updates) })
	a.step, a.updates = step, a.updates+1
	s.With(func(*torch.Scope) { err = run.log.AfterUpdate(a.step) })
	return err
}

// prepare lets one part of the learner do its long work, which may be stopped or saved between its pieces.
func (a *Agent) prepare(ctx context.Context, s *torch.Scope, h Hooks) (err error) {
	for more := h.Prepare != nil; more && err == nil; {
		s.With(func(*torch.Scope) { more, err = h.Prepare(a.updates) })
		switch {
		case err != nil || !more:
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case a.overdue():
			err = a.save(s)
		}
	}
	return err
}

// stop saves a run that was asked to stop, or that failed for no fault of its weights.
func (a *Agent) stop(ctx context.Context, s *torch.Scope, failure error) error {
	if err := a.save(s); err != nil {
		return err
	}
	cause := context.Cause(ctx)
	if cause == nil {
		return failure
	}
	err := fmt.Errorf("%w at step %d", cause, a.step)
	if a.dir != nil {
		err = fmt.Errorf("%w; the run is saved, and the same command continues it", err)
	}
	if errors.Is(failure, envs.ErrGivenUp) {
		err = errors.Join(err, failure)
	}
	return interruption{err}
}
