package data_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/space"
)

func sample(t *testing.T, name string) string { return testenv.Sample(t, "datasets/"+name) }

// keys reads options as the command line does, so that a test also shows that each key exists.
func keys(t require.TestingT, args ...string) data.Options {
	settings, err := config.ParseArgs(args)
	require.NoError(t, err)
	o := data.DefaultOptions()
	require.NoError(t, config.Bind(config.Section{Prefix: "data.", Struct: &o}).Apply(settings))
	return o
}

func load(t require.TestingT, path string, args ...string) *data.Dataset {
	d, err := data.Load([]string{path}, keys(t, args...))
	require.NoError(t, err)
	return d
}

func prepare(t require.TestingT, path string, task *envs.Spec, args ...string) *data.Dataset {
	d, err := data.Prepare([]string{path}, keys(t, args...), task)
	require.NoError(t, err)
	return d
}

// settled is a doubtful file as it is read with each of the two settings that its error offers.
type settled struct{ remedied, kept *data.Dataset }

// requireDoubted requires that a file is refused for one reason, and follows the advice both ways.
func requireDoubted(t *testing.T, path string, task *envs.Spec, want string, args ...string) settled {
	t.Helper()
	_, err := data.Prepare([]string{path}, keys(t, args...), task)
	var p data.Problem
	require.ErrorAs(t, err, &p)
	for _, text := range []string{want, p.Remedy, p.Keep} {
		require.ErrorContains(t, err, text)
	}
	prepare(t, path, task, append(args, "data.repair=none")...)
	return settled{prepare(t, path, task, append(args, p.Remedy)...), prepare(t, path, task, append(args, p.Keep)...)}
}

func requireRefused(t *testing.T, paths []string, args []string, words ...string) {
	t.Helper()
	_, err := data.Load(paths, keys(t, args...))
	require.ErrorAs(t, err, new(data.Problem))
	for _, word := range append(words, paths[len(paths)-1]) {
		require.ErrorContains(t, err, word)
	}
}

func build(t require.TestingT, c data.Columns) *data.Dataset {
	d, err := data.New(c)
	require.NoError(t, err)
	return d
}

func saveText(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func saveD4RL(t *testing.T, c data.Columns) string {
	path := filepath.Join(t.TempDir(), "log.hdf5")
	require.NoError(t, build(t, c).WriteD4RL(path))
	return path
}

// twoEpisodes is what testdata/peers.py writes in every layout.
func twoEpisodes() data.Columns {
	return data.Columns{
		ObservationSize: 3, ActionSize: 2,
		Observations:     []float32{0, 10, 20, 1, 11, 21, 2, 12, 22, 3, 13, 23, 4, 14, 24},
		NextObservations: []float32{1, 11, 21, 2, 12, 22, 2.5, 12.5, 22.5, 4, 14, 24, 4.5, 14.5, 24.5},
		Actions:          []float32{0, 0, 0.125, -0.125, 0.25, -0.25, 0.375, -0.375, 0.5, -0.5},
		Rewards:          []float32{0, 1, 2, 3, 4},
		Terminated:       []bool{false, false, true, false, false},
		Truncated:        []bool{false, false, false, false, true},
	}
}

// changed returns a copy of the columns after some changes.
func changed(c data.Columns, changes ...func(*data.Columns)) data.Columns {
	c.Observations, c.NextObservations = slices.Clone(c.Observations), slices.Clone(c.NextObservations)
	c.Actions, c.Rewards = slices.Clone(c.Actions), slices.Clone(c.Rewards)
	c.Terminated, c.Truncated = slices.Clone(c.Terminated), slices.Clone(c.Truncated)
	for _, change := range changes {
		change(&c)
	}
	return c
}

func noSuccessors(c *data.Columns) { c.NextObservations = nil }
func noRewards(c *data.Columns)    { c.Rewards = nil }

func choices(n int) func(*data.Columns) {
	return func(c *data.Columns) { c.Choices, c.ActionSize, c.Actions = n, 1, []float32{0, 2, 1, 0, 2} }
}

func parts(parts ...space.Field) func(*data.Columns) {
	return func(c *data.Columns) { c.ObservationParts = parts }
}

func part(name string, size int) space.Field { return space.Field{Name: name, Size: size} }

func lengths(d *data.Dataset) (lengths []int) {
	for _, e := range d.Episodes {
		lengths = append(lengths, e.Len())
	}
	return lengths
}
