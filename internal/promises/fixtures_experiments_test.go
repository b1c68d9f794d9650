package promises

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/policy"
)

const searchFile = `steps: 8
set: {hidden: [3], batch_size: 4, device: cpu, threads: 1}
tasks:
  - {name: swing, data: ../../datasets/continuous.hdf5}
algos:
  bc:
    search:
      trials: 2
      halving: {rounds: 2, factor: 2}
      fresh_seeds: [10]
      select: {steps: 4, hidden: [4], batch_size: 4}
      learning_rate: {log: [1e-3, 1e-1]}
`

// storeSearch leaves a finished search, with the scores that select gave its trials.
func storeSearch(t *testing.T) {
	const path = "searches/done"
	require.NoError(t, os.Mkdir(path, 0o777))
	require.NoError(t, os.WriteFile(path+"/sweep.yaml", []byte(searchFile), 0o666))
	forage(t, "", sweepCommand(path, "--jobs", "1")...)
	require.Len(t, must(filepath.Glob(path+"/out/*/search-scores.json")), 3)
}

func openSearch(t *testing.T, path string) values {
	searches := forageJSON(t, "", "report", path+"/out", "--out", t.TempDir())["searches"]
	require.NotEmpty(t, searches)
	return values{"runs": forageJSON(t, "", "sweep", path+"/out", "--status")["list"], "searches": searches}
}

// resumeSearch finds the same trials and the same winner, and so nothing to do.
func resumeSearch(t *testing.T, path string) {
	result := sweepAgain(t, path)
	assert.Equal(t, []any{3.0, 3.0, 0.0}, []any{result["runs"], result["skipped"], result["done"]})
}

func fitCommand(path string) []string {
	return strings.Fields("fit --data " + path + "/log.hdf5 --out " + path + "/out effort=quick steps=6 --device cpu")
}

// storeFit keeps a finished fit's record. Its runs and policies take megabytes and are like the other families',
// so they go, and small files stand in for the chosen policy and the report.
func storeFit(t *testing.T) {
	const path = "fits/done"
	require.NoError(t, os.Mkdir(path, 0o777))
	forage(t, "", strings.Fields("collect random --env Pendulum-v1 env.max_episode_steps=20 --steps 300 --out "+path+"/log.hdf5")...)
	forage(t, "", fitCommand(path)...)
	for _, name := range []string{"runs", "policies"} {
		require.NoError(t, os.RemoveAll(filepath.Join(path, "out", name)))
	}
	require.NoError(t, must(policy.Load("policies/guarded.safetensors")).Save(filepath.Join(path, "out", policy.FileName)))
	require.NoError(t, os.WriteFile(path+"/out/report.html", nil, 0o666))
}

// openFit repeats the command, which must give the stored result without training.
func openFit(t *testing.T, path string) values {
	result := forageJSON(t, "", fitCommand(path)...)
	assert.NoDirExists(t, path+"/out/runs")
	return result
}
