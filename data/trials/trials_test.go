package trials_test

import (
	"compress/gzip"
	"encoding/csv"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/internal/table"
	"github.com/forage-rl/forage/envs/overcooked"
	"github.com/forage-rl/forage/internal/testenv"
)

const humanActions = "overcooked/asymmetric_advantages_2019_actions.csv"

func TestHumanTrialsGiveTheOriginalsFeaturesAndRewards(t *testing.T) {
	path := testenv.Sample(t, humanActions)
	d, err := data.Load([]string{path}, data.Options{})
	require.NoError(t, err)
	assert.Equal(t, []float64{17, 8960}, []float64{float64(len(d.Episodes)), table.Sum(d.Rewards)})
	shaped, err := data.Load([]string{path}, data.Options{Shaping: 1})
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
		for j, x := range d.Observations[row*d.ObservationSize:][:d.ObservationSize] {
			if cells[2+j] != strconv.Itoa(int(x)) {
				t.Fatalf("row %d, feature %d is %v, and the original's is %s", row, j, x, cells[2+j])
			}
		}
	}

	states, err := data.Load([]string{testenv.Sample(t, "overcooked/three_trials_2019_states.csv.gz")}, data.Options{})
	require.NoError(t, err)
	var scores []float64
	for _, e := range states.Episodes {
		scores = append(scores, e.Return)
	}
	assert.Equal(t, []float64{660, 280, 340}, scores)
	e := d.Episodes[12]
	assert.Equal(t, d.Observations[e.Start*192:e.End*192], states.Observations[:e.Len()*192])
	train, err := data.Load([]string{path}, data.Options{Mask: "train"})
	require.NoError(t, err)
	assert.Equal(t, 10768, train.Len())
}

func TestTheWrongDynamicsAreNoticed(t *testing.T) {
	path := testenv.Sample(t, humanActions)
	_, err := data.Load([]string{path}, data.Options{Dynamics: "new"})
	require.ErrorContains(t, err, "does not turn out as recorded when it is played on asymmetric_advantages under the new dynamics")
	d, err := data.Load([]string{path}, data.Options{})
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
		_, err := data.Load([]string{path}, data.Options{})
		assert.ErrorContains(t, err, message)
	}
}

// Trials are played from the start, so a row that is missing or misplaced would change all that follow.
func TestTrialsMustBeWhole(t *testing.T) {
	load := func(rows string) (*data.Dataset, error) {
		path := filepath.Join(t.TempDir(), "trials.csv")
		require.NoError(t, os.WriteFile(path, []byte("trial,t,a0,a1,sparse\n"+rows), 0o666))
		return data.Load([]string{path}, data.Options{Layout: "cramped_room", Dynamics: "old"})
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
