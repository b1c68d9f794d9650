package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheDoctorPassesTheCPU(t *testing.T) {
	t.Parallel()
	report := forageJSON(t, "doctor", "iql", "--device", "cpu")
	assert.Equal(t, true, report["ok"])
	assert.Greater(t, report["peak_gflops"], 0.0)
	assert.Contains(t, report["checks"], map[string]any{"case": "large tensors", "check": "replays with tensors over 8 MiB match plain calls"})
}

func TestTheDoctorSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	bare := forageCommand(t, "doctor", "--json")
	bare.Env = append(bare.Env, "FORAGE_CACHE="+t.TempDir())
	out := finish(t, bare)
	requireRefused(t, out, "forage setup")
	assert.Contains(t, out.stdout, `"ok": false`)

	hidden := forageCommand(t, "doctor", "--device", "cuda")
	hidden.Env = append(hidden.Env, "CUDA_VISIBLE_DEVICES=")
	requireRefused(t, finish(t, hidden), "cuda")
}
