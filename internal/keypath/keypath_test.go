package keypath

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, text string, paths ...string) {
	for _, path := range paths {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	}
}

func TestAFolderCountsOnlyForWhatItHolds(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, `{"Frames": []}`, "own/a.json", "own/b.TXT", "own/.c.txt", "own/d.bak")
	write(t, "{}", "own/README.txt", "walk/run.json")
	files, err := Files("own", Clips)
	require.NoError(t, err)
	assert.Equal(t, []string{"own/a.json", "own/b.TXT"}, files)
	for pattern, want := range map[string][2]bool{Clips: {true, false}, "*.json": {true, true}, "*.xml *.bak": {true, false}, "": {}} {
		assert.Equal(t, want, [2]bool{Exists("own", pattern), Exists("walk", pattern)}, pattern)
		assert.True(t, Exists("walk/run.json", pattern))
		assert.False(t, Exists("none", pattern))
	}
}

func TestFindTakesTheNearestLongestTail(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	write(t, "", "old/mazes/m.txt", "new/mazes/m.txt", "new/m.txt", "here/n.txt", "new/runs/a/best.safetensors")
	t.Chdir("here")
	for path, want := range map[string]string{
		"/gone/old/mazes/m.txt":             root + "/new/mazes/m.txt",
		"/gone/old/n.txt":                   root + "/here/n.txt",
		"/gone/old/runs/a/best.safetensors": "",
	} {
		found, ok := Find(path, "", "../new/runs/a")
		assert.Equal(t, []any{want, want != ""}, []any{found, ok}, path)
	}
}
