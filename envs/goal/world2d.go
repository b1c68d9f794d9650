package goal

import (
	"image"
	"math/rand/v2"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/internal/episode"
	"github.com/forage-rl/forage/internal/canvas"
)

// World2D holds the options of Goal/World2D: a point in a square of side 20, which steps up to 1 along
// each axis, from one corner to a small goal near the opposite one.
type World2D struct{ Options }

// DefaultWorld2D returns the published options.
func DefaultWorld2D() World2D { return World2D{Default(100, 0.15)} }

// New makes the environment.
func (w World2D) New() (envs.Env, error) {
	return Task{ID: "Goal/World2D", StateSize: 2, Action: envs.Symmetric(1, 1), GoalSize: 2, Options: w.Options}.New(&point{radius: w.Threshold}), nil
}

const side = 20

type point struct {
	at     [2]float64
	radius float64
}

func (p *point) Start(rng *rand.Rand, state, goal []float32) error {
	for i := range p.at {
		p.at[i], state[i], goal[i] = 0, 0, float32(episode.Uniform(rng, 17.5, 18.5))
	}
	return nil
}

func (p *point) Move(action, state []float32) error {
	for i := range p.at {
		p.at[i] = min(max(p.at[i]+float64(action[i]), 0), side)
		state[i] = float32(p.at[i])
	}
	return nil
}

func (p *point) Values() []float64                { return p.at[:] }
func (p *point) SetValues(values []float64) error { p.at = [2]float64(values); return nil }
func (*point) StepsPerSecond() float64            { return 15 }
func (*point) Close() error                       { return nil }

func (p *point) Draw(goal []float32) (*image.RGBA, error) {
	c, target := canvas.New(480, 480, side/2*(1+1i), side+1), complex(float64(goal[0]), float64(goal[1]))
	c.Line(canvas.Ink, 0.08, 0, side, side*(1+1i), side*1i, 0)
	c.Disc(canvas.Faint, target, p.radius+0.4)
	c.Disc(canvas.Green, target, p.radius)
	c.Disc(canvas.Blue, complex(p.at[0], p.at[1]), 0.14)
	return c.Image(), nil
}
