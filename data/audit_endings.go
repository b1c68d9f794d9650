package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/envs"
)

// checkTerminals looks for terminals that are no true endings.
func (a *audit) checkTerminals(task *envs.Spec, m motion) {
	if a.source.options.Endings == keep || a.source.trueTerminals || a.checkDones() || a.checkTimeLimits(task) {
		return
	}
	a.checkResets(m)
}

// ends returns the last rows of the episodes that keep accepts.
func (a *audit) ends(keep func(e Episode, last int) bool) (rows []int) {
	for _, e := range a.Episodes {
		if keep(e, e.End-1) {
			rows = append(rows, e.End-1)
		}
	}
	return rows
}

// checkDones reports a "done" that is set at every timeout too, as Gym's and Stable-Baselines3's are.
func (a *audit) checkDones() bool {
	if !strings.HasPrefix(plain(a.source.terminals), "done") {
		return false
	}
	both := a.ends(func(_ Episode, last int) bool { return a.Terminated[last] && a.Truncated[last] })
	if both == nil {
		return false
	}
	length := a.episodeOf(both[0]).Len()
	if a.ends(func(e Episode, last int) bool { return e.Len() == length && !a.Terminated[last] && !e.is(unfinished) }) != nil {
		return false
	}
	a.report(Warning, a.source.terminals, both, fmt.Sprint("data.time_limit=", length),
		"is set beside a timeout in {rows}, so it marks every ending, and not only true ones")
	a.mend("these are read as timeouts", keepEndings, asTimeoutsAt(both))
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
	for _, e := range a.Episodes {
		if !e.is(unfinished) || e.Len() > p.length+1 {
			p.length = max(p.length, e.Len())
		}
	}
	if p.length < 2 {
		return pile{}
	}
	p.nearby = make([]int, max(1, p.length/10))
	for _, e := range a.Episodes {
		terminated, short := a.Terminated[e.End-1], p.length-e.Len()
		switch {
		case short == 0 && terminated:
			p.rows = append(p.rows, e.End-1)
		case short == 0 && !e.is(unfinished) && e.End < a.Episodes[len(a.Episodes)-1].End:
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
	if !atLimit && !(steep && p.length >= 10) && (n < 2 || 2*n <= p.terminals) {
		return false
	}
	if !atLimit && (a.showsTheEnd(p.rows) || a.paysAtTheEnd(p.rows)) {
		return true
	}
	remedy := "data.terminals=timeouts"
	if n < p.terminals {
		remedy = fmt.Sprint("data.time_limit=", p.length)
	}
	a.report(Warning, a.source.terminals, p.rows, remedy, "%d of %d terminals come at step %d, the last of any episode, in {rows}, "+
		"as a time limit's do, which would teach that nothing follows", n, p.terminals, p.length)
	if atLimit || steep && (p.length >= leastLimit || !alone) {
		a.mend("they are read as timeouts", keepEndings, asTimeoutsAt(p.rows))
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
	for j, x := range a.observation(last[0]) {
		has := func(row int) bool { return a.observation(row)[j] == x }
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
	low, high := quantiles(a.sample(1), 0, func(row int) float32 { return a.Rewards[row] })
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
	for i, e := range a.Episodes[1:] {
		row := a.Episodes[i].End - 1
		if !a.Terminated[row] || e.Start != row+1 || e.Continues() {
			continue
		}
		terminals++
		carriesOn := !slices.ContainsFunc(slow, func(j int) bool { return a.move(row, j) > 2*m.step[j] })
		if carriesOn && (!e.HasFinal || !differ(a.successor(row), a.observation(e.Start), m.rounding)) {
			rows, starts = append(rows, row), append(starts, e.Start)
		}
	}
	// A task that ends near its start also moves little at a reset, but then all its starts are alike.
	scattered := slices.ContainsFunc(slow, func(j int) bool {
		low, high := quantiles(starts, 0.05, func(row int) float32 { return a.observation(row)[j] })
		return high-low > 4*m.step[j]
	})
	if len(rows) < 3 || 2*len(rows) <= terminals || !scattered {
		return
	}
	a.report(Warning, a.source.terminals, rows, "data.terminals=timeouts", "the state carries on without a reset through %d of %d terminals, "+
		"in {rows}, so they seem to mark goals and not endings", len(rows), terminals)
	// A slow number beside fast ones may be the weather, which no reset touches.
	if 10*len(rows) >= 9*terminals && 2*len(slow) >= m.moving() && !a.showsTheEnd(rows) && !a.paysAtTheEnd(rows) {
		a.mend("they are read as timeouts", keepEndings, asTimeoutsAt(a.ends(func(_ Episode, last int) bool { return a.Terminated[last] })))
	} else {
		a.offer()
	}
}

// checkUsable reports a source in which most rows have no successor. If its timeouts cause that, they may be inverted.
func (a *audit) checkUsable() {
	const leastRows = 50
	lost := a.ends(func(e Episode, _ int) bool { return a.usableEnd(e) < e.End })
	if 2*len(lost) <= a.Len() || a.Rewards == nil || a.source.options.Endings == keep {
		return
	}
	a.report(Warning, timeoutsRole.key, lost, "", "{rows}, over half of all, end a recording with no successor, and so teach no value; "+
		"check the columns that data.timeouts and data.episode take")
	if 4*a.source.storedTimeouts > 3*a.Len() && a.Len() >= leastRows && len(lost) < a.Len() {
		const remedy = "data.timeouts=none"
		a.last().Message += ", and if the flag is inverted, repair it or set " + remedy
		a.last().doubt(a.source.record, remedy, keepEndings)
	}
}
