package replay

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/forage-rl/forage/data"
)

func TestRewardUnitsOnPaper(t *testing.T) {
	for name, c := range map[string]struct {
		Statistics
		rewards      []float64
		scale, shift float64
	}{
		"centred where nothing ends":         {Statistics{}, []float64{1, 7}, 1.0 / 3, -4.0 / 3},
		"centred from scratch too":           {Statistics{FromScratch: true}, []float64{1, 7}, 1.0 / 3, -4.0 / 3},
		"by the standard deviation":          {Statistics{Terminates: true}, []float64{1, 7}, 1.0 / 3, 0},
		"from scratch, the root mean square": {Statistics{Terminates: true, FromScratch: true}, []float64{1, 7}, 1.0 / 5, 0},
		"a bonus for each step alive":        {Statistics{Terminates: true}, []float64{8, 8}, 1.0 / 8, 0},
		"no reward yet":                      {Statistics{}, []float64{0, 0}, 1, 0},
	} {
		c.Rewards = &data.Moments{}
		for _, reward := range c.rewards {
			c.Rewards.Add(reward)
		}
		scale, shift := c.RewardUnits()
		assert.InDelta(t, c.scale, scale, 1e-12, name)
		assert.InDelta(t, c.shift, shift, 1e-12, name)
	}
}

func TestLeastValueOnPaper(t *testing.T) {
	for name, c := range map[string]struct {
		terminates bool
		rewards    []float64
		least      float64 // under a discount of 0.9
	}{
		"a rare prize: the mean of 1 is half a deviation above 0": {false, []float64{0, 0, 0, 0, 5}, 5},
		"the same in other units":                                 {false, []float64{-7, -7, -7, -7, 43}, 5},
		"a rare cost: two deviations count as one":                {false, []float64{0, 0, 0, 0, -5}, 10},
		"rewards that are not centred":                            {true, []float64{0, 0, 0, 0, 5}, 0},
	} {
		units := Transform{Fitted: &Statistics{Terminates: c.terminates, Rewards: &data.Moments{}}}
		for _, reward := range c.rewards {
			units.Fitted.Rewards.Add(reward)
		}
		units.RewardScale, units.RewardShift = units.Fitted.RewardUnits()
		assert.InDelta(t, c.least, units.LeastValue(0.9), 1e-9, name)
	}
	assert.Zero(t, Transform{RewardScale: 2, RewardShift: -1}.LeastValue(0.9), "the user's own units")
}
