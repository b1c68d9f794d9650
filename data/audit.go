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
	if a.Choices > 0 {
		a.checkChoices(task, fits)
	} else if fits {
		a.checkBounds(task)
	}
	if !fits {
		task = nil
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

// checkFit reports whether observations and actions are of the task's sizes and kind.
func (a *audit) checkFit(task *envs.Spec) bool {
	before, actions := len(a.problems), a.source.actions.name(actionsRole)
	agents := a.NumAgents()
	if agents > 1 && agents != task.NumAgents() {
		a.report(Error, "", nil, "", "has %d agents, but %s has %s; name the task that the data is from", agents, task.ID, describeAgents(task.Agents))
		return false
	}
	if a.Variant != "" && task.Variant != "" && a.Variant != task.Variant {
		a.report(Error, "", nil, "", "was recorded with %s, but %s has %s, under which the same actions do something else; set %[1]s", a.Variant, task.ID, task.Variant)
	}
	if from := a.source.task; a.source.Layout == trialsLayout && from != "" && from != task.ID {
		a.report(Warning, "", nil, "", "was played in %s, and not only in %s; name that task, or choose trials with data.mask", from, task.ID)
	}
	if size := task.Observation.Size(); a.ObservationSize != agents*size {
		a.report(Error, a.source.observations.name(observationsRole), nil, "",
			"have %d numbers, but those of %s have %d; name the task that the data is from, or choose columns with data.observations",
			a.ObservationSize/agents, task.ID, size)
	}
	switch {
	case a.ActionSize != agents*task.Action.Size():
		a.report(Error, actions, nil, "", "have %d numbers, but %s takes %s; name the task that the data is from", a.ActionSize/agents, task.ID, task.Action)
	case task.Action.IsDiscrete() && a.Choices == 0:
		a.report(Error, actions, nil, "data.action_type=discrete",
			"are continuous, but %s takes %s; name the task that the data is from, or if they are indices set {remedy}", task.ID, task.Action)
	case !task.Action.IsDiscrete() && a.Choices > 0:
		a.report(Error, actions, nil, "data.action_type=continuous",
			"are discrete, but %s takes %s; name the task that the data is from, or if they are amounts set {remedy}", task.ID, task.Action)
	}
	return a.problems[before:].Err() == nil
}
