package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
	"github.com/forage-rl/forage/envs"
)

// checkTerminals looks for terminals that are no true endings.
func (a *audit) checkTerminals(task *envs.Spec, m motion) {
	if a.Source.Options.Endings == source.Keep || a.Source.TrueTerminals || a.checkDones() || a.checkTimeLimits(task) {
		return
	}
	a.checkResets(m)
}

// ends returns the last rows of the episodes that keep accepts.
func (a *audit) ends(keep func(e Episode, last int) bool) (rows []int) {
	for e := range a.all {
		if keep(e, e.End-1) {
			rows = append(rows, e.End-1)
		}
	}
	return rows
}

// checkDones reports a "done" that is set at every timeout too, as Gym's and Stable-Baselines3's are.
func (a *audit) checkDones() bool {
	if !strings.HasPrefix(source.Plain(a.Source.TerminalName), "done") {
		return false
	}
	both := a.ends(func(_ Episode, last int) bool { return a.Terminated[last] && a.Truncated[last] })
	if both == nil {
		return false
	}
	length := a.episodeOf(both[0]).Len()
	if a.ends(func(e Episode, last int) bool { return e.Len() == length && !a.Terminated[last] && !e.Unfinished }) != nil {
		return false
	}
	a.report(source.Warning, a.Source.TerminalName, both, fmt.Sprint("data.time_limit=", length),
		"is set beside a timeout in {rows}, so it marks every ending, and not only true ones")
	a.mend("these are read as timeouts", source.KeepEndings, Fix{Kind: MakeTimeouts, Rows: both})
	return true
}

// A pile is the episodes of the greatest length, which all end in a terminal.
type pile struct {
	rows              []int // their last
	length, terminals int   // the terminals are all of the source's
	nearby            []int // the number of episodes at each of the lengths just below
}

// pile returns one with no rows if a timeout alone ends an episode of that length, since the file then tells them apart.
func (a *audit) pile() (p pile) {
	for e := range a.all {
		if !e.Unfinished || e.Len() > p.length+1 {
			p.length = max(p.length, e.Len())
		}
	}
	if p.length < 2 {
		return pile{}
	}
	p.nearby = make([]int, max(1, p.length/10))
	for e := range a.all {
		terminated, short := a.Terminated[e.End-1], p.length-e.Len()
		switch {
		case short == 0 && terminated:
			p.rows = append(p.rows, e.End-1)
		case short == 0 && !e.Unfinished && e.End < a.Episode(a.Episodes-1).End:
			return pile{}
		case short > 0 && short <= len(p.nearby) && terminated:
			p.nearby[short-1]++
		}
		if terminated {
			p.terminals++
		}
	}
	return p
}

// checkTimeLimits reports terminals that pile up at the greatest length, or fall on the task's limit.
func (a *audit) checkTimeLimits(task *envs.Spec) bool {
	const leastLimit = 20 // tasks that truly end at a fixed step are mostly shorter
	p := a.pile()
	n := len(p.rows)
	if n == 0 {
		return false
	}
	alone := slices.ContainsFunc(p.rows, func(row int) bool { return !a.Truncated[row] })
	// One more is allowed, since some logs keep the final observation as a row.
	atLimit := task != nil && task.MaxSteps > 0 && alone && (p.length == task.MaxSteps || p.length == task.MaxSteps+1 && n >= 2)
	steep := n >= 2 && n == p.terminals || n >= 3+10*slices.Max(p.nearby)
	piledUp := steep && p.length >= 10 || n >= 2 && 2*n > p.terminals
	if !atLimit && !piledUp {
		return false
	}
	if !atLimit && (a.showsTheEnd(p.rows) || a.paysAtTheEnd(p.rows)) {
		return true
	}
	remedy := "data.terminals=timeouts"
	if n < p.terminals {
		remedy = fmt.Sprint("data.time_limit=", p.length)
	}
	a.report(source.Warning, a.Source.TerminalName, p.rows, remedy, "%d of %d terminals come at step %d, the last of any episode, in {rows}, "+
		"as a time limit's do, which would teach that nothing follows", n, p.terminals, p.length)
	if atLimit || steep && (p.length >= leastLimit || !alone) {
		a.mend("they are read as timeouts", source.KeepEndings, Fix{Kind: MakeTimeouts, Rows: p.rows})
	} else {
		a.last().Message += "; they stay terminals, since a task can also end so"
		a.offer()
	}
	return true
}

