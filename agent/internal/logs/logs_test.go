package logs_test

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/internal/logs"
	"github.com/forage-rl/forage/internal/testenv"
)

func ExampleConsole() {
	table := logs.NewConsole(func(line string) { fmt.Println("|" + line) })
	_ = table.Log(1000, map[string]float64{"train/critic_loss": 0.5})
	_ = table.Log(2000, map[string]float64{"train/critic_loss": 0.25})
	_ = table.Log(2000, map[string]float64{"eval/return_mean": -812.5})
	// Output:
	// |      step  eval/return_mean  critic_loss
	// |      2000            -812.5         0.25
}

func usePython(t *testing.T) {
	python := os.Getenv("FORAGE_TEST_PYTHON")
	if python == "" {
		testenv.Missing(t, "FORAGE_TEST_PYTHON is not set; `make test` sets it")
	}
	t.Setenv("FORAGE_PYTHON", python)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("WANDB_ERROR_REPORTING", "false")
}

func TestTheRealClientRecordsTheRows(t *testing.T) {
	usePython(t)
	dir := t.TempDir()
	w, err := logs.StartWandB(logs.WandBRun{Project: "hopper study", Name: `"a" $(b)`, ID: "abc", Offline: true, Dir: dir, Config: map[string]any{"seed": 3}})
	require.NoError(t, err)
	require.NoError(t, w.Log(10, map[string]float64{"train/loss": 0.5, "train/odd": math.NaN()}))
	require.NoError(t, w.Log(20, map[string]float64{"train/loss": 0.25}))
	require.NoError(t, w.Log(20, map[string]float64{"eval/return_mean": -3}))
	// A run that continues goes back to its checkpoint, while the server keeps the client at the highest step.
	require.NoError(t, w.Log(15, map[string]float64{"train/loss": 0.375}))
	require.NoError(t, w.Log(20, map[string]float64{"eval/return_mean": -2}))
	require.NoError(t, w.Log(30, map[string]float64{"train/loss": 0.125}))
	require.NoError(t, w.Close())
	assert.JSONEq(t, `{"project": "hopper study", "name": "\"a\" $(b)", "id": "abc", "seed": 3, "axis": "global_step", "rows": [
		{"_step": 10, "global_step": 10, "train/loss": 0.5},
		{"_step": 20, "global_step": 20, "train/loss": 0.25, "eval/return_mean": -3},
		{"_step": 21, "global_step": 15, "train/loss": 0.375},
		{"_step": 22, "global_step": 20, "eval/return_mean": -2},
		{"_step": 30, "global_step": 30, "train/loss": 0.125}]}`,
		string(testenv.Python(t, "testdata/read_wandb.py", dir)))
}

func TestAClientThatFailsSaysWhy(t *testing.T) {
	usePython(t)
	w, err := logs.StartWandB(logs.WandBRun{Project: "a/b", ID: "abc", Offline: true, Dir: t.TempDir()})
	require.NoError(t, err)
	err = w.Close()
	require.ErrorContains(t, err, "a/b")
	assert.False(t, strings.Contains(err.Error(), "Traceback"), err)

	t.Setenv("FORAGE_PYTHON", "/no/python")
	_, err = logs.StartWandB(logs.WandBRun{})
	assert.ErrorContains(t, err, "FORAGE_PYTHON")
}
