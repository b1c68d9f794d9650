package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/experiment/sweep"
)

// rebuilt returns a function that runs a copy of the program which differs from it by some bytes.
func rebuilt(t *testing.T, edit string) func(args ...string) outcome {
	program, err := os.ReadFile(os.Args[0])
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "forage")
	require.NoError(t, os.WriteFile(path, append(program, edit...), 0o777))
	return func(args ...string) outcome {
		cmd := forageCommand(t, args...)
		cmd.Path = path
		return finish(t, cmd)
	}
}

func TestASweepStopsAtRunsOfOtherCode(t *testing.T) {
	c := newSweepCase(t, "", "steps: 20\ntasks: [{data: log.hdf5}]\nalgos: [bc, iql]\n")
	counts := func(out outcome) [4]int {
		t.Helper()
		var s sweep.Summary
		require.Zero(t, out.status, out.stderr)
		require.NoError(t, json.Unmarshal([]byte(out.stdout), &s))
		return sweepCounts(s)
	}
	notes := func() any { return forageJSON(t, "report", c.out)["notes"] }
	c.run(0)
	first := c.states()["log_bc_seed0"].Info.Builds
	require.Len(t, first, 1)

	edited := rebuilt(t, "an edit")
	requireRefused(t, edited(c.args()...), "other code trained 2 of its runs", first[0].Program, "--keep", "--redo")
	requireRefused(t, edited(c.args("--redo-algo", "iqn")...), `no algorithm "iqn"`)
	assert.Equal(t, [4]int{0, 0, 0, 2}, counts(edited(c.args("--redo", "--dry-run", "--json")...)))
	assert.Equal(t, [4]int{1, 1, 0, 0}, counts(edited(c.args("--redo-algo", "iql", "--json")...)))
	kept, err := filepath.Glob(filepath.Join(c.out, ".sweep", "replaced", "*", "log_iql_seed0", "policy.safetensors"))
	require.NoError(t, err)
	assert.Len(t, kept, 1)
	assert.Regexp(t, "trained by different code", notes())
	assert.NotRegexp(t, "pool runs of different code", notes())

	// The choice holds for this program, and a run that it continues has two builds.
	c.edit("steps: 20", "steps: 30")
	again := edited(c.args("--json")...)
	assert.Equal(t, [4]int{2, 0, 0, 0}, counts(again))
	assert.Contains(t, again.stderr, "warning: keeping 1 of the runs")
	assert.Len(t, c.states()["log_bc_seed0"].Info.Builds, 2)
	assert.Regexp(t, "pool runs of different code: bc.", notes())

	requireRefused(t, forage(t, c.args()...), "other code trained 2 of its runs")
	assert.Equal(t, [4]int{0, 2, 0, 0}, sweepCounts(c.run(0, "--keep")))
	c.edit("batch_size: 8", "batch_size: 4") // Runs that are redone need not match.
	assert.Equal(t, [4]int{2, 0, 0, 0}, sweepCounts(c.run(0, "--redo")))
	assert.Equal(t, first, c.states()["log_bc_seed0"].Info.Builds)
	assert.NotRegexp(t, "different code", notes())
	assert.Equal(t, [4]int{0, 2, 0, 0}, sweepCounts(c.run(0, "--redo")))
}

func TestRedoingAnEntryRedoesItsAblations(t *testing.T) {
	c := newSweepCase(t, "", "steps: 20\ntasks: [{data: log.hdf5}]\nalgos:\n  bc: {}\n  ours: {algo: iql}\n  mild: {algo: iql, beta: 1}\n")
	c.run(0)
	out := rebuilt(t, "an edit")(c.args("--redo-algo", "ours")...)
	require.Zero(t, out.status, out.stderr)
	replaced, err := filepath.Glob(filepath.Join(c.out, ".sweep", "replaced", "*", "*"))
	require.NoError(t, err)
	for i, path := range replaced {
		replaced[i] = filepath.Base(path)
	}
	assert.Equal(t, []string{"log_mild_seed0", "log_ours_seed0"}, replaced)
}
