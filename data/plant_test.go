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
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/data"
)

const costsTable = "obs_temp,Set point (C),action,cost,a-b,q[0],tank.level\n60,62,-3,5,7,1,4\n63,62,2,0,8,2,6\n"

func TestRewardsAreExpressions(t *testing.T) {
	path := saveText(t, costsTable)
	for expression, want := range map[string][]float32{
		"-cost": {-5, 0},
		`-(obs_temp-"Set point (C)")**2 - 0.5*abs(action)`: {-5.5, -2},
		"-action**2":                            {-9, -4},
		"obs_temp > `set point (c)` ? -1 : 1/2": {0.5, -1},
		"-10*(cost > 0 and not (action > 0))":   {-10, 0},
		"61 < obs_temp < 70":                    {0, 1},
		"max(0, action, cost - 4) + action % 2": {2, 2},
		"a-b":                                   {7, 8},
		"'a-b' - q[0] * sqrt(tank.level ^ 2)":   {3, -4},
		"(obs_temp + 1e9) - 1e9":                {60, 63},
		"if cost == 0 { 0 } else { 10 / cost }": {2, 0},
	} {
		d := prepare(t, path, nil, "data.rewards="+expression, "data.observations=obs_temp")
		assert.Equal(t, want, d.Rewards, expression)
		assert.Empty(t, d.Problems, expression)
	}
	for expression, want := range map[string]string{
		"-cots":                    `unknown column "cots"; did you mean "cost"`,
		"cots":                     "did you mean data.rewards=-cost?",
		"obs_temp - Set point (C)": `put the name in quotes, as "Set point (C)"`,
		"2*a-b":                    `put the name in quotes, as "a-b"`,
		"sqr(cost)":                `did you mean "sqrt"`,
		"-(cost":                   "neither a column nor an expression",
		"1+1":                      "uses no column",
		"[cost]":                   "is not arithmetic",
		"cost[1]":                  "there is no cost[1]",
		"1/cost":                   "1/cost: not finite in row 1 (line 3)",
	} {
		_, err := data.Prepare([]string{path}, keys(t, "data.rewards="+expression, "data.bad_rows=blanks"), nil)
		assert.ErrorContains(t, err, want, expression)
	}

	alike := saveText(t, "obs,action,obs_action\n5,2,9\n")
	assert.Equal(t, []float32{3}, load(t, alike, "data.rewards=obs-action").Rewards)

	twoSteps := saveD4RL(t, twoEpisodes())
	assert.Equal(t, []float32{10, 10, 10, 10, 10}, load(t, twoSteps, "data.rewards=observations[1] - rewards").Rewards)
	requireRefused(t, []string{twoSteps}, []string{"data.rewards=rewards - actions"}, "one number a step")
}

func TestACostIsNeverOfferedAsAReward(t *testing.T) {
	path := saveText(t, costsTable)
	assert.Contains(t, load(t, path).RewardAdvice(), "data.rewards=-cost")
	assert.Equal(t, "data.rewards=-cost", prepare(t, path, nil, "data.rewards=cost", "data.observations=obs_temp").Problems[0].Remedy)
	got := requireDoubted(t, path, nil, "cost: is an observation and also the reward", "data.rewards=-cost", "data.observations=[obs_temp,cost]")
	assert.Equal(t, 1, got.remedied.ObservationSize)
	prepare(t, path, nil, "data.rewards=-obs_temp")
}

const plantRows = 600

// plantStart is soon before the 13th, which shows that the day is no month.
var plantStart = time.Date(2026, 3, 12, 0, 0, 0, 0, time.UTC)

// plant is a continuing log with a row each five minutes, whose first observation counts them.
func plant() (steps []step) {
	rng := rand.New(rand.NewPCG(5, 6))
	for row := range plantRows {
		steps = append(steps, step{
			"obs_0": row, "obs_1": math.Sin(float64(row) / 9), "obs_2": 4, "action": rng.Float64(), "reward": rng.Float64(),
			"cost": 1e5 * rng.Float64(), "at": plantStart.Add(time.Duration(row) * 5 * time.Minute),
		})
	}
	return steps
}

func at(s step) time.Time { return s["at"].(time.Time) }

func inLayout(layout string) func(time.Time) any {
	return func(t time.Time) any { return `"` + t.Format(layout) + `"` }
}

// saveTimed writes the times to the column "when".
func saveTimed(t *testing.T, steps []step, write func(time.Time) any, more string) string {
	return saveSteps(t, edited(steps, func(_ int, s step) { s["when"] = write(at(s)) }), "when "+more)
}

func counted(d *data.Dataset) (rows []int) {
	for row := range d.Len() {
		rows = append(rows, int(d.Observations[3*row]))
	}
	return rows
}

