package selection

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
)

// heater is a lagging plant with a dead time and a slow load, under a PI controller.
type heater struct {
	load    float64 // the standard deviation of the load, where the set-point's is 1
	blanks  float64 // the share of rows without a temperature
	columns []string
	actions []string
}

func (h heater) log(t *testing.T) *data.Dataset {
	rng, text := rand.New(rand.NewPCG(1, 2)), []byte("temp,wanted,load,sent,heat,left,right,price,reward\n")
	var temp, wanted, load, integral, sent, split, price float64
	for row := range 8000 {
		if row%150 == 0 {
			wanted, split, price = rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()
		}
		integral += (wanted - temp) / 15
		heat, seen := (wanted-temp)/2+integral, fmt.Sprint(temp+0.02*rng.NormFloat64())
		if rng.Float64() < h.blanks {
			seen = "I/O Timeout"
		}
		reward := -(wanted-temp)*(wanted-temp) - price*price
		text = fmt.Appendf(text, "%s,%g,%g,%g,%g,%g,%g,%g,%g\n", seen, wanted, load, sent, heat, heat/2+split, heat/2-split, price, reward)
		temp, sent = temp+(sent-load-temp)/8, heat
		load = 0.998*load + h.load*math.Sqrt(1-0.998*0.998)*rng.NormFloat64()
	}
	path, options := filepath.Join(t.TempDir(), "heater.csv"), data.DefaultOptions()
	require.NoError(t, os.WriteFile(path, text, 0o666))
	options.Observations, options.Actions, options.BadRows = append([]string{"temp", "wanted"}, h.columns...), h.actions, "blanks"
	d, err := data.Prepare([]string{path}, options, nil)
	require.NoError(t, err)
	return d
}

func TestDriftIsAnActionThatOffsetsWhatIsNotLogged(t *testing.T) {
	heat := []string{"heat"}
	for name, c := range map[string]struct {
		heater
		drifts bool
	}{
		"a hidden load":                 {heater{load: 1, actions: heat}, true},
		"in a log with many blanks":     {heater{load: 1, blanks: 0.04, actions: heat}, true},
		"with the last action observed": {heater{load: 1, columns: []string{"sent"}, actions: heat}, true},
		"no load":                       {heater{actions: heat}, false},
		"a slight load":                 {heater{load: 0.1, actions: heat}, false},
		"a logged load":                 {heater{load: 1, columns: []string{"load"}, actions: heat}, false},
		"two heaters that share a job":  {heater{actions: []string{"left", "right"}}, false},
		"an action that only earns":     {heater{actions: []string{"heat", "price"}}, false},
		"that, and a load on the other": {heater{load: 1, actions: []string{"price", "heat"}}, true},
	} {
		finding, err := Drift(c.log(t))
		require.NoError(t, err)
		if c.drifts {
			assert.Contains(t, finding, `the action "heat"`, name)
		} else {
			assert.Empty(t, finding, name)
		}
	}
}

func TestDriftLeavesARankingUndecided(t *testing.T) {
	c := DefaultConfig()
	c.Steps, c.Discount, c.Hidden, c.Fits, c.History = 10, 0.5, []int{8}, 2, 1
	result, err := Rank(t.Context(), heater{load: 1, actions: []string{"heat"}}.log(t), []Candidate{linear("p", []float32{-1, 1}, []float32{0})}, c)
	require.NoError(t, err)
	assert.False(t, result.Decided)
	assert.Contains(t, result.Verdict(), "no estimate can be trusted")
}

func TestDroppedRowsLeaveALogContinuing(t *testing.T) {
	l, err := newLog(heater{blanks: 0.02, actions: []string{"heat"}}.log(t))
	require.NoError(t, err)
	require.Greater(t, len(l.Episodes), 100)
	c := DefaultConfig()
	c.Discount = 0.95
	s := c.newSample(l)
	assert.Equal(t, AllStarts, s.kind)
	assert.EqualValues(t, (len(l.rows)-1)/int(blockHorizons*c.horizon()), s.blockOf[len(l.rows)-1])
	c.Starts = FirstStarts
	assert.Len(t, c.newSample(l).starts, 1)
}
