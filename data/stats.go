package data

import (
	"iter"
	"math"
	"slices"

	"github.com/forage-rl/forage/data/internal/table"
)

// rowsOf yields the index and the values of each row of a column that is in an episode.
func (d *Dataset) rowsOf(column []float32, width int) iter.Seq2[int, []float32] {
	return func(yield func(int, []float32) bool) {
		for _, e := range d.Episodes {
			for row := e.Start; row < e.End; row++ {
				if !yield(row, table.RowOf(column, row, width)) {
					return
				}
			}
		}
	}
}

// ActionRange returns the least and the greatest logged value of each number of an action.
func (d *Dataset) ActionRange() (low, high []float32) {
	low = slices.Repeat([]float32{float32(math.Inf(1))}, d.ActionSize)
	high = slices.Repeat([]float32{float32(math.Inf(-1))}, d.ActionSize)
	for _, values := range d.rowsOf(d.Actions, d.ActionSize) {
		for j, x := range values {
			if x < low[j] {
				low[j] = x
			}
			if x > high[j] {
				high[j] = x
			}
		}
	}
	return low, high
}

// A Summary describes a list of numbers.
type Summary struct {
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
	// Histogram counts the numbers in equal steps from Min to Max.
	Histogram []int `json:"histogram"`
}

// Returns describes the episodes' returns, without any that are not finite.
func (d *Dataset) Returns() Summary {
	return d.summarize(func(e Episode) float64 { return e.Return })
}

func (d *Dataset) summarize(measure func(Episode) float64) Summary {
	values := make([]float64, 0, len(d.Episodes))
	for e := range d.recordings() {
		if value := measure(e); table.IsFinite(value) {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return Summary{}
	}
	s := Summary{Min: slices.Min(values), Max: slices.Max(values), Histogram: []int{len(values)}}
	s.Mean = table.Sum(values) / float64(len(values))
	if s.Min < s.Max {
		const bins = 10
		s.Histogram = make([]int, bins)
		for _, value := range values {
			s.Histogram[min(bins-1, int(bins*(value-s.Min)/(s.Max-s.Min)))]++
		}
	}
	return s
}
