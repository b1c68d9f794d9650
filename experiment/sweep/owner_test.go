package sweep

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTwoFilesOfOneNameDoNotShareAFolder(t *testing.T) {
	enterLab(t)
	runWith(t, "", "", 0)
	const other = "tasks: [{data: lab/b.hdf5}]\nalgos: [bc]\n"
	require.NoError(t, os.WriteFile("s.yaml", []byte(other), 0o666))
	for _, out := range []string{"", "runs/s"} {
		_, err := Load(t.Context(), "s.yaml", Options{Out: out})
		assert.ErrorContains(t, err, "lab/s.yaml, not of s.yaml", out)
	}
	_, err := Folder("s.yaml")
	assert.ErrorContains(t, err, "--out", "--cancel must not end the other's jobs")
	_, err = Load(t.Context(), "s.yaml", Options{Force: true})
	assert.NoError(t, err)

	require.NoError(t, os.WriteFile("more.yaml", []byte("tasks: [{data: lab/a.hdf5}]\nalgos: [bc, iql]\n"), 0o666))
	_, err = Load(t.Context(), "more.yaml", Options{Out: "runs/s"})
	assert.NoError(t, err, "a later version of the file")

	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(".")))
	t.Chdir(copied)
	_, err = Load(t.Context(), "lab/s.yaml", Options{})
	assert.NoError(t, err, "the project was copied")
	_, err = Load(t.Context(), "s.yaml", Options{})
	assert.ErrorContains(t, err, "holds the sweep of")
}

func TestForceReplacesNoFileOfTheUsers(t *testing.T) {
	enterLab(t)
	for _, name := range []string{"sweep.json", "logs/a_bc_seed0.log", "logs/a_bc_seed0.failed"} {
		out := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(out, "logs"), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(out, name), []byte(`{"mine": 1}`), 0o666))
		_, err := load(t, "tasks: [{data: a.hdf5}]\nalgos: [bc]", Options{Out: out, Force: true})
		assert.ErrorContains(t, err, name+" was not written by a sweep")
	}
}
