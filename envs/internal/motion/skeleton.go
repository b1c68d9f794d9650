// Package motion reads motion capture in DeepMimic's formats (Peng et al., arXiv:1804.02717), and
// compares a simulated character with it as vid2player3d does (Zhang et al., SIGGRAPH 2023).
//
// It is pure Go. Poses and velocities are laid out as MuJoCo's qpos and qvel are for [Skeleton.MJCF].
package motion

import (
	"errors"
	"fmt"
	"slices"
)

// The kinds of joint, under DeepMimic's names. A hinge turns about hingeAxis.
const free, ball, hinge, fixed = "none", "spherical", "revolute", "fixed"

var (
	hingeAxis             = Vec{0, -1, 0}
	poseSizes, speedSizes = map[string]int{free: 7, ball: 4, hinge: 1}, map[string]int{free: 6, ball: 3, hinge: 1}
)

// Body is a rigid part, with the joint that attaches it.
type Body struct {
	Name   string
	Shape  string // "sphere", "box", or "capsule", which lies along its z axis
	Half   Vec    // half the sides of the box that just holds the shape
	Centre Vec    // of the shape, in the body's axes
	Turn   Quat   // likewise

	parent        int
	joint         string
	offset        Vec // in the parent's axes
	low, high     float64
	mass          float64
	pose, speed   int // where the joint's values start
	isBall, moves bool
}

// Skeleton is a tree of bodies. The first is the root, and a parent comes before its children.
type Skeleton struct {
	Bodies []Body
	// PoseSize and SpeedSize are the lengths of qpos and qvel.
	PoseSize, SpeedSize int
	joints              int
}

// The fields of a skeleton file that matter here. Y is up in them, and an index may be written 1.0.
type (
	attached struct{ AttachX, AttachY, AttachZ, AttachThetaX, AttachThetaY, AttachThetaZ float64 }
	jointDef struct {
		Name, Type string
		Parent     float64
		attached
		LimLow0, LimHigh0 float64
		ID                *float64
	}
	bodyDef struct {
		Shape string
		Mass  float64
		attached
		Param0, Param1, Param2 float64
		ID                     *float64
	}
)

// Humanoid returns the skeleton of DeepMimic's clips: 15 bodies, 28 degrees of freedom and 45 kg.
func Humanoid() *Skeleton {
	var joints []jointDef
	var bodies []bodyDef
	add := func(name, kind string, parent int, at Vec, low, high float64, shape string, mass float64, centre, size Vec) int {
		joints = append(joints, jointDef{name, kind, float64(parent), attached{AttachX: at[0], AttachY: at[1], AttachZ: at[2]}, low, high, nil})
		bodies = append(bodies, bodyDef{shape, mass, attached{AttachX: centre[0], AttachY: centre[1]}, size[0], size[1], size[2], nil})
		return len(joints) - 1
	}
	root := add("root", free, -1, Vec{}, 0, 0, "sphere", 6, Vec{0, 0.07}, Vec{0.18})
	chest := add("chest", ball, root, Vec{0, 0.236151}, 0, 0, "sphere", 14, Vec{0, 0.12}, Vec{0.22})
	add("neck", ball, chest, Vec{0, 0.223894}, 0, 0, "sphere", 2, Vec{0, 0.175}, Vec{0.205})
	for i, side := range []string{"right_", "left_"} {
		out := float64(1 - 2*i)
		hip := add(side+"hip", ball, root, Vec{0, 0, out * 0.084887}, 0, 0, "capsule", 4.5, Vec{0, -0.21}, Vec{0.11, 0.3})
		knee := add(side+"knee", hinge, hip, Vec{0, -0.421546}, -3.14, 0, "capsule", 3, Vec{0, -0.2}, Vec{0.1, 0.31})
		add(side+"ankle", ball, knee, Vec{0, -0.40987}, 0, 0, "box", 1, Vec{0.045, -0.0225}, Vec{0.177, 0.055, 0.09})
		shoulder := add(side+"shoulder", ball, chest, Vec{-0.02405, 0.2435, out * 0.18311}, 0, 0, "capsule", 1.5, Vec{0, -0.14}, Vec{0.09, 0.18})
		elbow := add(side+"elbow", hinge, shoulder, Vec{0, -0.274788}, 0, 3.14, "capsule", 1, Vec{0, -0.12}, Vec{0.08, 0.135})
		add(side+"wrist", fixed, elbow, Vec{0, -0.258947}, 0, 0, "sphere", 0.5, Vec{}, Vec{0.08})
	}
	s, err := newSkeleton(joints, bodies)
	if err != nil {
		panic(err)
	}
	return s
}

