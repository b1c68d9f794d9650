package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/native"
	"github.com/forage-rl/forage/internal/testenv"
)

func writeRunToReport(t *testing.T, path string, seed uint64, final float64) {
	ended := rundir.Result{Status: rundir.Done, Figures: map[string]float64{"return_mean": final}}
	require.NoError(t, rundir.Write(path, rundir.Info{Algo: "bc", Env: "Pendulum-v1", Seed: seed, Result: ended}))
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
	assert.Regexp(t, `Return +-100\.0\n`, out.stdout)
	assert.FileExists(t, filepath.Join(elsewhere, "report.html"))
	assert.NoFileExists(t, filepath.Join(dir, "first", "report.html"))
}

// The report finds figures by the names under which training records them.
func TestReportOfATrainedRun(t *testing.T) {
	for _, part := range []native.Part{native.Torch, native.HDF5} {
		if _, err := native.Open(part); err != nil {
			testenv.Missing(t, "%v", err)
		}
	}
	data, dir := filepath.Join(t.TempDir(), "logs.hdf5"), t.TempDir()
	forageJSON(t, "collect", "random", "--env", "Pendulum-v1", "--steps", "1000", "--out", data)
	trained := forageJSON(t, "train", "iql", "--data", data, "--env", "Pendulum-v1", "--steps", "10", "--out", dir,
		"--threads", "1", "hidden=[8]", "eval.episodes=1", "validation.share=0.2")

	group := forageJSON(t, "report", dir)["groups"].([]any)[0].(map[string]any)
	assert.Equal(t, trained["return_mean"], group["mean"])
	page, err := os.ReadFile(filepath.Join(dir, "report.html"))
	require.NoError(t, err)
	for _, title := range []string{"Return", "Held-out action error", "Held-out TD error", "Held-out mean Q"} {
		assert.Contains(t, string(page), `<th scope="row">`+title, "a final figure")
		assert.Contains(t, string(page), "</b> "+title, "a curve")
	}
	assert.Contains(t, string(page), "</svg>data -")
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
