package sweep

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
)

const searchFile = `steps: 900
tasks: [{data: a.hdf5}]
algos:
  iql:
    search:
      trials: 9
      halving: true
      beta: {log: [0.3, 30]}
      batch_size: {uniform: [2, 4]}
      hidden: {choice: [[4], [4, 4]]}
`

func TestDrawsFollowTheirDistributions(t *testing.T) {
	const count = 3000
	share := func(d dimension, holds func(x float64) bool) float64 {
		n := 0.0
		for i := range count {
			var x float64
			require.NoError(t, d.at(uniform(0, i, "key")).Decode(&x))
			require.True(t, x >= d.low && x <= d.high, x)
			if holds(x) {
				n++
			}
		}
		return n / count
	}
	const noise = 0.03 // Over three standard errors.
	assert.InDelta(t, 0.5, share(dimension{draw: manifest.Log, low: 1e-6, high: 1e-2}, func(x float64) bool { return x < 1e-4 }), noise)
	assert.InDelta(t, 1.0/3, share(dimension{draw: manifest.Uniform, low: 0.99, high: 0.999}, func(x float64) bool { return x < 0.993 }), noise)
	assert.InDelta(t, 1.0/3, share(dimension{draw: manifest.Uniform, low: 2, high: 4, whole: true}, func(x float64) bool { return x == 4 }), noise)
	assert.InDelta(t, 0.5, share(dimension{draw: manifest.Log, low: 1, high: 3, whole: true}, func(x float64) bool { return x == 1 }), noise)
}

func TestMoreTrialsKeepTheEarlierOnes(t *testing.T) {
	enterLab(t)
	trials := func(edits ...string) []manifest.Drawn {
		return mustLoad(t, strings.NewReplacer(edits...).Replace(searchFile)).manifest.Searches[0].Trials
	}
	nine := trials()
	require.Len(t, nine, 9)
	// Worked out with Python's hashlib. Other values would make every stored search start afresh.
	assert.Equal(t, "iql batch_size=2 beta=0.525 hidden=[4,4]", nine[0].Group)
	assert.Equal(t, nine, trials("trials: 9", "trials: 12")[:9])
	assert.NotEqual(t, nine[0], trials("halving: true", "seed: 1")[0])
	assert.Equal(t, nine[3].Settings["beta"], trials("batch_size: {uniform: [2, 4]}", "")[3].Settings["beta"])
	assert.Len(t, trials("beta: {log: [0.3, 30]}", ""), 6, "no trial repeats another")
}

// pretend ends each run that is due as if it had been trained and judged. A score of NaN is a failure.
func pretend(t *testing.T, p *Plan, score func(beta float64, steps int64) float64) (jobs int) {
	unlock, err := lock(p.options.Out)
	require.NoError(t, err)
	defer unlock()
	due, err := p.begin(nil)
	require.NoError(t, err)
	for _, j := range due {
		run := p.runs[slices.IndexFunc(p.runs, func(run *planned) bool { return run.Folder == j.Folder })]
		value := score(run.values["beta"].(float64), j.Steps)
		info := rundir.Info{Algo: j.Algo, Seed: j.Seed, TargetSteps: j.Steps, Settings: run.values, Data: run.files}
		info.Result = rundir.Result{Status: rundir.Done, Step: j.Steps}
		if math.IsNaN(value) {
			info.Status = rundir.Failed
		}
		require.NoError(t, rundir.Write(p.manifest.Path(j.Run), info))
		if !math.IsNaN(value) {
			require.NoError(t, os.WriteFile(rundir.PolicyPath(p.manifest.Path(j.Run)), nil, 0o666))
			require.NoError(t, p.manifest.NoteScore(j.Run, manifest.Score{Judge: j.Judge, Steps: j.Steps, Value: value}))
		}
	}
	require.NoError(t, p.advance(t.Context()))
	return len(due)
}

// pretendAll returns how many runs each round has.
func pretendAll(t *testing.T, p *Plan, score func(beta float64, steps int64) float64) (rounds []int) {
	for jobs := pretend(t, p, score); jobs > 0; jobs = pretend(t, p, score) {
		rounds = append(rounds, jobs)
	}
	return rounds
}

func betas(p *Plan, keep func(*planned) bool) (values []float64) {
	for _, run := range p.runs {
		if keep(run) {
			values = append(values, run.values["beta"].(float64))
		}
	}
	slices.Sort(values)
	return values
}

func isTrial(run *planned) bool { return run.Role == manifest.Trial }
func isFresh(run *planned) bool { return run.Role == manifest.Fresh }

// reversing prefers a high beta after the first round, and a low one later.
func reversing(beta float64, steps int64) float64 {
	if steps == 100 {
		return beta
	}
	return -beta
}

