package data

import (
	"fmt"
	"math"
	"slices"
)

// A rounding sums up what float32 does to one number of the observation.
type rounding struct {
	n, first, sum, squares, errors float64 // the sums are of distances from the first value
}

func (r *rounding) add(x float64) {
	if !isFinite(x) {
		return
	}
	if r.n++; r.n == 1 {
		r.first = x
	}
	lost := x - float64(float32(x))
	r.sum, r.squares, r.errors = r.sum+(x-r.first), r.squares+(x-r.first)*(x-r.first), r.errors+lost*lost
}

// ruins reports whether rounding is over a tenth of the standard deviation, unless that is float64's own rounding.
func (r *rounding) ruins() (std float64, ruined bool) {
	std = math.Sqrt(max(0, r.squares/r.n-r.sum*r.sum/(r.n*r.n)))
	return std, std > 1e-12*math.Abs(r.first) && math.Sqrt(r.errors/r.n) > std/10
}

// checkPrecision doubts an observation whose variation is lost in float32, in which policies are trained and served.
// The rows from first on are the plan's. Only the arrays that look nearly constant there are read again.
func (r *reader) checkPrecision(p *plan, first int) error {
	const coarse = 1.0 / (1 << 16) // some hundred steps of float32
	if p.options.BadColumns == keep || r.row == first {
		return nil
	}
	var rows []int
	for row := range spaced(r.row-first, 64) {
		rows = append(rows, first+row)
	}
	offset := 0
	for i, a := range p.observations {
		width := a.width()
		var narrow []int
		for j := range width {
			if slices.Contains([]string{"float32", "float16", "int8", "uint8", "int16", "uint16", "bool"}, a.dtype) {
				break
			}
			if low, high := quantiles(rows, 0, func(row int) float32 { return r.observation(row)[offset+j] }); high-low < coarse*abs(high) {
				narrow = append(narrow, j)
			}
		}
		if offset += width; narrow == nil {
			continue
		}
		all := make([]rounding, width)
		for _, g := range p.segments {
			if err := g.observations[i].each(func(k int, x float64) { all[k%width].add(x) }); err != nil {
				return err
			}
		}
		for _, j := range narrow {
			if std, ruined := all[j].ruins(); ruined {
				p.noteRounding(a, j, all[j].first, std)
			}
		}
	}
	return nil
}

func (p *plan) noteRounding(a *array, j int, value, std float64) {
	where, remedy, advice := "", "", "or leave it out"
	if a.width() > 1 {
		where = fmt.Sprintf("position %d ", j)
	} else {
		remedy, advice = observationsWithout(p.observations, func(b *array) bool { return b == a })
		advice = "or " + advice
	}
	note := p.note(a.name, "%svaries by %.3g around %.10g, which is lost in float32, the type that policies take; "+
		"subtract a constant such as that from it, in the file and wherever the policy is used, %s", where, std, value, advice)
	// In a simulator's arrays, that is how an object at rest looks.
	if p.flat || a.width() == 1 {
		note.doubt(p.record, remedy, keepColumns)
	}
}
