// Package mpe holds simple_spread, the cooperative task of the multi-agent particle environments
// (Lowe et al., arXiv:1706.02275), in pure Go.
//
// Three agents must cover three landmarks without bumping into each other. The rules and the scale of
// the reward are those of OpenRL's version. PettingZoo's has another scale, so its returns differ.
package mpe

import (
	"math"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/internal/episode"
	"github.com/forage-rl/forage/envs/internal/nprand"
)

// Spread holds the options of MPE/simple_spread.
//
// An agent observes its velocity and position, the offsets to the landmarks and to the other agents,
// and four zeros where other tasks have messages. The critic's state is all three observations. An
// action is a push: none, right, left, up or down.
type Spread struct {
	MaxEpisodeSteps   int  `key:"max_episode_steps" min:"1" help:"the step at which an episode is truncated"`
	ContinuousActions bool `key:"continuous_actions" help:"push with x and y in [-1, 1], in place of a choice of five"`
}

// DefaultSpread returns the original's options.
func DefaultSpread() Spread { return Spread{MaxEpisodeSteps: 25} }

const (
	agents          = 3 // and as many landmarks
	observationSize = 18
	radius          = 0.15
	strength        = 5
	damping, dt     = 0.25, 0.1
)

// A point of the plane is x + iy.
type point = complex128

func scale(p point, by float64) point { return complex(real(p)*by, imag(p)*by) }
func length(p point) float64          { return math.Sqrt(real(p)*real(p) + imag(p)*imag(p)) }

var pushes = [...]point{0, 1, -1, 1i, -1i}

// New makes the environment, which is also [envs.Detailed] and [envs.Scripted].
func (s Spread) New() (envs.Env, error) {
	spec := envs.Spec{
		ID:          "MPE/simple_spread",
		Agents:      agents,
		Observation: envs.Unbounded(observationSize),
		State:       envs.Unbounded(agents * observationSize),
		Action:      envs.Discrete(len(pushes)),
		MaxSteps:    s.MaxEpisodeSteps,
		Info:        []envs.InfoKey{{Name: "final_distance"}, {Name: "collisions", Summed: true}},
	}
	if s.ContinuousActions {
		spec.Action = envs.Symmetric(1, 1)
	}
	return &world{clock: episode.NewClock(spec), continuous: s.ContinuousActions}, nil
}

type world struct {
	clock                        episode.Clock
	continuous                   bool
	position, velocity, landmark [agents]point

	seen    [agents * observationSize]float32
	rewards [agents]float64
	info    [2]float64
}

func (w *world) Spec() envs.Spec { return w.clock.Spec() }
func (w *world) Close() error    { return nil }

func (w *world) Details() envs.Details {
	return envs.Details{Rewards: w.rewards[:], State: w.seen[:], Info: w.info[:]}
}

func (w *world) Reset(seed uint64, obs []float32) error {
	if err := w.clock.Start(obs); err != nil {
		return err
	}
	rng := nprand.New(seed)
	for i := range agents {
		w.position[i], w.velocity[i] = complex(rng.Uniform(-1, 1), rng.Uniform(-1, 1)), 0
	}
	for i := range agents {
		w.landmark[i] = complex(rng.Uniform(-0.8, 0.8), rng.Uniform(-0.8, 0.8))
	}
	w.observe(obs)
	return nil
}

func (w *world) Step(action, obs []float32) (envs.Outcome, error) {
	if err := w.clock.Check(action, obs); err != nil {
		return envs.Outcome{}, err
	}
	var force [agents]point
	for i := range agents {
		force[i] += strength * w.push(action, i)
		for j := i + 1; j < agents; j++ {
			apart := contact(w.position[i] - w.position[j])
			force[i] += apart
			force[j] -= apart
		}
	}
	for i := range agents {
		w.velocity[i] = scale(w.velocity[i], 1-damping) + scale(force[i], dt)
		w.position[i] += scale(w.velocity[i], dt)
	}
	w.observe(obs)

	// Each agent loses the distance, and 1 for every agent that it touches. The original counts the
	// agent itself among those, and pays everyone the sum over the agents.
	distance, collisions := w.measure()
	reward := -agents*(distance+1) - 2*collisions
	w.rewards, w.info = [agents]float64{reward, reward, reward}, [2]float64{distance, collisions}
	return w.clock.Tick(reward, false), nil
}

