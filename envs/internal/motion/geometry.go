package motion

import "math"

// Vec is a point or a direction. Z is up, and a character faces along x.
type Vec [3]float64

// Plus returns a + b.
func (a Vec) Plus(b Vec) Vec { return Vec{a[0] + b[0], a[1] + b[1], a[2] + b[2]} }

// Minus returns a - b.
func (a Vec) Minus(b Vec) Vec { return Vec{a[0] - b[0], a[1] - b[1], a[2] - b[2]} }

// Times returns k a.
func (a Vec) Times(k float64) Vec { return Vec{k * a[0], k * a[1], k * a[2]} }

func (a Vec) square() float64 { return a[0]*a[0] + a[1]*a[1] + a[2]*a[2] }

func (a Vec) cross(b Vec) Vec {
	return Vec{a[1]*b[2] - a[2]*b[1], a[2]*b[0] - a[0]*b[2], a[0]*b[1] - a[1]*b[0]}
}

// Quat is a rotation, as a unit quaternion (w, x, y, z).
type Quat [4]float64

var identity = Quat{1, 0, 0, 0}

// rotation returns the one about an axis by the vector's length.
func rotation(v Vec) Quat {
	angle := math.Sqrt(v.square())
	if angle == 0 {
		return identity
	}
	sin, cos := math.Sincos(angle / 2)
	return Quat{cos, v[0] * sin / angle, v[1] * sin / angle, v[2] * sin / angle}
}

// vector is the reverse of rotation. It takes the shorter way round.
func (q Quat) vector() Vec {
	v := Vec(q[1:])
	sin := math.Sqrt(v.square())
	if sin == 0 {
		return v
	}
	return v.Times(math.Copysign(2*math.Atan2(sin, math.Abs(q[0])), q[0]) / sin)
}

// then returns the rotation by r in q's own axes: the product q r.
func (q Quat) then(r Quat) Quat {
	return Quat{
		q[0]*r[0] - q[1]*r[1] - q[2]*r[2] - q[3]*r[3], q[0]*r[1] + q[1]*r[0] + q[2]*r[3] - q[3]*r[2],
		q[0]*r[2] - q[1]*r[3] + q[2]*r[0] + q[3]*r[1], q[0]*r[3] + q[1]*r[2] - q[2]*r[1] + q[3]*r[0],
	}
}

// Inverse returns the rotation that undoes q.
func (q Quat) Inverse() Quat { return Quat{q[0], -q[1], -q[2], -q[3]} }

// Apply rotates a vector.
func (q Quat) Apply(v Vec) Vec {
	axis := Vec(q[1:])
	t := axis.cross(v).Times(2)
	return v.Plus(t.Times(q[0])).Plus(axis.cross(t))
}

// six is the rotation as a network sees it, with no jump anywhere: where it takes x, and where z.
func (q Quat) six() [2]Vec { return [2]Vec{q.Apply(Vec{1, 0, 0}), q.Apply(Vec{0, 0, 1})} }

// heading is the angle about z at which the rotation's x axis points.
func (q Quat) heading() float64 {
	forward := q.Apply(Vec{1, 0, 0})
	return math.Atan2(forward[1], forward[0])
}

// fromYUp turns DeepMimic's axes into ours.
func fromYUp(x, y, z float64) Vec { return Vec{x, -z, y} }
