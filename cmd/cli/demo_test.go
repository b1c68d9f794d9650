package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/experiment/manifest"
)

func TestTheDemoBeatsTheDataAndCloning(t *testing.T) {
	out := t.TempDir()
	forageJSON(t, "demo", "--out", out)
	assert.FileExists(t, filepath.Join(out, "runs", "report.html"))
	m, err := manifest.Read(filepath.Join(out, "runs"))
	require.NoError(t, err)
	sums := map[[2]string]float64{}
	for _, run := range m.Runs {
		info := m.State(run).Info
		sums[[2]string{run.Task, run.Algo}] += info.Figures["return_mean"] - *info.DataReturn
	}
	require.Len(t, m.Tasks, 2)
	for _, task := range m.Tasks {
		for _, algo := range []string{"td3bc", "iql"} {
			assert.Greater(t, sums[[2]string{task.Name, algo}], max(0, sums[[2]string{task.Name, "bc"}]), "%s on %s", algo, task.Name)
		}
	}
}

func TestTheDemoKeepsOutOfOtherFolders(t *testing.T) {
	out := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(out, "thesis.tex"), nil, 0o666))
	requireRefused(t, forage(t, "demo", "--out", out), "thesis.tex", "--force")
}
