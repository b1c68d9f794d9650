package data_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
)

// A step is a row of a CSV log, by the names of its columns.
type step map[string]any

const walkers, walkLength = 8, 40

// walks is a sound log of three numbers that wander from random starts, with every column that a test may pick.
func walks() (steps []step) {
	rng := rand.New(rand.NewPCG(1, 2))
	for episode := range walkers {
		x := []float64{10 * rng.NormFloat64(), 10 * rng.NormFloat64(), 10 * rng.NormFloat64()}
		for t := range walkLength {
			s := step{
				"episode": episode, "step": t, "env_id": episode % 4, "action": rng.NormFloat64(), "reward": rng.Float64(),
				"done": t == walkLength-1, "timeout": t == walkLength-1, "is_first": t == 0, "t": 0.5 * float64(t),
				"timestamp": time.Unix(int64(1.7e9+60*len(steps)), 0).UTC().Format(time.DateTime),
			}
			for j := range x {
				s[fmt.Sprint("obs_", j)] = x[j]
				x[j] += 0.1 * rng.NormFloat64()
				s[fmt.Sprint("next_obs_", j)] = x[j]
			}
			steps = append(steps, s)
		}
	}
	return steps
}

const successors = " next_obs_0 next_obs_1 next_obs_2"

// saveSteps writes the observation, the action, the reward and some more columns.
func saveSteps(t *testing.T, steps []step, more string) string {
	names := strings.Fields("obs_0 obs_1 obs_2 action reward " + more)
	lines := []string{strings.Join(names, ",")}
	for _, s := range steps {
		var cells []string
		for _, name := range names {
			cells = append(cells, fmt.Sprint(s[name]))
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return saveText(t, strings.Join(lines, "\n"))
}

func edited(steps []step, edit func(row int, s step)) []step {
	for row, s := range steps {
		edit(row, s)
	}
	return steps
}

// episodesOf returns each episode's observations, in an order that does not depend on the file's.
func episodesOf(d *data.Dataset) (all [][]float32) {
	for _, e := range d.Episodes {
		all = append(all, slices.Concat(d.Observations[3*e.Start:3*e.End], d.Actions[e.Start:e.End], d.Rewards[e.Start:e.End]))
	}
	slices.SortFunc(all, slices.Compare)
	return all
}

func reversed() []step {
	steps := walks()
	slices.Reverse(steps)
	return steps
}

// interleaved has four environments take turns.
func interleaved() (steps []step) {
	for batch := range slices.Chunk(walks(), 4*walkLength) {
		for i := range batch {
			steps = append(steps, batch[i%4*walkLength+i/4])
		}
	}
	return steps
}

func shuffled() []step {
	steps := walks()
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	return steps
}

func unfilled(rows int) []step {
	return append(walks(), edited(walks()[:rows], func(_ int, s step) {
		for name := range s {
			s[name] = 0
		}
	})...)
}

func TestRowsAreReadAsTheEpisodesThatWerePlayed(t *testing.T) {
	want := episodesOf(load(t, saveSteps(t, walks(), "episode")))
	require.Len(t, want, walkers)
	ownCounts := edited(interleaved(), func(_ int, s step) { s["episode"] = s["episode"].(int) / 4 })
	for name, c := range map[string]struct {
		steps []step
		more  string
	}{
		"start flags":                   {walks(), "is_first"},
		"a counter that starts again":   {walks(), "step"},
		"joined, with successors":       {walks(), successors},
		"joined at a fixed length":      {walks(), ""},
		"reversed, by step":             {reversed(), "episode step"},
		"reversed, by step alone":       {reversed(), "step"},
		"reversed, by date":             {reversed(), "timestamp timeout"},
		"reversed, by t":                {reversed(), "episode t"},
		"reversed, by successors":       {reversed(), "episode" + successors},
		"interleaved episodes":          {interleaved(), "episode"},
		"interleaved environments":      {interleaved(), "env_id timeout"},
		"episodes counted in each":      {ownCounts, "env_id episode"},
		"interleaved, by successors":    {interleaved(), "timeout" + successors},
		"shuffled":                      {shuffled(), "episode step"},
		"shuffled dates":                {shuffled(), "episode timestamp"},
		"names in camel case":           {edited(reversed(), func(_ int, s step) { s["EpisodeID"], s["stepIndex"] = s["episode"], s["step"] }), "EpisodeID stepIndex"},
		"unfilled":                      {unfilled(300), "timeout" + successors},
		"unfilled, with episode ids":    {unfilled(300), "episode step"},
		"nearly filled":                 {unfilled(3), "timeout"},
		"a countdown":                   {edited(walks(), func(_ int, s step) { s["step"] = walkLength - s["step"].(int) }), "step timeout"},
		"a duration that is named time": {edited(walks(), func(_ int, s step) { s["time"] = s["reward"] }), "episode time"},
		"ids that come back":            {edited(walks(), func(_ int, s step) { s["episode"] = s["episode"].(int) % 2 }), "episode step"},
		"a start that is a time":        {edited(walks(), func(_ int, s step) { s["episode_start"] = 100 + s["episode"].(int) }), "episode episode_start"},
		"a recipe's step":               {edited(walks(), func(_ int, s step) { s["step"] = s["step"].(int) / 7 % 3 }), "episode step"},
	} {
		t.Run(name, func(t *testing.T) {
			d := prepare(t, saveSteps(t, c.steps, c.more), nil)
			assert.Equal(t, slices.Repeat([]int{walkLength}, walkers), lengths(d))
			assert.True(t, assert.ObjectsAreEqual(want, episodesOf(d)))
		})
	}
}

func TestMovedRowsAreNamedByTheirLineInTheFile(t *testing.T) {
	steps := reversed()
	steps[5]["reward"] = math.NaN()
	_, err := data.Prepare([]string{saveSteps(t, steps, "episode step")}, data.Options{}, nil)
	assert.ErrorContains(t, err, "row 5 (line 7)")
}

func TestDroppedRowsLeaveNoHoleBetweenFiles(t *testing.T) {
	paths := []string{saveSteps(t, unfilled(50), "episode"), saveSteps(t, reversed(), "episode step"+successors)}
	d, err := data.Prepare(paths, data.Options{}, nil)
	require.NoError(t, err)
	assert.Len(t, d.Rewards, 2*walkers*walkLength)
	assert.Equal(t, load(t, saveSteps(t, walks(), "episode")).Sources[0].Hash, d.Sources[0].Hash)
	assert.Equal(t, load(t, saveSteps(t, walks(), "episode"+successors)).Sources[0].Hash, d.Sources[1].Hash)
}

func TestAMissingRowJoinsNothing(t *testing.T) {
	d := prepare(t, saveSteps(t, slices.Delete(walks(), 10, 12), "episode step"), nil)
	assert.Equal(t, []int{10, 28, 40}, lengths(d)[:3])
}

func walkTask() *envs.Spec {
	return &envs.Spec{ID: "Walk", Observation: envs.Unbounded(3), Action: envs.Symmetric(10), MaxSteps: walkLength}
}

func TestTimeLimitsAreToldFromTrueEndings(t *testing.T) {
	every := func(n int) []step { return edited(walks(), func(row int, s step) { s["done"] = row%n == n-1 }) }
	resets := func(steps []step) []step { // without these, the state would carry on through the terminals
		episode := 0.0
		return edited(steps, func(_ int, s step) {
			if s["obs_0"] = s["obs_0"].(float64) + 50*math.Sin(episode); s["done"] == true {
				episode++
			}
		})
	}
	for name, c := range map[string]struct {
		steps     []step
		more      string
		task      *envs.Spec
		terminals int
	}{
		"all at the limit":     {walks(), "done", nil, 0},
		"done beside timeouts": {edited(walks(), func(row int, s step) { s["done"] = s["done"] == true || row == 5 }), "done timeout", nil, 1},
		"one, at the task's":   {walks()[:walkLength+5], "done", walkTask(), 0},
		"one, with no task":    {walks()[:walkLength+5], "done", nil, 1},
		"one-step episodes":    {every(1), "done", nil, walkers * walkLength},
		"five-step episodes":   {resets(every(5)), "done", nil, walkers * walkLength / 5},
		"a clock in the state": {edited(walks(), func(_ int, s step) { s["obs_2"] = s["step"] }), "done", nil, walkers},
		"a payoff at the end": {edited(walks(), func(_ int, s step) {
			s["reward"] = map[bool]any{true: s["obs_0"], false: 0}[s["done"] == true]
		}), "done", nil, walkers},
	} {
		t.Run(name, func(t *testing.T) {
			path := saveSteps(t, c.steps, c.more)
			assert.Equal(t, c.terminals, *prepare(t, path, c.task).Info().Terminals)

			// What the user has kept is not doubted again after a conversion.
			kept := prepare(t, path, c.task, "data.endings=keep")
			assert.Equal(t, load(t, path).Terminated, kept.Terminated)
			require.NoError(t, kept.WriteD4RL(path))
			assert.Equal(t, kept.Terminated, prepare(t, path, c.task).Terminated)
		})
	}
}

func TestAuditLeavesTheOriginalAsItIs(t *testing.T) {
	path := saveSteps(t, edited(walks(), func(row int, s step) { s["action"] = 10.5 * math.Cos(float64(row)) }), "done")
	d := load(t, path)
	mended := d.Audit(walkTask())
	assert.Equal(t, load(t, path).Columns, d.Columns)
	assert.Equal(t, []float32{10, 10.5}, []float32{mended.Actions[0], d.Actions[0]})
	assert.Equal(t, d.Sources[0].Hash, mended.Sources[0].ReadHash)
	assert.Len(t, mended.Problems, 2)
	assert.Equal(t, mended.Problems, mended.Audit(walkTask()).Problems)
}

func TestDoubtsStopAndEitherSettingSettlesThem(t *testing.T) {
	const rows = walkers * walkLength
	with := func(more string, edit func(row int, s step)) string { return saveSteps(t, edited(walks(), edit), more) }

	for name, edit := range map[string]func(row int, s step){
		"in a few rows": func(row int, s step) { s["obs_1"] = map[bool]any{true: -9999, false: s["obs_1"]}[row/3 == 5] },
		"in a third": func(row int, s step) {
			s["obs_1"] = map[bool]any{true: -999, false: s["obs_1"]}[row >= 15 && row < 120]
		},
		"a short one":      func(row int, s step) { s["obs_1"] = map[bool]any{true: -99, false: s["reward"]}[row == 15] },
		"among watts":      func(row int, s step) { s["obs_1"] = map[bool]any{true: -9999, false: 10 * row}[row == 15] },
		"among kilowatts":  func(row int, s step) { s["obs_1"] = map[bool]any{true: -9999, false: 3000 * row}[row == 15] },
		"beside one value": func(row int, s step) { s["obs_1"] = map[bool]any{true: -9999, false: 300}[row == 15] },
		"a spike":          func(row int, s step) { s["obs_1"] = map[bool]any{true: 1.234e6, false: s["obs_1"]}[row == 15] },
	} {
		got := requireDoubted(t, with("episode", edit), nil, "obs_1: far from all other values, as a sentinel or a glitch is, in row 15")
		assert.Less(t, got.remedied.Len(), rows, name)
		assert.Equal(t, rows, got.kept.Len(), name)
	}

	got := requireDoubted(t, with("episode", func(row int, s step) { s["action"] = math.Cos(float64(row)) }), walkTask(), "scaled")
	assert.Equal(t, []float32{10, 1}, []float32{got.remedied.Actions[0], got.kept.Actions[0]})

	got = requireDoubted(t, with("episode", func(int, step) {}), nil, "also the reward", "data.observations=[obs_*,reward]")
	assert.Equal(t, []int{3, 4}, []int{got.remedied.ObservationSize, got.kept.ObservationSize})

	got = requireDoubted(t, with("episode", func(row int, s step) { s["obs_0"] = 1.7e9 + float64(row) }), nil, "obs_0: varies by 92.4")
	assert.Equal(t, []int{2, 3}, []int{got.remedied.ObservationSize, got.kept.ObservationSize})
	prepare(t, with("episode", func(row int, s step) { s["obs_0"], s["obs_1"] = 1.7e9+3600*float64(row), 0.3+1e-16*float64(row%2) }), nil)

	got = requireDoubted(t, with("was_reset", func(_ int, s step) { s["was_reset"] = s["done"] }), nil, "was_reset: is not used")
	assert.Len(t, got.remedied.Episodes, walkers)
	assert.Empty(t, prepare(t, with("terminal_volts episode", func(_ int, s step) { s["terminal_volts"] = "high" }), nil).Problems)

	// Beside a flag that is never set, the state's leaps show what another column means.
	for name, c := range map[string]struct {
		value  func(s step) any
		remedy string
	}{
		"run":        {func(s step) any { return fmt.Sprint("R", s["episode"]) }, "data.episode=run"},
		"reset":      {func(s step) any { return s["is_first"] }, "data.starts=reset"},
		"time_limit": {func(s step) any { return s["timeout"] }, "data.timeouts=time_limit"},
		"not_done":   {func(s step) any { return s["timeout"] == false }, "data.terminals=not_done==0"},
	} {
		path := with("terminal "+name, func(_ int, s step) { s["terminal"], s[name] = 0, c.value(s) })
		requireDoubted(t, path, nil, c.remedy)
		assert.Equal(t, slices.Repeat([]int{walkLength}, walkers), lengths(load(t, path, c.remedy)), name)
	}
	prepare(t, with("timeout batch", func(row int, s step) { s["batch"] = row / 7 }), nil)

	got = requireDoubted(t, with("done", func(row int, s step) { s["done"] = row > 0 && s["is_first"] == true }), nil, "done: is set on the first row")
	assert.Equal(t, slices.Repeat([]int{walkLength}, walkers), lengths(got.remedied))
	requireDoubted(t, saveSteps(t, reversed(), "timeout"), nil, "if the newest row is first")

	got = requireDoubted(t, with("episode action_grip", func(_ int, s step) { s["action_grip"] = 0.5 }), nil, "action_grip")
	assert.Equal(t, []int{2, 1}, []int{got.remedied.ActionSize, got.kept.ActionSize})

	got = requireDoubted(t, saveSteps(t, interleaved(), "step timeout"), nil, "each step on 4 rows")
	assert.Equal(t, slices.Repeat([]int{walkLength}, walkers), lengths(got.remedied))

	got = requireDoubted(t, saveSteps(t, interleaved(), "timeout"), nil, "resemble those 4 rows later")
	assert.Equal(t, slices.Repeat([]int{walkLength}, walkers), lengths(got.remedied))

	got = requireDoubted(t, saveSteps(t, reversed(), "episode done"), nil, "done: is set on the first row")
	assert.Equal(t, []int{walkers, 2 * walkers}, []int{len(got.remedied.Episodes), len(got.kept.Episodes)})

	got = requireDoubted(t, with("episode", func(row int, s step) { s["action"] = float64(row%5) / 4 }), walkTask(), "keep to [0, 1]")
	assert.Equal(t, []float32{-10, -5, 0, 5, 10}, got.remedied.Actions[:5])

	got = requireDoubted(t, with("episode obs_action", func(_ int, s step) { s["obs_action"] = s["action"] }), nil, "equals the step's own action")
	assert.Equal(t, []int{3, 4}, []int{got.remedied.ObservationSize, got.kept.ObservationSize})
	prepare(t, with("episode obs_action", func(row int, s step) { s["obs_action"], s["action"] = (row-1)/9, row/9 }), nil)

	got = requireDoubted(t, with("timeout", func(_ int, s step) { s["timeout"] = s["timeout"] == false }), nil, "inverted")
	assert.Less(t, len(got.remedied.Episodes), len(got.kept.Episodes))
}

func TestTheAuditIgnoresUnits(t *testing.T) {
	for name, edit := range map[string]func(row int, s step){
		"sound":           func(int, step) {},
		"sparse":          func(row int, s step) { s["reward"], s["obs_2"] = float64(row/300*1000), float64(row/310*5000) },
		"a crash's cost":  func(row int, s step) { s["reward"] = map[bool]any{true: -1000.0, false: s["reward"]}[row == 9] },
		"sentinel":        func(row int, s step) { s["obs_1"] = map[bool]any{true: -9999.0, false: s["obs_1"]}[row == 9] },
		"blurred":         func(row int, s step) { s["obs_1"] = 1.7e9 + float64(row) },
		"wrong successor": func(row int, s step) { s["next_obs_0"] = map[bool]any{true: 0.5, false: s["next_obs_0"]}[row == 9] },
	} {
		judge := func(scale, rewardScale float64) (found []string) {
			steps := edited(edited(walks(), edit), func(_ int, s step) {
				for _, name := range strings.Fields("obs_0 obs_1 obs_2" + successors) {
					s[name] = scale * s[name].(float64)
				}
				s["reward"] = rewardScale * s["reward"].(float64)
			})
			for _, more := range []string{"", "done" + successors} {
				for _, p := range load(t, saveSteps(t, steps, more)).Audit(nil).Problems {
					found = append(found, fmt.Sprint(p.Severity, p.Column, p.Rows, p.Repaired))
				}
			}
			return found
		}
		want := judge(1, 1)
		assert.Equal(t, name == "sentinel" || name == "blurred", strings.Contains(fmt.Sprint(want), "error"), name)
		assert.Equal(t, want, judge(0x1p-40, 1024), name)
		assert.Equal(t, want, judge(0x1p40, 1e6), name)
	}
}

func TestBestIsNotFooledByLengths(t *testing.T) {
	type episode struct {
		length     int
		reward     float32
		terminated bool
	}
	for name, episodes := range map[string][]episode{ // the second is the best
		"fragments of costs":        {{3, -20, false}, {200, -1, false}, {3, -20, false}, {200, -3, false}},
		"a lucky fragment":          {{1, -0.5, false}, {200, -1, false}, {200, -3, false}},
		"ending early is the point": {{30, -1, true}, {10, -2, true}, {2, -1, false}, {50, -1, false}},
		"ending early is failure":   {{10, 3, true}, {100, 1, false}, {2, 3, false}, {40, 2, true}},
		"failures with no flag":     {{10, 1, false}, {100, 1, false}, {40, 1, false}},
	} {
		c := data.Columns{ObservationSize: 1, ActionSize: 1}
		for i, e := range episodes {
			for step := range e.length {
				c.Observations, c.Actions, c.Rewards = append(c.Observations, float32(i)), append(c.Actions, 0), append(c.Rewards, e.reward)
				c.Terminated, c.Truncated = append(c.Terminated, step == e.length-1 && e.terminated), append(c.Truncated, step == e.length-1)
			}
		}
		d := build(t, c)
		assert.Equal(t, d.Episodes[1:2], d.Best(0.01).Episodes, name)
	}
}
