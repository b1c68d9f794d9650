package policy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// SampleMasked is [Actor.Sample] among the choices that a mask allows. An empty mask allows all.
// It may be longer than the policy's choices, as a log may never show a task's last ones.
func (a *Actor) SampleMasked(observation []float32, mask []bool, rng *rand.Rand) ([]float32, error) {
	if len(mask) == 0 {
		return a.Sample(observation, rng)
	}
	if choices := a.space.Choices; len(mask) < choices || !slices.Contains(mask[:choices], true) {
		return nil, fmt.Errorf("the mask %v must cover the policy's %d choices, and allow one of them", mask, choices)
	}
	values, err := a.forward(observation, rng)
	if err != nil {
		return nil, err
	}
	for i := range values {
		if !mask[i%a.space.Choices] { // a constrained head has a logit for each choice too
			values[i] = float32(math.Inf(-1))
		}
	}
	a.head.apply(a.action, values, &a.space, rng)
	return a.action, nil
}
