package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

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
	p, err := newPlayer(env, options, rand.New(rand.NewPCG(options.Seed, 1)))
	if err != nil {
		return nil, err
	}
	defer envs.Watch(ctx, env)()
	spec := p.spec
	c := data.Columns{ObservationSize: spec.ObservationSize(), ActionSize: spec.ActionSize(), Choices: spec.Action.N, Agents: spec.Agents, Variant: spec.Variant}
	if spec.NumAgents() == 1 {
		c.ObservationParts, c.ActionParts = spec.ObservationParts, spec.ActionParts
	}
	for step, episodes, first := 0, 0, true; step < options.Steps; step++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if first {
			if err := p.reset(options.Seed, episodes); err != nil {
				return nil, err
			}
			episodes++
		}
		details := envs.DetailsOf(env)
		if !first && slices.Contains(details.Done, true) {
			return nil, fmt.Errorf("an agent of %s leaves before the others, and a dataset holds only steps of the whole team", spec.ID)
		}
		if err := p.act(details); err != nil {
			return nil, err
		}
		c.Observations, c.Actions = append(c.Observations, p.obs...), append(c.Actions, p.action...)
		outcome, err := env.Step(p.action, p.obs)
		if err != nil {
			return nil, err
		}
		if c.NextObservations = append(c.NextObservations, p.obs...); spec.Agents <= 1 {
			c.Rewards = append(c.Rewards, float32(outcome.Reward))
		} else {
			for _, reward := range envs.DetailsOf(env).Rewards {
				c.AgentRewards = append(c.AgentRewards, float32(reward))
			}
		}
		c.Terminated = append(c.Terminated, outcome.Terminated)
		c.Truncated = append(c.Truncated, !outcome.Terminated && (outcome.Truncated || step == options.Steps-1))
		first = outcome.Ended()
		if options.Progress != nil {
			options.Progress(int64(step + 1))
		}
	}
	return data.New(c)
}
