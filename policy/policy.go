// Package policy holds a trained policy as one file, and runs it in pure Go: no libtorch, no cgo.
//
// A [Policy] is a plain description. An observation passes through three stages:
//
//	observation → Normalizer → Layers → Head → action
//
// Observations and actions are in the units of the log or the environment, so a caller never
// scales anything. [Load] reads a description and [Policy.NewActor] turns it into an [Actor],
// which acts without allocating. Use one Actor for each goroutine, or for each agent of a team.
//
// The file is safetensors. It also holds some observations with what the policy made of them
// when it was saved, and loading repeats those, so a file acts as it did or does not load.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Policy describes how an observation becomes an action.
type Policy struct {
	Observation ObservationSpace `json:"observation"`
	Action      ActionSpace      `json:"action"`
	Normalizer  Normalizer       `json:"normalizer,omitzero"`
	Layers      []Layer          `json:"layers"`
	Head        Head             `json:"head"`
	// Skills, if set, makes it a policy of two levels, of which the layers above are the lower.
	Skills *Skills `json:"skills,omitempty"`
	// WithoutPlanner says that its run acts by a planner, which is not here, and so may score otherwise.
	WithoutPlanner bool `json:"without_planner,omitempty"`

	// Masked says that its task forbids some choices at times, so that an exported model takes a mask.
	Masked bool `json:"masked,omitempty"`
	// IgnoresMasks says that it chooses among all options whatever a mask allows, as its source did.
	IgnoresMasks bool `json:"ignores_masks,omitempty"`

	// Teammates, if there are any, play seats 1, 2 and so on, and the rest of this policy only seat 0.
	// Without them it plays every seat. See [Policy.Seat].
	Teammates []*Policy `json:"-"`

	// Env is the id of the environment that the policy was trained for, if any.
	Env string `json:"-"`
	// EnvOptions are that environment's settings, as they are typed after "env." on the command line.
	EnvOptions map[string]string `json:"-"`
	// EnvFiles has an entry for each option that names files, with the hash of each of its items: "" for one that is
	// no path, and "unknown" for a path with none. The option itself holds only the end of each path.
	EnvFiles map[string][]string `json:"-"`
	// Origin says where the policy came from, for people to read.
	Origin string `json:"-"`
}

// Normalizer computes (observation - Shift) / Scale, and limits that to ±Clip unless Clip is 0.
// With nil Shift and Scale, it does neither of those.
type Normalizer struct {
	Shift []float32 `json:"-"`
	Scale []float32 `json:"-"`
	Clip  float32   `json:"clip,omitempty"`
}

// Stochastic reports whether [Actor.Sample] can differ from [Actor.Act].
func (p *Policy) Stochastic() bool {
	return p.Head.Output == Softmax || p.Head.LogStd != nil || p.Head.LogStdOutput ||
		p.Skills != nil && p.Chooser().Stochastic() || slices.ContainsFunc(p.Teammates, (*Policy).Stochastic)
}

// Recurrent reports whether the policy remembers earlier observations, or a skill.
func (p *Policy) Recurrent() bool {
	return p.Skills != nil || slices.ContainsFunc(p.Layers, func(l Layer) bool { return l.StateSize() > 0 })
}

// Outputs returns the width of the last layer.
func (p *Policy) Outputs() int {
	width := p.Observation.Size
	for _, l := range p.Layers {
		width = l.width(width)
	}
	return width
}

// Validate checks that the pieces fit together and that every weight is finite.
func (p *Policy) Validate() error {
	for i, mate := range p.Teammates {
		if mate == nil || mate.Seats() > 1 {
			return fmt.Errorf("seat %d needs one network", i+1)
		}
		if err := mate.Validate(); err != nil {
			return fmt.Errorf("seat %d: %w", i+1, err)
		}
	}
	if err := p.Observation.validate(); err != nil {
		return fmt.Errorf("observation: %w", err)
	}
	if err := p.Action.validate(); err != nil {
		return fmt.Errorf("action: %w", err)
	}
	if err := p.Normalizer.validate(p.Observation.Size); err != nil {
		return fmt.Errorf("normalizer: %w", err)
	}
	// Weights that span the observation also keep a file from claiming a size that it does not hold.
	if !slices.ContainsFunc(p.Layers, func(l Layer) bool { return gates[l.Kind] > 0 }) {
		return errors.New("there is no linear layer")
	}
	if len(p.Layers) > maxLayers {
		return fmt.Errorf("there are more than %d layers", maxLayers)
	}
	width := p.Observation.Size
	for i, l := range p.Layers {
		if err := l.validate(width); err != nil {
			return fmt.Errorf("layer %d (%s): %w", i, l.Kind, err)
		}
		width = l.width(width)
	}
	if err := p.Head.validate(p.Action, width); err != nil {
		return fmt.Errorf("head: %w", err)
	}
	if err := p.validateSkills(); err != nil {
		return fmt.Errorf("skills: %w", err)
	}
	return nil
}

// These keep products of sizes from overflowing, and a small file from taking long to run.
const (
	maxWidth  = 1 << 24
	maxLayers = 10_000
)

func (n Normalizer) validate(size int) error {
	if n.Clip < 0 || !finite(n.Clip) {
		return fmt.Errorf("the clip is %g; use 0 for none", n.Clip)
	}
	if n.Shift == nil && n.Scale == nil {
		return nil
	}
	if i := slices.Index(n.Scale, 0); i >= 0 {
		return fmt.Errorf("scale %d is zero", i)
	}
	return cmp.Or(checkValues("shift", n.Shift, size), checkValues("scale", n.Scale, size))
}

func checkValues(name string, values []float32, want int) error {
	if len(values) != want {
		return fmt.Errorf("the %s has %d values, not %d", name, len(values), want)
	}
	for i, v := range values {
		if !finite(v) {
			return fmt.Errorf("value %d of the %s is %v", i, name, v)
		}
	}
	return nil
}

// checkOptional is checkValues for what may be left out.
func checkOptional(name string, values []float32, want int) error {
	if values == nil {
		return nil
	}
	return checkValues(name, values, want)
}

func finite(v float32) bool { return math.Float32bits(v)<<1 < 0xff000000 }
