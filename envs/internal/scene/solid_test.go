package scene

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func (s *Solid) holds(p Vec) bool {
	across := math.Hypot(p.X, p.Y)
	switch s.Shape {
	case Ellipsoid:
		return p.over(s.Half).length() <= 1
	case Capsule:
		return math.Hypot(across, max(0, math.Abs(p.Z)-s.Half.Z+s.Half.X)) <= s.Half.X
	case Cylinder:
		return across <= s.Half.X && math.Abs(p.Z) <= s.Half.Z
	}
	return math.Abs(p.X) <= s.Half.X && math.Abs(p.Y) <= s.Half.Y && math.Abs(p.Z) <= s.Half.Z
}

func TestARayEntersWhereAWalkAlongItDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() Vec { return Vec{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()} }
	for _, shape := range []Shape{Box, Ellipsoid, Capsule, Cylinder} {
		s, hits := Solid{Shape: shape, Half: Vec{0.6, 0.6, 1}}, 0
		for range 500 {
			from := random().unit().times(2)
			along := random().times(0.6).minus(from).unit()
			got, normal := s.hit(from, along)
			for walked := 0.0; walked < min(got-1e-9, 4); walked += 0.01 {
				require.False(t, s.holds(from.plus(along.times(walked))), "shape %d", shape)
			}
			if got != miss {
				hits++
				at := from.plus(along.times(got))
				require.True(t, s.holds(at.minus(normal.times(1e-7))) && !s.holds(at.plus(normal.times(1e-7))), "shape %d", shape)
			}
		}
		require.Greater(t, hits, 100)
	}
}
