package fit

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/experiment/selection"
)

// fewestRows is the least from which a policy can be both learned and judged.
const fewestRows = 300

// readLog loads and audits the data as every candidate will, and in their layout.
func (c *Config) readLog() (*data.Dataset, error) {
	var task *envs.Spec
	if c.run.Env != "" {
		spec, err := registry.Spec(c.run.Env, c.run.EnvOptions)
		if err != nil {
			return nil, err
		}
		task = &spec
	}
	d, err := data.Prepare(c.run.Data, c.run.DataOptions, task)
	if err != nil {
		return nil, err
	}
	if err := checkLearnable(d); err != nil {
		return nil, fmt.Errorf("%s: %w", d.Sources[0].Path, err)
	}
	layout, err := d.LayoutIn(task)
	if err != nil {
		return nil, err
	}
	if d, err = d.Conform(layout); err != nil {
		return nil, err
	}
	return d, c.checkDrift(d)
}

// checkDrift stops at a log whose estimates would be wrong, and whose clone may push the wrong way.
func (c *Config) checkDrift(d *data.Dataset) error {
	if c.Drift == "ignore" {
		return nil
	}
	finding, err := selection.Drift(d)
	if finding == "" {
		return err
	}
	return fmt.Errorf("%s: %s; estimates from such a log cannot be trusted, and even its clone can be unstable; "+
		"add a column that measures the disturbance, or set drift=ignore if you can test the policy safely", d.Sources[0].Path, finding)
}

// checkLearnable answers at once where no training could.
func checkLearnable(d *data.Dataset) error {
	low, high := d.ActionRange()
	usable, _ := d.Usable()
	switch {
	case d.Agents > 1:
		return fmt.Errorf("it is the log of a team of %d, and fit takes one agent's; use train", d.Agents)
	case d.Len() < fewestRows:
		return fmt.Errorf("%d rows are too few to learn a policy from and to judge it; fit needs %d, and does well with thousands", d.Len(), fewestRows)
	case slices.Equal(low, high):
		return fmt.Errorf("the action is %v on every row, so the log cannot show what another would do; record some with the action varied", low)
	case d.Rewards == nil:
		return nil
	case len(usable) < fewestRows:
		return fmt.Errorf("only %d rows have a known next observation, and fit needs %d; check what ends the episodes, with forage data info", len(usable), fewestRows)
	}
	// Where episodes end, even a constant reward says that they should be long, or short.
	if rewards := d.RewardMoments(); rewards.Constant() && (rewards.Mean == 0 || !slices.Contains(d.Terminated, true)) {
		return fmt.Errorf("the reward is %g on every row, so no policy is better than another; "+
			"name another with data.rewards, or set data.rewards=none to imitate the log", rewards.Mean)
	}
	return d.CheckRewardsAreUsable()
}

// chooseDiscount looks as far ahead as the log shows that actions may matter. Further would only add noise.
func chooseDiscount(d *data.Dataset) float64 {
	const usual, most, least = 50, 100, 10
	episodes := slices.DeleteFunc(slices.Clone(d.Episodes), data.Episode.Resumes)
	horizon, length := float64(usual), float64(d.Len())/float64(len(episodes))
	switch {
	case slices.Contains(d.Terminated, true):
		horizon = min(most, 2*length)
	case length < most:
		horizon = length / 2
	case isSparse(d) || persistence(d, usual) > 0.5:
		horizon = most
	}
	for _, round := range []float64{least, 20, usual} {
		if horizon < round*math.Sqrt2 {
			return 1 - 1/round
		}
	}
	return 1 - 1.0/most
}

// isSparse reports whether nearly all steps pay what the one before did.
func isSparse(d *data.Dataset) bool {
	changes := 0
	for i := 1; i < len(d.Rewards); i++ {
		if d.Rewards[i] != d.Rewards[i-1] {
			changes++
		}
	}
	return changes < len(d.Rewards)/20
}

// persistence is the correlation of a reward with the one that comes some steps later, about each episode's own mean.
func persistence(d *data.Dataset, lag int) float64 {
	var products, squares float64
	for _, e := range d.Episodes {
		mean := e.Return / float64(e.Len())
		for row := e.Start; row+lag < e.End; row++ {
			now, later := float64(d.Rewards[row])-mean, float64(d.Rewards[row+lag])-mean
			products, squares = products+now*later, squares+(now*now+later*later)/2
		}
	}
	return products / squares
}
