package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSelectRanksASweepForItsReport(t *testing.T) {
	t.Parallel()
	c := newSweepCase(t, "", "steps: 20\ntasks: [{data: log.hdf5}]\nalgos:\n  iql: {grid: {expectile: [0.7, 0.9]}}\n")
	c.run(0)
	log := filepath.Join(filepath.Dir(c.file), "log.hdf5")
	settings := filepath.Join(t.TempDir(), "select.yaml")
	require.NoError(t, os.WriteFile(settings, []byte("discount: 0.9\nsteps: 1e9\n"), 0o666))
	result := forageJSON(t, "select", c.out, "--data", log, "--steps", "50", "--config", settings, "hidden=[8]", "threads=1")
	assert.Equal(t, 0.9, result["discount"])
	assert.Equal(t, false, result["decided"])
	require.Len(t, result["ranking"], 2)
	for _, entry := range result["ranking"].([]any) {
		r := entry.(map[string]any)
		assert.DirExists(t, r["policy"].(string))
		assert.Less(t, r["low"], r["estimate"])
		assert.Less(t, r["estimate"], r["high"])
	}
	assert.Contains(t, forage(t, "report", c.out).stdout, "Not decided")
	page, err := os.ReadFile(filepath.Join(c.out, "report.html"))
	require.NoError(t, err)
	assert.Contains(t, string(page), "fitted Q evaluation")

	other := writeLog(t, 0, oddUnits, nil)
	requireRefused(t, forage(t, "select", filepath.Join(c.out, "log_iql_expectile=0.7_seed0"), "--data", other), "the policy has 3 numbers", "plant.hdf5")
	requireRefused(t, forage(t, "select", c.out, "--data", log, "fit=3"), `"fits"`)
	requireRefused(t, forage(t, "export", c.out, "--out", filepath.Join(t.TempDir(), "p.onnx")), "name one of its runs", "log_iql_expectile=0.7_seed0")

	// The folder stands for its file. Once the runs have trained on, the ranking is no longer theirs.
	c.edit("steps: 20", "steps: 30")
	assert.EqualValues(t, 2, forageJSON(t, "sweep", c.out)["done"])
	said := forage(t, "report", c.out).stdout
	assert.NotContains(t, said, "Not decided")
	assert.Contains(t, said, "run forage select again")
}

func TestSelectReadsTheDataAsTheRunsDid(t *testing.T) {
	t.Parallel()
	log, dir := valveLog(t, 400, anyValve, mismatch), t.TempDir()
	train := func(seed string) {
		forageJSON(t, "train", "bc", "--data", log, "--steps", "5", "--seed", seed, "--out", filepath.Join(dir, seed), "hidden=[4]", "threads=1",
			"data.observations=[*demand*]", "data.actions=valve", "data.rewards=-cost", "data.bad_rows=cut")
	}
	train("0")
	train("1")
	result := forageJSON(t, "select", dir, "--steps", "20", "hidden=[8]", "discount=0.5")
	assert.Equal(t, "all", result["starts"])
	assert.InEpsilon(t, -216.7, result["log"].(map[string]any)["estimate"], 0.2)
	require.Len(t, result["groups"], 1)
	assert.EqualValues(t, 2, result["groups"].([]any)[0].(map[string]any)["runs"])

	train("2")
	said := forage(t, "report", dir).stdout
	assert.Contains(t, said, "The log itself")
	assert.Contains(t, said, "No ranking has 1 run: 2.")
}
