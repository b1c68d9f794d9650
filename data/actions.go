package data

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
	"github.com/forage-rl/forage/space"
)

// Whole numbers this large are more likely a setting, such as a motor's speed, than a choice.
const guessedChoices = 64

// typeActions decides whether actions are discrete: as the user says, else as the files do, else
// by their values.
func (d *Dataset) typeActions(plans []*source.Plan, o *source.Options) error {
	kind, choices := o.ActionType, o.Choices
	if kind != source.Discrete && kind != source.Continuous {
		var declared *source.Plan
		for _, p := range plans {
			if declared != nil && p.ActionType != "" && p.ActionType != declared.ActionType {
				return about(p.Path, source.Refusal("actions", "are %s, but those of %s are %s; set data.action_type", p.ActionType, declared.Path, declared.ActionType))
			} else if p.ActionType != "" {
				declared, kind = p, p.ActionType
			}
		}
		if o.Choices > 0 {
			kind = source.Discrete
		} else if len(o.ScaledActions)+len(o.ClipActions) > 0 {
			kind = source.Continuous
		}
	}
	if o.ActionType == source.Continuous || o.Choices > 0 || len(o.ScaledActions) > 0 {
		d.undeclareChoices()
	}
	if kind == source.Continuous || kind != source.Discrete && d.ActionSize > d.NumAgents() {
		return nil
	}
	if d.ActionSize > d.NumAgents() {
		return about(plans[0].Path, source.Refusal("actions", "have %d numbers a row, but a discrete action is one index; "+
			"choose its column with data.actions, or set data.action_type=continuous", d.ActionSize))
	}
	logged, whole := d.wholeActions()
	low, high := logged.Value(0), logged.Value(logged.N-1)
	integers := !strings.HasPrefix(plans[0].ActionArrays[0].Type, "float")
	looksDiscrete := whole && low >= 0 && (integers && low == 0 || high > 0 && high < guessedChoices)
	if kind != source.Discrete && !looksDiscrete {
		return nil
	}
	for _, p := range plans {
		if o.Choices == 0 {
			choices = max(choices, p.Choices)
		}
	}
	d.ActionLow, d.ActionHigh = nil, nil
	switch {
	case choices > 0:
		d.Choices = choices
	case d.declared.Choices() > 0: // from below 0
	case low < 0 && o.ActionType != source.Discrete: // the audit names them
		d.Choices = max(0, high) + 1
	default:
		d.chooseAmong(logged)
	}
	return nil
}

// wholeActions returns the whole numbers among the actions, and whether every finite one is such.
func (d *Dataset) wholeActions() (logged space.Choice, all bool) {
	seen, all := map[int]bool{}, true
	for _, x := range d.Actions {
		if table.IsIndex(table.Abs(x), source.MaxChoices) {
			seen[int(x)] = true
		} else if table.IsFinite(float64(x)) {
			all = false
		}
	}
	if len(seen) == 0 {
		return space.Choice{N: 1}, all
	}
	return space.Among(slices.Collect(maps.Keys(seen))), all
}

// chooseAmong makes the logged values the only choices: between two set-points there may be nothing that is safe.
func (d *Dataset) chooseAmong(logged space.Choice) {
	if logged.Value(0) >= 0 {
		d.Choices = logged.Value(logged.N-1) + 1
	}
	if !logged.FromZero() {
		name := d.ActionParts.Filled(1, 0)[0].Name
		d.declared.Action = space.Fields{{Name: name, Size: 1, Encoding: space.Index, Choices: []space.Choice{logged}}}
	}
}

// undeclareChoices takes the actions for bare numbers, whatever the file says that they stand for.
func (d *Dataset) undeclareChoices() {
	d.declared.Action = nil
	if parts := d.ActionParts; len(parts) == 1 && parts[0].Encoding == space.Index {
		d.ActionParts = space.Fields{{Name: parts[0].Name, Size: 1}}.Trimmed()
	}
}

// mapActions takes stored actions to the task's units and bounds.
func (d *Dataset) mapActions(o *source.Options) error {
	for _, step := range []struct {
		key   string
		pairs []float64
		apply func(x, low, high float32) float32
	}{
		{"scaled_actions", o.ScaledActions, func(x, low, high float32) float32 { return (low*(1-x) + high*(1+x)) / 2 }},
		{"clip_actions", o.ClipActions, func(x, low, high float32) float32 { return min(max(x, low), high) }},
	} {
		if len(step.pairs) == 0 {
			continue
		}
		if d.Choices > 0 {
			return fmt.Errorf("data.%s is for continuous actions, and these are discrete", step.key)
		}
		low, high, err := bounds(step.key, step.pairs, d.ActionSize)
		if err != nil {
			return err
		}
		for _, action := range d.rowsOf(d.Actions, d.ActionSize) {
			for j, x := range action {
				if table.IsFinite(float64(x)) { // anything else is left for the audit to find
					action[j] = step.apply(x, low[j], high[j])
				}
			}
		}
		if d.ActionLow, d.ActionHigh = nil, nil; table.IsFinite(table.Sum(low) + table.Sum(high)) {
			d.ActionLow, d.ActionHigh = low, high
		}
		for _, s := range d.Sources {
			s.record.Sums.Actions = math.NaN()
		}
	}
	return nil
}

// bounds spreads a key's pairs of low and high over the numbers of an action.
func bounds(key string, pairs []float64, size int) (low, high []float32, err error) {
	if len(pairs) != 2 && len(pairs) != 2*size {
		return nil, nil, fmt.Errorf("data.%s has %d numbers; give [low,high], or such a pair for each of an action's %d", key, len(pairs), size)
	}
	for j := range size {
		l, h := pairs[2*j%len(pairs)], pairs[(2*j+1)%len(pairs)]
		if !(l <= h) {
			return nil, nil, fmt.Errorf("data.%s has the low %v and the high %v; put the low first", key, l, h)
		}
		low, high = append(low, float32(l)), append(high, float32(h))
	}
	return low, high, nil
}
