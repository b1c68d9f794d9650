package data

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/number"
	"github.com/forage-rl/forage/envs"
)

// A motion says how each number of an observation usually moves.
type motion struct {
	step   []float32 // nine in ten steps within an episode are at most this large
	spread []float32 // the width of the middle 90% of its values
}

func (d *Dataset) motion() (m motion) {
	rows, moves := d.sample(0), d.sample(1)
	for j := range d.ObservationSize {
		low, high := quantiles(rows, 0.05, func(row int) float32 { return d.observation(row)[j] })
		_, step := quantiles(moves, 0.1, func(row int) float32 { return d.move(row, j) })
		m.step, m.spread = append(m.step, step), append(m.spread, high-low)
	}
	return m
}

// move returns how far number j moves from a row to the next.
func (d *Dataset) move(row, j int) float32 {
	return abs(d.Observations[(row+1)*d.ObservationSize+j] - d.Observations[row*d.ObservationSize+j])
}

// jumps returns the rows within episodes after which the state seems to be reset: several numbers
// leap, far beyond their usual step and the steps on either side. One number alone may be an angle
// that wraps, and one that is mostly still may be a goal or a switch, so those do not count.
func (d *Dataset) jumps(m motion) (rows []int) {
	const beyondUsual, beyondNeighbours, leastSteps, gridSize = 4, 4, 20, 32
	if !d.Sources[d.Episodes[0].source].flat || d.Len()-len(d.Episodes) < leastSteps {
		return nil
	}
	// In a game on a grid, one move can change many counts and offsets by any amount.
	if !slices.ContainsFunc(d.sample(0), func(row int) bool {
		return slices.ContainsFunc(d.observation(row), func(x float32) bool { return x != float32(int32(x)) })
	}) && slices.Max(m.spread) <= gridSize {
		return nil
	}
	limits, moving := make([]float32, d.ObservationSize), 0
	for j, step := range m.step {
		if limits[j] = largestValue; step > 0 {
			limits[j], moving = max(beyondUsual*step, m.spread[j]/4), moving+1
		}
	}
	// An impact moves a few speeds, and in a large observation many contact forces too.
	needed := max(min(2, d.ObservationSize), min(4, (moving+2)/3), moving/5)
	for _, e := range d.Episodes {
		for row := e.Start; row < e.End-1; row++ {
			// Nearly every row is ruled out here, without a look at its last few numbers.
			if !anyBeyond(d.observation(row), d.observation(row+1), limits[:len(limits)-needed+1]) {
				continue
			}
			leaps := 0
			for j, limit := range limits {
				move := d.move(row, j)
				if move > limit && (row == e.Start || move > beyondNeighbours*d.move(row-1, j)) &&
					(row+2 == e.End || move > beyondNeighbours*d.move(row+1, j)) {
					leaps++
				}
			}
			if leaps >= needed && e.Len() > 3 {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func anyBeyond(a, b, limits []float32) bool {
	a, b = a[:len(limits)], b[:len(limits)]
	for j, limit := range limits {
		if move := a[j] - b[j]; move*move > limit*limit {
			return true
		}
	}
	return false
}

// disagreeingSuccessors returns the rows within episodes whose stored successor is not the next row.
func (d *Dataset) disagreeingSuccessors() (rows []int) {
	if d.Sources[d.Episodes[0].source].successors != stored {
		return nil
	}
	for _, e := range d.Episodes {
		from, to, size := e.Start*d.ObservationSize, e.End*d.ObservationSize, d.ObservationSize
		if bytes.Equal(number.Bytes(d.NextObservations[from:to-size]), number.Bytes(d.Observations[from+size:to])) {
			continue
		}
		for row := e.Start; row < e.End-1; row++ {
			if differ(d.successor(row), d.observation(row+1)) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// differ allows for rounding, and leaves NaN to the check of values.
func differ(a, b []float32) bool {
	b = b[:len(a)]
	for j, x := range a {
		if x != b[j] && abs(x-b[j]) > 1e-6+1e-4*max(abs(x), abs(b[j])) {
			return true
		}
	}
	return false
}

func (a *audit) checkJoins(disagreeing, jumps []int, task *envs.Spec) {
	const remedy = "data.jumps=cut"
	if disagreeing != nil {
		cause := "episodes seem joined with no flag"
		if 2*len(disagreeing) > a.Len()-len(a.Episodes) {
			cause = "the rows seem shuffled, or several environments interleaved, so returns and next actions mean little"
		}
		a.report(Warning, a.source.next.name(nextRole), disagreeing, remedy,
			"the stored successor disagrees with the next row in {rows}: %s; end episodes there with {remedy}", cause)
	}
	jumps = slices.DeleteFunc(jumps, func(row int) bool {
		_, reported := slices.BinarySearch(disagreeing, row)
		return reported
	})
	if len(jumps) > 0 {
		a.report(Warning, a.source.observations.name(observationsRole), jumps, remedy,
			"jump as at a reset after {rows}: episodes seem joined with no flag; end them there with {remedy}, or by data.episode_length=N")
	}
	if task == nil || task.MaxSteps == 0 || a.source.Layout == trialsLayout {
		return
	}
	var overdue []int
	for _, e := range a.Episodes {
		// One more is allowed, since some logs keep the final observation as a row.
		for row := e.Start + task.MaxSteps - 1; row < e.End-1 && e.Len() > task.MaxSteps+1; row += task.MaxSteps {
			overdue = append(overdue, row)
		}
	}
	if overdue != nil {
		a.report(Warning, timeoutsRole.key, overdue, fmt.Sprint("data.episode_length=", task.MaxSteps),
			"episodes run past the %d steps of %s after {rows}; if they were joined with no flag, set {remedy}", task.MaxSteps, task.ID)
	}
}

// checkTimeLimits warns, and reports that it did, if terminals pile up at the greatest length or
// fall on the task's limit, while no episode of that length is marked as a timeout alone.
func (a *audit) checkTimeLimits(task *envs.Spec) bool {
	longest, terminals := 0, 0
	for _, e := range a.Episodes {
		if !e.unfinished {
			longest = max(longest, e.Len())
		}
	}
	var rows []int
	window, nearby := max(1, longest/10), 0
	for _, e := range a.Episodes {
		terminated := a.Terminated[e.End-1]
		switch {
		case e.Len() == longest && terminated:
			rows = append(rows, e.End-1)
		case e.Len() == longest && !e.unfinished:
			return false
		case e.Len() < longest && e.Len() >= longest-window:
			nearby++
		}
		if terminated {
			terminals++
		}
	}
	piled := len(rows) >= 2 && 2*len(rows) > terminals || longest >= 10 && len(rows) >= 3+4*nearby/window
	atLimit := task != nil && longest == task.MaxSteps && slices.ContainsFunc(rows, func(row int) bool { return !a.Truncated[row] })
	// In Gym and Stable-Baselines3, "done" is also set at a time limit, which the timeout beside it then marks.
	covered := strings.HasPrefix(plain(a.source.terminals), "done") && slices.ContainsFunc(rows, func(row int) bool { return a.Truncated[row] })
	if longest < 2 || !piled && !atLimit && !covered {
		return false
	}
	remedy := "data.terminals=timeouts"
	if len(rows) < terminals {
		remedy = fmt.Sprint("data.time_limit=", longest)
	}
	a.report(Warning, a.source.terminals, rows, remedy, "%d of %d terminals come at step %d, the last of any episode, in {rows}: "+
		"a time limit recorded as a terminal teaches that nothing follows; if it is one, set {remedy}", len(rows), terminals, longest)
	return true
}

// checkResets warns if the state carries on through most terminals.
func (a *audit) checkResets(m motion) {
	// Only a number that moves slowly, for how far it ranges, can show a reset.
	var slow []int
	for j, step := range m.step {
		if step > 0 && step < m.spread[j]/4 {
			slow = append(slow, j)
		}
	}
	var rows, starts []int
	terminals := 0
	for i, e := range a.Episodes[1:] {
		row := a.Episodes[i].End - 1
		if !a.Terminated[row] || e.Start != row+1 {
			continue
		}
		terminals++
		carriesOn := !slices.ContainsFunc(slow, func(j int) bool { return a.move(row, j) > 2*m.step[j] })
		if carriesOn && (!e.HasFinal || !differ(a.successor(row), a.observation(e.Start))) {
			rows, starts = append(rows, row), append(starts, e.Start)
		}
	}
	// A task that ends near its start also moves little at a reset, but then all its starts are alike.
	scattered := slices.ContainsFunc(slow, func(j int) bool {
		low, high := quantiles(starts, 0.05, func(row int) float32 { return a.observation(row)[j] })
		return high-low > 4*m.step[j]
	})
	if len(rows) >= 3 && 2*len(rows) > terminals && scattered {
		a.report(Warning, a.source.terminals, rows, "data.terminals=timeouts", "the state carries on without a reset through %d of %d terminals, in {rows}: "+
			"they may mark goals and not endings; if so, set {remedy}", len(rows), terminals)
	}
}
