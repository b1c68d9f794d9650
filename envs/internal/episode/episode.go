// Package episode does the bookkeeping that the built-in environments share: it checks their
// arguments, keeps the time limit, and gives their saved states one format.
package episode

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/forage-rl/forage/envs"
)

// A saved state is this version, the environment's id, a zero byte, the step count (-1 between
// episodes) as an int64, and the simulator's float64 values, all little-endian.
const version = 1

// Clock follows an environment through its episodes.
type Clock struct {
	spec  envs.Spec
	steps int64 // -1 between episodes
}

// NewClock returns the clock of an environment that has not been reset.
func NewClock(spec envs.Spec) Clock { return Clock{spec: spec, steps: -1} }

// Spec returns the environment's description.
func (c *Clock) Spec() envs.Spec { return c.spec }

// Start begins an episode whose first observation will be written to obs.
func (c *Clock) Start(obs []float32) error {
	if err := c.checkRoom(obs); err != nil {
		return err
	}
	c.steps = 0
	return nil
}

// Stop abandons the episode.
func (c *Clock) Stop() { c.steps = -1 }

// Check says why a step with these arguments cannot be taken.
func (c *Clock) Check(action, obs []float32) error {
	if c.steps < 0 {
		return fmt.Errorf("%s: no episode is running; call Reset first", c.spec.ID)
	}
	if err := c.spec.CheckAction(action); err != nil {
		return err
	}
	return c.checkRoom(obs)
}

func (c *Clock) checkRoom(obs []float32) error {
	if size := c.spec.ObservationSize(); len(obs) != size {
		return fmt.Errorf("%s: an observation has %d values, but the slice for it has %d", c.spec.ID, size, len(obs))
	}
	return nil
}

// Tick counts a step and returns its outcome.
func (c *Clock) Tick(reward float64, terminated bool) envs.Outcome {
	c.steps++
	outcome := envs.Outcome{
		Reward:     reward,
		Terminated: terminated,
		Truncated:  c.spec.MaxSteps > 0 && c.steps >= int64(c.spec.MaxSteps),
	}
	if outcome.Ended() {
		c.Stop()
	}
	return outcome
}

// Save encodes the clock with a simulator's values.
func (c *Clock) Save(values []float64) []byte {
	state := binary.LittleEndian.AppendUint64(c.header(), uint64(c.steps))
	for _, v := range values {
		state = binary.LittleEndian.AppendUint64(state, math.Float64bits(v))
	}
	return state
}

// Restore is the inverse of Save. On an error it changes neither the clock nor the values.
func (c *Clock) Restore(state []byte, values []float64) error {
	if len(state) > 0 && state[0] != version {
		return fmt.Errorf("%s: the saved state has version %d, and this Forage reads version %d; use the Forage that saved it", c.spec.ID, state[0], version)
	}
	body, ok := bytes.CutPrefix(state, c.header())
	if !ok {
		return fmt.Errorf("%s: the saved state is from another environment", c.spec.ID)
	}
	if want := 8 * (1 + len(values)); len(body) != want {
		return fmt.Errorf("%s: the saved state holds %d bytes, not %d; it is damaged, or from another model", c.spec.ID, len(body), want)
	}
	c.steps = int64(binary.LittleEndian.Uint64(body))
	for i := range values {
		values[i] = math.Float64frombits(binary.LittleEndian.Uint64(body[8*(1+i):]))
	}
	return nil
}

func (c *Clock) header() []byte { return append(append([]byte{version}, c.spec.ID...), 0) }

// Uniform draws a number between two others, for an episode's start.
func Uniform(rng *rand.Rand, low, high float64) float64 { return low + (high-low)*rng.Float64() }
