package policy

import "math"

// obeyed returns as much of a mask as the actor obeys.
func (a *Actor) obeyed(mask []bool) ([]bool, error) {
	if a.ignoresMasks || len(mask) == 0 {
		return nil, nil
	}
	// A log may never show a task's last choices.
	if space := &a.network.space; space.Discrete() && space.Parts == nil {
		mask = mask[:min(len(mask), space.Choices)]
	}
	return mask, a.fields.CheckMask(mask)
}

// forbid keeps a discrete head from the choices that a mask does not allow.
func forbid(outputs []float32, mask []bool) {
	if len(mask) == 0 {
		return
	}
	for i := range outputs {
		if !mask[i%len(mask)] { // a constrained head has a logit for each choice too
			outputs[i] = float32(math.Inf(-1))
		}
	}
}
