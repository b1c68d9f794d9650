package suite

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
)

// homing is the tiny task: steer a point to the origin in a few steps. Its actions' units are awkward
// on purpose, so that nothing learns it unless they are scaled in and out.
type homing struct {
	discrete bool
	goals    bool // the observation ends with the origin, as its goal
	state    struct {
		Position [2]float64
		Steps    int
	}
}

const (
	homingSteps = 6
	stride      = 0.5 // of a full action
	fence       = 1.6 // beyond it the episode terminates
)

var (
	actionLow, actionHigh = []float32{200, 0}, []float32{900, 0.01}
	moves                 = [][2]float64{{0, 0}, {1, 0}, {-1, 0}, {0, 1}, {0, -1}}
)

func (h *homing) Spec() envs.Spec {
	spec := envs.Spec{ID: "Suite/homing", Observation: envs.Unbounded(2), Action: envs.Box(actionLow, actionHigh), MaxSteps: homingSteps}
	if h.goals {
		spec.Observation, spec.Goals = envs.Unbounded(4), &envs.Goals{Desired: 2, Size: 2, Threshold: 0.2}
	}
	if h.discrete {
		spec.Action = envs.Discrete(len(moves))
	}
	return spec
}

func (h *homing) observe(obs []float32) {
	clear(obs)
	obs[0], obs[1] = float32(h.state.Position[0]), float32(h.state.Position[1])
}

func (h *homing) Reset(seed uint64, obs []float32) error {
	rng := rand.New(rand.NewPCG(seed, 0))
	h.state.Position, h.state.Steps = [2]float64{2*rng.Float64() - 1, 2*rng.Float64() - 1}, 0
	h.observe(obs)
	return nil
}

func (h *homing) Step(action, obs []float32) (envs.Outcome, error) {
	if err := h.Spec().CheckAction(action); err != nil {
		return envs.Outcome{}, err
	}
	p := &h.state.Position
	for i := range p {
		if h.discrete {
			p[i] += stride * moves[int(action[0])][i]
		} else {
			p[i] += stride * min(1, max(-1, float64(2*(action[i]-actionLow[i])/(actionHigh[i]-actionLow[i])-1)))
		}
	}
	h.state.Steps++
	h.observe(obs)
	distance := math.Hypot(p[0], p[1])
	return envs.Outcome{Reward: max(0, 1-distance/fence), Terminated: distance > fence, Truncated: h.state.Steps == homingSteps}, nil
}

func (h *homing) ScriptedAction(action []float32) {
	p := h.state.Position
	if h.discrete {
		var distances []float64
		for _, move := range moves {
			distances = append(distances, math.Hypot(p[0]+stride*move[0], p[1]+stride*move[1]))
		}
		action[0] = float32(slices.Index(distances, slices.Min(distances)))
		return
	}
	for i := range p {
		action[i] = actionLow[i] + (actionHigh[i]-actionLow[i])*float32(1+min(1, max(-1, -p[i]/stride)))/2
	}
}

func (h *homing) SaveState() ([]byte, error)      { return json.Marshal(h.state) }
func (h *homing) RestoreState(state []byte) error { return json.Unmarshal(state, &h.state) }
func (h *homing) Close() error                    { return nil }

// homingLogs holds [homingLog] by whether the actions are discrete. Runs only read their dataset, so they share it.
var homingLogs = map[bool]func() (*data.Dataset, error){
	false: sync.OnceValues(func() (*data.Dataset, error) { return homingLog(false) }),
	true:  sync.OnceValues(func() (*data.Dataset, error) { return homingLog(true) }),
}

// homingLog records the task's controller under so much noise that it sometimes leaves the fence.
func homingLog(discrete bool) (*data.Dataset, error) {
	return agent.Record(context.Background(), &homing{discrete: discrete}, agent.RecordOptions{Steps: 3000, Scripted: true, Noise: 0.7})
}

// homingScore is 0 for the return of random actions and 1 for the controller's.
func homingScore(discrete bool, episodeReturn float64) (float64, error) {
	var returns [2]float64
	for i := range returns {
		d, err := agent.Record(context.Background(), &homing{discrete: discrete}, agent.RecordOptions{Steps: 3000, Scripted: i == 1})
		if err != nil {
			return 0, err
		}
		returns[i] = d.Returns().Mean
	}
	return (episodeReturn - returns[0]) / (returns[1] - returns[0]), nil
}
