package mujoco

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/envs"
)

// task is a locomotion task, stated as data.
type task struct {
	id, model string
	size      size // of Gymnasium's model
	reference envs.ScoreRange
	Locomotion
	Health

	limits       []limit   // the body is healthy within all of them
	speedLimit   float64   // observed speeds are clipped to it, unless it is 0
	normalSpeeds bool      // the first speeds' noise is normal, not uniform
	roams        bool      // the body has an x and a y, and its progress is the torso's
	contacts     *contacts // nil where contact forces play no part
}

// size counts the parts of a model. Bodies matter only for contacts, and include the world.
type size struct{ positions, speeds, motors, bodies int }

// limit is an open interval for the values from index from to before index to of the pose:
// qpos, then qvel.
type limit struct {
	key      string
	interval []float64
	from, to int
}

const toEnd = math.MaxInt

type contacts struct {
	costWeight float64
	clip       []float64
	observed   bool // the observation ends with the forces on every body but the world
	zeros      bool // it ends with zeros, in place of the forces on every body
}

const forceSize = 6 // a torque and a force

// check refuses options that no single key's limits rule out.
func (t task) check() error {
	if t.FrameSkip < 1 {
		return fmt.Errorf("%s: frame_skip is %d; it must be at least 1", t.id, t.FrameSkip)
	}
	ranges := slices.Clone(t.limits)
	if t.contacts != nil {
		ranges = append(ranges, limit{key: "contact_force_range", interval: t.contacts.clip})
	}
	for _, r := range ranges {
		if len(r.interval) != 2 || r.interval[0] > r.interval[1] {
			return fmt.Errorf("%s: %s is %v; give two numbers, the lower first, as in [-1,1]", t.id, r.key, r.interval)
		}
	}
	return nil
}

// describe returns the spec. Only a user's own model has to be loaded for that.
func (t task) describe() (envs.Spec, error) {
	if t.XMLFile == "" {
		return t.spec(t.size, motors(t.size.motors)), t.check()
	}
	env, err := t.open()
	if err != nil {
		return envs.Spec{}, err
	}
	return env.Spec(), env.Close()
}

func (t task) spec(model size, action envs.Space) envs.Spec {
	observed := model.positions - t.hiddenPositions() + model.speeds
	switch {
	case t.contacts == nil:
	case t.contacts.observed:
		observed += forceSize * (model.bodies - 1)
	case t.contacts.zeros:
		observed += forceSize * model.bodies
	}
	return envs.Spec{
		ID: t.id, Observation: envs.Unbounded(observed), Action: action,
		MaxSteps: t.MaxEpisodeSteps, Reference: t.reference, Ending: t.ending(model),
	}
}

// ending restates the limits for the observation. It misses a speed beyond what is observed of it.
func (t task) ending(model size) *envs.Ending {
	rule := &envs.Ending{}
	for _, l := range t.limits {
		for i := l.from; i < min(l.to, model.positions+model.speeds) && t.TerminateWhenUnhealthy && len(l.interval) == 2; i++ {
			rule.Limits = append(rule.Limits, envs.Limit{Index: i - t.hiddenPositions(), Low: l.interval[0], High: l.interval[1]})
		}
	}
	return rule
}

// hiddenPositions returns how many of the first positions the observation leaves out.
func (t *task) hiddenPositions() int {
	switch {
	case !t.ExcludePosition:
		return 0
	case t.roams:
		return 2
	default:
		return 1
	}
}

func (t *task) healthy(pose []float64) bool {
	for _, l := range t.limits {
		for _, v := range pose[l.from:min(l.to, len(pose))] {
			if v <= l.interval[0] || v >= l.interval[1] {
				return false
			}
		}
	}
	return true
}
