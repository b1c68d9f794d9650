package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheDemoBeatsTheDataAndCloning(t *testing.T) {
	result := forageJSON(t, "demo", "--out", t.TempDir())
	assert.Equal(t, "better", result["verdict"])
	assert.FileExists(t, result["report"].(string))
	returns := map[any]float64{}
	for _, entry := range result["candidates"].([]any) {
		if c := entry.(map[string]any); c["return"] != nil {
			returns[c["name"]] = c["return"].(map[string]any)["estimate"].(float64)
		}
	}
	// Random actions get -1,230, and the controller -150.
	assert.Greater(t, returns[result["chosen"]], max(-400, returns["clone"]))
}

func TestTheDemoKeepsOutOfOtherFolders(t *testing.T) {
	out := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(out, "thesis.tex"), nil, 0o666))
	requireRefused(t, forage(t, "demo", "--out", out), "thesis.tex", "--force")
}
