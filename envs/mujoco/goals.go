package mujoco

import (
	_ "embed"

	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/goal"
	"github.com/forage-rl/forage/envs/internal/episode"
	"github.com/forage-rl/forage/envs/internal/scene"
)

// simBody is what the bodies of goal tasks share.
type simBody struct {
	*sim
	frames int
	pose   []float64 // room for qpos, then qvel

	turn, tilt float64                          // of the camera
	marker     func(goal []float32) scene.Solid // where to draw the goal
	followAll  bool
	camera     *scene.Camera
}

func (b *simBody) open(m model) (err error) {
	if b.sim, err = newSim(m); err == nil {
		b.pose = make([]float64, len(b.qpos)+len(b.qvel))
	}
	return err
}

func (b *simBody) Values() []float64 {
	if b.data == nil {
		return nil
	}
	return b.state()
}

func (b *simBody) SetValues(values []float64) error { return b.setState(values) }
func (b *simBody) StepsPerSecond() float64          { return 1 / (b.timestep * float64(b.frames)) }

func (b *simBody) Close() error {
	if b.data != nil {
		b.close()
	}
	return nil
}

func (b *simBody) Draw(target []float32) (*image.RGBA, error) {
	solids, err := b.solids()
	if err != nil {
		return nil, err
	}
	for i := range solids {
		solids[i].Followed = solids[i].Followed || b.followAll
	}
	if b.camera == nil {
		b.camera = scene.NewCamera(b.turn, b.tilt)
	}
	return b.camera.Draw(append(solids, b.marker(target))), nil
}

func ball(x, y, z, radius float64) scene.Solid {
	return scene.Solid{
		Shape: scene.Ellipsoid, Centre: scene.Vec{X: x, Y: y, Z: z}, Half: scene.Vec{X: radius, Y: radius, Z: radius},
		Rotation: [3]scene.Vec{{X: 1}, {Y: 1}, {Z: 1}}, Colour: scene.Vec{X: 0.85, Y: 0.2, Z: 0.2},
	}
}

// motorBody is driven by its motors alone.
type motorBody struct {
	simBody
	speed   func(rng *rand.Rand) float64 // draws a first one
	target  func(rng *rand.Rand, goal []float32)
	observe func(s *sim, state []float32)
}

func (b *motorBody) Start(rng *rand.Rand, state, target []float32) error {
	for i := range b.pose {
		if i < len(b.qpos0) {
			b.pose[i] = b.qpos0[i] + episode.Uniform(rng, -0.1, 0.1)
		} else {
			b.pose[i] = b.speed(rng)
		}
	}
	if err := b.reset(b.pose); err != nil {
		return err
	}
	b.target(rng, target)
	b.observe(b.sim, state)
	return nil
}

func (b *motorBody) Move(action, state []float32) error {
	for i := range b.ctrl {
		b.ctrl[i] = float64(action[i])
	}
	err := b.step(b.frames, false)
	if err == nil {
		b.observe(b.sim, state)
	}
	return err
}

func (b *motorBody) play(t goal.Task, m model) (envs.Env, error) {
	if err := b.open(m); err != nil {
		return nil, fmt.Errorf("%s: %w", t.ID, err)
	}
	return t.New(b), nil
}

// put writes values, and returns the rest of the slice.
func put(into []float32, values ...float64) []float32 {
	for i, x := range values {
		into[i] = float32(x)
	}
	return into[len(values):]
}

func motors(n int) envs.Space { return envs.Symmetric(slices.Repeat([]float32{1}, n)...) }

func normalSpeed(rng *rand.Rand) float64 { return 0.1 * rng.NormFloat64() }

//go:embed reacher.xml
var reacherModel string

// Reacher holds the options of Goal/Reacher: bring the tip of a flat arm of three links to a point.
//
// Its state is the cosines and the sines of the first two angles, the third angle, the three speeds and
// the tip. MapGo's code has the episode's first target in place of the third speed, which goes stale
// when a goal is replaced.
type Reacher struct{ goal.Options }

// DefaultReacher returns MapGo's options.
func DefaultReacher() Reacher { return Reacher{goal.Default(100, 0.02)} }

func (r Reacher) task() goal.Task {
	return goal.Task{ID: "Goal/Reacher", StateSize: 10, Action: motors(3), Achieved: 8, GoalSize: 2, Options: r.Options}
}

// Spec describes the environment.
func (r Reacher) Spec() (envs.Spec, error) { return r.task().Spec(), nil }

