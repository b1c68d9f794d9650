package motion

import "math"

// Posture is a character at one moment. Set Pose and Speed, and then call [Posture.Update].
type Posture struct {
	Pose, Speed []float64
	// Parts has each body in the world's axes, and Angles the D joint angles: rotation vectors, for ball joints.
	Parts  []Part
	Angles []float64

	skeleton *Skeleton
}

// Part is where a body's origin is, and how it moves.
type Part struct {
	Place, Velocity, Spin Vec
	Turn                  Quat
	joint                 Quat // Turn, relative to the parent
}

// NewPosture returns the character at rest, standing on the floor.
func (s *Skeleton) NewPosture() *Posture {
	p := &Posture{make([]float64, s.PoseSize), make([]float64, s.SpeedSize), make([]Part, len(s.Bodies)), make([]float64, s.Freedoms()), s}
	for _, b := range s.Bodies {
		if b.isBall {
			p.Pose[b.pose] = 1
		}
	}
	p.Pose[3] = 1
	p.Update()
	p.Pose[2] = -p.lowest()
	p.Update()
	return p
}

// Update is forward kinematics. As in MuJoCo, a spin in Speed is in its own body's axes.
func (p *Posture) Update() {
	root := Quat(p.Pose[3:])
	p.Parts[0] = Part{Place: Vec(p.Pose), Velocity: Vec(p.Speed), Spin: root.Apply(Vec(p.Speed[3:])), Turn: root}
	for i := 1; i < len(p.Parts); i++ {
		b, joint, spin := &p.skeleton.Bodies[i], identity, Vec{}
		if b.isBall {
			joint, spin = Quat(p.Pose[b.pose:]), Vec(p.Speed[b.speed:])
			angles := joint.vector()
			copy(p.Angles[b.speed-6:], angles[:])
		} else if b.moves {
			joint, spin = rotation(hingeAxis.Times(p.Pose[b.pose])), hingeAxis.Times(p.Speed[b.speed])
			p.Angles[b.speed-6] = p.Pose[b.pose]
		}
		parent := &p.Parts[b.parent]
		arm, turn := parent.Turn.Apply(b.offset), parent.Turn.then(joint)
		p.Parts[i] = Part{parent.Place.Plus(arm), parent.Velocity.Plus(parent.Spin.cross(arm)), parent.Spin.Plus(turn.Apply(spin)), turn, joint}
	}
}

// Shape returns the centre of a body's shape, and the rows of the matrix that takes its axes to the world's.
func (p *Posture) Shape(body int) (centre Vec, rows [3]Vec) {
	b, part := &p.skeleton.Bodies[body], &p.Parts[body]
	back := part.Turn.then(b.Turn).Inverse()
	return part.Place.Plus(part.Turn.Apply(b.Centre)), [3]Vec{back.Apply(Vec{1, 0, 0}), back.Apply(Vec{0, 1, 0}), back.Apply(Vec{0, 0, 1})}
}

// lowest returns the height of the character's lowest point.
func (p *Posture) lowest() float64 {
	lowest := math.Inf(1)
	for i, b := range p.skeleton.Bodies {
		centre, rows := p.Shape(i)
		up := rows[2]
		depth := b.Half[0] + math.Abs(up[2])*(b.Half[2]-b.Half[0])
		if b.Shape == "box" {
			depth = math.Abs(up[0])*b.Half[0] + math.Abs(up[1])*b.Half[1] + math.Abs(up[2])*b.Half[2]
		}
		lowest = min(lowest, centre[2]-depth)
	}
	return lowest
}

// Facing returns H, which takes the world's axes to level ones whose x is where the root faces.
func (p *Posture) Facing() Quat { return rotation(Vec{0, 0, -p.Parts[0].Turn.heading()}) }

// difference writes the constant velocity that leads from one pose to another in some seconds.
func (s *Skeleton) difference(speed, from, to []float64, seconds float64) {
	spin := func(into []float64, at int) {
		v := Quat(from[at:]).Inverse().then(Quat(to[at:])).vector().Times(1 / seconds)
		copy(into, v[:])
	}
	for i := range 3 {
		speed[i] = (to[i] - from[i]) / seconds
	}
	spin(speed[3:], 3)
	for _, b := range s.Bodies {
		if b.isBall {
			spin(speed[b.speed:], b.pose)
		} else if b.moves {
			speed[b.speed] = (to[b.pose] - from[b.pose]) / seconds
		}
	}
}

// advance is the reverse. So it interpolates places along a line, and rotations along the shortest arc.
func (s *Skeleton) advance(to, from, speed []float64, seconds float64) {
	turn := func(at int, spin []float64) {
		q := Quat(from[at:]).then(rotation(Vec(spin).Times(seconds)))
		copy(to[at:], q[:])
	}
	for i := range 3 {
		to[i] = from[i] + seconds*speed[i]
	}
	turn(3, speed[3:])
	for i := range s.Bodies {
		if b := &s.Bodies[i]; b.isBall {
			turn(b.pose, speed[b.speed:])
		} else if b.moves {
			to[b.pose] = from[b.pose] + seconds*speed[b.speed]
		}
	}
}
