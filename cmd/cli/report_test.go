package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
)

func writeRunToReport(t *testing.T, path string, seed uint64, final float64) {
	dir, err := rundir.Open(path, rundir.Options{})
	require.NoError(t, err)
	defer dir.Close()
	_, err = dir.Prepare(rundir.Info{Algo: "bc", Env: "Pendulum-v1", Seed: seed}, nil)
	require.NoError(t, err)
	require.NoError(t, dir.Start())
	require.NoError(t, dir.Finish(rundir.Result{Status: rundir.Done, Figures: map[string]float64{"return_mean": final}}))
}

func TestReportOfRunsStartedByHand(t *testing.T) {
	dir := t.TempDir()
	writeRunToReport(t, filepath.Join(dir, "first"), 0, -100)
	writeRunToReport(t, filepath.Join(dir, "second"), 1, -300)

	assert.Equal(t, []any{map[string]any{
		"name": "bc", "algo": "bc", "planned": 2.0, "runs": 2.0, "tasks": 1.0,
		"mean": -200.0, "iqm": -200.0, "low": -300.0, "high": -100.0,
	}}, forageJSON(t, "report", dir)["groups"])
	assert.FileExists(t, filepath.Join(dir, "report.html"))

	elsewhere := filepath.Join(t.TempDir(), "new")
	out := forage(t, "report", filepath.Join(dir, "first"), "--out", elsewhere)
	require.Zero(t, out.status, out.stderr)
	assert.Regexp(t, `Pendulum-v1 +-100\.0\n`, out.stdout)
	assert.FileExists(t, filepath.Join(elsewhere, "report.html"))
	assert.NoFileExists(t, filepath.Join(dir, "first", "report.html"))
}

func TestReportRefusesBadInput(t *testing.T) {
	dir := t.TempDir()
	assert.Equal(t, 2, forage(t, "report").status)
	requireRefused(t, forage(t, "report", dir), dir, "no runs")
	requireRefused(t, forage(t, "report", filepath.Join(dir, "absent")), "absent")

	writeRunToReport(t, filepath.Join(dir, "run"), 0, 1)
	mine := filepath.Join(dir, "report.md")
	require.NoError(t, os.WriteFile(mine, []byte("my notes"), 0o600))
	requireRefused(t, forage(t, "report", dir), mine, "--force")
	requireRefused(t, forage(t, "report", dir, "--out", mine), mine, "--out")
	forageJSON(t, "report", dir, "--force")
}
