package inputs

import (
	"fmt"
	"slices"

	"github.com/forage-rl/forage/agent/internal/metrics"
	"github.com/forage-rl/forage/envs"
)

// chooseBounds takes each bound of the actions from the first that has it: the settings, the environment, the
// file's own declaration, and the range of the logged actions.
func (in *Set) chooseBounds() error {
	if in.Actions.Discrete() {
		return nil
	}
	size := in.layout.Action.Size()
	var task, declared, logged envs.Space
	if in.Task != nil {
		task = in.Task.Action
	}
	if d := in.Train; d != nil {
		declared, logged = ofAnyAgent(d.ActionLow, d.ActionHigh, size), in.loggedRange()
	}
	guessed := false
	choose := func(key string, given, task, declared, logged []float32) ([]float32, error) {
		switch {
		case len(given) == 1:
			return slices.Repeat(given, size), nil
		case len(given) == size:
			return given, nil
		case len(given) > 0:
			return nil, fmt.Errorf("%s has %d values, but an action has %d; give one for all, or one each", key, len(given), size)
		case metrics.AllFinite(task):
			return task, nil
		case metrics.AllFinite(declared):
			return declared, nil
		case logged == nil:
			return nil, fmt.Errorf("the actions of %s have no bounds; give them with action.low and action.high", in.Task.ID)
		}
		guessed = true
		return logged, nil
	}
	low, err := choose("action.low", in.request.Low, task.Low, declared.Low, logged.Low)
	if err != nil {
		return err
	}
	high, err := choose("action.high", in.request.High, task.High, declared.High, logged.High)
	if err != nil {
		return err
	}
	in.Actions.Low, in.Actions.High = low, high

	outside := -1
	for i := range low {
		if low[i] > high[i] {
			return fmt.Errorf("action.low is above action.high for value %d of an action: %g and %g", i, low[i], high[i])
		}
		if slack := 0.01 * (high[i] - low[i]); in.Train != nil && (logged.Low[i] < low[i]-slack || logged.High[i] > high[i]+slack) {
			outside = i
		}
	}
	if guessed && in.request.InitName == "" {
		in.Warnings = append(in.Warnings, fmt.Sprintf("the policy will keep to the range of the logged actions, %.4g to %.4g; "+
			"action.low and action.high give the true bounds", low, high))
	}
	if i := outside; i >= 0 && len(in.request.Low)+len(in.request.High) > 0 {
		in.Warnings = append(in.Warnings, fmt.Sprintf("value %d of the logged actions runs from %g to %g, beyond action.low and action.high (%g and %g); "+
			"the policy will keep to the bounds", i, logged.Low[i], logged.High[i], low[i], high[i]))
	}
	return nil
}

func (in *Set) loggedRange() envs.Space {
	low, high := in.Train.ActionRange()
	return ofAnyAgent(low, high, in.layout.Action.Size())
}

// ofAnyAgent returns the bounds that hold each agent's own, given a team's side by side.
func ofAnyAgent(low, high []float32, size int) (one envs.Space) {
	if low == nil {
		return one
	}
	one.Low, one.High = slices.Clone(low[:size]), slices.Clone(high[:size])
	for i := range low {
		one.Low[i%size], one.High[i%size] = min(one.Low[i%size], low[i]), max(one.High[i%size], high[i])
	}
	return one
}
