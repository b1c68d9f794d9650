package policy

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
)

// clonePrefix starts the names of the tensors of [Policy.Clone].
const clonePrefix = "clone."

// WithClone returns a copy that carries a behaviour-cloning policy as its fallback, and shares the weights of both.
// The two must have the same observations and actions, and may differ in all else, such as the length of their history.
// Each seat of a team gets the clone's network for that seat.
func (p *Policy) WithClone(clone *Policy) (*Policy, error) {
	if clone == nil {
		return nil, errors.New("there is no clone")
	}
	if clone.Seats() > 1 && clone.Seats() != p.Seats() {
		return nil, fmt.Errorf("the clone has %d networks, and the policy has %d", clone.Seats(), p.Seats())
	}
	number := 0
	guarded := p.changeSeats(func(seat *Policy) bool {
		own := clone.Seat(number)
		seat.Clone, seat.Summary = own, cmp.Or(seat.Summary, own.Summary)
		own.Clone, own.Summary = nil, nil
		own.Env, own.EnvOptions, own.EnvFiles, own.Origin = "", nil, nil, ""
		number++
		return true
	})
	if err := guarded.Validate(); err != nil {
		return nil, err
	}
	return guarded, nil
}

// Unguarded returns the policy without its [Policy.Summary] and its [Policy.Clone]. It shares p's weights.
func (p *Policy) Unguarded() *Policy {
	return p.changeSeats(func(seat *Policy) bool {
		seat.Summary, seat.Clone = nil, nil
		return true
	})
}

func (p *Policy) validateClone() error {
	clone := p.Clone
	if clone == nil {
		return nil
	}
	if err := cmp.Or(clone.Single(), clone.validateSeat()); err != nil {
		return err
	}
	switch ours, its := p.Layout(), clone.Layout(); {
	case !reflect.DeepEqual(ours.Observation, its.Observation):
		return errors.New("its observations are not the policy's, in the same order")
	case !reflect.DeepEqual(ours.Action, its.Action):
		return errors.New("its actions are not the policy's, in the same order")
	}
	return nil
}
