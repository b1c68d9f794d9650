package data

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs/overcooked"
	"github.com/forage-rl/forage/internal/kitchen"
)

func saveRingArray(t *testing.T, dir, name string, rows, width int, value func(row, agent int) float32) {
	t.Helper()
	file, err := os.Create(filepath.Join(dir, name+".npz"))
	require.NoError(t, err)
	defer file.Close()
	archive := zip.NewWriter(file)
	w, err := archive.Create("arr_0.npy")
	require.NoError(t, err)
	header := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, 2, %d), }\n", rows, width)
	fmt.Fprintf(w, "\x93NUMPY\x01\x00%c\x00%s", len(header), header)
	for i := range rows * 2 * width {
		require.NoError(t, binary.Write(w, binary.LittleEndian, value(i/width/2, i/width%2)))
	}
	require.NoError(t, archive.Close())
}

// ringFolder saves one episode, in which agent 0 observes the row and earns 3, and agent 1 observes 100 more.
func ringFolder(t *testing.T, rows, width int) string {
	t.Helper()
	dir := t.TempDir()
	saveRingArray(t, dir, "state", rows, width, func(row, agent int) float32 { return float32(row + 100*agent) })
	saveRingArray(t, dir, "next_state", rows, width, func(row, agent int) float32 { return float32(row + 1 + 100*agent) })
	saveRingArray(t, dir, "action", rows, 1, func(row, agent int) float32 { return float32((row + agent) % 6) })
	saveRingArray(t, dir, "reward", rows, 1, func(_, agent int) float32 { return float32(3 - 3*agent) })
	saveRingArray(t, dir, "done", rows, 1, func(row, _ int) float32 { return float32(row / (rows - 1)) })
	return dir
}

func TestFoldersAppendAndSplitIntoSeats(t *testing.T) {
	d, err := Load([]string{ringFolder(t, 3, 1), ringFolder(t, 5, 1)}, Options{})
	require.NoError(t, err)
	require.Empty(t, d.Check(nil))
	usable, _ := d.Usable()
	assert.Len(t, usable, 8)
	assert.NotContains(t, d.Terminated, true, "done is a time limit")
	assert.Equal(t, []int{2, 6, 2}, []int{d.Agents, d.Choices, len(d.Episodes)})

	all, each := d.Seats([]int{0, 1}, false)
	assert.Equal(t, 16, all.Len())
	assert.Equal(t, []float32{100, 101, 102, 100, 101, 102, 103, 104}, each[1].Observations)
	assert.Equal(t, []float32{1, 2, 3, 1, 2, 3, 4, 5}, each[1].Actions)
	assert.Equal(t, []float64{15, 0}, []float64{each[0].Episodes[1].Return, each[1].Episodes[1].Return})
	_, each = d.Seats([]int{0, 1}, true)
	assert.Equal(t, []float32{3, 3}, []float32{each[0].Rewards[0], each[1].Rewards[0]})
	alone, _ := d.Best(0.5).Seats([]int{1}, true)
	assert.Equal(t, []float32{101, 102, 103, 104, 105}, alone.NextObservations)
	assert.Equal(t, make([]float32, 5), alone.Rewards, "only allies' rewards are common")

	path := filepath.Join(t.TempDir(), "team.hdf5")
	d.Variant = "env.dynamics=old"
	require.NoError(t, d.WriteD4RL(path))
	back, err := Load([]string{path}, Options{})
	require.NoError(t, err)
	assert.Equal(t, d.Columns, back.Columns)
	assert.ErrorContains(t, d.WriteMinari(filepath.Join(t.TempDir(), "m")), "team")
}

func TestASingleAgentHasOneSeat(t *testing.T) {
	d, err := New(Columns{ObservationSize: 1, ActionSize: 1, Observations: []float32{1, 2}, Actions: []float32{3, 4}, Rewards: []float32{5, 6}})
	require.NoError(t, err)
	all, _ := d.Seats([]int{0}, true)
	assert.Equal(t, d.Columns, all.Columns)
}

func TestARingIsReadFromItsOldestRowToItsSize(t *testing.T) {
	dir := ringFolder(t, 5, 1)
	for info, want := range map[string][]float32{
		`{"size": 3, "idx": 3}`:                           {0, 1, 2},
		`{"capacity": 5, "size": 5, "idx": 2, "step": 9}`: {2, 3, 4, 0, 1},
		`{"size": 5, "idx": 13}`:                          {3, 4, 0, 1, 2}, // a count that never wraps
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "info.txt"), []byte(info), 0o666))
		d, err := Load([]string{dir}, Options{})
		require.NoError(t, err)
		first, _ := d.Seats([]int{0}, false)
		assert.Equal(t, want, first.Observations)
	}
}

func TestBadFoldersAreRefusedByName(t *testing.T) {
	zero := func(int, int) float32 { return 0 }
	for message, spoil := range map[string]func(dir string){
		"reward.npz: is missing":            func(dir string) { require.NoError(t, os.Remove(filepath.Join(dir, "reward.npz"))) },
		"action.npz: has the shape [4 2 1]": func(dir string) { saveRingArray(t, dir, "action", 4, 1, zero) },
		"info.txt":                          func(dir string) { require.NoError(t, os.WriteFile(filepath.Join(dir, "info.txt"), []byte("{"), 0o666)) },
		"done: row 0 ends the episode for only some": func(dir string) {
			saveRingArray(t, dir, "done", 5, 1, func(_, agent int) float32 { return float32(agent) })
		},
	} {
		dir := ringFolder(t, 5, 1)
		spoil(dir)
		_, err := Load([]string{dir}, Options{})
		assert.ErrorContains(t, err, dir+": "+message)
	}
	narrow, wide := ringFolder(t, 5, 1), ringFolder(t, 5, kitchen.FeatureSize)
	_, err := Load([]string{narrow, wide}, Options{})
	require.ErrorContains(t, err, wide+": observations: have size 192 ([2 96]), but those of "+narrow)

	saveRingArray(t, wide, "action", 5, 1, func(row, agent int) float32 { return float32(2 * row * agent) })
	d, err := Load([]string{wide}, Options{})
	require.NoError(t, err)
	env, err := overcooked.Default("cramped_room").New()
	require.NoError(t, err)
	assert.ErrorContains(t, d.Check(new(env.Spec())).Err(), "row 3 and 1 more: 6 is not one of the choices 0 to 5")
}
