package replay

import (
	"encoding/json"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
)

// Transform takes the log's units to a learner's. A trained policy holds its inverse.
type Transform struct {
	Observations policy.Normalizer
	Actions      policy.ActionSpace // the bounds become -1 and 1
	// A reward r becomes RewardScale r + RewardShift. To a store, a scale of 0 is 1.
	RewardScale, RewardShift float64
	// Fitted holds the statistics that those follow from, if any do.
	Fitted *Statistics
}

// FitsRewards reports whether the rewards' scale and shift come from their statistics, and not from settings.
func (t Transform) FitsRewards() bool { return t.Fitted != nil && t.Fitted.Rewards != nil }

// Reward brings a reward to a learner's units.
func (t Transform) Reward(r float64) float64 { return t.RewardScale*r + t.RewardShift }

// Value brings a discounted return to a learner's units.
func (t Transform) Value(v, discount float64) float64 {
	return t.RewardScale*v + t.valueShift(discount)
}

// LogValue undoes [Transform.Value].
func (t Transform) LogValue(v, discount float64) float64 {
	return (v - t.valueShift(discount)) / t.RewardScale
}

// LeastValue is the least size to take for values, where a loss is divided by theirs. It is 0 unless rewards
// are centred, which leaves a narrow log's values all near 0. It is then what the log's own play is worth
// above its worst reward, up to one standard deviation a step, since rare costs can make that gap huge.
func (t Transform) LeastValue(discount float64) float64 {
	const longestHorizon = 1000
	if !t.FitsRewards() || t.Fitted.Terminates {
		return 0
	}
	gap := t.RewardScale * (t.Fitted.Rewards.Mean - t.Fitted.Rewards.Min)
	return min(gap, 1) * min(1/(1-discount), longestHorizon)
}

// valueShift is what the rewards' shift adds to every value. Where episodes end there is no such
// number, and a shift counts as part of the task.
func (t Transform) valueShift(discount float64) float64 {
	if t.Fitted == nil || t.Fitted.Terminates || discount == 1 {
		return 0
	}
	return t.RewardShift / (1 - discount)
}

// Normalize brings rows of observations to a learner's units, in place.
func (t Transform) Normalize(obs []float32) {
	n := t.Observations
	for i := 0; i < len(obs) && n.Shift != nil; i++ {
		obs[i] = (obs[i] - n.Shift[i%len(n.Shift)]) / n.Scale[i%len(n.Scale)]
	}
	for i := 0; i < len(obs) && n.Clip > 0; i++ {
		obs[i] = min(max(obs[i], -n.Clip), n.Clip)
	}
}

// storedTransform spells out the vectors, which a policy's JSON leaves to its file's tensors.
type storedTransform struct {
	Shift       []float32    `json:"shift,omitempty"`
	Scale       []float32    `json:"scale,omitempty"`
	Clip        float32      `json:"clip,omitempty"`
	Choices     int          `json:"choices,omitempty"`
	Low         []float32    `json:"low,omitempty"`
	High        []float32    `json:"high,omitempty"`
	Columns     []string     `json:"columns,omitempty"`
	Parts       space.Fields `json:"action_parts,omitempty"`
	RewardScale float64      `json:"reward_scale"`
	RewardShift float64      `json:"reward_shift"`

	Fitted *Statistics `json:"fitted,omitempty"`
}

// MarshalJSON writes every number of the transform.
func (t Transform) MarshalJSON() ([]byte, error) {
	n, a := t.Observations, t.Actions
	return json.Marshal(storedTransform{n.Shift, n.Scale, n.Clip, a.Choices, a.Low, a.High, a.Columns, a.Parts, t.RewardScale, t.RewardShift, t.Fitted})
}

// UnmarshalJSON reads what [Transform.MarshalJSON] wrote.
func (t *Transform) UnmarshalJSON(text []byte) error {
	var s storedTransform
	if err := json.Unmarshal(text, &s); err != nil {
		return err
	}
	*t = Transform{
		Observations: policy.Normalizer{Shift: s.Shift, Scale: s.Scale, Clip: s.Clip},
		Actions:      policy.ActionSpace{Choices: s.Choices, Low: s.Low, High: s.High, Columns: s.Columns, Parts: s.Parts},
		RewardScale:  s.RewardScale, RewardShift: s.RewardShift, Fitted: s.Fitted,
	}
	return nil
}

// Middle returns the centre and the half-width of each pair of bounds: an action a is (a - middle) / half
// to a learner. An action that never varies gets a half-width of 1.
func Middle(bounds policy.ActionSpace) (middle, half []float32) {
	for i, low := range bounds.Low {
		middle, half = append(middle, low/2+bounds.High[i]/2), append(half, bounds.High[i]/2-low/2)
		if half[i] == 0 {
			half[i] = 1
		}
	}
	return middle, half
}
