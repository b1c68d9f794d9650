package episode

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
)

func TestAStateSaysWhoseItIs(t *testing.T) {
	const saved = "\x01Walk\x00\xff\xff\xff\xff\xff\xff\xff\xff\x00\x00\x00\x00\x00\x00\xf0\x3f"
	clock, values := NewClock(envs.Spec{ID: "Walk"}), []float64{0}
	require.Equal(t, saved, string(clock.Save([]float64{1})))
	for state, want := range map[string]string{
		"\x02" + saved[1:]:   "version 2, and this Forage reads version 1",
		"\x01T" + saved[2:]:  "another environment",
		saved[:len(saved)-1]: "holds 15 bytes, not 16",
	} {
		assert.ErrorContains(t, clock.Restore([]byte(state), values), want)
	}
	require.NoError(t, clock.Restore([]byte(saved), values))
	assert.Equal(t, []float64{1}, values)
}
