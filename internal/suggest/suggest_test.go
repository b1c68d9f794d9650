package suggest

import (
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
