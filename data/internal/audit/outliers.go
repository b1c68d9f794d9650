package audit

import (
	"cmp"
	"math"
	"slices"

	"github.com/forage-rl/forage/data/internal/table"
)

// A value is absurd if a gap parts it from the rest of its column: a gap of outlierFactor times the
// range of the rest, or for a sentinel of that range alone. No rule depends on the column's units.
const (
	outlierFactor = 300
	// Rewards, and columns that are mostly constant, are often sparse, and get more room.
	sparseFactor = 1e6
	// Beyond this, sums of a few values overflow float32.
	largestValue = 1e30
)

// sentinels are what loggers write for a missing value, with either sign.
var sentinels = []float32{999, 999.9, 999.25, 9999, 9999.9, 99999, 999999, 9999999, 32767, 65535}

// isSentinel compares digits alone, so that a power of two as a unit changes nothing.
func isSentinel(x float32) bool {
	const fraction = 1<<23 - 1
	like := func(s float32) bool { return math.Float32bits(x)&fraction == math.Float32bits(s)&fraction }
	return slices.ContainsFunc(sentinels, like) || x < 0 && (like(99) || like(99.9)) // 99 is an ordinary percentage
}

// A span is the range of a column's sound values.
type span struct {
	low, high float32
	sparse    bool
	rewards   bool
}

// reach returns how far beyond the span a value may lie.
func (s span) reach(x float32) float32 {
	width, size := s.high-s.low, max(table.Abs(s.low), table.Abs(s.high))
	switch {
	case isSentinel(x) && !s.rewards && x < 0 && s.low >= 0: // the only value below zero
		return 0
	case isSentinel(x) && !s.rewards && (!s.sparse || x < 0):
		return max(width, size/2)
	case size == 0:
		return largestValue
	case isSentinel(x) && x < 0:
		return outlierFactor * max(width, size)
	case s.sparse:
		return sparseFactor * max(width, size)
	}
	return max(outlierFactor*width, size/2)
}

// grow takes in each value that is within reach, from the nearest on.
func (s *span) grow(values []float32) {
	distance := func(x float32) float32 { return max(s.low-x, x-s.high, 0) }
	slices.Sort(values)
	values = slices.Compact(values)
	for before := (span{low: 1}); before != *s; {
		before = *s
		take := func(x float32) {
			if table.Abs(x) <= largestValue && distance(x) <= s.reach(x) {
				s.low, s.high = min(s.low, x), max(s.high, x)
			}
		}
		for _, x := range values {
			if x > s.high {
				take(x)
			}
		}
		for _, x := range slices.Backward(values) {
			if x < s.low {
				take(x)
			}
		}
	}
}

// plausible returns, for each number of a row, the range outside which it is absurd. columns have
// the same units, and the first is sampled.
func (d *Data) plausible(width int, sample []int, rewards bool, columns ...[]float32) (low, high []float32) {
	spans := make([]span, width)
	for j := range spans {
		value := func(row int) float32 { return columns[0][row*width+j] }
		sound := slices.DeleteFunc(slices.Clone(sample), func(row int) bool { return isSentinel(value(row)) || table.Abs(value(row)) > largestValue })
		if len(sound) == 0 {
			sound = sample
		}
		s := &spans[j]
		s.low, s.high = table.Quantiles(sound, 0.05, value)
		s.low, s.high = max(s.low, -largestValue), min(s.high, largestValue)
		s.sparse, s.rewards = rewards || s.low == s.high, rewards
		// Most values lie this near, and need not be looked at one by one.
		room := s.high - s.low
		if low, high = append(low, s.low-room), append(high, s.high+room); s.low >= 0 {
			low[j] = max(low[j], 0)
		}
	}
	beyond := make([][]float32, width)
	for _, column := range columns {
		d.outside(column, low, high, func(_, j int, x float32) {
			s := &spans[j]
			switch {
			case !table.IsFinite(float64(x)) || x >= s.low && x <= s.high:
			case table.Abs(x) <= largestValue && max(s.low-x, x-s.high) <= s.reach(x) && (s.low != 0 || s.high != 0):
				s.low, s.high = min(s.low, x), max(s.high, x)
			default:
				if n := len(beyond[j]); n == 0 || beyond[j][n-1] != x {
					beyond[j] = append(beyond[j], x)
				}
			}
		})
	}
	for j := range spans {
		s := &spans[j]
		if s.low == 0 && s.high == 0 {
			s.startFromZero(beyond[j])
		}
		s.grow(beyond[j])
		low[j], high[j] = min(low[j], s.low), max(high[j], s.high)
	}
	return low, high
}

// startFromZero gives a column that is mostly zero the scale of its other values: their median size.
func (s *span) startFromZero(values []float32) {
	values = slices.DeleteFunc(slices.Clone(values), func(x float32) bool { return isSentinel(x) || table.Abs(x) > largestValue })
	if len(values) > 0 {
		slices.SortFunc(values, func(a, b float32) int { return cmp.Compare(table.Abs(a), table.Abs(b)) })
		middle := values[len(values)/2]
		s.low, s.high = min(middle, 0), max(middle, 0)
	}
}

// plausibleAsStored is plausible under data.repair=none, where the runs that recorded it need the same
// rows cut: the middle 90% of a column, widened by 300 times its width and by a distance in its own units.
func (d *Data) plausibleAsStored(width int, sample []int, rewards bool, columns ...[]float32) (low, high []float32) {
	const distance, sparseDistance, largest = 1e3, 1e5, 1e15
	for j := range width {
		l, h := table.Quantiles(sample, 0.05, func(row int) float32 { return columns[0][row*width+j] })
		room := max(outlierFactor*(h-l), distance)
		if rewards || l == h {
			room = max(room, sparseDistance)
		}
		low, high = append(low, max(l-room, -largest)), append(high, min(h+room, largest))
	}
	return low, high
}
