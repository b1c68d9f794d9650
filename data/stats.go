package data

import (
	"iter"
	"math"
	"slices"
)

// rowsOf yields the index and the values of each row of a column that is in an episode.
func (d *Dataset) rowsOf(column []float32, width int) iter.Seq2[int, []float32] {
	return func(yield func(int, []float32) bool) {
		for _, e := range d.Episodes {
			for row := e.Start; row < e.End; row++ {
				if !yield(row, rowOf(column, row, width)) {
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
		if value := measure(e); isFinite(value) {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return Summary{}
	}
	s := Summary{Min: slices.Min(values), Max: slices.Max(values), Histogram: []int{len(values)}}
	s.Mean = sum(values) / float64(len(values))
	if s.Min < s.Max {
		const bins = 10
		s.Histogram = make([]int, bins)
		for _, value := range values {
			s.Histogram[min(bins-1, int(bins*(value-s.Min)/(s.Max-s.Min)))]++
		}
	}
	return s
}

func sum[T float32 | float64](values []T) (total float64) {
	for _, value := range values {
		total += float64(value)
	}
	return total
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
func abs(x float32) float32   { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// sample returns rows from all over the episodes, in order, without the last skip of each.
func (d *Dataset) sample(skip int) (rows []int) {
	total := d.Len() - skip*len(d.Episodes)
	n := min(total, max(64, min(1024, 1<<20/max(1, d.ObservationSize))))
	before, i := 0, 0
	for pick := range spaced(total, n) {
		for pick >= before+d.Episodes[i].Len()-skip {
			before, i = before+d.Episodes[i].Len()-skip, i+1
		}
		rows = append(rows, d.Episodes[i].Start+pick-before)
	}
	return rows
}

// quantiles returns the values that a share of the finite ones lie below and above. It rounds
// inwards, so that in a short list one wild value is never among them.
func quantiles(rows []int, share float64, value func(row int) float32) (low, high float32) {
	values := make([]float32, 0, len(rows))
	for _, row := range rows {
		if x := value(row); isFinite(float64(x)) {
			values = append(values, x)
		}
	}
	if len(values) == 0 {
		return 0, 0
	}
	slices.Sort(values)
	last := len(values) - 1
	k := min(last/2, int(math.Ceil(share*float64(last))))
	return values[k], values[last-k]
}

// spaced yields up to n indices below total, in order. The golden ratio spaces them, since an even stride could fall in step with the rows.
func spaced(total, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		n := min(n, total)
		for k := range n {
			from, to := k*total/n, (k+1)*total/n
			_, offset := math.Modf(float64(k) * math.Phi)
			if !yield(from + int(offset*float64(to-from))) {
				return
			}
		}
	}
}
