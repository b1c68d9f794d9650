package policy

import (
	"math"
	"math/rand/v2"
)

// SampleMasked is [Actor.Sample] among the options that a mask allows. The mask has a value for each option of each
// of the action's choices in turn. An empty one allows all, and so does any if the policy [Policy.IgnoresMasks].
func (a *Actor) SampleMasked(observation []float32, mask []bool, rng *rand.Rand) ([]float32, error) {
	if a.ignoresMasks {
		mask = nil
	}
	if len(mask) > 0 {
		// A log may never show a task's last choices.
		if a.space.Discrete() && a.space.Parts == nil {
			mask = mask[:min(len(mask), a.space.Choices)]
		}
		if err := a.fields.CheckMask(mask); err != nil {
			return nil, err
		}
	}
	outputs, err := a.forward(observation, rng)
	if err != nil {
		return nil, err
	}
	if a.space.Discrete() && len(mask) > 0 {
		for i := range outputs {
			if !mask[i%a.space.Choices] { // a constrained head has a logit for each choice too
				outputs[i] = float32(math.Inf(-1))
			}
		}
	}
	a.head.apply(a.action, outputs, &a.space, rng)
	if a.space.Parts == nil {
		return a.action, nil
	}
	a.fields.Forbid(a.action, mask)
	a.fields.Decode(a.values, a.action)
	return a.values, nil
}

// Encoded returns the latest action as the head gave it, which is how a [space.Field] of the action encodes it.
// That is the form that Forage's own environments and datasets take. The actor overwrites it.
func (a *Actor) Encoded() []float32 { return a.action }
