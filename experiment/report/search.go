package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/forage-rl/forage/experiment/internal/plot"

	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/experiment/stats"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
)

// shownTrials keeps a long search from swamping the tables. Its charts have all.
const shownTrials = 10

// Search is the outcome of one algorithm's search on one task. Its scores are its judge's.
type Search struct {
	Task   string `json:"task"`
	Name   string `json:"name"`
	Judge  string `json:"judge"`
	Trials int    `json:"trials"`
	// Winner is the group of the best trial, or empty if there is none yet.
	Winner   string         `json:"winner"`
	Settings map[string]any `json:"settings"`
	// Score is the winner's in the search, and so too high on average. Fresh is its mean on FreshRuns other seeds.
	Score     Number `json:"score"`
	Fresh     Number `json:"fresh"`
	FreshRuns int    `json:"fresh_runs"`
}

type search struct {
	manifest.Search
	trials []trial // Those that went furthest first, and among them the best.
	winner *trial
	fresh  []float64
}

type trial struct {
	manifest.Drawn
	number  int // From 1, in the order of drawing.
	steps   int64
	score   float64 // NaN unless every seed has one.
	warning string
}

func (r *report) loadSearches() {
	type cell struct{ task, group string }
	runs := map[cell][]*run{}
	for _, run := range r.runs {
		runs[cell{run.Task, run.Group}] = append(runs[cell{run.Task, run.Group}], run)
	}
	r.Searches = []Search{}
	for _, planned := range r.manifest.Searches {
		s := &search{Search: planned}
		for i, drawn := range planned.Trials {
			t := newTrial(drawn, i+1, runs[cell{s.Task, drawn.Group}])
			if s.trials = append(s.trials, t); drawn.Group == s.Winner {
				s.winner = &t
			}
		}
		slices.SortStableFunc(s.trials, func(a, b trial) int { return cmp.Or(cmp.Compare(b.steps, a.steps), cmp.Compare(b.score, a.score)) })
		for _, run := range runs[cell{s.Task, s.Name}] {
			if run.Score != nil {
				s.fresh = append(s.fresh, run.Score.Value)
			}
		}
		r.searches, r.Searches = append(r.searches, s), append(r.Searches, s.summary())
	}
}

func newTrial(drawn manifest.Drawn, number int, runs []*run) trial {
	t := trial{Drawn: drawn, number: number}
	scores := slices.Repeat([]float64{math.NaN()}, len(runs))
	for i, run := range runs {
		if t.steps = max(t.steps, run.Steps); run.Score != nil {
			scores[i], t.warning = run.Score.Value, cmp.Or(t.warning, run.Score.Warning)
		}
	}
	t.score, _ = stats.MeanStd(scores)
	return t
}

func (t trial) setting(key string) string {
	return keypath.ShortenAll(config.Argument(t.Settings[key]))
}

func (s *search) summary() Search {
	fresh, _ := stats.MeanStd(s.fresh)
	summary := Search{
		Task: s.Task, Name: s.Name, Judge: s.Judge, Trials: len(s.trials), Winner: s.Winner,
		Score: Number(math.NaN()), Fresh: Number(fresh), FreshRuns: len(s.fresh),
	}
	if s.winner != nil {
		summary.Settings, summary.Score = s.winner.Settings, Number(s.winner.score)
	}
	return summary
}

func (s *search) keys() []string { return slices.Sorted(maps.Keys(s.Draws)) }

func (s *search) title() string { return fmt.Sprintf("Search for %s on %s", s.Name, s.Task) }

func (s *search) measure() string {
	if s.Judge == manifest.BySelect {
		return "Estimated return"
	}
	return "Return"
}

func (s *search) freshText() string {
	mean, std := stats.MeanStd(s.fresh)
	if !plot.Finite(std) {
		return figure(mean)
	}
	return figure(mean) + " ± " + rawReturn.format(std, mean)
}

func (s *search) table() table {
	t := table{Title: s.title(), Caption: "by evaluation over the last quarter of each trial's steps", Tasks: min(shownTrials, len(s.trials)), main: true}
	if s.Judge == manifest.BySelect {
		t.Caption = "by fitted Q evaluation of each trial's last policy, with no simulator"
	}
	if t.Tasks < len(s.trials) {
		t.Caption += fmt.Sprintf("; the leading %d of %d", t.Tasks, len(s.trials))
	}
	addRow := func(label string, setting func(key string) string, steps, score string) {
		row := []cell{{Text: label}}
		for _, key := range s.keys() {
			row = append(row, cell{Text: setting(key)})
		}
		t.Rows = append(t.Rows, append(row, cell{Text: steps}, cell{Text: score}))
	}
	addRow("Trial", func(key string) string { return key }, "Steps", s.measure())
	for _, trial := range s.trials[:t.Tasks] {
		addRow(strconv.Itoa(trial.number), trial.setting, fmt.Sprint(trial.steps), figure(trial.score))
	}
	if w := s.winner; w != nil && len(s.fresh) > 0 {
		addRow(fmt.Sprintf("%d on %s", w.number, count(len(s.fresh), "fresh seed")), w.setting, fmt.Sprint(w.steps), s.freshText())
	}
	return t
}

func (r *report) searchNotes() (n notes) {
	for _, s := range r.searches {
		if s.winner == nil {
			n = append(n, fmt.Sprintf("%s: no winner yet, in round %d of %d.", s.title(), s.Round, s.Rounds))
			continue
		}
		note := fmt.Sprintf("%s: %s won among %s with %s; the best of several scores is too high on average.",
			s.title(), s.Winner, count(len(s.trials), "trial"), figure(s.winner.score))
		if len(s.fresh) == 0 {
			note += " It has no score on fresh seeds."
		} else {
			note += fmt.Sprintf(" On %s it scores %s, and only those runs count as %s.", count(len(s.fresh), "fresh seed"), s.freshText(), s.Name)
		}
		if s.Judge == manifest.BySelect {
			note += " Fresh seeds do not remove the bias of an estimate from the same data."
		}
		if s.winner.warning != "" {
			note += " Beware: " + s.winner.warning + "."
		}
		n = append(n, note)
	}
	return n
}
