package reader

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
)

// A rounding sums up what float32 does to one number of the observation.
type rounding struct {
	n, first, sum, squares, errors float64 // the sums are of distances from the first value
}

func (r *rounding) add(x float64) {
	if !table.IsFinite(x) {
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
func (r *reader) checkPrecision(p *source.Plan, first int) error {
	const coarse = 1.0 / (1 << 16) // some hundred steps of float32
	if p.Options.BadColumns == source.Keep || r.row == first {
		return nil
	}
	var rows []int
	for row := range table.Spaced(r.row-first, 64) {
		rows = append(rows, first+row)
	}
	offset := 0
	for i, a := range p.ObservationArrays {
		width := a.Width()
		var narrow []int
		for j := range width {
			if slices.Contains([]string{"float32", "float16", "int8", "uint8", "int16", "uint16", "bool"}, a.Type) {
				break
			}
			if low, high := table.Quantiles(rows, 0, func(row int) float32 { return r.Observation(row)[offset+j] }); high-low < coarse*table.Abs(high) {
				narrow = append(narrow, j)
			}
		}
		if offset += width; narrow == nil {
			continue
		}
		all := make([]rounding, width)
		for _, g := range p.Segments {
			if err := g.Observations[i].Each(func(k int, x float64) { all[k%width].add(x) }); err != nil {
				return err
			}
		}
		for _, j := range narrow {
			if std, ruined := all[j].ruins(); ruined {
				noteRounding(p, a, j, all[j].first, std)
			}
		}
	}
	return nil
}

func noteRounding(p *source.Plan, a *source.Array, j int, value, std float64) {
	where, remedy, advice := "", "", "or leave it out"
	if a.Width() > 1 {
		where = fmt.Sprintf("position %d ", j)
	} else {
		remedy, advice = source.ObservationsWithout(p.ObservationArrays, func(b *source.Array) bool { return b == a })
		advice = "or " + advice
	}
	note := p.Note(a.Name, "%svaries by %.3g around %.10g, which is lost in float32, the type that policies take; "+
		"subtract a constant such as that from it, in the file and wherever the policy is used, %s", where, std, value, advice)
	// In a simulator's arrays, that is how an object at rest looks.
	if p.Flat || a.Width() == 1 {
		note.Doubt(p.Record, remedy, source.KeepColumns)
	}
}
