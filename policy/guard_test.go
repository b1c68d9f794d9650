package policy

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/space"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

// adder keeps two observations of two values, and gives 100 × the older first value + the newer. Values in [0, 10] are familiar.
func adder() *Policy {
	return &Policy{
		Observation: ObservationSpace{Size: 2}, History: 2,
		Action:  ActionSpace{Low: []float32{0}, High: []float32{5000}, Columns: []string{"kw"}},
		Layers:  []Layer{{Kind: Linear, In: 4, Out: 1, Weight: []float32{100, 0, 1, 0}}},
		Head:    Head{Output: Clip},
		Summary: &Summary{Middle: []float32{5, 5}, Reach: []float32{5, 5}},
	}
}

func guardOf(t *testing.T, p *Policy, fallback, maxChange string) *Guard {
	options, err := ParseGuardOptions(fallback, maxChange)
	require.NoError(t, err)
	guard, err := p.NewGuard(options)
	require.NoError(t, err)
	return guard
}

// answers returns the first value of each action. An observation of nil starts an episode.
func answers(t *testing.T, guard *Guard, observations ...[]float32) (actions []float32) {
	for _, observation := range observations {
		if observation == nil {
			guard.Reset()
			continue
		}
		d, err := guard.Act(observation)
		require.NoError(t, err)
		actions = append(actions, d.Action[0])
	}
	return actions
}

func TestFallbacksOnPaper(t *testing.T) {
	clone := adder()
	clone.Action.High = []float32{9000}
	clone.History, clone.Layers = 3, []Layer{{Kind: Linear, In: 6, Out: 1, Weight: []float32{1000, 0, 100, 0, 10, 1}}}
	p, err := adder().WithClone(clone)
	require.NoError(t, err)
	steps := [][]float32{{1, 1}, {2, 1}, {-999, 7}, {3, nan}, {4, 1}, nil, {nan, nan}}
	for fallback, want := range map[string][]float32{
		"9":     {101, 102, 9, 9, 204, 9},
		"last":  {101, 102, 102, 102, 204, 505}, // With no last action, it is the policy's in the middle of the log.
		"clone": {101, 102, 1227, 2237, 204, 5000},
	} {
		assert.Equal(t, want, answers(t, guardOf(t, p, fallback, ""), steps...), fallback)
	}
	assert.Equal(t, []float32{101, 102, 52, 2, 52, 0}, answers(t, guardOf(t, p, "0", "50"), steps...))

	unguarded := guardOf(t, p, "", "")
	assert.Equal(t, []float32{101, 140, 4001}, answers(t, unguarded, []float32{1, 1}, []float32{40, 1}, []float32{1, 1}))
	_, err = unguarded.Act([]float32{nan, 1})
	assert.ErrorContains(t, err, "NaN")

	guard := guardOf(t, p, "clone", "50")
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = guard.Act(steps[0]); _, _ = guard.Act(steps[2]) }))
}

func TestATakeOverStartsFromTheActionInForce(t *testing.T) {
	guard := guardOf(t, adder(), "last", "50")
	answers(t, guard, []float32{9, 1})
	require.NoError(t, guard.TakeOver([]float32{230}))
	assert.Equal(t, []float32{230, 180, 130, 101, 505}, answers(t, guard, []float32{nan, 1}, []float32{1, 1}, []float32{1, 1}, []float32{1, 1}, nil, []float32{5, 1}))

	assert.ErrorContains(t, guard.TakeOver([]float32{nan}), "outside the bounds")
	assert.ErrorContains(t, guard.TakeOver(nil), "0 values")
	assert.Equal(t, []float32{501}, answers(t, guard, []float32{1, 1}), "a refusal leaves the episode as it was")
}

func TestAHistoryOutlastsAGlitchAndNotALongGap(t *testing.T) {
	for gap, want := range map[int]float32{longestGap: 102, longestGap + 1: 202} {
		steps := slices.Concat([][]float32{{1, 1}}, slices.Repeat([][]float32{{inf, 1}}, gap), [][]float32{{2, 1}})
		assert.Equal(t, want, answers(t, guardOf(t, adder(), "0", ""), steps...)[gap+1])
	}
	blind := adder()
	blind.Summary, blind.Layers[0].Weight[2] = nil, 2
	assert.Equal(t, []float32{102, 9, 104}, answers(t, guardOf(t, blind, "9", ""), []float32{1, 1}, []float32{3e38, 1}, []float32{2, 1}))
}

func setPoints() *Policy {
	choice := space.Fields{{Name: "heat", Size: 1, Encoding: space.Index, Choices: []space.Choice{{N: 3, Values: []int{18, 20, 22}}}}}
	return constant(Head{Output: Argmax}, Acting(choice), 1, 2, 3)
}

func TestAFallbackObeysTheMask(t *testing.T) {
	guard := guardOf(t, setPoints(), "18", "")
	for want, mask := range map[float32][]bool{18: {true, true, true}, 20: {false, true, false}} {
		d, err := guard.SampleMasked([]float32{nan}, mask, nil)
		require.NoError(t, err)
		assert.Equal(t, Decision{Action: []float32{want}, Novelty: inf, Outlier: -1, FellBack: true}, d)
	}
}

