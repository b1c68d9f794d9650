package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARunFindsItsFilesInAMovedProject(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	in := func(dir, line string) outcome {
		cmd := forageCommand(t, strings.Fields(line)...)
		cmd.Dir = filepath.Join(root, dir)
		return finish(t, cmd)
	}
	require.NoError(t, os.MkdirAll(root+"/old/mazes", 0o777))
	require.NoError(t, os.WriteFile(root+"/old/mazes/m.txt", []byte("S..G\n"), 0o666))
	out := in("old", "train sac --env Maze/medium --steps 4 --threads 1 --out runs/a hidden=[8] eval.episodes=1 env.max_episode_steps=5 env.layout=mazes/m.txt")
	require.Zero(t, out.status, out.stderr)
	require.NoError(t, os.Rename(root+"/old", root+"/new"))

	for _, line := range []string{"eval new/runs/a", "train sac --config new/runs/a/config.yaml --steps 6 --out new/runs/a"} {
		out := in("", line)
		require.Zero(t, out.status, out.stderr)
		assert.Contains(t, out.stderr, "/new/mazes/m.txt is used")
	}
	require.NoError(t, os.Rename(root+"/new/mazes/m.txt", root+"/other.txt"))
	requireRefused(t, in("", "eval new/runs/a"), "/mazes/m.txt, which is not there now", "env.layout=FILE")
	out = in("", "eval new/runs/a env.layout=other.txt")
	assert.Zero(t, out.status, out.stderr)
}

func TestAMovedSweepNeedsNoModelThatItHasTaken(t *testing.T) {
	t.Parallel()
	c := newSweepCase(t, "old", "steps: 2\ntasks: [{data: log.hdf5}]\nalgos:\n  mopo: {MODEL}\n")
	const small = "model.hidden: [8], model.max_epochs: 1, rollout.count: 8"
	old := filepath.Dir(c.file)
	c.edit("MODEL", small)
	forageJSON(t, "sweep", c.file, "--out", old+"/first")
	c.edit(small, small+", model.from: first/log_mopo_seed0")
	c.run(0)

	require.NoError(t, os.RemoveAll(old+"/first"))
	moved := filepath.Join(filepath.Dir(old), "new")
	require.NoError(t, os.Rename(old, moved))
	assert.EqualValues(t, 1, forageJSON(t, "sweep", moved+"/out")["skipped"])
	c.file, c.out = moved+"/s.yaml", moved+"/out"
	c.edit("steps: 2", "steps: 4")
	assert.Equal(t, [4]int{1, 0, 0, 0}, sweepCounts(c.run(0)))
	c.edit("log_mopo_seed0", "another")
	requireRefused(t, forage(t, c.args()...), "model.from was")
}
