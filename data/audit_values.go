package data

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/number"
	"github.com/forage-rl/forage/envs"
)

// badValues is the rows of one array whose values are of one kind of bad.
type badValues struct {
	badKind
	rows  []int
	first string // describes the first value

	distinct []float32 // the first few different values
	event    bool      // they are something that happened, as when an object at rest is struck, and no fault
}

// fewValues is the most different values that a glitch is expected to have.
const fewValues = 3

// lasts reports whether the values vary, and most of their rows follow each other.
func (b *badValues) lasts() bool {
	following := 0
	for i := 1; i < len(b.rows); i++ {
		if b.rows[i] == b.rows[i-1]+1 {
			following++
		}
	}
	return len(b.distinct) > fewValues && 2*following >= len(b.rows)
}

type badKind struct {
	array                       *array
	finite, overflows, sentinel bool
}

// badValues finds the non-finite and absurd values of a dataset that has one source.
func (d *Dataset) badValues() (found []badValues) {
	r, sample := d.Sources[d.Episodes[0].source].record, d.sample(0)
	scan := func(rows *Dataset, values []float32, arrays column, low, high []float32, of string) {
		index := map[badKind]int{}
		rows.outside(values, low, high, func(row, j int, x float32) {
			a, position := arrays.at(j)
			b := badValues{badKind: badKind{a, isFinite(float64(x)), !(abs(x) <= largestValue), isSentinel(x)}}
			i, known := index[b.badKind]
			if !known {
				if b.first = fmt.Sprint(x); a.width() > 1 {
					b.first += fmt.Sprint(" at position ", position)
				}
				b.first += of
				i, index[b.badKind], found = len(found), len(found), append(found, b)
			}
			if rows := found[i].rows; len(rows) == 0 || rows[len(rows)-1] != row {
				found[i].rows = append(rows, row)
			}
			if seen := found[i].distinct; len(seen) <= fewValues && !slices.Contains(seen, x) {
				found[i].distinct = append(seen, x)
			}
		})
	}
	plausible := d.plausible
	if !r.options.repairs() {
		plausible = d.plausibleAsStored
	}
	// An episode's final observation may be its only one far out, and is judged with those that lead there.
	states := [][]float32{d.Observations}
	if r.successors != absent {
		states = append(states, d.NextObservations)
	}
	low, high := plausible(d.ObservationSize, sample, false, states...)
	scan(d, d.Observations, r.observations, low, high, "")
	switch r.successors {
	case stored:
		scan(d, d.NextObservations, r.next, low, high, "")
	case oneMore: // the others are observations too
		finals := d.Filter(func(Episode) bool { return true })
		for i, e := range finals.Episodes {
			finals.Episodes[i].Start = e.End - 1
		}
		scan(finals, d.NextObservations, r.next, low, high, " of the observation that followed")
	}
	// Next observations share the events of the observations, of which they may hold only the ends.
	glitch := func(b badValues) bool { return !b.overflows && !b.sentinel && r.options.repairs() }
	eventful := slices.ContainsFunc(found, func(b badValues) bool { return glitch(b) && b.lasts() })
	for i, b := range found {
		found[i].event = glitch(b) && (b.lasts() || eventful && (len(b.distinct) > fewValues || !slices.Contains(r.observations, b.array)))
	}
	low, high = plausible(d.ActionSize, sample, false, d.Actions)
	scan(d, d.Actions, r.actions, low, high, "")
	if d.Rewards != nil {
		low, high = plausible(1, sample, true, d.Rewards)
		scan(d, d.Rewards, r.rewards, low, high, "")
	}
	return found
}

// outside visits each value that is NaN or out of its range.
func (d *Dataset) outside(values, low, high []float32, visit func(row, j int, x float32)) {
	width := len(low)
	high = high[:width]
	safe := min(-slices.Max(low), slices.Min(high))
	for _, e := range d.Episodes {
		if safe >= 0 && allWithin(values[e.Start*width:e.End*width], safe) {
			continue
		}
		for row := e.Start; row < e.End; row++ {
			for j, x := range values[row*width:][:width] {
				if !(x >= low[j] && x <= high[j]) {
					visit(row, j, x)
				}
			}
		}
	}
}

// allWithin reports whether every value is between -limit and limit, several times faster than
// comparing would. Without their signs, floats are ordered as their bits are, with NaN last; so
// adding what the limit's bits lack of 2³¹-1 carries into the sign's place for just those beyond it.
func allWithin(values []float32, limit float32) bool {
	const both, magnitude = 1<<32 + 1, 1<<31 - 1
	lack := both * uint64(magnitude-math.Float32bits(abs(limit)))
	var carries uint64
	raw := number.Bytes(values)
	for ; len(raw) >= 16; raw = raw[16:] {
		a, b := binary.NativeEndian.Uint64(raw), binary.NativeEndian.Uint64(raw[8:])
		carries |= (a&(both*magnitude) + lack) | (b&(both*magnitude) + lack)
	}
	return carries&^(both*magnitude) == 0 && !slices.ContainsFunc(values[len(values)-len(raw)/4:], func(x float32) bool { return !(abs(x) <= limit) })
}

