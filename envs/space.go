package envs

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Space is the set of an environment's observations or actions: a box of numbers, or a choice
// among N things. A choice is stored as one number, its index from 0.
type Space struct {
	Low, High []float32 // a box's bounds, which may be infinite; nil for a choice
	N         int       // the number of choices; 0 for a box
}

// Box returns the space of vectors between low and high. A bound that is the extreme of a type, such as
// math.MaxFloat32, stands for none and becomes infinite. It panics if their lengths differ.
func Box(low, high []float32) Space {
	if len(low) != len(high) {
		panic(fmt.Sprintf("envs: a box with %d lower bounds and %d upper bounds", len(low), len(high)))
	}
	return Space{Low: opened(low, -1), High: opened(high, 1)}
}

var integerExtremes = []float32{math.MaxInt32, math.MaxUint32, math.MaxInt64, math.MaxUint64}

// nearlyLargest takes in half of the largest float32, which people write so that a box's width is finite.
const nearlyLargest = 1e38

// opened returns the bounds of the side with that sign, with infinity for each that stands for none.
func opened(bounds []float32, sign int) []float32 {
	bounds = slices.Clone(bounds)
	for i, bound := range bounds {
		if reach := float32(sign) * bound; reach >= nearlyLargest || slices.Contains(integerExtremes, reach) {
			bounds[i] = float32(math.Inf(sign))
		}
	}
	return bounds
}

// Symmetric returns the box from -high to high.
func Symmetric(high ...float32) Space {
	low := make([]float32, len(high))
	for i, h := range high {
		low[i] = -h
	}
	return Box(low, high)
}

// Unbounded returns the box of all vectors of the given size.
func Unbounded(size int) Space {
	return Symmetric(slices.Repeat([]float32{float32(math.Inf(1))}, size)...)
}

// Discrete returns the choice among 0, 1, ..., n-1. It panics if there is nothing to choose.
func Discrete(n int) Space {
	if n < 1 {
		panic(fmt.Sprintf("envs: a choice among %d things", n))
	}
	return Space{N: n}
}

// IsDiscrete reports whether the space is a choice.
func (s Space) IsDiscrete() bool { return s.N > 0 }

// Size returns the length of the slice that holds one element: 1 for a choice.
func (s Space) Size() int {
	if s.IsDiscrete() {
		return 1
	}
	return len(s.Low)
}

// Check says what makes x unusable: a wrong length, NaN or Inf, or an index that names no choice.
// It lets a number outside a box's bounds pass, as Gymnasium's tasks do.
func (s Space) Check(x []float32) error {
	if len(x) != s.Size() {
		return fmt.Errorf("it has %d values, not %d", len(x), s.Size())
	}
	for i, v := range x {
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return fmt.Errorf("value %d is %v", i, v)
		}
	}
	if s.IsDiscrete() && (x[0] < 0 || x[0] >= float32(s.N) || x[0] != float32(int(x[0]))) {
		return fmt.Errorf("%v is not a whole number from 0 to %d", x[0], s.N-1)
	}
	return nil
}

// Contains reports whether x is an element of the space.
func (s Space) Contains(x []float32) bool {
	if s.Check(x) != nil {
		return false
	}
	for i := range s.Low {
		if x[i] < s.Low[i] || x[i] > s.High[i] {
			return false
		}
	}
	return true
}

// Sample writes a random element to x. As in Gymnasium, a number is uniform between two bounds,
// exponential beyond one, and normal without any.
func (s Space) Sample(rng *rand.Rand, x []float32) {
	if s.IsDiscrete() {
		x[0] = float32(rng.IntN(s.N))
		return
	}
	for i := range s.Low {
		low, high := float64(s.Low[i]), float64(s.High[i])
		switch noLow, noHigh := math.IsInf(low, -1), math.IsInf(high, 1); {
		case noLow && noHigh:
			x[i] = float32(rng.NormFloat64())
		case noLow:
			x[i] = float32(high - rng.ExpFloat64())
		case noHigh:
			x[i] = float32(low + rng.ExpFloat64())
		default:
			x[i] = float32(min(low+(high-low)*rng.Float64(), high))
		}
	}
}

// String describes the space for a message: "Discrete(2)", "Box(3)" or "Box(6) in [-1, 1]".
func (s Space) String() string {
	if s.IsDiscrete() {
		return fmt.Sprintf("Discrete(%d)", s.N)
	}
	alike := func(x []float32) bool {
		return len(x) > 0 && slices.Min(x) == slices.Max(x) && !math.IsInf(float64(x[0]), 0)
	}
	if alike(s.Low) && alike(s.High) {
		return fmt.Sprintf("Box(%d) in [%v, %v]", s.Size(), s.Low[0], s.High[0])
	}
	return fmt.Sprintf("Box(%d)", s.Size())
}
