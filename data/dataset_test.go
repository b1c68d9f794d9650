package data_test

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/space"
)

func TestATimeoutWithoutASuccessorIsNotUsable(t *testing.T) {
	d := build(t, data.Columns{
		ObservationSize: 1, ActionSize: 1, Observations: make([]float32, 6), Actions: make([]float32, 6),
		Truncated:  []bool{false, false, true, false, false, false},
		Terminated: []bool{false, false, false, false, false, true},
	})
	rows, next := d.Usable()
	assert.Equal(t, []int32{0, 1, 3, 4, 5}, rows)
	assert.Equal(t, []int32{1, 2, 4, 5, 5}, next)
}

func TestStatistics(t *testing.T) {
	d := build(t, twoEpisodes())
	mean, std := d.ObservationMoments()
	assert.Equal(t, []float32{2, 12, 22}, mean)
	assert.InDeltaSlice(t, []float32{math.Sqrt2, math.Sqrt2, math.Sqrt2}, std, 1e-6)
	assert.Equal(t, data.Summary{Min: 3, Mean: 5, Max: 7, Histogram: []int{1, 0, 0, 0, 0, 0, 0, 0, 0, 1}}, d.Returns())

	best := d.Best(0.5)
	mean, _ = best.ObservationMoments()
	low, high := best.ActionRange()
	assert.Equal(t, []float32{3.5, 13.5, 23.5}, mean)
	assert.Equal(t, [][]float32{{0.375, -0.5}, {0.5, -0.375}}, [][]float32{low, high})
	assert.Equal(t, 7.0, *best.Info().RewardSum)
}

func TestNewRefusesSlicesThatDisagree(t *testing.T) {
	for want, change := range map[string]func(*data.Columns){
		"Rewards has 4":          func(c *data.Columns) { c.Rewards = c.Rewards[1:] },
		"Observations has 14":    func(c *data.Columns) { c.Observations = c.Observations[1:] },
		"Truncated has 4":        func(c *data.Columns) { c.Truncated = c.Truncated[1:] },
		"ObservationSize is 0":   func(c *data.Columns) { c.ObservationSize = 0 },
		"Choices 2":              func(c *data.Columns) { c.Choices = 2 },
		"no observations":        func(c *data.Columns) { c.Observations = nil },
		"ObservationParts has 1": parts(part("x", 1)),
	} {
		_, err := data.New(changed(twoEpisodes(), change))
		assert.ErrorContains(t, err, want)
	}
}

// drawLog draws a log whose observation is its row's number plus an offset, and whose successor,
// if stored, is one more.
func drawLog(t *rapid.T, offset int) data.Columns {
	c := data.Columns{ObservationSize: 1, ActionSize: 1}
	withNext := rapid.Bool().Draw(t, "successors")
	for row, end := range rapid.SliceOfN(rapid.SampledFrom([]byte("....tTb")), 1, 30).Draw(t, "ends") {
		c.Observations, c.Actions, c.Rewards = append(c.Observations, float32(offset+row)), append(c.Actions, 0.5), append(c.Rewards, float32(row%3))
		c.Terminated, c.Truncated = append(c.Terminated, end == 'T' || end == 'b'), append(c.Truncated, end == 't' || end == 'b')
		if withNext {
			c.NextObservations = append(c.NextObservations, float32(offset+row+1))
		}
	}
	return c
}

// A transition is what a learner sees. The successor of a terminal row is never used.
type transition struct {
	observation, successor, reward float32
	terminated                     bool
}

func transitions(d *data.Dataset) (all []transition) {
	rows, next := d.Usable()
	for i, row := range rows {
		step := transition{d.Observations[row], d.Observations[next[i]], d.Rewards[row], d.Terminated[row]}
		if d.NextObservations != nil {
			step.successor = d.NextObservations[row]
		}
		if step.terminated {
			step.successor = 0
		}
		all = append(all, step)
	}
	return all
}

func TestMergingAndConvertingKeepEveryTransition(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var paths []string
		var want []transition
		for i, name := range []string{"a", "b"} {
			c := drawLog(t, 100*i)
			for row, x := range c.Observations {
				if c.Terminated[row] {
					want = append(want, transition{x, 0, c.Rewards[row], true})
				} else if c.NextObservations != nil || !c.Truncated[row] && row+1 < len(c.Rewards) {
					want = append(want, transition{x, x + 1, c.Rewards[row], false})
				}
			}
			paths = append(paths, filepath.Join(dir, name))
			require.NoError(t, build(t, c).WriteD4RL(paths[i]))
		}
		merged, err := data.Load(paths, data.Options{})
		require.NoError(t, err)
		require.Equal(t, want, transitions(merged))
		require.Equal(t, load(t, paths[1]).Sources[0].Hash, merged.Sources[1].Hash)

		if out := filepath.Join(dir, "out"); want != nil && rapid.Bool().Draw(t, "minari") {
			require.NoError(t, merged.WriteMinari(out))
			require.Equal(t, want, transitions(load(t, out)))
		} else if want != nil {
			require.NoError(t, merged.WriteD4RL(out+".h5"))
			require.Equal(t, want, transitions(load(t, out+".h5")))
		}
	})
}

