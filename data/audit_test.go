package data_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/registry"
)

// orbits is a sound log: a point goes two radians round a circle in each episode, and is timed.
func orbits(episodes, length int) data.Columns {
	c := data.Columns{ObservationSize: 3, ActionSize: 1}
	state := func(step int) []float32 {
		angle := 2 * float64(step) / float64(length)
		return []float32{float32(math.Cos(angle)), float32(math.Sin(angle)), float32(angle)}
	}
	for row := range episodes * length {
		step := row % length
		c.Observations, c.NextObservations = append(c.Observations, state(step)...), append(c.NextObservations, state(step+1)...)
		c.Actions, c.Rewards = append(c.Actions, float32(2*math.Sin(float64(row)))), append(c.Rewards, 1)
		c.Terminated, c.Truncated = append(c.Terminated, false), append(c.Truncated, step == length-1)
	}
	return c
}

func orbitTask() *envs.Spec {
	return &envs.Spec{ID: "Orbit", Observation: envs.Unbounded(3), Action: envs.Symmetric(2), MaxSteps: 50}
}

func TestEachFaultIsFoundAndItsRemedyCuresIt(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	type changes = []func(*data.Columns)
	joined := func(c *data.Columns) { c.Truncated[99] = false }
	for _, c := range []struct {
		name     string
		changes  changes
		task     *envs.Spec
		severity data.Severity
		column   string
		rows     []int
		remedy   string
	}{
		{"NaN", changes{func(c *data.Columns) { c.Rewards[17], c.Rewards[60] = nan, nan }}, nil, data.Error, "rewards", []int{17, 60}, "data.bad_rows=cut"},
		{"Inf", changes{func(c *data.Columns) { c.Actions[199] = inf }}, orbitTask(), data.Error, "actions", []int{199}, "data.bad_rows=cut"},
		{"NaN successor", changes{func(c *data.Columns) { c.NextObservations[3*49] = nan }}, nil, data.Error, "next_observations", []int{49}, "data.bad_rows=cut"},
		{"huge", changes{noSuccessors, func(c *data.Columns) { c.Observations[3*7+1] = 1e30 }}, nil, data.Error, "observations", []int{7}, "data.bad_rows=cut"},
		{"sentinel", changes{noSuccessors, func(c *data.Columns) { copy(c.Observations[3*7:], []float32{-9999, -9999, -9999}) }}, nil,
			data.Error, "observations", []int{7}, "data.bad_rows=cut"},
		{"overshoot", changes{func(c *data.Columns) { c.Actions[5] = 2.1 }}, orbitTask(), data.Warning, "actions", []int{5}, "data.clip_actions=[-2,2]"},
		{"other units", changes{func(c *data.Columns) { c.Actions[5] = -40 }}, orbitTask(), data.Error, "actions", []int{5}, "data.clip_actions=[-2,2]"},
		{"scaled", changes{func(c *data.Columns) {
			for i := range c.Actions {
				c.Actions[i] /= 2
			}
		}}, orbitTask(), data.Error, "actions", []int{}, "data.scaled_actions=[-2,2]"},
		{"joined, by successor", changes{joined}, nil, data.Warning, "next_observations", []int{99}, "data.jumps=cut"},
		{"joined, by jump", changes{joined, noSuccessors}, nil, data.Warning, "observations", []int{99}, "data.jumps=cut"},
		{"joined, by length", changes{joined, noSuccessors, func(c *data.Columns) { c.Observations = slices.Repeat([]float32{1}, 600) }}, orbitTask(),
			data.Warning, "timeouts", []int{99}, "data.episode_length=50"},
		{"whole amounts", changes{func(c *data.Columns) { c.Choices, c.Actions = 2, make([]float32, 200) }}, orbitTask(),
			data.Error, "actions", []int{}, "data.action_type=continuous"},
		{"indices as amounts", changes{func(c *data.Columns) { clear(c.Actions) }}, &envs.Spec{Observation: envs.Unbounded(3), Action: envs.Discrete(2)},
			data.Error, "actions", []int{}, "data.action_type=discrete"},
		{"too many choices", changes{func(c *data.Columns) { c.Choices, c.Actions = 3, make([]float32, 200) }},
			&envs.Spec{Observation: envs.Unbounded(3), Action: envs.Discrete(2)}, data.Error, "actions", []int{}, "data.choices=2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := saveD4RL(t, changed(orbits(4, 50), c.changes...))
			problems := load(t, path).Check(c.task)
			require.Len(t, problems, 1)
			p := problems[0]
			assert.Equal(t, []any{c.severity, c.column, c.rows, c.remedy}, []any{p.Severity, p.Column, p.Rows, p.Remedy})
			assert.Contains(t, p.Message, c.remedy)
			assert.NotContains(t, p.Message, "%!")
			assert.Equal(t, c.severity == data.Error, problems.Err() != nil)
			after := load(t, path, c.remedy).Check(c.task)
			if c.remedy == "data.bad_rows=cut" { // which is recorded
				require.NotEmpty(t, after)
				assert.Equal(t, []any{true, c.column, c.rows}, []any{after[0].Repaired, after[0].Column, after[0].Rows})
				after = after[1:]
			}
			assert.Empty(t, after)
			if p.Keep != "" {
				assert.Equal(t, load(t, path).Len(), prepare(t, path, c.task, p.Keep).Len())
			}
		})
	}
}

func TestDataThatDoesNotFitTheTask(t *testing.T) {
	d := build(t, changed(twoEpisodes(), choices(3)))
	for want, task := range map[string]envs.Spec{
		"observations: the data has 3 numbers, but T has 4":         {ID: "T", Observation: envs.Unbounded(4), Action: envs.Discrete(3)},
		"actions: the data has 1 numbers":                           {ID: "T", Observation: envs.Unbounded(3), Action: envs.Symmetric(1, 1)},
		"row 1 and 1 more: 2 is not one of the choices 0 to 1 in T": {ID: "T", Observation: envs.Unbounded(3), Action: envs.Discrete(2)},
	} {
		assert.ErrorContains(t, d.Check(&task).Err(), want)
	}
}

