package manifest

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
)

func writeRun(t *testing.T, path, hash string, settings map[string]any) {
	t.Helper()
	require.NoError(t, rundir.Write(path, rundir.Info{
		Algo: "iql", TargetSteps: 10, Settings: settings, Data: []rundir.DataFile{{Path: "/logs/hopper.hdf5", Hash: hash}},
		Result: rundir.Result{Status: rundir.Done, Step: 10},
	}))
}

func TestListGroupsRunsStartedByHand(t *testing.T) {
	dir := t.TempDir()
	writeRun(t, dir+"/a", "1", map[string]any{"beta": 3, "discount": 0.9, "seed": 0, "eval.every": 1})
	writeRun(t, dir+"/b/c", "1", map[string]any{"beta": 3, "discount": 0.9, "seed": 1, "eval.every": 2})
	writeRun(t, dir+"/d", "1", map[string]any{"beta": 5, "discount": 0.9})
	writeRun(t, dir+"/e", "2", map[string]any{"beta": 3, "discount": 0.5})
	require.NoError(t, os.Symlink(dir, dir+"/loop"))
	m, err := List(dir)
	require.NoError(t, err)
	var got [][3]string
	for _, run := range m.Runs {
		got = append(got, [3]string{run.Folder, run.Task, run.Group})
	}
	assert.Equal(t, [][3]string{
		{"a", "hopper", "iql beta=3"}, {"b/c", "hopper", "iql beta=3"}, {"d", "hopper", "iql beta=5"}, {"e", "hopper (2)", "iql beta=3"},
	}, got)

	one, err := List(dir + "/d")
	require.NoError(t, err)
	assert.Equal(t, []Run{{Folder: ".", Task: "hopper", Algo: "iql", Group: "iql", Steps: 10}}, one.Runs)
	_, err = List(t.TempDir())
	assert.ErrorContains(t, err, "holds no runs")
}

func TestStateOfPlannedRuns(t *testing.T) {
	m := &Manifest{Dir: t.TempDir(), Runs: []Run{{Folder: "a", Steps: 10}, {Folder: "a", Steps: 20}, {Folder: "new"}, {Folder: "crashed"}}}
	writeRun(t, m.Path(m.Runs[0]), "1", nil)
	require.NoError(t, os.Mkdir(filepath.Join(m.Dir, "logs"), 0o777))
	require.NoError(t, m.NoteFailure(m.Runs[3], errors.New("no memory")))
	require.NoError(t, m.Write())
	read, err := List(m.Dir)
	require.NoError(t, err)
	require.Equal(t, m, read)
	for i, want := range []rundir.Status{rundir.Done, rundir.Stopped, Pending, rundir.Failed} {
		assert.Equal(t, want, m.State(m.Runs[i]).Status)
	}
	assert.Equal(t, "no memory", m.State(m.Runs[3]).Error)
}

func TestReadRefusesWhatItCannotTrust(t *testing.T) {
	dir := t.TempDir()
	for text, says := range map[string]string{
		`{"format": "forage-sweep", "version": 2, "runs": 3}`:                    "version 2",
		`{"format": "forage-sweep", "version": 1, "ru`:                           "damaged",
		`{"format": "forage-sweep", "version": 1, "runs": [{"folder": "../a"}]}`: "outside",
		`{"method": "grid"}`: "not Forage's",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o666))
		_, err := Read(dir)
		assert.ErrorContains(t, err, says)
	}
}
