package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/envs/envtest"
)

func TestMain(m *testing.M) {
	if os.Getenv("CUSTOM_AS_MAIN") != "" {
		main()
	}
	os.Exit(m.Run())
}

func TestTheHeaterKeepsTheContract(t *testing.T) {
	assert.NoError(t, envtest.Check(heaterOptions{Leak: 0.1}.New))
}

func TestCRRPassesTheSuite(t *testing.T) {
	for _, c := range suite.Cases(crr) {
		for _, check := range suite.Checks() {
			t.Run(c.String()+"/"+check.Name, func(t *testing.T) {
				c.Skipped = func(reason string) { t.Log("skipped:", reason) }
				assert.NoError(t, check.Run(c))
			})
		}
	}
}

func TestItSweepsWithItsOwnBinary(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	sweep, err := os.ReadFile("sweep.yaml")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sweep.yaml"), sweep, 0o666))
	run := func(args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), self, args...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "CUSTOM_AS_MAIN=1"), t.Output()
		out, err := cmd.Output()
		require.NoError(t, err)
		return out
	}
	run("collect", "random", "--env", heaterID, "--steps", "5000", "--out", "heater.hdf5")
	run("sweep", "sweep.yaml")
	var report struct{ Groups []struct{ Mean float64 } }
	require.NoError(t, json.Unmarshal(run("report", "runs/sweep", "--json"), &report))
	require.Len(t, report.Groups, 2)
	assert.Greater(t, report.Groups[1].Mean, report.Groups[0].Mean+3, "CRR should beat cloning random actions")
}