func TestTimesAreReadAsLoggersWriteThem(t *testing.T) {
	for name, write := range map[string]func(time.Time) any{
		"ISO":         inLayout("2006-01-02T15:04:05"),
		"ISO, in UTC": inLayout("2006-01-02T15:04:05.000Z"),
		"an offset that changes": func(t time.Time) any {
			return t.In(time.FixedZone("", 3600*(t.Day()-11))).Format("2006-01-02 15:04:05.000000-07:00")
		},
		"day first":    inLayout("02/01/2006 15:04"),
		"points":       inLayout("02.01.2006 15:04:05"),
		"month first":  inLayout("1/2/2006 3:04 PM"),
		"month's name": inLayout("02-Jan-06 15:04:05"),
		"digits":       inLayout("20060102150405"),
		"no midnight":  func(t time.Time) any { return strings.TrimSuffix(t.Format("1/2/06 15:04"), " 00:00") },
		"seconds":      func(t time.Time) any { return t.Unix() },
		"milliseconds": func(t time.Time) any { return t.UnixMilli() },
		"microseconds": func(t time.Time) any { return t.UnixMicro() },
		"nanoseconds":  func(t time.Time) any { return t.UnixNano() },
		"serial":       func(t time.Time) any { return fmt.Sprintf("%.6f", 25569+float64(t.Unix())/86400) },
	} {
		steps := slices.Delete(plant(), 100, 101)
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
		d := prepare(t, saveTimed(t, steps, write, ""), nil, "data.time=when")
		assert.Equal(t, []int{100, 499}, lengths(d), name)
		assert.True(t, slices.IsSorted(counted(d)), name)
		assert.Equal(t, 5*time.Minute, d.Period, name)
		assert.True(t, d.Continuing(), name)
	}
}

func TestDayAndMonthAreNotGuessed(t *testing.T) {
	daily := edited(plant()[:12], func(row int, s step) { s["at"] = time.Date(2026, 2, 1+row, 0, 0, 0, 0, time.UTC) })
	path := saveTimed(t, daily, inLayout("02/01/2006"), "")
	requireRefused(t, []string{path}, []string{"data.time=when"}, `"01/02/2026"`, "data.date_order=dmy", "data.date_order=mdy")
	assert.Equal(t, 24*time.Hour, load(t, path, "data.time=when", "data.date_order=dmy").Period)
	assert.Equal(t, 31*24*time.Hour, load(t, path, "data.time=when", "data.date_order=mdy").Period)
	assert.Equal(t, 24*time.Hour, load(t, saveTimed(t, daily, inLayout("02.01.2006"), ""), "data.step=when").Period)
}

func TestNoTransitionSpansABreakInTime(t *testing.T) {
	shift := func(by func(row int) time.Duration) []step {
		return edited(plant(), func(row int, s step) { s["at"] = at(s).Add(by(row)) })
	}
	from := func(first int, by time.Duration) []step {
		return shift(func(row int) time.Duration { return time.Duration(min(1, row/first)) * by })
	}
	byTime := func(steps []step) []step {
		return slices.SortedStableFunc(slices.Values(steps), func(a, b step) int { return at(a).Compare(at(b)) })
	}
	newestFirst := from(300, -time.Hour)
	slices.Reverse(newestFirst)
	units := edited(from(300, -25*time.Hour), func(row int, s step) { s["unit"] = []string{"A", "B"}[row/300] })
	for name, c := range map[string]struct {
		steps []step
		key   string
		want  []int
	}{
		"jitter":               {shift(func(row int) time.Duration { return time.Duration(row*row%7) * 10 * time.Second }), "", []int{600}},
		"a late stamp":         {shift(func(row int) time.Duration { return map[int]time.Duration{50: 4 * time.Minute}[row] }), "", []int{600}},
		"summer time starts":   {from(300, time.Hour), "", []int{300, 300}},
		"summer time ends":     {from(300, -time.Hour), "", []int{300, 300}},
		"and newest first":     {newestFirst, "", []int{300, 300}},
		"and sorted":           {byTime(from(300, -time.Hour)), "", slices.Concat([]int{289}, slices.Repeat([]int{1}, 22), []int{289})},
		"exports that overlap": {append(plant()[:400], plant()[250:]...), "", []int{600}},
		"exports out of order": {append(plant()[400:], plant()[:400]...), "", []int{600}},
		"a stamp twice":        {from(300, -5*time.Minute), "", []int{300, 300}},
		"units in turn":        {units, "", []int{300, 300}},
		"units side by side":   {byTime(units), "data.env_id=unit", []int{300, 300}},
		"or as episodes":       {byTime(units), "data.episode=unit", []int{300, 300}},
		"gaps that are kept":   {from(300, time.Hour), "data.jumps=keep", []int{600}},
	} {
		d := prepare(t, saveTimed(t, c.steps, inLayout(time.DateTime), "unit"), nil, strings.Fields("data.time=when "+c.key)...)
		assert.Equal(t, c.want, lengths(d), name)
		order := counted(d)
		rows, next := d.Usable()
		for i, row := range rows {
			require.Equal(t, order[row]+1, order[next[i]], name)
		}
	}
	requireRefused(t, []string{saveTimed(t, byTime(units), inLayout(time.DateTime), "unit")}, []string{"data.time=when"}, "data.env_id", "unit")
	events := shift(func(row int) time.Duration { return time.Duration(row/3*13+row%3*(row%3)) * time.Hour })
	requireRefused(t, []string{saveTimed(t, events, inLayout(time.DateTime), "")}, []string{"data.time=when"}, "no regular step")

	stamped := edited(interleaved()[:4*walkLength], func(row int, s step) { s["timestamp"], s["unit"] = walks()[row/4]["timestamp"], row%4 })
	requireDoubted(t, saveSteps(t, stamped, "timestamp unit"), nil, "these are not used: unit")

	found := edited(from(300, time.Hour), func(_ int, s step) { s["timestamp"] = at(s).Format(time.DateTime) })
	assert.Equal(t, []int{300, 300}, lengths(prepare(t, saveSteps(t, found, "timestamp"), nil)))
	assert.Equal(t, []int{600}, lengths(prepare(t, saveSteps(t, found, "timestamp"), nil, "data.time=none")))
	for _, more := range []string{"t timeout", "t episode", "t", "t is_first"} {
		d := prepare(t, saveSteps(t, walks(), more), nil, "data.time=t")
		assert.Equal(t, episodesOf(load(t, saveSteps(t, walks(), "episode"))), episodesOf(d), more)
		assert.Zero(t, d.Period)
	}
}

