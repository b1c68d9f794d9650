package selection

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs/pointmass"
	"github.com/forage-rl/forage/policy"
)

func linear(name string, weights, bias []float32) Candidate {
	low, high := make([]float32, len(bias)), make([]float32, len(bias))
	for i := range bias {
		low[i], high[i] = -1, 1
	}
	inputs := len(weights) / len(bias)
	return Candidate{Name: name, Policy: &policy.Policy{
		Observation: policy.ObservationSpace{Size: inputs}, Action: policy.ActionSpace{Low: low, High: high},
		Layers: []policy.Layer{{Kind: policy.Linear, In: inputs, Out: len(bias), Weight: weights, Bias: bias}}, Head: policy.Head{Output: policy.Clip},
	}}
}

func rank(t *testing.T, d *data.Dataset, discount float64, candidates ...Candidate) *Result {
	t.Helper()
	c := DefaultConfig()
	c.Steps, c.Discount, c.Hidden, c.BatchSize, c.Fits, c.Threads = 2000, discount, []int{32, 32}, 128, 4, 1
	result, err := Rank(t.Context(), d, candidates, c)
	require.NoError(t, err)
	return result
}

// bandit has observations that mean nothing, and episodes of three steps.
func bandit(t *testing.T, choices int, terminates bool, step func(*rand.Rand) (action, reward float32)) *data.Dataset {
	t.Helper()
	rng, c := rand.New(rand.NewPCG(1, 1)), data.Columns{ObservationSize: 1, ActionSize: 1, Choices: choices}
	for row := range 900 {
		action, reward := step(rng)
		c.Observations, c.Actions, c.Rewards = append(c.Observations, rng.Float32()), append(c.Actions, action), append(c.Rewards, reward)
		c.Truncated, c.Terminated = append(c.Truncated, row%3 == 2), append(c.Terminated, terminates)
	}
	d, err := data.New(c)
	require.NoError(t, err)
	return d
}

func TestTimeLimitsDoNotEndTheValue(t *testing.T) {
	// Rewards run from -2 to 2, so no bound on returns gives the answer away. The policy earns 1 a step.
	step := func(rng *rand.Rand) (action, reward float32) {
		action = 2*rng.Float32() - 1
		return action, 2 * action
	}
	half := linear("half", []float32{0}, []float32{0.5})
	assert.InDelta(t, 10, rank(t, bandit(t, 0, false, step), 0.9, half).Ranking[0].Estimate, 0.3)
	assert.InDelta(t, 1, rank(t, bandit(t, 0, true, step), 0.9, half).Ranking[0].Estimate, 0.05)
}

func TestDiscreteChoicesAndTwins(t *testing.T) {
	d := bandit(t, 3, false, func(rng *rand.Rand) (action, reward float32) {
		action = float32(rng.IntN(3))
		return action, action
	})
	choose := func(name string, scores ...float32) Candidate {
		c := linear(name, make([]float32, 3), scores)
		c.Policy.Action, c.Policy.Head.Output = policy.ActionSpace{Choices: 3}, policy.Argmax
		return c
	}
	result := rank(t, d, 0.5, choose("none", 1, 0, 0), choose("one", 0, 1, 0), choose("its twin", 0, 2, 0))
	assert.InDelta(t, 2, result.Ranking[0].Estimate, 0.05)
	assert.InDelta(t, 0, result.Ranking[2].Estimate, 0.05)
	assert.False(t, result.Decided)
	assert.Contains(t, result.Verdict(), "overlaps 1 more")
}

func TestAPolicyThatLeavesTheDataDecidesNothing(t *testing.T) {
	d := bandit(t, 0, true, func(rng *rand.Rand) (action, reward float32) {
		action = rng.Float32() / 2
		return action, action
	})
	result := rank(t, d, 0.9, linear("inside", []float32{0}, []float32{0.1}), linear("outside", []float32{0}, []float32{1}))
	require.Equal(t, "outside", result.Ranking[0].Policy)
	assert.Contains(t, result.Ranking[0].Warning, "100%")
	assert.Empty(t, result.Ranking[1].Warning)
	outside, inside := result.Ranking[0], result.Ranking[1]
	assert.Less(t, outside.Estimate, min(outside.FittedQ, outside.Model))
	assert.InDelta(t, 0.1, inside.Estimate, 0.02)
	assert.False(t, result.Decided)
}

func TestPointMassControllersAreRankedAsTheyScore(t *testing.T) {
	env, err := pointmass.Default().New()
	require.NoError(t, err)
	d, err := agent.Record(t.Context(), env, agent.RecordOptions{Steps: 10_000, Scripted: true, Noise: 1})
	require.NoError(t, err)
	spring := []float32{-4, 0, -3, 0, 0, -4, 0, -3}
	candidates := []Candidate{linear("expert", spring, []float32{0, 0}), linear("off centre", spring, []float32{1, 0}), linear("decoy", spring, []float32{4, 4})}
	result := rank(t, d, 0.9, candidates[2], candidates[0], candidates[1])
	for i, c := range candidates {
		assert.Equal(t, c.Name, result.Ranking[i].Policy)
	}
	truth, err := agent.Evaluate(t.Context(), candidates[0].Policy, env, agent.EvalOptions{Episodes: 500, Discount: 0.9})
	require.NoError(t, err)
	assert.InEpsilon(t, *truth.DiscountedReturn, result.Ranking[0].Estimate, 0.15)
}

