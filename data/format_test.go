package data

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data/internal/hdf5"
)

func TestOurFilesNameTheirFormatAndANewerOneIsRefused(t *testing.T) {
	dir := t.TempDir()
	d, err := New(Columns{ObservationSize: 1, ActionSize: 1, Observations: []float32{1, 2}, Actions: []float32{3, 4}, Rewards: []float32{5, 6}})
	require.NoError(t, err)
	require.NoError(t, errors.Join(d.WriteD4RL(filepath.Join(dir, "flat")), d.WriteMinari(dir)))
	for _, name := range []string{"flat", "data/main_data.hdf5"} {
		file, err := hdf5.Open(filepath.Join(dir, name))
		require.NoError(t, err)
		written, err := file.Text("", "forage_format")
		require.NoError(t, errors.Join(err, file.Close()))
		assert.Equal(t, "1", written)
	}

	path := filepath.Join(dir, "newer")
	file, err := hdf5.Create(path)
	require.NoError(t, err)
	require.NoError(t, errors.Join(file.SetText("", "forage_format", "2"), file.Close()))
	_, err = Load([]string{path}, Options{})
	assert.ErrorContains(t, err, path+`: a newer Forage wrote it, in format "2"`)
}