func (a *audit) checkValues(found []badValues) {
	const remedy, advice = "data.bad_rows=cut", "; repair the file, or cut episodes around such rows with {remedy}"
	kept := a.source.options.BadRows == keep
	for _, b := range found {
		switch {
		case !b.finite:
			a.report(Error, b.array.name, b.rows, remedy, "not finite in {rows}: %s"+advice, b.first)
		case b.overflows:
			a.report(Error, b.array.name, b.rows, remedy, "too large to compute with in {rows}: %s"+advice, b.first)
		case b.event && !kept && slices.Contains(a.source.observations, b.array):
			a.report(Warning, b.array.name, b.rows, "", "far beyond its usual range in {rows}: %s; check that these rows have the others' units", b.first)
		case !b.event && !kept:
			a.report(Warning, b.array.name, b.rows, remedy, "far from all other values, as a sentinel or a glitch is, in {rows}: %s"+advice, b.first)
			a.last().doubt(a.source.record, remedy, keepRows)
		}
	}
	if rows := a.blankTail(); rows != nil && !kept && !a.source.judged {
		a.report(Warning, a.source.observations.name(observationsRole), rows, remedy,
			"all is zero in {rows}, up to the end, as in a buffer that was never filled; drop them with {remedy}")
	}
}

// checkBounds lets rounding pass, clips noise that overshoots, and refuses other units.
func (a *audit) checkBounds(task *envs.Spec) {
	const rounding, overshoot = 1e-5, 0.1
	space, column := a.actionBounds(task), a.source.actions.name(actionsRole)
	low, high := a.ActionRange()
	widened := func(share float32) (l, h []float32) {
		for j := range space.Low {
			room := share * (space.High[j] - space.Low[j])
			if math.IsInf(float64(room), 0) {
				room = share
			}
			l, h = append(l, space.Low[j]-room), append(h, space.High[j]+room)
		}
		return l, h
	}
	var rows []int
	var first float32
	severity := Warning
	nearLow, nearHigh := widened(rounding)
	farLow, farHigh := widened(overshoot)
	a.outside(a.Actions, nearLow, nearHigh, func(row, j int, x float32) {
		if !isFinite(float64(x)) {
			return
		}
		if rows == nil {
			first = x
		}
		if rows == nil || rows[len(rows)-1] != row {
			rows = append(rows, row)
		}
		if x < farLow[j] || x > farHigh[j] {
			severity = Error
		}
	})

	// Actions look scaled if they keep to [-1, 1] or [0, 1], and either fill it well within the task's bounds, or lie far outside those.
	least, most := slices.Min(low), slices.Max(high)
	floor, stands := float32(-1), space
	if least >= 0 && least < 0.1 && most > 0.9 { // 0 stands for the low bound, and so -1 for one as far below
		floor, stands = 0, envs.Box(slices.Clone(space.Low), space.High)
		for j, top := range space.High {
			stands.Low[j] -= top - space.Low[j]
		}
	}
	within, fill := least >= -1-rounding && most <= 1+rounding, least < floor+0.1 && most > 0.9
	wider := slices.Min(space.Low) < -1.2 || slices.Max(space.High) > 1.2
	scaled := within && (severity == Error || fill && wider) && isFinite(sum(space.Low)+sum(space.High)) && len(a.source.options.ScaledActions) == 0
	switch {
	case scaled:
		a.report(severity, column, rows, "data.scaled_actions="+pairs(stands),
			"keep to [%v, 1], but %s takes %s; if they were stored scaled, set {remedy}", floor, task.ID, space)
		if severity != Error {
			a.last().doubt(a.source.record, a.last().Remedy, "data.scaled_actions=[-1,1]")
		}
	case severity == Error:
		a.report(Error, column, rows, "data.clip_actions="+pairs(space),
			"outside the bounds of %s, %s, in {rows}: %v; check their units, or if the task clipped them set {remedy}", task.ID, space, first)
	case rows != nil:
		a.report(Warning, column, rows, "data.clip_actions="+pairs(space),
			"overshoot the bounds of %s, %s, in {rows}: %v, as noise does that the task clips", task.ID, space, first)
		a.mend("they are clipped", keepAll, clipAt(rows, space.Low, space.High))
	}
}

// pairs writes a box's bounds as the keys for actions take them.
func pairs(space envs.Space) string {
	var all []string
	for j := range space.Low {
		all = append(all, fmt.Sprintf("%v,%v", max(space.Low[j], -math.MaxFloat32), min(space.High[j], math.MaxFloat32)))
	}
	if len(slices.Compact(slices.Clone(all))) == 1 {
		all = all[:1]
	}
	return "[" + strings.Join(all, ",") + "]"
}

// checkCopies doubts a part of the observation that is named for the action or the reward, and has its value on every row.
// The name alone may mean the last action, and the values alone a policy that copies its target.
func (a *audit) checkCopies() {
	offset := 0
	for _, part := range a.source.observations {
		for what, column := range map[string][]float32{"action": a.Actions, "reward": a.Rewards} {
			noted := slices.ContainsFunc(a.source.notes, func(p Problem) bool { return p.Column == part.name })
			if strings.Contains(plain(part.name), what) && !noted && a.source.options.BadColumns != keep && a.copies(offset, part.width(), column) {
				remedy, advice := observationsWithout(a.source.observations, func(b *array) bool { return b == part })
				a.report(Warning, part.name, nil, remedy, "is an observation and equals the step's own %s, which a policy cannot know before it acts; %s", what, advice)
				a.last().doubt(a.source.record, remedy, keepColumns)
			}
		}
		offset += part.width()
	}
}

// copies reports whether some numbers of the observation vary, and are those of another column on every row.
func (a *audit) copies(offset, width int, column []float32) bool {
	size := len(column) / len(a.Terminated)
	for at := 0; at+width <= size; at++ {
		same, varies, first := true, false, a.observation(a.Episodes[0].Start)[offset:][:width]
		for row, values := range a.rowsOf(column, size) {
			own := a.observation(row)[offset:][:width]
			if same, varies = slices.Equal(own, values[at:][:width]), varies || !slices.Equal(own, first); !same {
				break
			}
		}
		if same && varies {
			return true
		}
	}
	return false
}