// New makes the environment.
func (r Reacher) New() (envs.Env, error) {
	return (&motorBody{
		simBody: simBody{frames: 2, tilt: 70, marker: func(g []float32) scene.Solid { return ball(float64(g[0]), float64(g[1]), 0.02, r.Threshold) }},
		speed:   func(rng *rand.Rand) float64 { return episode.Uniform(rng, -0.005, 0.005) },
		target: func(rng *rand.Rand, g []float32) {
			radius := 0.2 * math.Sqrt(rng.Float64())
			sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
			put(g, radius*cos, radius*sin)
		},
		observe: func(s *sim, state []float32) {
			var x, y, angle float64
			for i, length := range [...]float64{0.1, 0.1, 0.11} {
				angle += s.qpos[i]
				x, y = x+length*math.Cos(angle), y+length*math.Sin(angle)
			}
			q := s.qpos
			put(put(put(state, math.Cos(q[0]), math.Cos(q[1]), math.Sin(q[0]), math.Sin(q[1]), q[2]), s.qvel...), x, y)
		},
	}).play(r.task(), model{name: "reacher of three links", text: reacherModel})
}

// GoalCheetah holds the options of Goal/HalfCheetah: reach a forward speed between -6 and 6.
type GoalCheetah struct{ goal.Options }

// DefaultGoalCheetah returns MapGo's options.
func DefaultGoalCheetah() GoalCheetah { return GoalCheetah{goal.Default(100, 0.1)} }

func (c GoalCheetah) task() goal.Task {
	return goal.Task{ID: "Goal/HalfCheetah", StateSize: 17, Action: motors(6), Achieved: 8, GoalSize: 1, Options: c.Options}
}

// Spec describes the environment.
func (c GoalCheetah) Spec() (envs.Spec, error) { return c.task().Spec(), nil }

// New makes the environment. In its films, a ball ahead of the body or behind it shows the desired speed.
func (c GoalCheetah) New() (envs.Env, error) {
	b := &motorBody{
		simBody: simBody{frames: 5, turn: -8, tilt: 12}, speed: normalSpeed,
		target:  func(rng *rand.Rand, g []float32) { put(g, episode.Uniform(rng, -6, 6)) },
		observe: func(s *sim, state []float32) { put(put(state, s.qpos[1:]...), s.qvel...) },
	}
	b.marker = func(g []float32) scene.Solid { return ball(b.qpos[0]+float64(g[0])/6, 0, 1.1, 0.05) }
	return b.play(c.task(), model{name: "half_cheetah.xml"})
}

// GoalAnt holds the options of Goal/AntFixed, whose goal is always (2, 2), and of Goal/AntDiverse,
// whose goal lies anywhere within ±2. The motors' gear is 120, where Ant-v5's is 150.
type GoalAnt struct {
	goal.Options
	diverse bool
}

// DefaultAntFixed returns MapGo's options for Goal/AntFixed.
func DefaultAntFixed() GoalAnt { return GoalAnt{Options: goal.Default(100, 0.1)} }

// DefaultAntDiverse returns MapGo's options for Goal/AntDiverse.
func DefaultAntDiverse() GoalAnt { return GoalAnt{Options: goal.Default(100, 0.1), diverse: true} }

func (a GoalAnt) task() goal.Task {
	id := map[bool]string{false: "Goal/AntFixed", true: "Goal/AntDiverse"}[a.diverse]
	return goal.Task{ID: id, StateSize: 29, Action: motors(8), GoalSize: 2, Options: a.Options}
}

// Spec describes the environment.
func (a GoalAnt) Spec() (envs.Spec, error) { return a.task().Spec(), nil }

// New makes the environment.
func (a GoalAnt) New() (envs.Env, error) {
	return (&motorBody{
		simBody: simBody{frames: 5, turn: -45, tilt: 25, marker: func(g []float32) scene.Solid { return ball(float64(g[0]), float64(g[1]), 0.3, a.Threshold) }},
		speed:   normalSpeed,
		target: func(rng *rand.Rand, g []float32) {
			if put(g, 2, 2); a.diverse {
				put(g, episode.Uniform(rng, -2, 2), episode.Uniform(rng, -2, 2))
			}
		},
		observe: func(s *sim, state []float32) { put(put(state, s.qpos...), s.qvel...) },
	}).play(a.task(), model{name: "ant.xml", variant: "gear 120", adjust: func(s *sim) {
		for gear := range slices.Chunk(s.array("actuator_gear"), 6) {
			gear[0] = 120
		}
	}})
}
