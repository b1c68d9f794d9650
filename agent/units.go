package agent

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
)

// chooseActions takes each bound from the first that has it: the settings, the environment, the
// file's own declaration, and the range of the logged actions.
func (in *Inputs) chooseActions(c *Config, all *audited) error {
	d := all.dataset
	in.actions = policy.ActionSpace{Choices: d.Choices, Columns: columnNames(d.ActionParts)}
	if d.Choices > 0 {
		if in.task != nil {
			in.actions.Choices = in.task.Action.N
		}
		return nil
	}
	var taskLow, taskHigh []float32
	if in.task != nil {
		taskLow, taskHigh = in.task.Action.Low, in.task.Action.High
	}
	guessed := false
	choose := func(key string, given, task, declared, logged []float32) ([]float32, error) {
		switch {
		case len(given) == 1:
			return slices.Repeat(given, d.ActionSize), nil
		case len(given) == d.ActionSize:
			return given, nil
		case len(given) > 0:
			return nil, fmt.Errorf("%s has %d values, but an action has %d; give one for all, or one each", key, len(given), d.ActionSize)
		case allFinite(task):
			return task, nil
		case allFinite(declared):
			return declared, nil
		}
		guessed = true
		return logged, nil
	}
	low, err := choose("action.low", c.Action.Low, taskLow, d.ActionLow, all.low)
	if err != nil {
		return err
	}
	high, err := choose("action.high", c.Action.High, taskHigh, d.ActionHigh, all.high)
	if err != nil {
		return err
	}
	in.actions.Low, in.actions.High = low, high

	outside := -1
	for i := range low {
		if low[i] > high[i] {
			return fmt.Errorf("action.low is above action.high for value %d of an action: %g and %g", i, low[i], high[i])
		}
		if slack := 0.01 * (high[i] - low[i]); all.low[i] < low[i]-slack || all.high[i] > high[i]+slack {
			outside = i
		}
	}
	if guessed && !c.hasInit() {
		in.Warnings = append(in.Warnings, fmt.Sprintf("the policy will keep to the range of the logged actions, %.4g to %.4g; "+
			"action.low and action.high give the true bounds", low, high))
	}
	if i := outside; i >= 0 && len(c.Action.Low)+len(c.Action.High) > 0 {
		in.Warnings = append(in.Warnings, fmt.Sprintf("value %d of the logged actions runs from %g to %g, beyond action.low and action.high (%g and %g); "+
			"the policy will keep to the bounds", i, all.low[i], all.high[i], low[i], high[i]))
	}
	return nil
}

// fromTask describes the observations and actions of an online run that has no data.
func (in *Inputs) fromTask(c *Config) error {
	task := in.task
	in.observations, in.rewardScale = policy.ObservationSpace{Size: task.Observation.Size()}, c.Reward.Scale
	if c.Online.FrameStack > 1 {
		in.observations.Frames = c.Online.FrameStack
	} else {
		for _, part := range task.ObservationParts {
			in.observations.Parts = append(in.observations.Parts, space.Field{Name: part.Name, Size: part.Size})
		}
	}
	if !task.Action.IsDiscrete() && (c.Action.Low == nil && !allFinite(task.Action.Low) || c.Action.High == nil && !allFinite(task.Action.High)) {
		return fmt.Errorf("the actions of %s have no bounds; give them with action.low and action.high", task.ID)
	}
	// With no log, no action can lie outside the bounds.
	size, infinity := task.Action.Size(), float32(math.Inf(1))
	return in.chooseActions(c, &audited{
		dataset: &data.Dataset{Columns: data.Columns{ActionSize: size, Choices: task.Action.N}},
		low:     slices.Repeat([]float32{infinity}, size), high: slices.Repeat([]float32{-infinity}, size),
	})
}

func allFinite(values []float32) bool {
	for _, x := range values {
		if !(-math.MaxFloat32 <= x && x <= math.MaxFloat32) {
			return false
		}
	}
	return len(values) > 0
}

// columnNames returns the parts' names if each is a single number, as in a CSV log.
func columnNames(parts space.Fields) (names []string) {
	for _, part := range parts {
		if part.Size != 1 {
			return nil
		}
		names = append(names, part.Name)
	}
	return names
}

func observationSpace(d *data.Dataset) policy.ObservationSpace {
	described := policy.ObservationSpace{Size: d.ObservationSize, Columns: columnNames(d.ObservationParts)}
	if described.Columns == nil {
		described.Parts = d.ObservationParts
	}
	return described
}
