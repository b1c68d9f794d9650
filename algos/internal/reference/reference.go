// Package reference lets a test compare a learner's updates with those of a script in PyTorch.
package reference

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// Compare hands a script the file NAME.start with some tensors and settings. What it writes to NAME.end must hold the tensors in end.
func Compare(t *testing.T, script string, settings map[string]any, start, end []tensorfile.Tensor, tolerance float64) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "case")
	text, err := json.Marshal(settings)
	require.NoError(t, err)
	file, err := os.Create(path + ".start")
	require.NoError(t, err)
	require.NoError(t, tensorfile.WriteSafetensors(file, start, map[string]string{"settings": string(text)}))
	require.NoError(t, file.Close())
	testenv.Python(t, filepath.Join(testenv.Root(), script), file.Name())
	want, err := tensorfile.Open(path + ".end")
	require.NoError(t, err)
	require.NotEmpty(t, end)
	for _, got := range end {
		theirs, has := want.Tensor(got.Name)
		require.True(t, has, got.Name)
		assert.InDeltaSlice(t, theirs.Float64(), got.Float64(), tolerance, got.Name)
	}
}
