package agent

import (
	"fmt"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
)

// transform fits the normaliser to the training data, unless it and the bounds come from a policy.
func (in *Inputs) transform(c *Config, init *policy.Policy) replay.Transform {
	t := replay.Transform{Actions: in.actions, RewardScale: in.rewardScale, RewardShift: c.Reward.Shift}
	switch {
	case init != nil:
		t.Observations, t.Actions.Choices = init.Normalizer, init.Action.Choices
		if allFinite(init.Action.Low) && allFinite(init.Action.High) {
			t.Actions.Low, t.Actions.High = init.Action.Low, init.Action.High
		}
	case c.NormalizeObservations && in.train != nil:
		t.Observations.Shift, t.Observations.Scale = in.train.ObservationMoments()
		for i := range t.Observations.Scale {
			t.Observations.Scale[i] += 1e-3 // as in TD3+BC, for a value that never varies
		}
	}
	return t
}

func (c *Config) rewardScale(returns data.Summary) (float64, error) {
	if c.Reward.ReturnRange == 0 || c.Algorithm.Imitates {
		return c.Reward.Scale, nil
	}
	if returns.Max == returns.Min {
		return 0, fmt.Errorf("reward.return_range: every episode has the return %g, so there is no range to scale; use reward.scale", returns.Max)
	}
	return c.Reward.Scale * c.Reward.ReturnRange / (returns.Max - returns.Min), nil
}