func TestTheIntervalIsStudents(t *testing.T) {
	i := interval([]float64{1, 2, 3})
	assert.InDeltaSlice(t, []float64{2, 2 - 4.303, 2 + 4.303}, []float64{i.Estimate, i.Low, i.High}, 1e-9)
}

func TestSeedsArePooledOnPaper(t *testing.T) {
	groups := poolSeeds([]Ranked{
		{Group: "a", Estimate: 3, Low: 0, High: 4}, {Group: "alone", Estimate: 9}, {Group: "a", Estimate: 2, Low: -1, High: 3},
		{Group: "a", Estimate: 1, Low: -2, High: 2}, {Estimate: 5}, {Estimate: 6},
	})
	seeds := 4.303 / math.Sqrt(3)
	assert.Equal(t, []Group{{"a", 3, Interval{2, 2 - math.Hypot(3, seeds), 2 + math.Hypot(1, seeds)}}}, groups)
}

// delayed is one continuing run, in which an action of -1 to 1 is paid three steps later.
func delayed(t *testing.T) *data.Dataset {
	rng, c := rand.New(rand.NewPCG(1, 1)), data.Columns{ObservationSize: 1, ActionSize: 1, Rewards: make([]float32, 3000)}
	for row := range c.Rewards {
		c.Observations, c.Actions = append(c.Observations, rng.Float32()), append(c.Actions, 2*rng.Float32()-1)
		if row >= 3 {
			c.Rewards[row] = 1 + c.Actions[row-3]
		}
	}
	d, err := data.New(c)
	require.NoError(t, err)
	return d
}

func TestAContinuingLogWithALateEffect(t *testing.T) {
	result := rank(t, delayed(t), 0.8, linear("push", []float32{0}, []float32{0.5}))
	assert.Equal(t, AllStarts, result.Starts)
	assert.Equal(t, 4, result.History)
	assert.InDelta(t, 1/0.2, result.Log.Estimate, 0.2)
	// The first three steps are paid for logged actions, which average 0, and 0.8³ is 0.512.
	gain, push := 0.5*0.512/0.2, result.Ranking[0]
	assert.InDelta(t, result.Log.Estimate+gain, push.FittedQ, 0.2)
	assert.InDelta(t, result.Log.Estimate+gain, push.Model, 0.2)
	assert.Positive(t, push.Gain.Low)
	assert.Less(t, push.Gain.Low, gain)
	assert.Greater(t, push.Gain.High, gain)
}

func TestResultsDoNotDependOnThreadsOrRivals(t *testing.T) {
	c := DefaultConfig()
	c.Steps, c.Discount, c.Hidden, c.Fits, c.Threads = 30, 0.5, []int{8}, 2, 1
	one, other := linear("one", []float32{0}, []float32{0.5}), linear("other", []float32{1}, []float32{-1})
	alone, err := Rank(t.Context(), delayed(t), []Candidate{one}, c)
	require.NoError(t, err)
	c.Threads = 3
	together, err := Rank(t.Context(), delayed(t), []Candidate{other, one}, c)
	require.NoError(t, err)
	assert.Contains(t, together.Ranking, alone.Ranking[0])
}

func TestAFitThatHasNotSettledSaysSo(t *testing.T) {
	c := DefaultConfig()
	c.Steps, c.Discount, c.Hidden, c.Fits, c.History = 60, 0.995, []int{16}, 2, 1
	d := bandit(t, 0, false, func(rng *rand.Rand) (action, reward float32) {
		action = 2*rng.Float32() - 1
		return action, action
	})
	result, err := Rank(t.Context(), d, []Candidate{linear("push", []float32{0}, []float32{0.8})}, c)
	require.NoError(t, err)
	assert.Contains(t, result.Ranking[0].Warning, "has not settled")
	assert.False(t, result.Decided)
}

func TestValuesKeepWithinWhatTheRewardsAllow(t *testing.T) {
	// Steps cost 1 or 2, and an ending pays 5 or costs 50.
	d, err := data.New(data.Columns{
		ObservationSize: 1, ActionSize: 1, Observations: []float32{0, 1, 2, 3}, Actions: []float32{0, 1, 0, 1},
		Rewards: []float32{-1, 5, -2, -50}, Terminated: []bool{false, true, false, true},
	})
	require.NoError(t, err)
	l, err := newLog(d)
	require.NoError(t, err)
	near, far := l.valueScale(0.5), l.valueScale(0.99)
	assert.InDeltaSlice(t, []float64{-50, 5, -200, 5}, []float64{near.low, near.high, far.low, far.high}, 1e-9)
}

func TestSettingsOutOfRangeAreRefused(t *testing.T) {
	d := bandit(t, 0, true, func(*rand.Rand) (action, reward float32) { return 0, 1 })
	c := DefaultConfig()
	c.Fits = 1
	_, err := Rank(t.Context(), d, []Candidate{linear("a", []float32{0}, []float32{0})}, c)
	assert.ErrorContains(t, err, "fits: must be at least 2")
}
