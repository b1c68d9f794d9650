// Package envs says what an environment is, and steps many of them together.
//
// An [Env] plays one episode at a time. Every episode starts from a seed, so it follows from that
// seed and its actions, whatever was played before. Observations and actions are flat float32
// slices that the caller owns: an environment reads the action, writes the observation and keeps
// neither, so a step allocates nothing and can write straight into a row of a batch.
//
// An episode ends in two ways, which a learner must not confuse. Terminated means that the task is
// over and nothing more can be earned. Truncated means that time ran out in a state that still has
// a value.
//
// What only some environments can do is an optional interface, such as [Scripted]. The environments
// themselves are in the packages below this one, and envs/registry makes them by name.
package envs

// Env is one simulation. It is not safe for concurrent use, but it may move between goroutines,
// and two environments may be stepped at the same time.
type Env interface {
	// Spec describes the environment. It never changes, and callers must not change its slices.
	Spec() Spec

	// Reset starts the episode that belongs to seed, and writes its first observation to obs.
	Reset(seed uint64, obs []float32) error

	// Step takes an action and writes the observation that follows to obs, at an episode's end too.
	// After an end, call Reset. What becomes of a number outside a box's bounds is the task's affair;
	// an action that [Space.Check] refuses is an error, and leaves the environment as it was.
	Step(action, obs []float32) (Outcome, error)

	// SaveState returns all that affects the rest of the episode, with the count of its steps and
	// any generator that Step draws from. The latest observation is the caller's to keep.
	SaveState() ([]byte, error)

	// RestoreState continues, bit for bit, from a state that was saved by an environment of the
	// same kind and options. It needs no Reset before it.
	RestoreState(state []byte) error

	// Close frees the environment. Closing twice is safe.
	Close() error
}

// Outcome is what a step earned, and whether it was the last. Both ends can fall on one step.
type Outcome struct {
	Reward     float64
	Terminated bool // the task ended: the next observation has no value
	Truncated  bool // the episode was cut short: the next observation still has one

	// Unstable says that the simulation blew up. The episode is then truncated where it stood:
	// the reward is 0, and the observation repeats the last sound one.
	Unstable bool
}

// Ended reports whether the episode is over, for either reason.
func (o Outcome) Ended() bool { return o.Terminated || o.Truncated }

// Scripted is an environment that comes with a competent controller, for making data.
type Scripted interface {
	// ScriptedAction writes the controller's choice for the present state to action.
	ScriptedAction(action []float32)
}

// Spec is what is known of an environment before it is played.
type Spec struct {
	ID          string // such as "Hopper-v5"
	Observation Space
	Action      Space
	MaxSteps    int        // an episode is truncated at this step; 0 if there is no limit
	Reference   ScoreRange // zero where the task has no published range
}

// ScoreRange holds the returns that count as 0 and as 100: a random policy's and an expert's.
type ScoreRange struct{ Min, Max float64 }

// Normalize puts a return on the scale of 0 to 100. It reports false if the range is empty.
func (r ScoreRange) Normalize(episodeReturn float64) (score float64, ok bool) {
	if r.Max <= r.Min {
		return 0, false
	}
	return 100 * (episodeReturn - r.Min) / (r.Max - r.Min), true
}
