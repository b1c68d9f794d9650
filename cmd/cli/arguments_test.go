package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/policy"
)

func TestTheSameSlipIsWrongUsageInEveryCommand(t *testing.T) {
	t.Parallel()
	for says, lines := range map[string][]string{
		"name a":             {"train", "eval", "collect", "import", "inspect", "export", "act", "sweep", "report", "select", "data info"},
		"argument too many":  {"inspect a b", "export a b", "act a b", "sweep a b", "report a b"},
		"not a finite":       {"train bc --steps x", "select a --steps x", "collect random --steps x", "eval a --episodes x", "sweep a --jobs x"},
		"must be at least 0": {"train bc --seed -1", "select a --seed -1", "collect random --seed -1", "eval a --seed -1"},
		"is not key=value":   {"train bc =1", "select a --data b =1", "data info a =1", "collect random --steps 1 --out b =1"},
		"would hold HDF5":    {"collect random --steps 1 --out b.csv", "data convert a --out b.csv"},
		"--format":           {"export a --out b", "export a --format jax --out b.onnx"},
	} {
		for _, line := range lines {
			out := forage(t, strings.Fields(line)...)
			assert.Equal(t, 2, out.status, line)
			assert.Contains(t, out.stderr, says, line)
		}
	}
}

func TestForceNeverReplacesAnInput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := filepath.Join(dir, policy.FileName)
	p := policy.Policy{
		Observation: policy.ObservationSpace{Size: 3}, Action: policy.ActionSpace{Low: []float32{-2}, High: []float32{2}}, Env: "Pendulum-v1",
		Layers: []policy.Layer{{Kind: policy.Linear, In: 3, Out: 1, Weight: []float32{1, 1, 1}}}, Head: policy.Head{Output: policy.Clip},
	}
	require.NoError(t, p.Save(file))
	for _, args := range [][]string{{"collect", dir, "--steps", "5"}, {"collect", file, "--steps", "5"}, {"export", dir, "--format", "onnx"}, {"import", file}} {
		requireRefused(t, forage(t, append(args, "--force", "--out", file)...), "is also the input")
	}
	assert.Equal(t, "onnx", forageJSON(t, "export", dir, "--out", filepath.Join(dir, "p.onnx"))["format"])
}

func TestDataCheckTakesTheTasksOptionsFromTrainsFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log, settings := filepath.Join(dir, "ant.hdf5"), filepath.Join(dir, "run.yaml")
	forageJSON(t, "collect", "random", "--env", "Ant-v5", "--steps", "20", "--out", log, "env.legacy_observation=true")
	require.NoError(t, os.WriteFile(settings, []byte("env: Ant-v5\nenv.legacy_observation: true\nbeta: 3\n"), 0o666))
	requireRefused(t, forage(t, "data", "check", log, "--env", "Ant-v5"), "111 numbers")
	assert.Equal(t, true, forageJSON(t, "data", "check", log, "--env", "Ant-v5", "--config", settings)["ok"])
}