func TestOnlyAFewBlanksAreCut(t *testing.T) {
	with := func(column string, value any, rows ...int) string {
		return saveSteps(t, edited(plant(), func(row int, s step) {
			if s["when"] = at(s).Unix(); slices.Contains(rows, row) {
				s[column] = value
			}
		}), "cost when")
	}
	args := []string{"data.bad_rows=blanks", "data.time=when", "data.rewards=cost > 50 ? -1 : 0", "data.observations=[obs_*]"}
	for _, column := range []string{"obs_1", "action", "cost", "when"} {
		for _, mode := range []string{"data.bad_rows=blanks", "data.bad_rows=cut"} {
			d := prepare(t, with(column, "", 100, 300), nil, append(args, mode)...)
			assert.Equal(t, []int{100, 199, 299}, lengths(d), column)
			require.Len(t, d.Problems, 1, column)
			p := d.Problems[0]
			assert.Equal(t, []any{column, 100, 2, true}, []any{p.Column, p.Rows[0], p.Count, p.Repaired})
		}
		_, err := data.Prepare([]string{with(column, "", counted(load(t, with("", nil)))[:31]...)}, keys(t, args...), nil)
		assert.ErrorContains(t, err, column+": ")
	}
	for _, column := range []string{"obs_1", "cost"} {
		got := requireDoubted(t, with(column, -9999, 100), nil, column+": far from all other values", args...)
		assert.Equal(t, []int{100, 499}, lengths(got.remedied))
	}
	requireRefused(t, []string{with("when", "noon", 7)}, args, `row 7 (line 9): "noon" is no time`)
}

func TestSplitHoldsOutStretchesOfAContinuingLog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, share := rapid.IntRange(4, 5000).Draw(t, "rows"), rapid.Float64Range(0.01, 0.99).Draw(t, "share")
		c := data.Columns{ObservationSize: 1, ActionSize: 1}
		for row := range rows {
			c.Observations, c.Actions, c.Rewards = append(c.Observations, float32(row)), append(c.Actions, 0), append(c.Rewards, 1)
		}
		d := build(t, c)
		train, held, err := d.Split(share, rapid.Uint64().Draw(t, "seed"))
		require.NoError(t, err)
		require.InDelta(t, share*float64(rows), held.Len(), 2)
		require.LessOrEqual(t, len(held.Episodes), 10)
		covered := 0
		for _, e := range slices.SortedFunc(slices.Values(slices.Concat(train.Episodes, held.Episodes)), func(a, b data.Episode) int { return a.Start - b.Start }) {
			require.Equal(t, []any{covered, float64(e.Len()), true}, []any{e.Start, e.Return, held.Truncated[e.End-1]})
			covered = e.End
		}
		require.Equal(t, rows, covered)
		require.Equal(t, rows-1, slices.Index(d.Truncated, true), "the original is as it was")
	})
	withGap := prepare(t, saveTimed(t, slices.Delete(plant(), 300, 400), inLayout(time.DateTime), ""), nil, "data.time=when")
	_, held, err := withGap.Split(0.1, 0)
	require.NoError(t, err)
	assert.Equal(t, 50, held.Len())
}
