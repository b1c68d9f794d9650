package classic

import (
	"image"
	"math"
	"math/rand/v2"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/goal"
	"github.com/forage-rl/forage/envs/internal/episode"
	"github.com/forage-rl/forage/internal/canvas"
)

// GoalMountainCar holds the options of Goal/MountainCar: from rest in the valley, pass through a
// given place near the flag.
type GoalMountainCar struct{ goal.Options }

// DefaultGoalMountainCar returns MapGo's options.
func DefaultGoalMountainCar() GoalMountainCar { return GoalMountainCar{goal.Default(100, 0.05)} }

// New makes the environment.
func (m GoalMountainCar) New() (envs.Env, error) {
	return goal.Task{ID: "Goal/MountainCar", StateSize: 2, Action: envs.Symmetric(1), GoalSize: 1, Options: m.Options}.New(&goalBody{
		task: MountainCar{},
		begin: func(rng *rand.Rand, target []float32) state {
			target[0] = float32(episode.Uniform(rng, 0.45, 0.55))
			return state{-0.5}
		},
		mark: func(c *canvas.Canvas, target []float32) { c.Disc(canvas.Red, road(float64(target[0])), 0.02) },
	}), nil
}

// GoalPendulum holds the options of Goal/Pendulum: reach a given sine of the angle at a given rate.
// The sine is the same above the pivot as below it, so either will do.
type GoalPendulum struct{ goal.Options }

// DefaultGoalPendulum returns MapGo's options.
func DefaultGoalPendulum() GoalPendulum { return GoalPendulum{goal.Default(100, 0.1)} }

// New makes the environment.
func (p GoalPendulum) New() (envs.Env, error) {
	return goal.Task{ID: "Goal/Pendulum", StateSize: 3, Action: envs.Symmetric(maxTorque), Achieved: 1, GoalSize: 2, Options: p.Options}.New(&goalBody{
		task: DefaultPendulum(),
		begin: func(rng *rand.Rand, target []float32) state {
			target[0], target[1] = float32(episode.Uniform(rng, -0.2, 0.2)), float32(episode.Uniform(rng, -1, 1))
			return state{episode.Uniform(rng, -math.Pi, math.Pi), episode.Uniform(rng, -1, 1)}
		},
		mark: func(c *canvas.Canvas, target []float32) {
			angle := math.Asin(float64(target[0]))
			c.Disc(canvas.Red, rod(1.15, angle), 0.05)
			c.Disc(canvas.Red, rod(1.15, math.Pi-angle), 0.05)
		},
	}), nil
}

// goalBody is a task's dynamics without its rewards and its ending.
type goalBody struct {
	task  dynamics
	begin func(rng *rand.Rand, target []float32) state
	mark  func(c *canvas.Canvas, target []float32)
	state state
}

func (b *goalBody) Start(rng *rand.Rand, obs, target []float32) error {
	b.state = b.begin(rng, target)
	b.task.observe(b.state, obs)
	return nil
}

func (b *goalBody) Move(action, obs []float32) error {
	b.state, _, _ = b.task.advance(b.state, action[0])
	b.task.observe(b.state, obs)
	return nil
}

func (b *goalBody) Draw(target []float32) (*image.RGBA, error) {
	c := b.task.draw(b.state)
	b.mark(c, target)
	return c.Image(), nil
}

func (b *goalBody) Values() []float64                { return b.state[:] }
func (b *goalBody) SetValues(values []float64) error { b.state = state(values); return nil }
func (b *goalBody) StepsPerSecond() float64          { return b.task.stepsPerSecond() }
func (*goalBody) Close() error                       { return nil }
