package main

import (
	"encoding/json"
	"math"
	"math/rand/v2"

	"github.com/forage-rl/forage/envs"
)

const heaterID = "Example/heater"

// heaterOptions become the keys under "env.".
type heaterOptions struct {
	Leak float64 `key:"leak" help:"share of the room's warmth that is lost in a step" min:"0" max:"1"`
}

func (o heaterOptions) New() (envs.Env, error) { return &heater{leak: o.Leak}, nil }

// heater must keep a room at 20 °C with up to 2,000 W, while it is 0 °C outside.
type heater struct {
	leak  float64
	state struct {
		Celsius float64
		Steps   int
	}
}

var heaterSpec = envs.Spec{ID: heaterID, Observation: envs.Unbounded(1), Action: envs.Box([]float32{0}, []float32{2000}), MaxSteps: 30}

func (*heater) Spec() envs.Spec { return heaterSpec }

func (h *heater) Reset(seed uint64, obs []float32) error {
	h.state.Celsius, h.state.Steps = 10+20*rand.New(rand.NewPCG(seed, 0)).Float64(), 0
	obs[0] = float32(h.state.Celsius)
	return nil
}

func (h *heater) Step(action, obs []float32) (envs.Outcome, error) {
	room := &h.state
	if err := heaterSpec.CheckAction(action); err != nil {
		return envs.Outcome{}, err
	}
	room.Celsius += float64(min(max(action[0], 0), 2000))/400 - h.leak*room.Celsius
	room.Steps++
	obs[0] = float32(room.Celsius)
	return envs.Outcome{Reward: -math.Abs(room.Celsius-20) / 10, Truncated: room.Steps == heaterSpec.MaxSteps}, nil
}

func (h *heater) SaveState() ([]byte, error)      { return json.Marshal(h.state) }
func (h *heater) RestoreState(state []byte) error { return json.Unmarshal(state, &h.state) }
func (*heater) Close() error                      { return nil }
