package table

import (
	"iter"
	"math"
	"slices"
)

// Sum adds in float64.
func Sum[T float32 | float64](values []T) (total float64) {
	for _, value := range values {
		total += float64(value)
	}
	return total
}

// IsFinite reports whether x is neither NaN nor infinite.
func IsFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// Abs is math.Abs for float32.
func Abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// IsIndex reports whether x is a whole number from 0 to below choices.
func IsIndex(x float32, choices int) bool {
	return x >= 0 && x < float32(choices) && float64(x) == math.Trunc(float64(x))
}

// FilledWith reports whether every value is x. It counts NaN as equal to itself.
func FilledWith(values []float32, x float32) bool {
	return !slices.ContainsFunc(values, func(y float32) bool { return y != x && (IsFinite(float64(x)) || IsFinite(float64(y))) })
}

// Quantiles returns the values that a share of the finite ones lie below and above. It rounds
// inwards, so that in a short list one wild value is never among them.
func Quantiles(rows []int, share float64, value func(row int) float32) (low, high float32) {
	values := make([]float32, 0, len(rows))
	for _, row := range rows {
		if x := value(row); IsFinite(float64(x)) {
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

// Spaced yields up to n indices below total, in order. The golden ratio spaces them, since an even stride could fall in step with the rows.
func Spaced(total, n int) iter.Seq[int] {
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
