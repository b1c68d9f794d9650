package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Output is how the last layer's values become an action.
type Output string

// The first three outputs are for discrete actions, and the others for continuous ones.
const (
	Argmax      Output = "argmax"       // the largest value, sampled or not, as for Q-values
	Softmax     Output = "softmax"      // the largest value; samples treat the values as logits
	Constrained Output = "constrained"  // the largest value among the likely choices: see Head.Threshold
	TanhRescale Output = "tanh"         // tanh, then [-1, 1] is stretched to the bounds
	Clip        Output = "clip"         // the values are in the action's units; clip to the bounds
	RescaleClip Output = "rescale_clip" // [-1, 1] is stretched to the bounds, then clip
)

// Head turns the last layer's values into an action. All but Output and Threshold is for continuous
// actions, where those values are means. [Actor.Sample] adds Gaussian noise to the means, if LogStd
// or LogStdOutput gives its size.
type Head struct {
	Output Output `json:"output"`
	// Threshold is for the output [Constrained], whose last layer is twice as wide: a value for each
	// choice, then a logit for each. A choice is allowed if its probability under those logits is
	// more than Threshold times the likeliest one's (discrete BCQ).
	Threshold float32 `json:"threshold,omitempty"`
	// MeanLimit clamps the means to ±MeanLimit before all else, unless it is 0.
	MeanLimit float32 `json:"mean_limit,omitempty"`
	// LogStd is the log deviation of each value, whatever the observation.
	LogStd []float32 `json:"-"`
	// LogStdOutput says that the last layer is twice as wide: the means, then the log deviations.
	LogStdOutput bool `json:"log_std_output,omitempty"`
	// MinLogStd and MaxLogStd clamp log deviations of either kind, unless both are 0.
	MinLogStd float32 `json:"min_log_std,omitempty"`
	MaxLogStd float32 `json:"max_log_std,omitempty"`
	// NoiseAfterTanh adds the noise after the tanh, in [-1, 1] units, and clips (IQL).
	// Otherwise it is added before (SAC).
	NoiseAfterTanh bool `json:"noise_after_tanh,omitempty"`
}

func (h Head) validate(space ActionSpace, width int) error {
	discrete := h.Output == Argmax || h.Output == Softmax || h.Output == Constrained
	want := max(space.Choices, len(space.Low))
	if h.LogStdOutput || h.Output == Constrained {
		want *= 2
	}
	switch {
	case !discrete && h.Output != TanhRescale && h.Output != Clip && h.Output != RescaleClip:
		return fmt.Errorf("the output %q is unknown; a newer Forage may have it", h.Output)
	case discrete != space.Discrete():
		return fmt.Errorf("the output %q does not suit actions with %d choices and %d bounds", h.Output, space.Choices, len(space.Low))
	case width != want:
		return fmt.Errorf("it needs %d values, but the last layer gives %d", want, width)
	case discrete && (h.LogStd != nil || h.LogStdOutput || h.MeanLimit != 0):
		return errors.New("discrete actions have no means or deviations")
	case !(h.Threshold >= 0 && h.Threshold < 1) || h.Threshold != 0 && h.Output != Constrained:
		return fmt.Errorf("the threshold is %g; only the output %q has one, from 0 to below 1", h.Threshold, Constrained)
	case h.LogStd != nil && h.LogStdOutput:
		return errors.New("the log deviations are both a vector and an output")
	case h.NoiseAfterTanh && h.Output != TanhRescale:
		return fmt.Errorf("the output %q has no tanh to add noise after", h.Output)
	case h.MeanLimit < 0 || h.MinLogStd > h.MaxLogStd:
		return fmt.Errorf("the limits ±%g on means and [%g, %g] on log deviations leave no room", h.MeanLimit, h.MinLogStd, h.MaxLogStd)
	case h.Output != Clip && checkValues("bounds", slices.Concat(space.Low, space.High), 2*len(space.Low)) != nil:
		return fmt.Errorf("the output %q needs finite bounds", h.Output)
	}
	return cmp.Or(
		checkValues("limits", []float32{h.MeanLimit, h.MinLogStd, h.MaxLogStd}, 3),
		checkOptional("log deviation", h.LogStd, len(space.Low)))
}

// apply fills action from the last layer's values. A nil rng adds no noise.
func (h *Head) apply(action, values []float32, space *ActionSpace, rng *rand.Rand) {
	if space.Discrete() {
		action[0] = float32(h.choose(values, rng))
		return
	}
	for i := range action {
		v, noise := float64(values[i]), 0.0
		if limit := float64(h.MeanLimit); limit > 0 {
			v = min(max(v, -limit), limit)
		}
		if rng != nil {
			noise = h.noise(values, i, rng)
		}
		switch {
		case h.NoiseAfterTanh:
			v = math.Tanh(v) + noise
		case h.Output == TanhRescale:
			v = math.Tanh(v + noise)
		default:
			v += noise
		}
		low, high := float64(space.Low[i]), float64(space.High[i])
		if h.Output != Clip {
			v = (high+low)/2 + v*(high-low)/2
		}
		action[i] = float32(min(max(v, low), high))
	}
}

func (h *Head) noise(values []float32, i int, rng *rand.Rand) float64 {
	var logStd float32
	switch {
	case h.LogStdOutput:
		logStd = values[len(values)/2+i]
	case h.LogStd != nil:
		logStd = h.LogStd[i]
	default:
		return 0
	}
	if h.MinLogStd != 0 || h.MaxLogStd != 0 {
		logStd = min(max(logStd, h.MinLogStd), h.MaxLogStd)
	}
	// The limit only keeps an unclamped deviation finite.
	return math.Exp(float64(min(logStd, 80))) * rng.NormFloat64()
}

func (h *Head) choose(values []float32, rng *rand.Rand) int {
	if h.Output == Constrained {
		return h.chooseLikely(values[:len(values)/2], values[len(values)/2:])
	}
	best := 0
	for i, v := range values {
		if v > values[best] {
			best = i
		}
	}
	if rng == nil || h.Output == Argmax {
		return best
	}
	total := 0.0
	for _, v := range values {
		total += math.Exp(float64(v - values[best]))
	}
	left := total * rng.Float64()
	for i, v := range values {
		if left -= math.Exp(float64(v - values[best])); left < 0 {
			return i
		}
	}
	return best
}

func (h *Head) chooseLikely(values, logits []float32) int {
	likeliest, least, best := slices.Max(logits), float32(math.Log(float64(h.Threshold))), -1
	for i, v := range values {
		if logits[i]-likeliest > least && (best < 0 || v > values[best]) {
			best = i
		}
	}
	return max(0, best) // none is allowed only among values that are not finite
}
