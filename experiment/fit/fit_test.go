package fit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/selection"
)

// finalist is one on a log that earned 0, about which the estimators agree.
func finalist(name string, low, gain, high float64) Candidate {
	i := selection.Interval{Estimate: gain, Low: low, High: high}
	return Candidate{Name: name, Status: Finalist, Estimates: &Estimates{Interval: i, Gain: i, FittedQ: gain, Model: gain}}
}

func TestTheChoice(t *testing.T) {
	poorClone, disputed := finalist(cloneName, -9, -5, -1), finalist("disputed", -20, 4, 30)
	disputed.Model = -6
	for name, c := range map[string]struct {
		finalists []Candidate
		chosen    string
		verdict   Verdict
	}{
		"the best of those shown better":   {[]Candidate{poorClone, finalist("a", 1, 2, 3), finalist("b", 1, 4, 9), finalist("c", -1, 8, 20)}, "b", Better},
		"the clone may be the better one":  {[]Candidate{finalist(cloneName, 1, 2, 3), finalist("a", -1, 8, 20)}, cloneName, Better},
		"a clone that is not shown worse":  {[]Candidate{finalist(cloneName, -3, -1, 1), finalist("a", -1, 8, 20)}, cloneName, Undecided},
		"a clone below another's worst":    {[]Candidate{finalist(cloneName, -9, -4, 1), finalist("a", -2, 1, 4)}, "a", Undecided},
		"the first not expected worse":     {[]Candidate{poorClone, finalist("a", -4, -1, 2), finalist("b", -1, 1, 3), finalist("c", -1, 8, 20)}, "b", Undecided},
		"not one that an estimator doubts": {[]Candidate{poorClone, disputed}, cloneName, Undecided},
	} {
		chosen, verdict := choose(c.finalists)
		assert.Equal(t, c.chosen, chosen.Name, name)
		assert.Equal(t, c.verdict, verdict, name)
	}
}

func TestWhatDivergesOrLosesInTheEnvironmentIsDroppedAndNamed(t *testing.T) {
	clone, wild := finalist(cloneName, -1, 0, 1), finalist("wild", 5, 6, 7)
	clone.Return, wild.Return = &selection.Interval{Estimate: 10, Low: 7, High: 13}, &selection.Interval{Estimate: 4, Low: 0, High: 8}
	r := &Result{Chosen: cloneName, Verdict: Undecided, Candidates: []Candidate{clone, {Name: "lost", Status: Failed}, wild}}
	assert.Equal(t, []Candidate{clone}, r.eligible())
	assert.Contains(t, r.explain(), "The candidate lost diverged, and was dropped.")
	assert.Contains(t, r.explain(), "In the environment wild scores less than the clone, so it could not be chosen.")

	wild.Return.Estimate, wild.Return.High = 6, 10 // Its shortfall of 4 is within √(3² + 4²).
	assert.Len(t, r.eligible(), 2)
}

func episodes(t *testing.T, length, choices int, terminate bool, reward func(row int) float32) *data.Dataset {
	c := data.Columns{ObservationSize: 1, ActionSize: 1, Choices: choices}
	for row := range 6000 {
		last := row%length == length-1
		c.Observations, c.Actions, c.Rewards = append(c.Observations, float32(row)), append(c.Actions, float32(row%2)), append(c.Rewards, reward(row))
		c.Terminated, c.Truncated = append(c.Terminated, last && terminate), append(c.Truncated, last)
	}
	d, err := data.New(c)
	require.NoError(t, err)
	return d
}

func TestTheDiscountSuitsTheLog(t *testing.T) {
	quick := func(row int) float32 { return float32(row % 7) }
	slow := func(row int) float32 { return float32(row%1000) + quick(row) }
	sparse := func(row int) float32 { return float32(row % 200 / 199) }
	assert.Equal(t, 0.98, chooseDiscount(episodes(t, 6000, 0, false, quick)))
	assert.Equal(t, 0.99, chooseDiscount(episodes(t, 6000, 0, false, slow)))
	assert.Equal(t, 0.99, chooseDiscount(episodes(t, 6000, 0, false, sparse)))
	assert.Equal(t, 0.95, chooseDiscount(episodes(t, 40, 0, false, quick)))
	assert.Equal(t, 0.99, chooseDiscount(episodes(t, 60, 0, true, quick)))
	assert.Equal(t, 0.9, chooseDiscount(episodes(t, 1, 0, true, quick)))
}

func TestAContinuedFitRemovesHalfWrittenFiles(t *testing.T) {
	settings, err := agent.ParseSettings("data=log.csv")
	require.NoError(t, err)
	c, err := Configure(settings)
	require.NoError(t, err)
	c.Out = t.TempDir()
	filmed := &data.Dataset{Cameras: make([]data.Camera, 1)}
	f, err := c.openFolder(filmed)
	require.NoError(t, err)
	require.NoError(t, f.save())
	f.close()
	halves := []string{f.path(".forage-tmp-A"), f.path(policiesDir, ".forage-tmp-B"), f.path(camerasDir, ".forage-tmp-C")}
	for _, path := range halves {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, nil, 0o666))
	}
	f, err = c.openFolder(filmed)
	require.NoError(t, err)
	defer f.close()
	for _, path := range halves {
		assert.NoFileExists(t, path)
	}

	c.Out, c.Force = t.TempDir(), true
	require.NoError(t, os.WriteFile(filepath.Join(c.Out, camerasDir), nil, 0o666))
	plain, err := c.openFolder(&data.Dataset{})
	require.NoError(t, err, "a fit without cameras leaves that name to the user")
	plain.close()
}

func TestEveryRecipeIsValid(t *testing.T) {
	for _, e := range efforts {
		for _, choices := range []int{0, 2, -1} {
			d := episodes(t, 50, max(0, choices), false, func(int) float32 { return 0 })
			if choices < 0 {
				d.Rewards = nil
			}
			portfolio := recipes{plan{Discount: 0.98, History: 4}, e, d}.portfolio()
			assert.Equal(t, cloneName, portfolio[0].name)
			for _, r := range portfolio {
				algorithm, err := algos.Lookup(r.algo)
				require.NoError(t, err)
				_, err = agent.Configure(algorithm, r.settings.Settings(r.name))
				assert.NoError(t, err)
				assert.True(t, algorithm.Discrete || d.Choices == 0, r.name)
			}
		}
	}
}