func (w *world) push(action []float32, agent int) point {
	if !w.continuous {
		return pushes[int(action[agent])]
	}
	return clip(complex(float64(action[2*agent]), float64(action[2*agent+1])))
}

func clip(p point) point { return complex(min(max(real(p), -1), 1), min(max(imag(p), -1), 1)) }

// contact returns the force on an agent at this offset from another: a spring, softened at its onset.
func contact(offset point) point {
	const stiffness, margin = 100, 0.001
	distance := length(offset)
	x := (2*radius - distance) / margin
	if distance == 0 || x < -50 { // no direction to push in, or a force below 1e-22
		return 0
	}
	overlap := margin * (max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))))
	return scale(offset, stiffness*overlap/distance)
}

// measure returns the sum of each landmark's distance to its nearest agent, and the pairs that touch.
func (w *world) measure() (distance, collisions float64) {
	for i := range agents {
		nearest := math.Inf(1)
		for j, p := range w.position {
			nearest = min(nearest, length(p-w.landmark[i]))
			if j > i && length(p-w.position[i]) < 2*radius {
				collisions++
			}
		}
		distance += nearest
	}
	return distance, collisions
}

func (w *world) observe(obs []float32) {
	for i, own := range w.position {
		row := w.seen[i*observationSize:][:0]
		add := func(p point) { row = append(row, float32(real(p)), float32(imag(p))) }
		add(w.velocity[i])
		add(own)
		for _, landmark := range w.landmark {
			add(landmark - own)
		}
		for j, other := range w.position {
			if j != i {
				add(other - own)
			}
		}
	}
	copy(obs, w.seen[:])
}

// ScriptedAction gives each agent its own landmark, by the shortest assignment, and steers it there.
func (w *world) ScriptedAction(action []float32) {
	var targets [agents]int
	shortest := math.Inf(1)
	for _, order := range [...][agents]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		total := 0.0
		for i, target := range order {
			total += length(w.landmark[target] - w.position[i])
		}
		if total < shortest {
			shortest, targets = total, order
		}
	}
	for i, target := range targets {
		w.steer(i, w.landmark[target], action)
	}
}

// steer pushes towards the target, and brakes in time to stop there.
func (w *world) steer(agent int, target point, action []float32) {
	const lookahead, gain = 0.1, 12
	wanted := scale(target-w.position[agent]-scale(w.velocity[agent], lookahead), gain)
	if w.continuous {
		action[2*agent], action[2*agent+1] = float32(real(clip(wanted))), float32(imag(clip(wanted)))
		return
	}
	best := 0
	for choice, push := range pushes {
		if length(wanted-push) < length(wanted-pushes[best]) {
			best = choice
		}
	}
	action[agent] = float32(best)
}

func (w *world) points() []*[agents]point {
	return []*[agents]point{&w.position, &w.velocity, &w.landmark}
}

func (w *world) SaveState() ([]byte, error) {
	var values []float64
	for _, points := range w.points() {
		for _, p := range points {
			values = append(values, real(p), imag(p))
		}
	}
	return w.clock.Save(values), nil
}

func (w *world) RestoreState(state []byte) error {
	values := make([]float64, 2*agents*len(w.points()))
	if err := w.clock.Restore(state, values); err != nil {
		return err
	}
	for _, points := range w.points() {
		for i := range points {
			points[i], values = complex(values[0], values[1]), values[2:]
		}
	}
	return nil
}
