package data

import (
	"fmt"
	"strings"
	"sync"

	"github.com/forage-rl/forage/envs"
)

// Check finds the dataset's problems as it stands, and compares it with a task unless that is nil.
// Each source is judged by itself, against what is usual in it.
func (d *Dataset) Check(task *envs.Spec) Problems {
	problems := Problems{}
	if len(d.Episodes) == 0 {
		return append(problems, refusal("", "no data: there are no episodes"))
	}
	for i, source := range d.Sources {
		if a := (audit{Dataset: d.from(i), source: source}); len(a.Episodes) > 0 {
			a.run(task)
			problems = append(append(problems, a.problems...), source.notes...)
		}
	}
	return sorted(problems)
}

// An audit gathers the problems of one source.
type audit struct {
	*Dataset
	source   Source
	problems Problems
}

func (a *audit) run(task *envs.Spec) {
	// These are the passes over every observation.
	var group sync.WaitGroup
	var bad []badValues
	var disagreeing []int
	group.Go(func() { bad = a.badValues() })
	m := a.motion()
	group.Go(func() { disagreeing = a.disagreeingSuccessors(m) })
	jumps := a.jumps(m)
	group.Wait()

	fits := task != nil && a.checkFit(task)
	a.checkValues(bad)
	a.checkCopies()
	if !fits {
		task = nil
	}
	a.checkChoices(task)
	if fits && a.Layout().Choices() == 0 {
		a.checkBounds(task)
	}
	a.checkTerminals(task, m)
	a.checkJoins(disagreeing, jumps, task, m)
	a.checkUsable()
}

// report adds a problem with rows of the table. In the format, {rows} names them and {remedy}
// is the remedy.
func (a *audit) report(severity Severity, column string, rows []int, remedy, format string, args ...any) {
	p := Problem{Severity: severity, Path: a.source.Path, Column: column, Rows: []int{}, Count: len(rows), Remedy: remedy}
	for _, row := range rows[:min(len(rows), maxListedRows)] {
		e := a.episodeOf(row)
		p.Rows = append(p.Rows, a.source.fileRow(int(e.origin)+row-e.Start))
	}
	named := ""
	if len(rows) > 0 {
		if named = fmt.Sprint("row ", p.Rows[0]); a.source.place != nil {
			named += " (" + a.source.place(p.Rows[0]) + ")"
		}
		if len(rows) > 1 {
			named += fmt.Sprintf(" and %d more", len(rows)-1)
		}
	}
	escape := strings.NewReplacer("%", "%%")
	p.Message = fmt.Sprintf(strings.NewReplacer("{rows}", escape.Replace(named), "{remedy}", remedy).Replace(format), args...)
	a.problems = append(a.problems, p)
}
