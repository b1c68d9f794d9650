package cli

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/experiment/manifest"
)

// searchOfTwo has room for a task's keys and for the search's.
const searchOfTwo = `steps: 40
tasks: [{data: log.hdf5, %s}]
algos:
  iql:
    search: {trials: 2, halving: {rounds: 2, factor: 2}, fresh_seeds: [7], beta: {log: [0.3, 30]}, %s}
`

const bySelect = "select: {steps: 5, hidden: [4], batch_size: 8, discount: 0.5}"

// searchOutcome returns the report's entry for a search of two, and the runs of its winner, its loser and its fresh seed.
func (c sweepCase) searchOutcome() (search map[string]any, winner, loser, fresh manifest.State) {
	m, err := manifest.Read(c.out)
	require.NoError(c.t, err)
	require.Len(c.t, m.Runs, 3)
	won, lost := m.Runs[0], m.Runs[1]
	if lost.Group == m.Searches[0].Winner {
		won, lost = lost, won
	}
	winner, loser, fresh = m.State(won), m.State(lost), m.State(m.Runs[2])
	assert.Equal(c.t, []int64{40, 20, 40}, []int64{winner.Info.Step, loser.Info.Step, fresh.Info.Step})
	won.Steps = 20
	assert.Greater(c.t, m.Score(won, winner.Info).Value, loser.Score.Value)
	assert.Equal(c.t, []any{uint64(7), winner.Info.Settings["beta"]}, []any{fresh.Info.Seed, fresh.Info.Settings["beta"]})
	return forageJSON(c.t, "report", c.out)["searches"].([]any)[0].(map[string]any), winner, loser, fresh
}

func TestSearchByEvaluation(t *testing.T) {
	c := newSweepCase(t, "", fmt.Sprintf(searchOfTwo, "env: Pendulum-v1", ""))
	assert.Equal(t, [4]int{3, 0, 0, 0}, sweepCounts(c.run(0)))
	search, winner, _, fresh := c.searchOutcome()
	assert.Subset(t, search, map[string]any{"score": winner.Info.Figures["return_mean"], "fresh": fresh.Info.Figures["return_mean"]})
	assert.Equal(t, [4]int{0, 3, 0, 0}, sweepCounts(c.run(0)))

	// IQL's rate decays, so this holds only if the first round knew the full length.
	unbroken := forageJSON(t, "train", "iql", "--data", filepath.Join(filepath.Dir(c.file), "log.hdf5"), "--env", "Pendulum-v1", "--steps", "40",
		"--threads", "1", "--device", "cpu", "--out", t.TempDir(), "hidden=[8]", "batch_size=8", "eval.episodes=1", fmt.Sprint("beta=", winner.Info.Settings["beta"]))
	assert.Equal(t, unbroken["weights_sha256"], winner.Info.WeightsSHA256)
}

func TestSearchBySelect(t *testing.T) {
	c := newSweepCase(t, "", fmt.Sprintf(searchOfTwo, "", bySelect))
	listed := c.run(0).List
	search, _, _, _ := c.searchOutcome()
	byHand := forageJSON(t, "select", filepath.Join(c.out, listed[2].Folder), "--data", filepath.Join(filepath.Dir(c.file), "log.hdf5"),
		"--steps", "5", "--seed", "7", "--threads", "1", "--device", "cpu", "hidden=[4]", "batch_size=8", "discount=0.5")
	assert.Equal(t, byHand["ranking"].([]any)[0].(map[string]any)["estimate"], search["fresh"])
}

func testSearchOnSlurm(t *testing.T) {
	c := newSweepCase(t, "", fmt.Sprintf(searchOfTwo, "", bySelect))
	assert.Equal(t, 2, c.run(0, "--on", "slurm").Submitted)
	requireRefused(t, forage(t, "sweep", c.out, "--wait"), "has more to do")
	last := c.run(0, "--on", "slurm", "--wait")
	assert.Equal(t, []int{2, 2, 1}, []int{last.Submitted, last.Done, last.Skipped})
	c.searchOutcome()
}
