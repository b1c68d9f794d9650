package motion

import "math"

// Terms say how well a character matches its target. Each but Distance is 1 for a perfect match, and falls toward 0.
type Terms struct {
	Joints, Speeds, Places, Turns float64
	Distance                      float64 // the mean over the bodies, in metres
}

// Reward weighs the terms.
func (t Terms) Reward() float64 { return 0.6*t.Joints + 0.1*t.Speeds + 0.2*t.Places + 0.1*t.Turns }

// Compare returns the terms for p. Every error in them is a mean of squares.
func (p *Posture) Compare(target *Posture) Terms {
	var joints, speeds, places, turns, distance float64
	for i := range p.Parts {
		own, want := &p.Parts[i], &target.Parts[i]
		if p.skeleton.Bodies[i].moves {
			a, b := own.joint.six(), want.joint.six()
			joints += a[0].Minus(b[0]).square() + a[1].Minus(b[1]).square()
		}
		gap := own.Place.Minus(want.Place).square()
		places, distance, turns = places+gap, distance+math.Sqrt(gap), turns+want.Turn.then(own.Turn.Inverse()).vector().square()
	}
	for i := 6; i < len(p.Speed); i++ {
		speeds += (p.Speed[i] - target.Speed[i]) * (p.Speed[i] - target.Speed[i])
	}
	bodies := float64(len(p.Parts))
	return Terms{
		math.Exp(-60 * joints / float64(6*p.skeleton.joints)), math.Exp(-0.2 * speeds / float64(len(p.Angles))),
		math.Exp(-100 * places / (3 * bodies)), math.Exp(-40 * turns / bodies), distance / bodies,
	}
}

func put(out []float32, values ...float64) []float32 {
	for _, x := range values {
		out = append(out, float32(x))
	}
	return out
}

func putVec(out []float32, v Vec) []float32 { return put(out, v[:]...) }

func putSix(out []float32, q Quat) []float32 {
	six := q.six()
	return putVec(putVec(out, six[0]), six[1])
}

// Observe appends what a policy sees of p and of its next target: 24 B + 2 D + 9 values for B bodies.
// All is relative to the root's place and heading, so it is the same wherever on the floor both are.
func (p *Posture) Observe(out []float32, target *Posture) []float32 {
	h, root, goal := p.Facing(), &p.Parts[0], &target.Parts[0]
	out = put(out, root.Place[2])
	for i := 1; i < len(p.Parts); i++ {
		out = putVec(out, h.Apply(p.Parts[i].Place.Minus(root.Place)))
	}
	for i := range p.Parts {
		out = putSix(out, h.then(p.Parts[i].Turn))
	}
	for i := range p.Parts {
		out = putVec(out, h.Apply(p.Parts[i].Velocity))
	}
	for i := range p.Parts {
		out = putVec(out, h.Apply(p.Parts[i].Spin))
	}
	out = put(out, p.Speed[6:]...)

	ahead := h.Apply(goal.Place.Minus(root.Place))
	sin, cos := math.Sincos(goal.Turn.heading() - root.Turn.heading())
	out = putSix(put(out, -ahead[2]), h.then(goal.Turn).then(root.Turn.Inverse()).then(h.Inverse()))
	return p.ObserveGap(put(out, ahead[0], ahead[1], cos, sin), target)
}

// ObserveGap appends the last part of [Posture.Observe]: how a target's joints, places and rotations differ, in 9 B + D values.
func (p *Posture) ObserveGap(out []float32, target *Posture) []float32 {
	for i, angle := range p.Angles {
		out = put(out, target.Angles[i]-angle)
	}
	h := p.Facing()
	for i := range p.Parts {
		out = putVec(out, h.Apply(target.Parts[i].Place.Minus(p.Parts[i].Place)))
	}
	for i := range p.Parts {
		out = putSix(out, p.Parts[i].Turn.Inverse().then(target.Parts[i].Turn))
	}
	return out
}

// ObserveSpeeds appends a target's velocities, as many as Speed has, with the root's in p's heading.
func (p *Posture) ObserveSpeeds(out []float32, target *Posture) []float32 {
	h, goal := p.Facing(), &target.Parts[0]
	return put(putVec(putVec(out, h.Apply(goal.Velocity)), h.Apply(goal.Spin)), target.Speed[6:]...)
}

// Drive turns an action into the servos' set points: the target's angles plus the action, but within a
// quarter turn of where the joints are. Any six further values, times scale, are a force and a torque on
// the root in its heading's axes, which it writes to wrench in the world's.
func (p *Posture) Drive(action []float32, target *Posture, scale float64, servos, wrench []float64) {
	for i, angle := range p.Angles {
		servos[i] = min(max(target.Angles[i]+float64(action[i]), angle-math.Pi/2), angle+math.Pi/2)
	}
	back := p.Facing().Inverse()
	for at, rest := 0, action[len(p.Angles):]; at < len(rest); at += 3 {
		v := back.Apply(Vec{float64(rest[at]), float64(rest[at+1]), float64(rest[at+2])}).Times(scale)
		copy(wrench[at:], v[:])
	}
}
