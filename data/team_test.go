package data

import (
	"archive/zip"
	"compress/gzip"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data/internal/table"
	"github.com/forage-rl/forage/envs/overcooked"
	"github.com/forage-rl/forage/internal/kitchen"
	"github.com/forage-rl/forage/internal/testenv"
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

const humanActions = "overcooked/asymmetric_advantages_2019_actions.csv"

func TestHumanTrialsGiveTheOriginalsFeaturesAndRewards(t *testing.T) {
	path := testenv.Sample(t, humanActions)
	d, err := Load([]string{path}, Options{})
	require.NoError(t, err)
	assert.Equal(t, []float64{17, 8960}, []float64{float64(len(d.Episodes)), table.Sum(d.Rewards)})
	shaped, err := Load([]string{path}, Options{Shaping: 1})
	require.NoError(t, err)
	assert.InDelta(t, 8960+7623, table.Sum(shaped.Rewards), 0)

	file, err := os.Open(testenv.Sample(t, "overcooked/asymmetric_advantages_2019_features.csv.gz"))
	require.NoError(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	require.NoError(t, err)
	rows, err := csv.NewReader(unpacked).ReadAll()
	require.NoError(t, err)
	require.Equal(t, []int{20385, 20385}, []int{len(rows) - 1, d.Len()})
	for row, cells := range rows[1:] {
		for j, x := range d.table().Observation(row) {
			if cells[2+j] != strconv.Itoa(int(x)) {
				t.Fatalf("row %d, feature %d is %v, and the original's is %s", row, j, x, cells[2+j])
			}
		}
	}

	states, err := Load([]string{testenv.Sample(t, "overcooked/three_trials_2019_states.csv.gz")}, Options{})
	require.NoError(t, err)
	var scores []float64
	for _, e := range states.Episodes {
		scores = append(scores, e.Return)
	}
	assert.Equal(t, []float64{660, 280, 340}, scores)
	e := d.Episodes[12]
	assert.Equal(t, d.Observations[e.Start*192:e.End*192], states.Observations[:e.Len()*192])
	train, err := Load([]string{path}, Options{Mask: "train"})
	require.NoError(t, err)
	assert.Equal(t, 10768, train.Len())
}

func TestTheWrongDynamicsAreNoticed(t *testing.T) {
	path := testenv.Sample(t, humanActions)
	_, err := Load([]string{path}, Options{Dynamics: "new"})
	require.ErrorContains(t, err, "does not turn out as recorded when it is played on asymmetric_advantages under the new dynamics")
	d, err := Load([]string{path}, Options{})
	require.NoError(t, err)
	for dynamics, message := range map[string]string{"old": "", "new": "set env.dynamics=old"} {
		o := overcooked.Default("asymmetric_advantages")
		o.Dynamics = dynamics
		env, err := o.New()
		require.NoError(t, err)
		if problems := d.Check(new(env.Spec())); message == "" {
			assert.Empty(t, problems)
		} else {
			assert.ErrorContains(t, problems.Err(), message)
		}
	}
}

func TestBadTrialsNameTheLine(t *testing.T) {
	for rows, message := range map[string]string{
		"0,4,4,0\n0,4,6,0\n":  "a1: line 3: 6 is not an action",
		"0,4,4,0\n0,4,4,\n":   `sparse: line 3: "" is not a number`,
		"0,4,4,0\n0,4,4,20\n": "line 3 does not turn out as recorded",
		"0,4,4,0\n0,4,4,0\n":  "fit more than one game",
	} {
		path := filepath.Join(t.TempDir(), "trials.csv")
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll("trial,a0,a1,sparse\n"+rows, "\n", "\r\n")), 0o666))
		_, err := Load([]string{path}, Options{})
		assert.ErrorContains(t, err, message)
	}
}

// Trials are played from the start, so a row that is missing or misplaced would change all that follow.
func TestTrialsMustBeWhole(t *testing.T) {
	load := func(rows string) (*Dataset, error) {
		path := filepath.Join(t.TempDir(), "trials.csv")
		require.NoError(t, os.WriteFile(path, []byte("trial,t,a0,a1,sparse\n"+rows), 0o666))
		return Load([]string{path}, Options{Layout: "cramped_room", Dynamics: "old"})
	}
	d, err := load("-,s,-,-,-\na,0,4,4,0\n# pause\n,1,4,4,0\nb,0,4,4,0\n")
	require.NoError(t, err)
	assert.Equal(t, []int{2, 2, 3}, []int{len(d.Episodes), d.Episodes[0].End, d.Episodes[1].End})
	for rows, message := range map[string]string{
		"a,0,4,4,0\na,2,4,4,0\n":            "t: line 3 is step 2 of its trial, where 1 is due",
		"a,7,4,4,0\n":                       "t: line 2 is step 7 of its trial, where 0 is due",
		"a,0,4,4,0\nb,1,4,4,0\n":            "t: line 3 is step 1 of its trial, where 0 is due",
		"a,1,4,4,0\nb,1,4,4,0\na,1,4,4,0\n": `trial: line 4 goes back to "a"`,
	} {
		_, err := load(rows)
		assert.ErrorContains(t, err, message)
	}
}
