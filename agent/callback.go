package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forage-rl/forage/envs"
)

// Moment says when in a run an [Event] falls.
type Moment string

// The moments, in their order. A rollout is the steps between two rounds of updates, so an offline run has none.
const (
	Started        Moment = "started"
	RolloutStarted Moment = "rollout started"
	Stepped        Moment = "stepped" // online, before the updates that the step earns
	RolloutEnded   Moment = "rollout ended"
	Logging        Moment = "logging" // a log row is about to be written
	Evaluated      Moment = "evaluated"
	Ended          Moment = "ended" // for whatever reason
)

// Event is what a callback hears. It and its slices hold only until the callback returns.
type Event struct {
	Moment  Moment
	Agent   *Agent
	Context context.Context // that of the call to Train
	// Transitions and Actions, in the environment's units, are those of an online step.
	Transitions envs.Transitions
	Actions     []float32
	// Values are the row while Logging, which a callback may add to, and an evaluation's figures, such as "return_mean".
	Values map[string]float64
	// Triggered says that another callback passed the event on, as the occasion for this one to act.
	Triggered bool
}

// Every reports whether the event is a step that reached or crossed a multiple of steps.
func (e *Event) Every(steps int64) bool { return e.Moment == Stepped && e.Agent.due(steps) }

// Callback watches a run. Package agent/callback has the usual ones.
type Callback interface {
	// On may use the agent, but not train, load or replace parts of it. An error that wraps [ErrStop]
	// ends the run as done. Any other saves it and fails.
	On(e *Event) error
}

// ErrStop is what a callback returns, perhaps wrapped with its reason, to end a run early. Updates
// that the last step has earned are left for the next call to Train.
var ErrStop = errors.New("stopped")

// CallbackFunc is a function as a [Callback].
type CallbackFunc func(e *Event) error

// On implements [Callback].
func (f CallbackFunc) On(e *Event) error { return f(e) }

// Callbacks is a list as a [Callback]. Every member hears every event, and any one can stop the run.
type Callbacks []Callback

// On implements [Callback]. A failure outranks a request to stop.
func (list Callbacks) On(e *Event) (err error) {
	for _, c := range list {
		if own := c.On(e); own != nil && (err == nil || errors.Is(err, ErrStop) && !errors.Is(own, ErrStop)) {
			err = own
		}
	}
	return err
}

// Children implements [Parent].
func (list Callbacks) Children() []Callback { return list }

// Parent is a callback that holds others, so that checkpoints find their memories too.
type Parent interface{ Children() []Callback }

// Checking is a callback that can say, before anything is written, why it does not suit a run.
type Checking interface {
	Check(a *Agent) error
}

func (a *Agent) checkCallbacks(list []Callback) (err error) {
	for _, c := range list {
		if checking, checks := c.(Checking); checks && err == nil {
			err = checking.Check(a)
		}
		if parent, has := c.(Parent); has && err == nil {
			err = a.checkCallbacks(parent.Children())
		}
	}
	return err
}

// Remembering is a callback whose memory checkpoints hold.
type Remembering interface {
	// Memory returns a pointer for encoding/json to read and to write.
	Memory() any
}

// memories names each memory after its callback's type, so that adding a callback of another kind moves none.
func memories(c Callback, into map[string]any) map[string]any {
	if r, remembers := c.(Remembering); remembers {
		name := strings.TrimPrefix(fmt.Sprintf("%T", c), "*")
		for into[name] != nil {
			name += "'"
		}
		into[name] = r.Memory()
	}
	if parent, has := c.(Parent); has {
		for _, child := range parent.Children() {
			memories(child, into)
		}
	}
	return into
}

// watch makes these the callbacks of a call to Train, and gives them what the checkpoint remembers.
func (a *Agent) watch(callbacks []Callback) error {
	a.callbacks = slices.Concat(Callbacks(callbacks), a.configured)
	if err := a.checkCallbacks(a.callbacks); err != nil && !a.config.follows() {
		return err
	}
	for name, memory := range memories(a.callbacks, map[string]any{}) {
		if saved, has := a.remembered[name]; has {
			if err := json.Unmarshal(saved, memory); err != nil {
				return fmt.Errorf("the checkpoint's memory of the callback %s: %w", name, err)
			}
		}
	}
	a.remembered = nil
	return nil
}

func (a *Agent) callbackMemories() (_ map[string]json.RawMessage, err error) {
	saved := maps.Clone(a.remembered)
	if saved == nil {
		saved = map[string]json.RawMessage{}
	}
	for name, memory := range memories(a.callbacks, map[string]any{}) {
		if saved[name], err = json.Marshal(memory); err != nil {
			return nil, fmt.Errorf("the memory of the callback %s: %w", name, err)
		}
	}
	return saved, nil
}

// tell gives an event to the callbacks, and notes a request to stop. Peers all come here at the same
// moments, but for evaluations and the end.
func (a *Agent) tell(ctx context.Context, e Event) error {
	err := a.callBack(ctx, e)
	if err == nil && e.Moment != Evaluated && e.Moment != Ended {
		a.agree()
	}
	return err
}

func (a *Agent) callBack(ctx context.Context, e Event) error {
	if len(a.callbacks) == 0 || a.config.follows() {
		return nil
	}
	a.event = e
	a.event.Agent, a.event.Context = a, ctx
	switch err := a.callbacks.On(&a.event); {
	case errors.Is(err, ErrStop):
		if a.stoppedBy == "" && e.Moment != Ended {
			a.stoppedBy = err.Error()
		}
	case err != nil:
		return outsideFailure{fmt.Errorf("a callback failed at step %d: %w", a.step, err)}
	}
	return nil
}
