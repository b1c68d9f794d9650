package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/experiment/selection"
	"github.com/forage-rl/forage/internal/keypath"
)

// shownPolicies keeps the ranking of a large sweep from swamping the report.
const shownPolicies = 20

// loadSelections makes a table of each ranking that `forage select` has left in the folder.
func (r *report) loadSelections() {
	results, problems := selection.Saved(r.manifest.Dir)
	for _, err := range problems {
		r.Notes = append(r.Notes, fmt.Sprintf("A ranking is left out: %v.", err))
	}
	for _, result := range results {
		data := filepath.Base(result.Data[0].Path)
		if more := len(result.Data) - 1; more > 0 {
			data += fmt.Sprintf(" and %d more", more)
		}
		t := table{
			Title: "Estimated return", main: true, Tasks: min(shownPolicies, len(result.Ranking)),
			Caption: fmt.Sprintf("on %s by fitted Q evaluation and a world model, with no simulator, as %s", data, result.Meaning()),
			Rows:    [][]cell{{{Text: "Policy"}, {Text: "Estimate"}, {Text: "95% interval"}, {Text: "Off the data"}}},
		}
		if t.Tasks < len(result.Ranking) {
			t.Caption += fmt.Sprintf("; the best %d of %d", t.Tasks, len(result.Ranking))
		}
		for i, p := range result.Ranking[:t.Tasks] {
			t.Rows = append(t.Rows, []cell{
				{Text: keypath.Shorten(p.Policy)}, {Text: fmt.Sprintf("%.4g", p.Estimate), Best: i == 0 && result.Decided},
				{Text: fmt.Sprintf("[%.4g, %.4g]", p.Low, p.High)}, {Text: fmt.Sprintf("%.0f%%", 100*p.OffData)},
			})
		}
		for _, g := range result.Groups[:min(shownPolicies, len(result.Groups))] {
			t.Rows = append(t.Rows, pooledRow(fmt.Sprintf("%s, over %d seeds", g.Name, g.Runs), g.Interval))
		}
		if result.Starts == "" { // as in release 0.1.0
			t.Caption = strings.Replace(t.Caption, " and a world model", "", 1)
		} else {
			t.Rows = append(t.Rows, pooledRow("The log itself", result.Log))
		}
		note := fmt.Sprintf("Selection on %s. %s", data, result.Verdict())
		if slices.ContainsFunc(result.Ranking, func(p selection.Ranked) bool { return p.Warning != "" }) {
			note += " The estimates of policies that are often off the data are extrapolations."
		}
		r.selections, r.Notes = append(r.selections, t), append(r.Notes, note)
		for _, p := range result.Problems {
			if note := dataNote(p.Repaired, filepath.Base(p.Path), p.Column, p.Message); !slices.Contains(r.Notes, note) {
				r.Notes = append(r.Notes, note)
			}
		}
	}
	if results != nil {
		r.noteUnranked(results)
	}
}

func pooledRow(name string, i selection.Interval) []cell {
	return []cell{{Text: name}, {Text: fmt.Sprintf("%.4g", i.Estimate)}, {Text: fmt.Sprintf("[%.4g, %.4g]", i.Low, i.High)}, {Text: none}}
}

func (r *report) noteUnranked(results []*selection.Result) {
	const named = 5
	ranked := map[string]bool{}
	for _, result := range results {
		for _, p := range result.Ranking {
			ranked[p.Policy] = true
		}
	}
	var left []string
	for _, run := range r.manifest.Runs {
		if !ranked[run.Folder] {
			left = append(left, run.Folder)
		}
	}
	if len(left) == 0 {
		return
	}
	list := strings.Join(left[:min(named, len(left))], ", ")
	if len(left) > named {
		list += fmt.Sprintf(" and %d more", len(left)-named)
	}
	r.Notes = append(r.Notes, fmt.Sprintf("No ranking has %s: %s. Run forage select again, on their data, once they are done.", count(len(left), "run"), list))
}
