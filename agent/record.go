package agent

import (
	"context"
	"math/rand/v2"

	"github.com/forage-rl/forage/agent/internal/play"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
)

// RecordOptions say who acts in a recording, and for how long.
type RecordOptions struct {
	Steps int
	Seed  uint64
	// Policy acts, if there is one; else the environment's own controller, if Scripted; else chance.
	Policy   *policy.Policy
	Scripted bool
	// Sample draws the policy's actions with its own randomness.
	Sample bool
	// Noise is the deviation of Gaussian noise on each action, in half-widths of its bounds, to which
	// it is then clipped. For discrete actions it is the chance of a random one.
	Noise float64
	// ByOrder lines the policy's parts and columns up with the environment's in order, whatever their names.
	ByOrder bool
	// Progress, if set, hears the number of steps so far.
	Progress func(steps int64)
}

// Record plays, and returns what happened with every next observation. The last episode is cut short.
func Record(ctx context.Context, env envs.Env, options RecordOptions) (*data.Dataset, error) {
	player, err := play.New(env, play.Options{
		Policy: options.Policy, Scripted: options.Scripted, Sample: options.Sample, Noise: options.Noise, ByOrder: options.ByOrder,
	}, rand.New(rand.NewPCG(options.Seed, 1)))
	if err != nil {
		return nil, err
	}
	return player.Record(ctx, options.Steps, options.Seed, options.Progress)
}
