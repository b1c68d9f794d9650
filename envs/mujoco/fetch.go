package mujoco

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/goal"
	"github.com/forage-rl/forage/envs/internal/episode"
	"github.com/forage-rl/forage/envs/internal/scene"
)

// Fetch holds the options of Goal/FetchReach and Goal/FetchPush: move a robot's gripper to a point, or
// push a block to one. The models, the states and the physics are those of gymnasium-robotics. An
// action moves the gripper by up to 5 cm along each axis; its fourth value is unused, as the fingers stay shut.
type Fetch struct {
	goal.Options
	Vanilla bool `key:"vanilla" help:"draw starts and goals as gymnasium-robotics does, and not on MapGo's two far lines"`

	push bool
}

// DefaultFetchReach returns MapGo's options for Goal/FetchReach.
func DefaultFetchReach() Fetch { return Fetch{Options: goal.Default(50, 0.05)} }

// DefaultFetchPush returns MapGo's options for Goal/FetchPush.
func DefaultFetchPush() Fetch { return Fetch{Options: goal.Default(50, 0.05), push: true} }

func (f Fetch) task() goal.Task {
	if f.push {
		return goal.Task{ID: "Goal/FetchPush", StateSize: 25, Action: motors(4), Achieved: 3, GoalSize: 3, Options: f.Options}
	}
	return goal.Task{ID: "Goal/FetchReach", StateSize: 10, Action: motors(4), GoalSize: 3, Options: f.Options}
}

// Spec describes the environment.
func (f Fetch) Spec() (envs.Spec, error) { return f.task().Spec(), nil }

// Where the fingers' joints and the block's are, among the positions and the speeds.
const fingers, block = 13, 15

type fetchBody struct {
	simBody
	Fetch
	home                []float64  // the pose with the gripper above the table
	origin              [3]float64 // the gripper's place there
	blockHeight         float64
	hand, grip, object  int // a body, and two sites
	mocapPos, mocapQuat []float64
	sites, siteTurns    []float64
}

// New makes the environment. It needs the models that `forage setup` installs.
func (f Fetch) New() (envs.Env, error) {
	b := &fetchBody{Fetch: f, simBody: simBody{frames: 20, turn: 110, tilt: 25, followAll: true, marker: func(g []float32) scene.Solid {
		return ball(float64(g[0]), float64(g[1]), float64(g[2]), 0.025)
	}}}
	err := b.open(model{name: map[bool]string{false: "fetch/reach.xml", true: "fetch/push.xml"}[f.push], robotics: true, adjust: func(s *sim) {
		copy(s.array("eq_data"), []float64{0, 0, 0, 0, 0, 0, 1}) // the gripper is welded right on its target
	}})
	if err == nil {
		if err = b.settle(); err != nil {
			b.close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.task().ID, err)
	}
	return f.task().New(b), nil
}

func (b *fetchBody) site(index int) []float64 { return b.sites[3*index:][:3] }

// settle brings the gripper to the pose that every episode starts from.
func (b *fetchBody) settle() error {
	b.hand, b.grip, b.object = b.find(bodyKind, "robot0:gripper_link"), b.find(siteKind, "robot0:grip"), b.find(siteKind, "object0")
	b.mocapPos, b.mocapQuat, b.sites, b.siteTurns = b.array("mocap_pos"), b.array("mocap_quat"), b.array("site_xpos"), b.array("site_xmat")
	start, positions, lift := []float64{0.4049, 0.48, 0}, block, 0.2
	if b.push {
		start[0], positions, lift = 0.405, block+7, 0
	}
	if min(b.hand, b.grip) < 0 || len(b.qpos) != positions || len(b.mocapPos) != 3 || b.push && b.object < 0 {
		return errors.New("the installed gymnasium-robotics has another model than that of version 1.4")
	}
	copy(b.pose, b.qpos0)
	copy(b.pose, start)
	copy(b.pose[block:positions], []float64{1.25, 0.53, 0.4, 1, 0, 0, 0})
	if err := b.reset(b.pose); err != nil {
		return err
	}
	for i, offset := range [...]float64{-0.498, 0.005, -0.431 + lift} {
		b.mocapPos[i] = b.site(b.grip)[i] + offset
	}
	copy(b.mocapQuat, []float64{1, 0, 1, 0})
	err := b.step(10*b.frames, false)
	if b.home, b.origin = slices.Concat(b.qpos, b.qvel), [3]float64(b.site(b.grip)); b.push {
		b.blockHeight = b.site(b.object)[2]
	}
	return err
}

func (b *fetchBody) Start(rng *rand.Rand, state, target []float32) error {
	const reach = 0.15
	offset := func() float64 { return episode.Uniform(rng, -reach, reach) }
	if copy(b.pose, b.home); b.push {
		x, y := offset(), -reach
		if b.Vanilla {
			for y = offset(); math.Hypot(x, y) < 0.1; {
				x, y = offset(), offset()
			}
		}
		b.pose[block], b.pose[block+1] = b.origin[0]+x, b.origin[1]+y
	}
	x, y, z := offset(), reach, reach
	if b.Vanilla {
		y, z = offset(), offset()
	}
	if put(target, b.origin[0]+x, b.origin[1]+y, b.origin[2]+z); b.push {
		target[2] = float32(b.blockHeight)
	}
	err := b.reset(b.pose)
	if err == nil {
		b.observe(state)
	}
	return err
}

func (b *fetchBody) Move(action, state []float32) error {
	if b.data == nil {
		return errClosed
	}
	for i := range 3 {
		b.mocapPos[i] = b.bodyPlaces[3*b.hand+i] + float64(0.05*action[i])
	}
	for i, down := range [...]float64{1, 0, 1, 0} {
		b.mocapQuat[i] = b.bodyTurns[4*b.hand+i] + down
	}
	if err := b.step(b.frames, false); err != nil {
		return err
	}
	b.qpos[fingers], b.qpos[fingers+1] = 0, 0
	err := b.forward()
	if err == nil {
		b.observe(state)
	}
	return err
}

// observe gives speeds as distances in one step.
func (b *fetchBody) observe(state []float32) {
	dt, grip := 1/b.StepsPerSecond(), b.site(b.grip)
	_, gripSpeed := b.siteSpeed(b.grip)
	rest := put(state, grip...)
	if b.push {
		at := b.site(b.object)
		rest = put(put(rest, at...), at[0]-grip[0], at[1]-grip[1], at[2]-grip[2])
	}
	if rest = put(rest, b.qpos[fingers:][:2]...); b.push {
		m := b.siteTurns[9*b.object:]
		spin, speed := b.siteSpeed(b.object)
		rest = put(rest, -math.Atan2(m[5], m[8]), math.Atan2(m[2], math.Hypot(m[8], m[5])), -math.Atan2(m[1], m[0]))
		rest = put(rest, dt*(speed[0]-gripSpeed[0]), dt*(speed[1]-gripSpeed[1]), dt*(speed[2]-gripSpeed[2]), dt*spin[0], dt*spin[1], dt*spin[2])
	}
	put(rest, dt*gripSpeed[0], dt*gripSpeed[1], dt*gripSpeed[2], dt*b.qvel[fingers], dt*b.qvel[fingers+1])
}
