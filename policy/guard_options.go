package policy

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/space"
)

// Fallback is what a [Guard] answers to an observation that is unfamiliar, or has a value missing.
type Fallback string

// The fallbacks. With none, the policy answers an unfamiliar observation, and a missing value is an error.
const (
	NoFallback    Fallback = ""
	CloneFallback Fallback = "clone" // the action of [Policy.Clone]
	LastFallback  Fallback = "last"  // the episode's previous action
	FixedFallback Fallback = "fixed" // [GuardOptions.Fixed]
)

// GuardOptions are a user's choices for a [Guard]. Each list has a number for each value of an action, or one for all.
type GuardOptions struct {
	Fallback Fallback
	Fixed    []float32
	// MaxChange, if set, is the most by which a continuous value may differ from that of the episode's previous
	// action, a fallback too. It is infinite for a value without a limit.
	MaxChange []float32
}

// ParseGuardOptions reads a fallback, which is "clone", "last" or fixed values such as "0,1.5", and limits
// on the change such as "50,inf". Either may be empty.
func ParseGuardOptions(fallback, maxChange string) (o GuardOptions, err error) {
	if o.MaxChange, err = ParseNumbers(maxChange); err != nil {
		return o, fmt.Errorf("the limit on an action's change is a number, or one for each value as in 50,inf, and not %q", maxChange)
	}
	if o.Fallback = Fallback(fallback); o.Fallback == NoFallback || o.Fallback == CloneFallback || o.Fallback == LastFallback {
		return o, nil
	}
	o.Fallback = FixedFallback
	if o.Fixed, err = ParseNumbers(fallback); err != nil {
		return o, fmt.Errorf("the fallback is clone, last, or an action's values as in 0,1.5, and not %q", fallback)
	}
	return o, nil
}

// ParseNumbers reads an action's values as people type them, such as "0,1.5" or "[0, 1.5]".
func ParseNumbers(text string) (numbers []float32, err error) {
	if text == "" {
		return nil, nil
	}
	for item := range strings.SplitSeq(strings.Trim(text, "[] "), ",") {
		number, err := strconv.ParseFloat(strings.TrimSpace(item), 32)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, float32(number))
	}
	return numbers, nil
}

// actionValue describes one value of an action, as a caller gets it.
type actionValue struct {
	name      string
	low, high float32
	whole     bool
	choice    space.Choice // of a discrete or a binary value
	maskAt    int          // where a mask has its options, or -1
}

func (s ActionSpace) values() (all []actionValue) {
	at, maskAt := 0, 0
	for _, f := range s.Fields() {
		for i := range f.Count() {
			v := actionValue{name: fmt.Sprint("value ", len(all)), whole: f.Whole(), maskAt: -1}
			if f.Name != "" && f.Count() == 1 {
				v.name = strconv.Quote(f.Name)
			}
			switch {
			case f.Choices != nil:
				v.choice, v.maskAt = f.Choices[i], maskAt
				maskAt += v.choice.N
			case f.Encoding == space.Signs:
				v.choice = space.Choice{N: 2}
			default:
				v.low, v.high = s.Low[at+i], s.High[at+i]
			}
			all = append(all, v)
		}
		at += f.Size
	}
	return all
}

func (v actionValue) discrete() bool { return v.choice.N > 0 }

func (v actionValue) check(value float32) error {
	_, isOption := v.choice.Index(value)
	switch {
	case v.discrete() && !isOption:
		return fmt.Errorf("%v is not one of the choices of %s, %v", value, v.name, v.choice)
	case v.discrete():
		return nil
	case !finite(value) || value < v.low || value > v.high:
		return fmt.Errorf("%v is outside the bounds of %s, [%v, %v]; action.low and action.high set those in training", value, v.name, v.low, v.high)
	case v.whole && value != floor(value):
		return fmt.Errorf("%s is a whole number, and %v is not", v.name, value)
	}
	return nil
}

func floor(v float32) float32 { return float32(math.Floor(float64(v))) }

// resolved checks the options against a valid policy, and returns a copy whose lists have their full length.
func (o GuardOptions) resolved(p *Policy) (_ GuardOptions, err error) {
	values := p.Action.values()
	switch {
	case !slices.Contains([]Fallback{NoFallback, CloneFallback, LastFallback, FixedFallback}, o.Fallback):
		return o, fmt.Errorf("the fallback %q is unknown", o.Fallback)
	case o.Fallback == CloneFallback && p.Clone == nil:
		return o, errors.New("the policy carries no clone to fall back on, as one from `forage fit` does; fall back on last, or on fixed values")
	case o.Fallback == FixedFallback:
		if o.Fixed, err = fixedAction(o.Fixed, values); err != nil {
			return o, fmt.Errorf("the fallback: %w", err)
		}
	case o.Fixed != nil:
		return o, fmt.Errorf("fixed values need the fallback %q", FixedFallback)
	}
	if o.MaxChange != nil {
		if o.MaxChange, err = changeLimits(o.MaxChange, values); err != nil {
			return o, fmt.Errorf("the limit on an action's change: %w", err)
		}
	}
	return o, nil
}

func oneForEach(numbers []float32, count int) ([]float32, error) {
	if len(numbers) != 1 && len(numbers) != count {
		return nil, fmt.Errorf("it has %d values, and an action has %d", len(numbers), count)
	}
	return slices.Repeat(numbers, count/len(numbers)), nil
}

func fixedAction(given []float32, values []actionValue) ([]float32, error) {
	action, err := oneForEach(given, len(values))
	for i := 0; err == nil && i < len(action); i++ {
		err = values[i].check(action[i])
	}
	return action, err
}

func changeLimits(given []float32, values []actionValue) ([]float32, error) {
	limits, err := oneForEach(given, len(values))
	if err != nil {
		return nil, err
	}
	forContinuous := len(given) == 1 && slices.ContainsFunc(values, func(v actionValue) bool { return !v.discrete() })
	for i, v := range values {
		switch {
		case !(limits[i] > 0):
			return nil, fmt.Errorf("it must be above 0, not %v", limits[i])
		case v.discrete() && finite(limits[i]) && !forContinuous:
			return nil, fmt.Errorf("%s is a choice, and only continuous values can have one", v.name)
		case v.discrete():
			limits[i] = float32(math.Inf(1))
		case v.whole && limits[i] < 1:
			return nil, fmt.Errorf("%s is a whole number, which could never change by at most %v", v.name, limits[i])
		case v.whole:
			limits[i] = floor(limits[i])
		}
	}
	return limits, nil
}
