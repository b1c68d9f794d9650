package scene

import "math"

// Vec is a point, a direction or a colour.
type Vec struct{ X, Y, Z float64 }

func (a Vec) plus(b Vec) Vec           { return Vec{a.X + b.X, a.Y + b.Y, a.Z + b.Z} }
func (a Vec) minus(b Vec) Vec          { return Vec{a.X - b.X, a.Y - b.Y, a.Z - b.Z} }
func (a Vec) times(k float64) Vec      { return Vec{a.X * k, a.Y * k, a.Z * k} }
func (a Vec) over(b Vec) Vec           { return Vec{a.X / b.X, a.Y / b.Y, a.Z / b.Z} }
func (a Vec) dot(b Vec) float64        { return a.X*b.X + a.Y*b.Y + a.Z*b.Z }
func (a Vec) length() float64          { return math.Sqrt(a.dot(a)) }
func (a Vec) unit() Vec                { return a.times(1 / a.length()) }
func (a Vec) mix(b Vec, k float64) Vec { return a.plus(b.minus(a).times(k)) }

// Shape is a kind of solid.
type Shape int

// The shapes. A capsule and a cylinder lie along their z axis.
const (
	Box Shape = iota
	Ellipsoid
	Capsule
	Cylinder
)

// Solid is one thing to draw.
type Solid struct {
	Shape    Shape
	Half     Vec // half the sides of the box that just holds it
	Centre   Vec
	Rotation [3]Vec // the rows of the matrix that takes its own axes to the world's
	Colour   Vec    // red, green and blue, from 0 to 1
	Followed bool   // the camera keeps it in view
}

func (s *Solid) toWorld(v Vec) Vec {
	return Vec{s.Rotation[0].dot(v), s.Rotation[1].dot(v), s.Rotation[2].dot(v)}
}

func (s *Solid) toLocal(v Vec) Vec {
	return s.Rotation[0].times(v.X).plus(s.Rotation[1].times(v.Y)).plus(s.Rotation[2].times(v.Z))
}

func (s *Solid) corners() (corners [8]Vec) {
	for i := range corners {
		side := func(bit int) float64 { return float64(i>>bit&1*2 - 1) }
		corners[i] = s.Centre.plus(s.toWorld(Vec{side(0) * s.Half.X, side(1) * s.Half.Y, side(2) * s.Half.Z}))
	}
	return corners
}

var miss = math.Inf(1)

// hit returns the t at which the ray from + t·along enters the solid, or miss, and the direction in
// which the surface faces there. All are in the solid's own axes.
func (s *Solid) hit(from, along Vec) (float64, Vec) {
	switch s.Shape {
	case Ellipsoid:
		t := hitBall(from.over(s.Half), along.over(s.Half), 1)
		return t, from.plus(along.times(t)).over(s.Half).over(s.Half)
	case Capsule, Cylinder:
		return s.hitRod(from, along)
	}
	enter, leave, normal := 0.0, miss, Vec{}
	for _, axis := range [...]Vec{{X: 1}, {Y: 1}, {Z: 1}} {
		speed := along.dot(axis)
		face := math.Copysign(s.Half.dot(axis), speed)
		if t := (-face - from.dot(axis)) / speed; t > enter {
			enter, normal = t, axis.times(-face)
		}
		leave = min(leave, (face-from.dot(axis))/speed)
	}
	if enter == 0 || !(enter <= leave) {
		return miss, Vec{}
	}
	return enter, normal
}

func (s *Solid) hitRod(from, along Vec) (float64, Vec) {
	radius, end := s.Half.X, s.Half.Z
	if s.Shape == Capsule {
		end -= radius
	}
	t := hitBall(Vec{from.X, from.Y, 0}, Vec{along.X, along.Y, 0}, radius)
	outside := from.X*from.X+from.Y*from.Y > radius*radius
	if t == miss && outside {
		return miss, Vec{}
	}
	p := from
	if outside {
		if p = from.plus(along.times(t)); math.Abs(p.Z) <= end {
			return t, Vec{p.X, p.Y, 0}
		}
	}
	from.Z -= math.Copysign(end, p.Z) // now from the middle of the nearer end
	if s.Shape == Capsule {
		t = hitBall(from, along, radius)
		return t, from.plus(along.times(t))
	}
	t = -from.Z / along.Z
	if on := from.plus(along.times(t)); t > 0 && on.dot(on) <= radius*radius {
		return t, Vec{Z: p.Z}
	}
	return miss, Vec{}
}

// hitBall is hit for a ball at the origin.
func hitBall(from, along Vec, radius float64) float64 {
	a, b := along.dot(along), from.dot(along)
	if square := b*b - a*(from.dot(from)-radius*radius); square >= 0 {
		if t := (-b - math.Sqrt(square)) / a; t > 0 {
			return t
		}
	}
	return miss
}
