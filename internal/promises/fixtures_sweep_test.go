package promises

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/experiment/selection"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/version"
)

const sweepFile = `x-small: &small {hidden: [4], batch_size: 4, device: cpu, threads: 1, log.every: 4, eval.episodes: 1, env.max_episode_steps: 8}
steps: 24
seeds: [0]
set: *small
tasks:
  - {name: swing, data: ../../datasets/continuous.hdf5, env: Pendulum-v1, score: {min: -100, max: 0}}
algos:
  bc: {}
  narrow:
    algo: iql
    grid: {expectile: [0.7, 0.9]}
`

func sweepCommand(path string, more ...string) []string {
	return append([]string{"sweep", path + "/sweep.yaml", "--out", path + "/out"}, more...)
}

// sweepAgain repeats a sweep's command. That takes the runs of an earlier release as they are, and needs --keep
// for those of another build of this one.
func sweepAgain(t *testing.T, path string) map[string]any {
	args := sweepCommand(path)
	for _, build := range must(rundir.Read(must(filepath.Glob(path + "/out/*_seed0"))[0])).Builds {
		if build.Release == version.Release {
			args = append(args, "--keep")
		}
	}
	return forageJSON(t, "", args...)
}

// storeSweep leaves one run done and ranked, one stopped, and one not begun. To get there without
// racing a signal, it finishes the sweep, and then undoes the last two.
func storeSweep(t *testing.T) {
	const path = "sweeps/half"
	require.NoError(t, os.Mkdir(path, 0o777))
	require.NoError(t, os.WriteFile(path+"/sweep.yaml", []byte(sweepFile), 0o666))
	forage(t, "", sweepCommand(path, "--jobs", "1")...)

	stopped, pending := "swing_narrow_expectile=0.7_seed0", "swing_narrow_expectile=0.9_seed0"
	c, err := agent.Configure(must(algos.Lookup("iql")), must(config.ReadFile(filepath.Join(path, "out", stopped, "config.yaml"))))
	require.NoError(t, err)
	c.Out, c.Force = filepath.Join(path, "out", stopped), true
	storeRun(t, c)
	require.NoError(t, os.RemoveAll(filepath.Join(path, "out", pending)))
	require.NoError(t, os.Remove(filepath.Join(path, "out", "logs", pending+".log")))

	forage(t, "", strings.Fields("select "+path+"/out --data datasets/continuous.hdf5 --steps 4 --device cpu --threads 1 hidden=[4] batch_size=4")...)
}

func openSweep(t *testing.T, path string) values {
	report := forageJSON(t, "", "report", path+"/out", "--out", t.TempDir())
	rankings, problems := selection.Saved(path + "/out")
	require.Empty(t, problems)
	require.Len(t, rankings, 1)
	return values{
		"runs":    forageJSON(t, "", "sweep", path+"/out", "--status")["list"],
		"report":  values{"measure": report["measure"], "groups": report["groups"]},
		"ranking": rankings[0].Ranking,
	}
}

func resumeSweep(t *testing.T, path string) {
	before := map[string]*rundir.Info{}
	for _, dir := range must(filepath.Glob(path + "/out/*_seed*")) {
		before[dir] = must(rundir.Read(dir))
	}
	require.Len(t, before, 2)
	// A run that started afresh would not keep these.
	checkpoints := must(filepath.Glob(path + "/out/*/checkpoints/*"))

	result := sweepAgain(t, path)
	assert.Equal(t, []any{3.0, 1.0, 2.0}, []any{result["runs"], result["skipped"], result["done"]})
	for _, file := range checkpoints {
		assert.FileExists(t, file)
	}
	for dir, was := range before {
		now := must(rundir.Read(dir))
		assert.Equal(t, []any{rundir.Done, was.TargetSteps}, []any{now.Status, now.Step}, dir)
		if was.Status == rundir.Done {
			assert.Equal(t, was, now)
		}
	}
}