// showsTheEnd reports whether a number of the observation has one value on these last rows, and on no others.
// The task then has a clock, and its end is a part of it.
func (a *audit) showsTheEnd(last []int) bool {
	others := a.sample(1)
	for _, row := range last[:min(len(last), 16)] {
		if a.episodeOf(row).Len() > 1 {
			others = append(others, row-1)
		}
	}
	for j, x := range a.Observation(last[0]) {
		has := func(row int) bool { return a.Observation(row)[j] == x }
		if len(last) > 1 && !slices.ContainsFunc(last, func(row int) bool { return !has(row) }) && !slices.ContainsFunc(others, has) {
			return true
		}
	}
	return false
}

// paysAtTheEnd reports whether many of these last rows have a reward unlike any on the way, such as a batch's yield.
func (a *audit) paysAtTheEnd(last []int) bool {
	if a.Rewards == nil {
		return false
	}
	low, high := table.Quantiles(a.sample(1), 0, func(row int) float32 { return a.Rewards[row] })
	room, unlike := (high-low)/2, 0
	for _, row := range last {
		if a.Rewards[row] < low-room || a.Rewards[row] > high+room {
			unlike++
		}
	}
	return 4*unlike >= len(last)
}

// checkResets reports terminals through which the state carries on.
func (a *audit) checkResets(m motion) {
	// Only a number that moves slowly, for how far it ranges, can show a reset.
	var slow []int
	for j, step := range m.step {
		if step > 0 && step < m.spread[j]/4 {
			slow = append(slow, j)
		}
	}
	if slow == nil {
		return
	}
	var rows, starts []int
	terminals := 0
	for i := 1; i < a.Episodes; i++ {
		e, row := a.Episode(i), a.Episode(i-1).End-1
		if !a.Terminated[row] || e.Start != row+1 || e.Continues {
			continue
		}
		terminals++
		carriesOn := !slices.ContainsFunc(slow, func(j int) bool { return a.move(row, j) > 2*m.step[j] })
		if carriesOn && (!e.HasFinal || !differ(a.Successor(row), a.Observation(e.Start), m.rounding)) {
			rows, starts = append(rows, row), append(starts, e.Start)
		}
	}
	// A task that ends near its start also moves little at a reset, but then all its starts are alike.
	scattered := slices.ContainsFunc(slow, func(j int) bool {
		low, high := table.Quantiles(starts, 0.05, func(row int) float32 { return a.Observation(row)[j] })
		return high-low > 4*m.step[j]
	})
	if len(rows) < 3 || 2*len(rows) <= terminals || !scattered {
		return
	}
	const finding = "the state carries on without a reset through %d of %d terminals, in {rows}, so they seem to mark goals and not endings"
	// As timeouts, these rows might have no next observation, and their rewards would be lost.
	if a.paysAtTheEnd(rows) {
		a.report(source.Warning, a.Source.TerminalName, rows, "data.terminals=none", finding+"; they stay terminals, so a goal pays once, "+
			"as is usual in AntMaze; for staying at a goal to pay, set {remedy}", len(rows), terminals)
		return
	}
	a.report(source.Warning, a.Source.TerminalName, rows, "data.terminals=timeouts", finding, len(rows), terminals)
	// A slow number beside fast ones may be the weather, which no reset touches.
	if 10*len(rows) >= 9*terminals && 2*len(slow) >= m.moving() && !a.showsTheEnd(rows) {
		a.mend("they are read as timeouts", source.KeepEndings, Fix{Kind: MakeTimeouts, Rows: a.ends(func(_ Episode, last int) bool { return a.Terminated[last] })})
	} else {
		a.offer()
	}
}

// checkUsable reports a source in which most rows have no successor. If its timeouts cause that, they may be inverted.
func (a *audit) checkUsable() {
	const leastRows = 50
	lost := a.ends(func(e Episode, last int) bool { return !e.HasFinal && !a.Terminated[last] })
	if 2*len(lost) <= a.Steps || a.Rewards == nil || a.Source.Options.Endings == source.Keep {
		return
	}
	a.report(source.Warning, source.TimeoutsRole.Key, lost, "", "{rows}, over half of all, end a recording with no next observation, and so teach no value; "+
		"check the columns that data.timeouts and data.episode take")
	if 4*a.Source.StoredTimeouts > 3*a.Steps && a.Steps >= leastRows && len(lost) < a.Steps {
		const remedy = "data.timeouts=none"
		a.last().Message += ", and if the flag is inverted, repair it or set " + remedy
		a.last().Doubt(a.Source, remedy, source.KeepEndings)
	}
}