func TestHalvingJudgesEachRoundByItsOwnScores(t *testing.T) {
	enterLab(t)
	p := mustLoad(t, searchFile)
	all := betas(p, isTrial)
	assert.Contains(t, p.runs[0].Config, "schedule_steps: 900\nseed: 0\nsteps: 100\n")
	assert.Equal(t, []int{9, 3, 1, 3}, pretendAll(t, p, reversing))
	assert.Equal(t, all[7:], betas(p, func(run *planned) bool { return run.Steps == 300 }))
	assert.Equal(t, slices.Repeat(all[6:7], 3), betas(p, isFresh))
	last := p.manifest.Runs[11]
	assert.Equal(t, []any{"iql", uint64(3), int64(900)}, []any{last.Group, last.Seed, last.Steps})
	require.NoError(t, p.Summary().Err())
	assert.Equal(t, 12, mustLoad(t, searchFile).Summary().Skipped)

	more := strings.Replace(searchFile, "trials: 9", "trials: 27", 1)
	raised := mustLoad(t, more)
	assert.Equal(t, 18, pretendAll(t, raised, reversing)[0])
	require.NoError(t, raised.Summary().Err())
	afresh, err := load(t, more, Options{Out: "afresh"})
	require.NoError(t, err)
	assert.Equal(t, []int{27, 9, 3, 3}, pretendAll(t, afresh, reversing))
	assert.Equal(t, afresh.manifest.Searches, raised.manifest.Searches)
}

func TestAnUnfinishedSearchIsNoSuccess(t *testing.T) {
	enterLab(t)
	p := mustLoad(t, searchFile)
	pretend(t, p, reversing)
	s, err := Status(t.Context(), p.options.Out) // As when Slurm has ended a round.
	require.NoError(t, err)
	assert.Equal(t, 9, s.Done)
	assert.ErrorContains(t, s.Err(), "the search for iql on a has more to do")
}

func TestAFailedTrialIsDroppedAndTriedOnceACommand(t *testing.T) {
	enterLab(t)
	p := mustLoad(t, searchFile)
	all := betas(p, isTrial)
	highestFails := func(beta float64, _ int64) float64 {
		if beta == all[8] {
			return math.NaN()
		}
		return beta
	}
	assert.Equal(t, []int{9, 3, 1, 3}, pretendAll(t, p, highestFails))
	assert.Equal(t, all[7], betas(p, isFresh)[0])
	assert.Equal(t, []int{1}, pretendAll(t, mustLoad(t, searchFile), highestFails))

	p = mustLoad(t, searchFile)
	assert.Equal(t, []int{1, 1, 1, 3}, pretendAll(t, p, func(beta float64, _ int64) float64 { return beta }))
	assert.Equal(t, all[8], betas(p, isFresh)[0])
}

func TestHalvingThatIsAddedLaterKeepsTheTrialsThatAreDone(t *testing.T) {
	enterLab(t)
	p := mustLoad(t, strings.Replace(searchFile, "halving: true", "", 1))
	assert.Equal(t, []int{9, 3}, pretendAll(t, p, reversing))
	later := mustLoad(t, searchFile)
	assert.Empty(t, pretendAll(t, later, reversing))
	assert.Equal(t, betas(p, isFresh), betas(later, isFresh))
}

func TestMistakesInASearchAreRefusedWithTheirLine(t *testing.T) {
	enterLab(t)
	for _, c := range [][3]string{
		{"trials: 9", "", "s.yaml:5: the search needs a number of trials"},
		{"trials: 9", "trails: 9", `s.yaml:6: unknown key "trails"; did you mean "trials"?`},
		{"trials: 9", "trials: 0", "s.yaml:6: trials must be at least 1"},
		{"halving: true", "halving: 3", "s.yaml:7: halving is true, false"},
		{"halving: true", "halving: {factor: 1}", "s.yaml:7: factor must be at least 2"},
		{"halving: true", "judge: evaluation", "s.yaml:5: a has no env"},
		{"halving: true", "select: {discont: 0.9}", `s.yaml:7: unknown key "discont"`},
		{"halving: true", "fresh_seeds: [5, 0]", "s.yaml:7: the trials have the seed 0"},
		{"beta:", "betta:", `s.yaml:8: unknown key "betta"`},
		{"beta:", "steps:", "s.yaml:8: steps cannot be searched"},
		{"{log: [0.3, 30]}", "[0.3, 30]", "s.yaml:8: beta needs one of"},
		{"log:", "normal:", "s.yaml:8: beta needs one of"},
		{"0.3, 30", "30, 0.3", "s.yaml:8: beta needs a low and a greater high"},
		{"0.3, 30", "0, 30", "s.yaml:8: beta cannot be drawn on a log scale"},
		{"[2, 4]", "[2.2, 2.8]", "s.yaml:9: batch_size takes integers"},
		{"beta: {log: [0.3, 30]}", "expectile: {uniform: [1, 2]}", "s.yaml:8: expectile"},
		{"algos:", "grid: {beta: [1]}\nalgos:", "s.yaml:9: beta is in the grid"},
	} {
		_, err := load(t, strings.Replace(searchFile, c[0], c[1], 1), Options{})
		assert.ErrorContains(t, err, c[2], c[1])
	}
}
