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

// A value is absurd if it is far outside the middle 90% of its column: by outlierFactor times
// the width of that, and by a least distance. Rewards, and columns that are mostly constant, are
// often sparse and get more room. An absurd value from hugeValue up is an error.
const (
	outlierFactor  = 300
	leastDistance  = 1e3
	sparseDistance = 1e5
	hugeValue      = 1e9
	// Squares of values above this, summed over a batch, overflow float32.
	largestValue = 1e15
)

// badValues is the rows of one array whose values are of one kind of bad.
type badValues struct {
	badKind
	rows  []int
	first string // describes the first value
}

type badKind struct {
	array    *array
	severity Severity
	finite   bool
}

// badValues finds the non-finite and absurd values of a dataset that has one source.
func (d *Dataset) badValues() (found []badValues) {
	r, sample := d.Sources[d.Episodes[0].source].record, d.sample(0)
	scan := func(rows *Dataset, values []float32, arrays column, low, high []float32, of string) {
		index := map[badKind]int{}
		rows.outside(values, low, high, func(row, j int, x float32) {
			a, position := arrays.at(j)
			b := badValues{badKind: badKind{a, Error, isFinite(float64(x))}}
			if abs(x) < hugeValue {
				b.severity = Warning
			}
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
		})
	}
	low, high := plausible(d.Observations, d.ObservationSize, sample, leastDistance)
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
	low, high = plausible(d.Actions, d.ActionSize, sample, leastDistance)
	scan(d, d.Actions, r.actions, low, high, "")
	if d.Rewards != nil {
		low, high = plausible(d.Rewards, 1, sample, sparseDistance)
		scan(d, d.Rewards, r.rewards, low, high, "")
	}
	return found
}

// plausible returns, for each number of a row, the range outside which it is absurd.
func plausible(values []float32, width int, sample []int, distance float32) (low, high []float32) {
	for j := range width {
		l, h := quantiles(sample, 0.05, func(row int) float32 { return values[row*width+j] })
		room := max(outlierFactor*(h-l), distance)
		if l == h {
			room = sparseDistance
		}
		low, high = append(low, max(l-room, -largestValue)), append(high, min(h+room, largestValue))
	}
	return low, high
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

// blankTail returns the rows at the end in which everything is zero, as in a buffer that was
// saved before it was full.
func (d *Dataset) blankTail() (rows []int) {
	const least = 10
	nonzero := func(x float32) bool { return x != 0 }
	e := d.Episodes[len(d.Episodes)-1]
	for row := e.End - 1; row >= e.Start && e.unfinished; row-- {
		if slices.ContainsFunc(d.observation(row), nonzero) || slices.ContainsFunc(rowOf(d.Actions, row, d.ActionSize), nonzero) ||
			d.Rewards != nil && d.Rewards[row] != 0 {
			break
		}
		rows = append(rows, row)
	}
	if slices.Reverse(rows); len(rows) < least || len(rows) == d.Len() {
		return nil
	}
	return rows
}

func (a *audit) checkValues(found []badValues) {
	const remedy, advice = "data.bad_rows=cut", "; repair the file, or cut episodes around such rows with {remedy}"
	for _, b := range found {
		format := "not finite in {rows}: %s"
		if b.finite {
			format = "absurdly large in {rows}: %s"
		}
		a.report(b.severity, b.array.name, b.rows, remedy, format+advice, b.first)
	}
	if rows := a.blankTail(); rows != nil {
		a.report(Warning, a.source.observations.name(observationsRole), rows, remedy,
			"all is zero in {rows}, up to the end, as in a buffer that was never filled; drop them with {remedy}")
	}
}

func (a *audit) checkChoices(task *envs.Spec, fits bool) {
	choices, whose := a.Choices, "the"
	if fits {
		choices, whose = min(choices, task.Action.N), task.ID+"'s"
	}
	var rows []int
	bad := func(x float32) bool { return !isIndex(x, choices) && isFinite(float64(x)) }
	for row, action := range a.rowsOf(a.Actions, a.ActionSize) {
		if slices.ContainsFunc(action, bad) {
			rows = append(rows, row)
		}
	}
	column := a.source.actions.name(actionsRole)
	switch {
	case rows != nil:
		first := rowOf(a.Actions, rows[0], a.ActionSize)
		a.report(Error, column, rows, "", "not one of %s choices 0 to %d in {rows}: %v; number the choices from 0, "+
			"or set data.action_type=continuous if they are amounts", whose, choices-1, first[slices.IndexFunc(first, bad)])
	case fits && a.Choices > task.Action.N:
		a.report(Error, column, nil, fmt.Sprint("data.choices=", task.Action.N),
			"are among %d choices, but %s has %d; name the task that the data is from, or set {remedy}", a.Choices, task.ID, task.Action.N)
	}
}

// checkBounds lets rounding pass, warns of noise that overshoots, and refuses other units.
func (a *audit) checkBounds(task *envs.Spec) {
	const rounding, overshoot = 1e-5, 0.1
	space, column := envs.Box(slices.Repeat(task.Action.Low, a.NumAgents()), slices.Repeat(task.Action.High, a.NumAgents())), a.source.actions.name(actionsRole)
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

	// Actions look scaled if they fill [-1, 1] and the task's bounds are well apart from that.
	scaled := slices.Min(low) >= -1-rounding && slices.Max(high) <= 1+rounding && slices.Min(low) < -0.9 && slices.Max(high) > 0.9 &&
		isFinite(sum(space.Low)+sum(space.High)) && (severity == Error || slices.Min(space.Low) < -1.2 || slices.Max(space.High) > 1.2)
	switch {
	case scaled:
		a.report(severity, column, rows, "data.scaled_actions="+pairs(space),
			"fill [-1, 1], but %s takes %s; if they were stored scaled, set {remedy}", task.ID, space)
	case rows != nil:
		a.report(severity, column, rows, "data.clip_actions="+pairs(space),
			"outside the bounds of %s, %s, in {rows}: %v; check their units, or if the task clipped them set {remedy}", task.ID, space, first)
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