// LoadSkeleton reads a character file of DeepMimic's.
func LoadSkeleton(path string) (*Skeleton, error) {
	var file struct {
		Skeleton struct{ Joints []jointDef }
		BodyDefs []bodyDef
	}
	if err := readJSON(path, &file); err != nil {
		return nil, err
	}
	s, err := newSkeleton(file.Skeleton.Joints, file.BodyDefs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func newSkeleton(joints []jointDef, bodies []bodyDef) (*Skeleton, error) {
	if len(joints) < 2 || len(joints) > 1000 || len(joints) != len(bodies) {
		return nil, fmt.Errorf("a skeleton needs from 2 to 1000 Skeleton.Joints and as many BodyDefs, and this has %d and %d", len(joints), len(bodies))
	}
	s := &Skeleton{}
	for i, j := range joints {
		b, err := newBody(i, j, bodies[i])
		if err != nil {
			return nil, fmt.Errorf("joint %d (%s): %w", i, j.Name, err)
		}
		s.Bodies = append(s.Bodies, b)
	}
	s.walk(0, func(i int) {
		b := &s.Bodies[i]
		b.pose, b.speed, s.PoseSize, s.SpeedSize = s.PoseSize, s.SpeedSize, s.PoseSize+poseSizes[b.joint], s.SpeedSize+speedSizes[b.joint]
		if b.moves {
			s.joints++
		}
	}, func(int) {})
	if s.joints == 0 {
		return nil, errors.New("no joint can move")
	}
	return s, nil
}

func newBody(i int, j jointDef, d bodyDef) (Body, error) {
	b := Body{
		Name: j.Name, Shape: d.Shape, Centre: fromYUp(d.AttachX, d.AttachY, d.AttachZ), mass: d.Mass,
		Turn:   rotation(fromYUp(0, 0, d.AttachThetaZ)).then(rotation(fromYUp(0, d.AttachThetaY, 0))).then(rotation(fromYUp(d.AttachThetaX, 0, 0))),
		parent: int(j.Parent), joint: j.Type, offset: fromYUp(j.AttachX, j.AttachY, j.AttachZ), isBall: j.Type == ball, moves: j.Type == ball || j.Type == hinge,
	}
	if j.Type == hinge {
		b.low, b.high = j.LimLow0, j.LimHigh0
	}
	b.Half = map[string]Vec{
		"sphere": {d.Param0, d.Param0, d.Param0}, "capsule": {d.Param0, d.Param0, d.Param0 + d.Param1}, "box": {d.Param0, d.Param2, d.Param1},
	}[d.Shape].Times(0.5)
	misplaced := func(id *float64) bool { return id != nil && *id != float64(i) }
	switch {
	case misplaced(j.ID) || misplaced(d.ID):
		return b, errors.New("the Joints and BodyDefs must both be in the order of their IDs, from 0")
	case i == 0 && (j.Type != free || j.Parent != -1):
		return b, errors.New(`the root must have the Type "none" and the Parent -1`)
	case i > 0 && (j.Parent < 0 || b.parent >= i || float64(b.parent) != j.Parent):
		return b, fmt.Errorf("its Parent, %g, does not come before it", j.Parent)
	case i > 0 && !b.moves && j.Type != fixed:
		return b, fmt.Errorf("the Type %q is none of spherical, revolute and fixed", j.Type)
	case j.AttachThetaX != 0 || j.AttachThetaY != 0 || j.AttachThetaZ != 0:
		return b, errors.New("it is attached at an angle, which only a shape may be")
	case d.Mass <= 0 || slices.Min(b.Half[:]) <= 0:
		return b, fmt.Errorf("it needs a Mass, and a sphere, capsule or box of some size; it has %g and a %q", d.Mass, d.Shape)
	}
	return b, nil
}

// walk visits the tree depth first, which is MuJoCo's order.
func (s *Skeleton) walk(body int, enter, leave func(body int)) {
	enter(body)
	for child, b := range s.Bodies {
		if b.parent == body {
			s.walk(child, enter, leave)
		}
	}
	leave(body)
}

// Freedoms returns D, the degrees of freedom of the joints, without the root's six.
func (s *Skeleton) Freedoms() int { return s.SpeedSize - 6 }

// Find returns the index of the body with a name, or -1.
func (s *Skeleton) Find(name string) int {
	return slices.IndexFunc(s.Bodies, func(b Body) bool { return b.Name == name })
}

// Mass returns the whole character's.
func (s *Skeleton) Mass() (total float64) {
	for _, b := range s.Bodies {
		total += b.mass
	}
	return total
}
