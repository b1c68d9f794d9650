package motion

import (
	"fmt"
	"math"
	"strings"
)

// stiffness is a joint's kp for a character of 90 kg, by its name.
func stiffness(name string) float64 {
	kp := 0.0
	for word, own := range map[string]float64{
		"chest": 1000, "spine": 1000, "torso": 1000, "hip": 500, "knee": 500, "ankle": 400, "collar": 400, "shoulder": 400, "elbow": 300, "toe": 200,
	} {
		if strings.Contains(strings.ToLower(name), word) {
			kp = math.Max(kp, own)
		}
	}
	return math.Max(kp, 100)
}

// Tick is the length of a step of the physics, in seconds.
const Tick = 1.0 / 120

// MJCF returns the character on a floor, with a position servo for each degree of freedom, in qvel's order.
// Damping, which is a tenth of the stiffness, belongs to the joint, where MuJoCo integrates it implicitly.
func (s *Skeleton) MJCF() string {
	var tree, servos strings.Builder
	numbers := func(values ...float64) string { return strings.Trim(fmt.Sprint(values), "[]") }
	s.walk(0, func(i int) {
		b := s.Bodies[i]
		kp, gears := stiffness(b.Name)*s.Mass()/90, []string(nil)
		fmt.Fprintf(&tree, `<body pos="%s">`, numbers(b.offset[:]...))
		switch b.joint {
		case free:
			tree.WriteString(`<freejoint/>`)
		case ball:
			gears = []string{"1 0 0", "0 1 0", "0 0 1"}
			fmt.Fprintf(&tree, `<joint name="%d" type="ball" damping="%g"/>`, i, kp/10)
		case hinge:
			gears = []string{"1"}
			fmt.Fprintf(&tree, `<joint name="%d" axis="%s" damping="%g" limited="%t" range="%g %g"/>`, i, numbers(hingeAxis[:]...), kp/10, b.low < b.high, b.low, b.high)
		}
		size := map[string][]float64{"sphere": b.Half[:1], "capsule": {b.Half[0], b.Half[2] - b.Half[0]}, "box": b.Half[:]}[b.Shape]
		fmt.Fprintf(&tree, `<geom type="%s" size="%s" pos="%s" quat="%s" mass="%g"/>`, b.Shape, numbers(size...), numbers(b.Centre[:]...), numbers(b.Turn[:]...), b.mass)
		for _, gear := range gears {
			fmt.Fprintf(&servos, `<position joint="%d" gear="%s" kp="%g"/>`, i, gear, kp)
		}
	}, func(int) { tree.WriteString(`</body>`) })
	return fmt.Sprintf(`<mujoco><compiler angle="radian"/><size memory="1M"/><option timestep="%g"/>`+
		`<default><joint armature="0.02"/><geom contype="1" conaffinity="0"/></default>`+
		`<worldbody><geom type="plane" size="0 0 1" contype="0" conaffinity="1"/>%s</worldbody><actuator>%s</actuator></mujoco>`, Tick, &tree, &servos)
}
