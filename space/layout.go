package space

import (
	"errors"
	"fmt"
)

// A Layout describes one agent's observation and action, as a dataset, an environment or a policy has them.
type Layout struct {
	// Owner is what a message calls it, such as "the policy".
	Owner       string `json:"-"`
	Observation Fields `json:"observation"` // neither is nil: see [Fields.Filled]
	Action      Fields `json:"action"`
}

// Choices returns the number of options of an action that is one choice, and otherwise 0.
func (l Layout) Choices() int {
	if len(l.Action) == 1 && l.Action[0].Encoding == Index {
		return l.Action[0].Choices[0].N
	}
	return 0
}

// Unnamed returns the layout without its names, so that it meets others in order.
func (l Layout) Unnamed() Layout {
	return Layout{l.Owner, l.Observation.Unnamed(), l.Action.Unnamed()}
}

// A Link converts the observations and actions of one layout to another's.
type Link struct{ Observation, Action *Conversion }

// Identity reports whether nothing needs converting.
func (l Link) Identity() bool { return l.Observation.Identity() && l.Action.Identity() }

// Join lines up the observations as [Match] does, and the actions as [MatchAll] does.
// Both actions must be one choice, or neither.
func Join(from, to Layout) (Link, error) {
	link, err := JoinValues(from, to)
	if !errors.Is(err, ErrNames) && (from.Choices() > 0) != (to.Choices() > 0) {
		return Link{}, fmt.Errorf("%s has %s, but %s has %s", to.Owner, to.describeAction(), from.Owner, from.describeAction())
	}
	return link, err
}

// JoinValues is [Join] where a number may become a choice, as when a log's values are encoded.
func JoinValues(from, to Layout) (link Link, err error) {
	if link.Observation, err = Match(Side{from.Owner, from.Observation}, Side{to.Owner, to.Observation}); err != nil {
		return Link{}, fmt.Errorf("observations: %w", err)
	}
	if link.Action, err = MatchAll(Side{from.Owner, from.Action}, Side{to.Owner, to.Action}); err != nil {
		return Link{}, fmt.Errorf("actions: %w", err)
	}
	return link, nil
}

func (l Layout) describeAction() string {
	if l.Choices() > 0 {
		return fmt.Sprintf("%d discrete actions", l.Choices())
	}
	return fmt.Sprintf("actions of %d numbers", l.Action.Size())
}

// JoinTrained is [Join] for a policy and the task that it was trained for. Their names may differ, if it was
// trained with them taken in order; so they meet in order again, unless a name that they share says otherwise.
func JoinTrained(task, policy Layout) (Link, error) {
	link, err := Join(task, policy)
	if errors.Is(err, ErrNames) && inPlace(task.Observation, policy.Observation) && inPlace(task.Action, policy.Action) {
		if inOrder, failed := Join(task.Unnamed(), policy); failed == nil {
			return inOrder, nil
		}
	}
	return link, err
}

// inPlace reports whether each name that the two have in common starts at the same number.
func inPlace(a, b Fields) bool {
	starts := map[string]int{}
	for _, p := range append(a.pieces(looseKey), b.pieces(looseKey)...) {
		if len(p.slots) == 0 || p.key == "" {
			continue
		}
		if at, seen := starts[p.key]; seen && at != p.slots[0].at {
			return false
		}
		starts[p.key] = p.slots[0].at
	}
	return true
}
