package agent

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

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
	// Progress, if set, hears the number of steps so far.
	Progress func(steps int64)
}

// Record plays, and returns what happened with every next observation. The last episode is cut short.
func Record(ctx context.Context, env envs.Env, options RecordOptions) (*data.Dataset, error) {
	spec, rng := env.Spec(), rand.New(rand.NewPCG(options.Seed, 1))
	if spec.NumAgents() > 1 {
		return nil, fmt.Errorf("%s has %d agents, and a dataset holds the steps of one", spec.ID, spec.NumAgents())
	}
	choose, err := options.behaviour(env, rng)
	if err != nil {
		return nil, err
	}
	c := data.Columns{ObservationSize: spec.Observation.Size(), ActionSize: spec.Action.Size(), Choices: spec.Action.N}
	obs, action := make([]float32, c.ObservationSize), make([]float32, c.ActionSize)
	var episodes uint64
	for step, first := 0, true; step < options.Steps; step++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if first {
			if err := env.Reset(envs.EpisodeSeed(options.Seed, 0, episodes), obs); err != nil {
				return nil, err
			}
			episodes++
		}
		if err := choose(obs, first, action); err != nil {
			return nil, err
		}
		perturb(action, spec, envs.DetailsOf(env).Mask, options.Noise, rng)
		c.Observations, c.Actions = append(c.Observations, obs...), append(c.Actions, action...)
		outcome, err := env.Step(action, obs)
		if err != nil {
			return nil, err
		}
		c.NextObservations, c.Rewards = append(c.NextObservations, obs...), append(c.Rewards, float32(outcome.Reward))
		c.Terminated = append(c.Terminated, outcome.Terminated)
		c.Truncated = append(c.Truncated, !outcome.Terminated && (outcome.Truncated || step == options.Steps-1))
		first = outcome.Ended()
		if options.Progress != nil {
			options.Progress(int64(step + 1))
		}
	}
	return data.New(c)
}

func (o RecordOptions) behaviour(env envs.Env, rng *rand.Rand) (func(obs []float32, first bool, action []float32) error, error) {
	spec := env.Spec()
	if !(o.Noise >= 0) || math.IsInf(o.Noise, 0) || spec.Action.IsDiscrete() && o.Noise > 1 {
		return nil, fmt.Errorf("cannot add noise of %g to actions in %v", o.Noise, spec.Action)
	}
	switch controller, hasController := envs.As[envs.Scripted](env); {
	case o.Policy != nil:
		actor, err := actorFor(o.Policy, spec)
		if !o.Sample {
			rng = nil
		}
		return func(obs []float32, first bool, action []float32) error {
			if first {
				actor.Reset()
			}
			chosen, err := actor.SampleMasked(obs, envs.DetailsOf(env).Mask, rng)
			copy(action, chosen)
			return err
		}, err
	case !o.Scripted:
		return func(_ []float32, _ bool, action []float32) error {
			spec.SampleAction(rng, envs.DetailsOf(env).Mask, action)
			return nil
		}, nil
	case hasController:
		return func(_ []float32, _ bool, action []float32) error { controller.ScriptedAction(action); return nil }, nil
	}
	return nil, fmt.Errorf("%s has no scripted controller; record with a policy, or at random", spec.ID)
}

func perturb(action []float32, spec envs.Spec, mask []bool, noise float64, rng *rand.Rand) {
	switch space := spec.Action; {
	case noise == 0:
	case space.IsDiscrete():
		if rng.Float64() < noise {
			spec.SampleAction(rng, mask, action)
		}
	default:
		for i, low := range space.Low {
			half := float64(space.High[i]/2 - low/2)
			if math.IsInf(half, 0) {
				half = 1
			}
			action[i] = min(max(action[i]+float32(noise*half*rng.NormFloat64()), low), space.High[i])
		}
	}
}