func TestScaledActionsTakeTheirOwnBounds(t *testing.T) {
	d := load(t, saveD4RL(t, twoEpisodes()), "data.scaled_actions=[200,900,0,0.01]")
	assert.InEpsilonSlice(t, []float32{550, 0.005, 725, 0.0025}, slices.Concat(d.Actions[:2], d.Actions[8:]), 1e-6)
	assert.InEpsilon(t, 5*550+350*1.25+5*0.005-0.005*1.25, *d.Info().ActionSum, 1e-6)
}

func TestRowsAreCountedInTheirOwnFile(t *testing.T) {
	dir := t.TempDir()
	bad := changed(twoEpisodes(), func(c *data.Columns) { c.NextObservations[14] = float32(math.NaN()) })
	require.NoError(t, build(t, bad).WriteMinari(dir))
	d, err := data.Load([]string{saveD4RL(t, twoEpisodes()), dir}, data.Options{})
	require.NoError(t, err)
	assert.ErrorContains(t, d.Check(nil).Err(), dir+": observations: not finite in row 4 (episode_1, step 1): NaN at position 2")
}

func TestCuttingBadRowsJoinsNothing(t *testing.T) {
	path := t.TempDir() + "/log"
	rapid.Check(t, func(t *rapid.T) {
		c := drawLog(t, 0)
		c.Rewards[rapid.IntRange(0, len(c.Rewards)-1).Draw(t, "bad")] = float32(math.NaN())
		require.NoError(t, build(t, c).WriteD4RL(path))
		d, err := data.Load([]string{path}, keys(t, "data.bad_rows=cut"))
		if len(c.Rewards) == 1 {
			require.ErrorContains(t, err, "leaves no rows")
			return
		}
		require.NoError(t, err)
		require.NoError(t, d.Check(nil).Err())
		require.Len(t, d.Rewards, len(c.Rewards)-1)
		require.Subset(t, transitions(build(t, c)), transitions(d))
	})
}

func TestOneBadValueIsFoundWhereverItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := changed(orbits(3, rapid.IntRange(5, 12).Draw(t, "length")), noSuccessors)
		at := rapid.IntRange(0, len(c.Observations)-1).Draw(t, "at")
		c.Observations[at] = float32(rapid.SampledFrom([]float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 1010, -1010}).Draw(t, "value"))
		problems := build(t, c).Check(nil)
		require.Len(t, problems, 1)
		require.Equal(t, []int{at / 3}, problems[0].Rows)
	})
}

func TestSoundRecordingsRaiseNothing(t *testing.T) {
	for _, id := range []string{"CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCarContinuous-v0"} {
		env, err := registry.Make(id, nil)
		require.NoError(t, err)
		spec, rng := env.Spec(), rand.New(rand.NewPCG(1, 2))
		c := data.Columns{ObservationSize: spec.Observation.Size(), ActionSize: spec.Action.Size(), Choices: spec.Action.N}
		obs, action := make([]float32, c.ObservationSize), make([]float32, c.ActionSize)
		for row, ended := 0, true; row < 10_000; row++ {
			if ended {
				require.NoError(t, env.Reset(uint64(row), obs))
			}
			spec.Action.Sample(rng, action)
			c.Observations, c.Actions = append(c.Observations, obs...), append(c.Actions, action...)
			outcome, err := env.Step(action, obs)
			require.NoError(t, err)
			c.Terminated, c.Truncated, ended = append(c.Terminated, outcome.Terminated), append(c.Truncated, outcome.Truncated), outcome.Ended()
		}
		assert.Empty(t, build(t, c).Check(&spec), id)
	}
}

func TestAnInvertedFlagIsNoticed(t *testing.T) {
	inverted := func(c *data.Columns) {
		for row := range c.Truncated {
			c.Truncated[row] = !c.Truncated[row]
		}
	}
	problems := build(t, changed(orbits(4, 50), noSuccessors, inverted)).Check(nil)
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Message, "over half of all")
}

// As in AntMaze, the state carries on at a goal, and each rewarded row is a terminal.
func TestGoalsThatPayKeepTheirRewards(t *testing.T) {
	text := "obs_0,action_0,reward,terminal,timeout\n"
	for row := range 200 {
		step, arrived := row%50, 0
		if step >= 20+5*(row/50) {
			arrived = 1
		}
		text += fmt.Sprintf("%d,%.3f,%d,%[3]d,%t\n", step, math.Sin(float64(row)), arrived, step == 49)
	}
	path := saveText(t, text)
	usableReward := func(d *data.Dataset) (sum float32) {
		rows, _ := d.Usable()
		for _, row := range rows {
			sum += d.Rewards[row]
		}
		return sum
	}
	problems := load(t, path).Check(nil)
	require.Len(t, problems, 1)
	require.Equal(t, "data.terminals=none", problems[0].Remedy)
	assert.Equal(t, float32(30+25+20+15), usableReward(prepare(t, path, nil)))
	assert.Equal(t, float32(90-4), usableReward(prepare(t, path, nil, problems[0].Remedy)))
	assert.NoError(t, prepare(t, path, nil).CheckRewardsAreUsable())
	assert.NoError(t, prepare(t, path, nil, problems[0].Remedy).CheckRewardsAreUsable())
	assert.ErrorContains(t, prepare(t, path, nil, "data.terminals=timeouts").CheckRewardsAreUsable(), "every reward other than 0")
}
