package envtest_test

import (
	"encoding/json"
	"fmt"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/envtest"
	"github.com/forage-rl/forage/envs/registry"
)

// Corridor holds the options of a small environment: walk left (0) or right (1) to find the door.
type Corridor struct {
	Length int `key:"length" min:"2" help:"cells before the door"`
}

func (c Corridor) New() (envs.Env, error) {
	return &corridor{spec: envs.Spec{
		ID:          "Corridor",
		Observation: envs.Box([]float32{0}, []float32{float32(c.Length)}),
		Action:      envs.Discrete(2),
		MaxSteps:    30,
	}, door: c.Length}, nil
}

type corridor struct {
	spec  envs.Spec
	door  int
	state struct{ Cell, Steps int }
}

func (c *corridor) Spec() envs.Spec { return c.spec }

func (c *corridor) Reset(seed uint64, obs []float32) error {
	c.state.Cell, c.state.Steps = int(seed%2), 0
	obs[0] = float32(c.state.Cell)
	return nil
}

func (c *corridor) Step(action, obs []float32) (envs.Outcome, error) {
	if err := c.spec.Action.Check(action); err != nil {
		return envs.Outcome{}, fmt.Errorf("bad action: %w", err)
	}
	c.state.Cell = max(0, c.state.Cell+2*int(action[0])-1)
	c.state.Steps++
	obs[0] = float32(c.state.Cell)
	return envs.Outcome{Reward: -1, Terminated: c.state.Cell == c.door, Truncated: c.state.Steps == c.spec.MaxSteps}, nil
}

func (c *corridor) SaveState() ([]byte, error)      { return json.Marshal(c.state) }
func (c *corridor) RestoreState(state []byte) error { return json.Unmarshal(state, &c.state) }
func (c *corridor) Close() error                    { return nil }

// Registering gives the environment its id, and the key env.length, on the command line.
func init() { registry.Register("Corridor", func() Corridor { return Corridor{Length: 20} }) }

// Write an environment, register it, and check it.
func Example() {
	fmt.Println(envtest.Check(func() (envs.Env, error) { return registry.Make("Corridor", nil) }))
	// Output: <nil>
}