func TestSplitHoldsOutWholeEpisodes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, share, seed := build(t, drawLog(t, 0)), rapid.Float64Range(0.01, 0.99).Draw(t, "share"), rapid.Uint64().Draw(t, "seed")
		train, held, err := d.Split(share, seed)
		if len(d.Episodes) == 1 {
			require.Equal(t, d.Len() < 4, err != nil, "stretches are held out, if there are the rows")
			return
		}
		require.NoError(t, err)
		require.NotEmpty(t, train.Episodes)
		require.InDelta(t, share*float64(len(d.Episodes)), len(held.Episodes), 1)
		require.ElementsMatch(t, d.Episodes, slices.Concat(train.Episodes, held.Episodes))
		require.ElementsMatch(t, transitions(d), slices.Concat(transitions(train), transitions(held)))
		_, again, _ := d.Split(share, seed)
		require.Equal(t, held.Episodes, again.Episodes)
	})
	d := build(t, orbits(20, 30))
	_, a, _ := d.Split(0.3, 1)
	_, b, _ := d.Split(0.3, 2)
	assert.NotEqual(t, a.Episodes, b.Episodes)
}

func TestHashFollowsEveryColumn(t *testing.T) {
	hashes := map[string]bool{}
	for i, change := range []func(*data.Columns){
		func(*data.Columns) {}, noSuccessors, noRewards, parts(part("x", 3)),
		func(c *data.Columns) { c.Observations[14]++ },
		func(c *data.Columns) { c.NextObservations[14]++ },
		func(c *data.Columns) { c.Actions[0]++ },
		func(c *data.Columns) { c.Rewards[4]++ },
		func(c *data.Columns) { c.Terminated[4] = true },
		func(c *data.Columns) { c.Truncated[0] = true },
	} {
		c := changed(twoEpisodes(), change)
		hash := build(t, c).Sources[0].Hash
		assert.Equal(t, hash, load(t, saveD4RL(t, c)).Sources[0].Hash)
		hashes[hash] = true
		assert.Len(t, hashes, i+1)
	}
}

func TestHashStaysWhatRunsHaveRecorded(t *testing.T) {
	assert.Equal(t, "431d6d6357d870a0f4e22ca9126eace25d92081a5b32516db08e42b4270e2b68", build(t, twoEpisodes()).Sources[0].Hash)
}

func TestWrittenFilesKeepNamesAndChoices(t *testing.T) {
	for _, n := range []int{0, 7} {
		c := changed(twoEpisodes(), choices(n), parts(part("z [m/s]", 1), part("a", 2)), func(c *data.Columns) { c.ActionParts = space.Fields{part("gear", 1)} })
		assert.Equal(t, c, load(t, saveD4RL(t, c)).Columns)
		dir := t.TempDir()
		require.NoError(t, build(t, c).WriteMinari(dir))
		got := load(t, dir).Columns
		got.ActionLow, got.ActionHigh = nil, nil
		assert.Equal(t, c, got)
	}
}

func TestFilesThatDisagreeAreRefused(t *testing.T) {
	first := saveD4RL(t, twoEpisodes())
	for want, change := range map[string]func(*data.Columns){
		"have size 3 (x: 3); if they are the same things in the same order, set data.match=order": parts(part("x", 3)),
		"actions: have size 1": choices(3),
		"data.rewards=none":    noRewards,
	} {
		requireRefused(t, []string{first, saveD4RL(t, changed(twoEpisodes(), change))}, nil, want, first)
	}
	_, err := data.Load([]string{first, saveD4RL(t, changed(twoEpisodes(), noRewards))}, keys(t, "data.rewards=none"))
	require.NoError(t, err)
	both := []string{saveD4RL(t, changed(twoEpisodes(), choices(0))), saveD4RL(t, changed(twoEpisodes(), choices(3)))}
	requireRefused(t, both, nil, "discrete", "continuous", "data.action_type")
}

func TestFilesThatAreNoDataset(t *testing.T) {
	whole, err := os.ReadFile(saveD4RL(t, twoEpisodes()))
	require.NoError(t, err)
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "gone.h5"):     "no such file",
		t.TempDir():                               "a folder",
		saveText(t, ""):                           "empty",
		saveText(t, "<html>\nNot found, sorry\n"): "not an HDF5 file",
		saveText(t, "\x80\x04\x95\x00\x00"):       "not an HDF5 file",
		saveText(t, "PK\x03\x04 and no more"):     "truncated",
		saveText(t, string(whole[:len(whole)/2])): "truncated",
		saveText(t, string(whole[:6])):            "truncated",
	} {
		requireRefused(t, []string{path}, nil, want)
	}
}

func TestAFailedWriteLosesNothing(t *testing.T) {
	dir := t.TempDir()
	good, bad := build(t, twoEpisodes()), build(t, changed(twoEpisodes(), choices(2)))
	for name, write := range map[string]func(*data.Dataset, string) error{"a": (*data.Dataset).WriteD4RL, "b": (*data.Dataset).WriteMinari} {
		require.NoError(t, write(good, filepath.Join(dir, name)))
		require.ErrorContains(t, write(bad, filepath.Join(dir, name)), "not one of the choices, 0 to 1")
		require.Error(t, write(bad, filepath.Join(dir, "new")))
		assert.Equal(t, good.Actions, load(t, filepath.Join(dir, name)).Actions)
	}
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	assert.Len(t, left, 2)

	notes := filepath.Join(dir, "b", "data", "notes.txt")
	require.NoError(t, os.WriteFile(notes, nil, 0o600))
	require.ErrorContains(t, good.WriteMinari(filepath.Join(dir, "b")), "notes.txt")
	assert.FileExists(t, notes)
}

func TestMergingAllocatesLittleMoreThanTheTable(t *testing.T) {
	path := saveD4RL(t, orbits(300, 1000))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	d, err := data.Load([]string{path, path, path}, data.Options{})
	require.NoError(t, err)
	require.Empty(t, d.Check(nil))
	runtime.ReadMemStats(&after)
	table := 4 * (len(d.Observations) + len(d.NextObservations) + len(d.Actions) + len(d.Rewards))
	assert.Less(t, float64(after.TotalAlloc-before.TotalAlloc), 1.5*float64(table))
}
