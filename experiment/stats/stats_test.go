package stats

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/internal/testenv"
)

func TestFiguresWorkedOutOnPaper(t *testing.T) {
	assert.Equal(t, 3.5, Scores{{0, 1, 2, 3, 4, 5, 6, 100}}.IQM(0).Value)
	assert.Equal(t, 5.0, Scores{{100, 1}, {}, {10, 3, 2}}.IQM(0).Value)
	assert.Equal(t, 6.0, Scores{{1, 2, 3}, {}, {10}}.Mean(), "each task weighs the same")

	// Of the first task's 4 pairs, x wins 2 and ties 1. It wins the second, and the third has no rival.
	x, y := Scores{{1, 3}, {9}, {0}}, Scores{{1, 2}, {8, 7}, {}}
	assert.Equal(t, (2.5/4+1)/2, Improvement(x, y, 0).Value)

	mean, std := MeanStd([]float64{1, 3})
	assert.Equal(t, []float64{2, math.Sqrt2}, []float64{mean, std})

	// Three draws from (0, 0, 3) have the mean 3 once in 27 times, which is above 2.5%; five draws
	// with one outlier have an IQM of 2 or more 5.8% of the time, and of 3 only 0.7%.
	assert.Equal(t, Estimate{1, 0, 3}, Scores{{0, 0, 3}}.IQM(50_000))
	assert.Equal(t, Estimate{0, 0, 2}, Scores{{0, 0, 0, 0, 3}}.IQM(50_000))
}

func TestTasksAreNeverRedrawn(t *testing.T) {
	x, y := Scores{{1, 1, 1}, {50, 50, 50}, {99, 99, 99}}, Scores{{2, 2}, {50, 50}, {0, 0}}
	assert.Equal(t, Estimate{50, 50, 50}, x.IQM(1000))
	assert.Equal(t, Estimate{0.5, 0.5, 0.5}, Improvement(x, y, 1000))
}

func TestNoScoresGiveNaN(t *testing.T) {
	_, std := MeanStd([]float64{1})
	iqm, improvement := Scores{{}}.IQM(10), Improvement(Scores{{1}, {}}, Scores{{}, {1}}, 10)
	for _, value := range []float64{std, Scores{}.Mean(), iqm.Value, iqm.Low, improvement.Value, improvement.High} {
		assert.True(t, math.IsNaN(value))
	}
}

func TestRaggedScoresFollowTheDefinitions(t *testing.T) {
	tied := rapid.Map(rapid.IntRange(-4, 4), func(i int) float64 { return float64(i) })
	tasks := rapid.SliceOfN(rapid.SliceOfN(tied, 1, 6), 3, 3)
	rapid.Check(t, func(t *rapid.T) {
		x, y := Scores(tasks.Draw(t, "x")), Scores(tasks.Draw(t, "y"))
		all := slices.Sorted(slices.Values(slices.Concat(x...)))
		middle, _ := MeanStd(all[len(all)/4 : len(all)-len(all)/4])
		assert.InDelta(t, middle, x.IQM(0).Value, 1e-12)

		wins := 0.0
		for task := range x {
			for _, a := range x[task] {
				for _, b := range y[task] {
					wins += min(1, max(0, a-b+0.5)) / float64(len(x[task])*len(y[task]))
				}
			}
		}
		assert.InDelta(t, wins/3, Improvement(x, y, 0).Value, 1e-12)

		iqm, improvement := x.IQM(50), Improvement(x, y, 50)
		slices.Reverse(x[0])
		assert.Equal(t, iqm, x.IQM(50), "the order of runs does not matter")
		assert.Equal(t, improvement, Improvement(x, y, 50))
	})
}

func TestAgreesWithRliable(t *testing.T) {
	type testCase struct {
		X, Y      Scores
		Intervals bool
	}
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(tasks, runs int, grain float64) Scores {
		scores := make(Scores, tasks)
		for task := range scores {
			for range runs {
				scores[task] = append(scores[task], grain*math.Round((15*float64(task)+10*random.NormFloat64())/grain))
			}
		}
		return scores
	}
	cases := []testCase{{draw(3, 10, 0.01), draw(3, 7, 0.01), true}}
	for i := range 30 {
		grain := []float64{0.01, 10}[i%2] // The coarse one makes ties.
		cases = append(cases, testCase{X: draw(1+i%5, 1+i%7, grain), Y: draw(1+i%5, 1+i%3, grain)})
	}
	input, err := json.Marshal(cases)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "cases.json")
	require.NoError(t, os.WriteFile(path, input, 0o600))
	var theirs []struct {
		Mean             float64
		IQM, Improvement Estimate
	}
	require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/rliable_figures.py", path), &theirs))
	require.Len(t, theirs, len(cases))

	for i, c := range cases {
		assert.InDelta(t, theirs[i].Mean, c.X.Mean(), 1e-9)
		for _, pair := range [][2]Estimate{{theirs[i].IQM, c.X.IQM(20_000)}, {theirs[i].Improvement, Improvement(c.X, c.Y, 20_000)}} {
			want, got := pair[0], pair[1]
			assert.InDelta(t, want.Value, got.Value, 1e-9)
			if c.Intervals {
				// An end from 1,000 resamples has a standard error of 2% of the width. A 90% interval is 8% off.
				slack := 0.05 * (want.High - want.Low)
				assert.InDelta(t, want.Low, got.Low, slack)
				assert.InDelta(t, want.High, got.High, slack)
				t.Logf("rliable %v, ours %v", want, got)
			}
		}
	}
}
