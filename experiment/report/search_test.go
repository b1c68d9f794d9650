package report

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/experiment/manifest"
)

// judged adds a run of a search that scored so after those steps.
func (s *sweep) judged(group string, role manifest.Role, steps int64, score float64) {
	s.returns("a", group, score)
	run := &s.Runs[len(s.Runs)-1]
	run.Role, run.Judge, run.Steps = role, "evaluation-0", steps
	require.NoError(s.t, s.NoteScore(*run, manifest.Score{Judge: run.Judge, Steps: steps, Value: score}))
}

func TestASearchIsComparedByItsFreshSeedsAlone(t *testing.T) {
	s := newSweep(t, scaled("a", 0, 200))
	search := manifest.Search{Task: "a", Name: "iql", Judge: manifest.ByEvaluation, Round: 2, Rounds: 2}
	search.Draws = map[string]string{"beta": manifest.Log, "note": manifest.Choice}
	for _, trial := range []struct {
		group       string
		beta, score float64
		steps       int64
	}{{"iql beta=1", 1, 95, 50}, {"iql beta=10", 10, 90, 100}, {"iql beta=100", 100, 80, 100}} {
		s.judged(trial.group, manifest.Trial, trial.steps, trial.score)
		search.Trials = append(search.Trials, manifest.Drawn{Group: trial.group, Settings: map[string]any{"beta": trial.beta, "note": "<b>"}})
	}
	s.Searches = []manifest.Search{search}
	r := s.report()
	assert.Empty(t, r.Groups)
	assert.True(t, math.IsNaN(float64(r.Searches[0].Score)))
	assert.Equal(t, []string{"Search for iql on a: no winner yet, in round 2 of 2."}, r.Notes)

	s.Searches[0].Winner = "iql beta=10"
	s.judged("iql", manifest.Fresh, 100, 50)
	s.judged("iql", manifest.Fresh, 100, 70)
	r = s.report()
	require.Len(t, r.Groups, 1)
	assert.Equal(t, Number(30), r.Groups[0].Mean)
	assert.Equal(t, []Search{{
		Task: "a", Name: "iql", Judge: "evaluation", Trials: 3, Winner: "iql beta=10", Settings: search.Trials[1].Settings, Score: 90, Fresh: 60, FreshRuns: 2,
	}}, r.Searches)
	assert.Regexp(t, `\n2 +10 .* 100 +90.0\n3 +100 .* 100 +80.0\n1 +1 .* 50 +95.0\n-+\n2 on 2 fresh seeds +10 .* 60.0 ± 14.1\n`, r.text)
	assert.Equal(t, []string{"47.5", "45", "40", "25", "35"}, column(r.csv("report-runs.csv"), "normalized_score"))
	assert.Equal(t, []string{"trial", "trial", "trial", "fresh", "fresh"}, column(r.csv("report-runs.csv"), "search/role"))

	page := r.file("report.html")
	at := func(pattern string) string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(page)
		require.NotNil(t, match, pattern)
		return match[1]
	}
	_, page, _ = strings.Cut(page, "of the trials, by beta")
	assert.Equal(t, "206.0", at(`class="trial winner" cx="([\d.]+)"`), "10 is halfway on a log scale")
	assert.Equal(t, at(`x="41" y="([\d.]+)"[^>]*>90<`), at(`class="trial winner" cx="[\d.]+" cy="([\d.]+)"`))
	assert.Equal(t, at(`x="([\d.]+)" y="232"[^>]*>1<`), at(`class="trial early" cx="([\d.]+)"`))
	assert.NotContains(t, page, "><b><")
}
