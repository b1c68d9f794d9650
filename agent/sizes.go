package agent

import (
	"fmt"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
)

// sizes are what two things must have in common for one's networks to serve the other.
type sizes struct{ obs, action, choices int }

func sizesOfTask(spec envs.Spec) sizes {
	return sizes{spec.Observation.Size(), spec.Action.Size(), spec.Action.N}
}

func sizesOfData(d *data.Dataset) sizes { return sizes{d.ObservationSize, d.ActionSize, d.Choices} }

func sizesOf(obs int, actions policy.ActionSpace) sizes {
	return sizes{obs, actions.Size(), actions.Choices}
}

// within is equality, but for allowing fewer choices: a log may never show a task's last ones.
func (s sizes) within(other sizes) bool {
	return s.obs == other.obs && s.action == other.action && (s.choices > 0) == (other.choices > 0) && s.choices <= other.choices
}

func (s sizes) actions() string {
	if s.choices > 0 {
		return fmt.Sprintf("%d discrete actions", s.choices)
	}
	return fmt.Sprintf("actions of %d numbers", s.action)
}

func mismatch(name string, s sizes, otherName string, other sizes) error {
	return fmt.Errorf("%s has observations of %d numbers and %s, but %s has %d and %s", name, s.obs, s.actions(), otherName, other.obs, other.actions())
}

// Fits says why one network cannot act in an environment, or returns nil.
func Fits(p *policy.Policy, spec envs.Spec) error {
	if own, task := sizesOf(p.Observation.Size, p.Action), sizesOfTask(spec); !own.within(task) {
		return mismatch("the policy", own, spec.ID, task)
	}
	return nil
}
