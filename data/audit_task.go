package data

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/space"
)

// checkFit reports whether observations and actions are the task's, by their names, sizes and kind.
func (a *audit) checkFit(task *envs.Spec) bool {
	before := len(a.problems)
	if agents := a.NumAgents(); agents > 1 && agents != task.NumAgents() {
		a.report(Error, "", nil, "", "has %d agents, but %s has %s; name the task that the data is from", agents, task.ID, describeAgents(task.Agents))
		return false
	}
	if a.Variant != "" && task.Variant != "" && a.Variant != task.Variant {
		a.report(Error, "", nil, "", "was recorded with %s, but %s has %s, under which the same actions do something else; set %[1]s", a.Variant, task.ID, task.Variant)
	}
	if from := a.source.task; a.source.Layout == trialsLayout && from != "" && from != task.ID {
		a.report(Warning, "", nil, "", "was played in %s, and not only in %s; name that task, or choose trials with data.mask", from, task.ID)
	}
	own, theirs := a.Layout(), a.meeting(task.Layout())
	own.Owner = "the data"
	a.checkObservationsFit(own, theirs)
	a.checkActionsFit(own, theirs, task)
	return a.problems[before:].Err() == nil
}

func (a *audit) checkObservationsFit(own, task space.Layout) {
	column := a.source.observations.name(observationsRole)
	c, err := space.Match(space.Side{Owner: task.Owner, Fields: task.Observation}, space.Side{Owner: own.Owner, Fields: own.Observation})
	switch {
	case err != nil:
		a.reportMisfit(column, observationsRole, err)
	case c.Unused() != nil && len(a.source.options.Observations) == 0:
		a.report(Error, column, nil, "data.observations=["+strings.Join(own.Observation.Names(), ",")+"]",
			"lack %s, which %s observes; to learn without, set {remedy}", listed(c.Unused()), task.Owner)
	}
}

func (a *audit) checkActionsFit(own, theirs space.Layout, task *envs.Spec) {
	column := a.source.actions.name(actionsRole)
	_, err := space.MatchAll(space.Side{Owner: theirs.Owner, Fields: theirs.Action}, space.Side{Owner: own.Owner, Fields: own.Action})
	switch {
	case err != nil:
		a.reportMisfit(column, actionsRole, err)
	case theirs.Choices() > 0 && own.Choices() == 0:
		a.report(Error, column, nil, "data.action_type=discrete",
			"are continuous, but %s takes %s; name the task that the data is from, or if they are choices set {remedy}", task.ID, task.Action)
	case theirs.Choices() == 0 && own.Choices() > 0:
		a.report(Error, column, nil, "data.action_type=continuous",
			"are discrete, but %s takes %s; name the task that the data is from, or if they are amounts set {remedy}", task.ID, task.Action)
	}
}

func (a *audit) reportMisfit(column string, r role, err error) {
	if errors.Is(err, space.ErrNames) {
		a.report(Error, column, nil, "data.match=order",
			"%v; choose the columns with data.%s, or if they are the same things in the same order, set {remedy}", err, r.key)
		return
	}
	a.report(Error, column, nil, "", "%v; name the task that the data is from, or choose columns with data.%s", err, r.key)
}

// checkChoices finds the values that are not among their choices: the data's own, and those of a task that it fits.
func (a *audit) checkChoices(task *envs.Spec) {
	before, layouts := len(a.problems), []space.Layout{a.Layout()}
	if in, err := a.LayoutIn(task); task != nil && err == nil {
		in.Owner = task.ID
		layouts = append(layouts, in)
	}
	for i, layout := range layouts {
		link, err := space.JoinValues(a.meeting(a.stored()), layout)
		if err != nil || len(a.problems) > before {
			return
		}
		whose := ""
		if i > 0 {
			whose = " in " + layout.Owner
		}
		if layout.Observation.Options() > 0 {
			a.checkEncoded(a.source.observations.name(observationsRole), a.Observations, link.Observation, layout.Observation, whose+"; repair the file")
		}
		if layout.Action.Options() > 0 {
			a.checkEncoded(a.source.actions.name(actionsRole), a.Actions, link.Action, layout.Action,
				whose+"; number the choices so, or set data.action_type=continuous if they are amounts")
		}
	}
	if len(a.problems) == before && task != nil && a.declared.Action == nil && a.Choices > task.Action.N {
		a.report(Error, a.source.actions.name(actionsRole), nil, fmt.Sprint("data.choices=", task.Action.N),
			"are among %d choices, but %s has %d; name the task that the data is from, or set {remedy}", a.Choices, task.ID, task.Action.N)
	}
}

func (a *audit) checkEncoded(name string, column []float32, c *space.Conversion, to space.Fields, advice string) {
	var rows []int
	var first error
	encoded := make([]float32, a.NumAgents()*to.Size())
	for row, values := range a.rowsOf(column, len(column)/len(a.Terminated)) {
		// What is not finite is a problem of its own.
		if err := c.ApplyAll(encoded, values); err != nil && isFinite(sum(values)) {
			if rows = append(rows, row); first == nil {
				first = err
			}
		}
	}
	if rows != nil {
		a.report(Error, name, rows, "", "{rows}: %v%s", first, advice)
	}
}

// actionBounds returns a task's bounds for each number of a row of actions.
func (a *audit) actionBounds(task *envs.Spec) envs.Space {
	bounds := task.Action
	theirs, own := a.meeting(task.Layout()).Action, a.stored().Action
	if c, err := space.MatchAll(space.Side{Fields: theirs}, space.Side{Fields: own}); err == nil {
		bounds = envs.Box(c.Bounds(bounds.Low, bounds.High))
	}
	return envs.Box(slices.Repeat(bounds.Low, a.NumAgents()), slices.Repeat(bounds.High, a.NumAgents()))
}
