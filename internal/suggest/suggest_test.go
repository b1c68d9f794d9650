package suggest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNearest(t *testing.T) {
	known := []string{"Ant-v5", "Hopper-v5", "HalfCheetah-v5", "batch_size", "eval.every", "eval.episodes", "seeds", "steps"}
	for typed, want := range map[string]string{
		"hopper": "Hopper-v5", "cheetah": "HalfCheetah-v5", "Ant-v4": "Ant-v5", "batchsize": "batch_size", "episodes": "eval.episodes",
		"setps": "steps",
	} {
		assert.Equal(t, want, Nearest(typed, known), typed)
	}
}

func TestAFarNameGetsNoSuggestion(t *testing.T) {
	known := []string{"beta", "batch_size", "data", "steps", "validation.data", "eval.noise", "x", "bc"}
	for _, typed := range []string{"frame_stack", "gamma", "validation.size", "eval.count", "data.colour", "warmup_steps", "y", "dt", ""} {
		assert.Empty(t, Nearest(typed, known), typed)
	}
	assert.EqualError(t, Unknown("shell", "powershell", []string{"bash", "zsh"}), `unknown shell "powershell"; the choices are ["bash" "zsh"]`)
	assert.EqualError(t, Unknown("key", "frame_stack", slices.Repeat(known, 3)), `unknown key "frame_stack"`)
}