func TestGuardOptionsAreCheckedAtTheStart(t *testing.T) {
	for _, c := range []struct {
		policy                    *Policy
		fallback, maxChange, want string
	}{
		{adder(), "5001", "", `5001 is outside the bounds of "kw", [0, 5000]`},
		{adder(), "NaN", "", "outside the bounds"},
		{adder(), "1,2", "", "it has 2 values, and an action has 1"},
		{adder(), "clone", "", "carries no clone"},
		{adder(), "", "0", "above 0"},
		{setPoints(), "19", "", `19 is not one of the choices of "heat", 18, 20, 22`},
		{setPoints(), "", "2", `"heat" is a choice`},
	} {
		options, err := ParseGuardOptions(c.fallback, c.maxChange)
		require.NoError(t, err)
		_, err = c.policy.NewGuard(options)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestADamagedLineKeepsItsGoodValues(t *testing.T) {
	s := ObservationSpace{Size: 2, Columns: []string{"a", "b"}}
	for _, line := range []string{`[NaN, 2]`, `[-Infinity,2]`, `[null, 2]`, `[1e99, 2]`, `{"b": 2}`, `{"a": "", "b": 2}`, `{"a": nan, "b": 2}`} {
		observation, _, err := s.ParseDamaged([]byte(line))
		require.Error(t, err, line)
		assert.True(t, notFinite(observation[0]) && observation[1] == 2, line)
	}
	observation, err := s.ParseJSON([]byte(`{"a": 1, "b": 2, "cost": NaN, "note": "an \"inf\""}`))
	require.NoError(t, err)
	assert.Equal(t, []float32{1, 2}, observation)
}

// plantRows has a temperature, a second that follows it, a point on a circle, a rare alarm and a constant.
func plantRows(seed uint64, n int, spread float64) (rows [][]float32) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for range n {
		temperature, angle, alarm := 60+spread*rng.NormFloat64(), 2*math.Pi*rng.Float64(), float64(rng.IntN(50)/49)
		var row []float32
		for _, v := range []float64{temperature, temperature + 0.5*rng.NormFloat64(), math.Cos(angle), math.Sin(angle), alarm, 4} {
			row = append(row, float32(v))
		}
		rows = append(rows, row)
	}
	return rows
}

// noveltyUnder returns the measure of a saved policy that has summarised some rows.
func noveltyUnder(t *testing.T, observation ObservationSpace, scale []float32, rows [][]float32) func(...float32) float32 {
	p := constant(Head{Output: Argmax}, ActionSpace{Choices: 1}, 0)
	p.Observation, p.Normalizer = observation, Normalizer{Shift: rows[0], Scale: scale, Clip: 10}
	p.Layers = []Layer{{Kind: Linear, In: len(scale), Out: 1, Weight: make([]float32, len(scale))}}
	p.Summary = p.Summarize(slices.Values(rows))
	saved, err := Read(bytes.NewReader(fileOf(t, p)))
	require.NoError(t, err)
	guard := guardOf(t, saved, "", "")
	return func(observation ...float32) float32 {
		d, err := guard.Act(observation)
		require.NoError(t, err)
		return d.Novelty
	}
}

func TestASummaryTellsWhatWasNeverLogged(t *testing.T) {
	rows, scale := plantRows(1, 4000, 5), []float32{5, 5, 1, 1, 0.1, 0x1p60}
	novelty := noveltyUnder(t, ObservationSpace{Size: 6}, scale, rows)
	for _, fresh := range slices.Concat(plantRows(2, 1000, 5), plantRows(3, 1000, 1)) {
		fresh[5] = 3.9
		require.LessOrEqual(t, novelty(fresh...), float32(1), fresh)
	}
	for name, odd := range map[string][]float32{
		"a wild sensor":             {-999, 60, 1, 0, 0, 4},
		"the largest float":         {math.MaxFloat32, 60, 1, 0, 0, 4},
		"two that go together":      {66, 54, 1, 0, 0, 4},
		"the middle of the circle":  {60, 60, 0, 0, 0, 4},
		"an alarm of another value": {60, 60, 1, 0, 2, 4},
	} {
		assert.Greater(t, novelty(odd...), float32(1), name)
	}

	inOtherUnits := func(row []float32) []float32 {
		return append([]float32{row[0]/1024 + 0.25, row[1] * 0x1p30}, row[2:]...)
	}
	for i, row := range rows {
		rows[i] = inOtherUnits(row)
	}
	scale[0], scale[1] = scale[0]/1024, scale[1]*0x1p30
	other := noveltyUnder(t, ObservationSpace{Size: 6}, scale, rows)
	for _, row := range append(plantRows(4, 20, 5), []float32{66, 54, 1, 0, 0, 4}) {
		assert.InEpsilon(t, novelty(row...), other(inOtherUnits(row)...), 0.01)
	}
}

func TestAnOptionThatWasNeverLoggedIsUnfamiliar(t *testing.T) {
	cells := Observing(space.Fields{{Size: 4, Encoding: space.OneHot, Choices: []space.Choice{{N: 4}}}})
	for _, n := range []int{1, 100} {
		rows := slices.Repeat([][]float32{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}, n)
		novelty := noveltyUnder(t, cells, []float32{0.5, 0.5, 0.5, 0x1p60}, rows)
		assert.LessOrEqual(t, novelty(0, 0, 1, 0), float32(1))
		assert.Greater(t, novelty(0, 0, 0, 1), float32(1))
	}
}
