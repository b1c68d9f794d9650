// Package report turns a folder of runs into tables and one web page.
//
// The folder may be a sweep's, finished or not, one run's, or any folder with runs below it. Tables
// have a row per task and a column per group, which is an algorithm at one grid point.
//
// Only finished runs are scored, by the mean of their late evaluations or by the last: to take each
// run's best checkpoint would be to tune it on the environment. Whatever else weakens a comparison,
// such as failed runs or tasks with no common scale, is stated in notes that go with every table.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/forage-rl/forage/experiment/internal/plot"

	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/keypath"
)

// Options says how runs are scored, and where the report goes.
type Options struct {
	// Rule is [Late] by default.
	Rule Rule
	// Table receives the table as plain text. It may be nil.
	Table io.Writer
	// Out is the folder for the files. The default is the folder of the runs.
	Out string
	// Force writes the report even if other files have its names. They stay, and its own start with "forage-".
	Force bool
}

// Summary is the result of each group over all tasks.
type Summary struct {
	// Measure names the figure that Groups summarises: normalized_score if every task with returns
	// has a score range, else return_mean, else validation/action_error. It is empty if there is none.
	Measure string  `json:"measure"`
	Rule    Rule    `json:"rule"`
	Groups  []Group `json:"groups"`
	// Improvements compares leading groups in pairs, the likelier winner first.
	Improvements []Improvement `json:"improvements"`
	// Searches has the winner of each. Groups has only a winner's fresh runs, and no trial.
	Searches  []Search    `json:"searches"`
	Published []Published `json:"published"`

	Runs       int `json:"runs"`
	Done       int `json:"done"`
	Failed     int `json:"failed"`
	Unfinished int `json:"unfinished"`

	Notes []string `json:"notes"`
	Files []string `json:"files"` // The page is the first.
}

// Group is an algorithm at one grid point.
type Group struct {
	Name    string `json:"name"`
	Algo    string `json:"algo"`
	Planned int    `json:"planned"`
	Runs    int    `json:"runs"`  // The finished runs that have the measure.
	Tasks   int    `json:"tasks"` // The tasks of those runs.
	Mean    Number `json:"mean"`  // Of the tasks' means.
	IQM     Number `json:"iqm"`
	Low     Number `json:"low"` // Low and High bound the IQM's 95% interval.
	High    Number `json:"high"`
}

// Improvement is the probability, with its 95% interval, that a run of Group has a higher return
// than a run of Over on a task. It covers the tasks on which both have several runs.
type Improvement struct {
	Group       string `json:"group"`
	Over        string `json:"over"`
	Tasks       int    `json:"tasks"`
	Probability Number `json:"probability"`
	Low         Number `json:"low"`
	High        Number `json:"high"`
}

// Number is a figure that is NaN where there is none, and then null in JSON.
type Number float64

func (n Number) MarshalJSON() ([]byte, error) {
	if !plot.Finite(float64(n)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// Make reports on the runs in dir. It writes report.html, report.md, report.tex, report.csv,
// report-runs.csv and report-curves.csv, and then prints the table. It changes no run, and does not hold up live ones.
func Make(dir string, options Options) (*Summary, error) {
	rule := cmp.Or(options.Rule, Late)
	if rule != Late && rule != Final {
		return nil, fmt.Errorf("runs are scored by the rule %s or %s, not %q", Late, Final, rule)
	}
	m, err := manifest.List(dir)
	if err != nil {
		return nil, err
	}
	paths, err := choosePaths(cmp.Or(options.Out, dir), options.Force)
	if err != nil {
		return nil, err
	}
	shortenNames(m)
	r := load(m, rule)
	r.loadSearches()
	r.summarize()
	r.compare()
	r.Notes = slices.Concat([]string{}, r.searchNotes(), r.scaleNotes(), r.runNotes(), r.taskNotes(), r.codeNotes(), r.publishedNotes(), r.dataNotes())
	r.loadSelections()
	for i, note := range r.Notes {
		r.Notes[i] = keypath.ShortenAll(note)
	}
	if err := r.writeFiles(paths); err != nil {
		return nil, err
	}
	if options.Table != nil {
		if _, err := io.WriteString(options.Table, r.text()); err != nil {
			return nil, err
		}
	}
	summary := r.Summary // A copy, so that the runs' logs can be freed.
	return &summary, nil
}
