package agent

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
)

// EvalOptions say which episodes to play.
type EvalOptions struct {
	Episodes int
	// Seed decides the episodes. Two policies with the same seed meet the same starts.
	Seed uint64
	// Sample draws actions with the policy's own randomness.
	Sample bool
}

// Evaluation describes some episodes. Returns are sums of the environment's raw rewards.
type Evaluation struct {
	Episodes   int       `json:"episodes"`
	ReturnMean float64   `json:"return_mean"`
	ReturnStd  float64   `json:"return_std"` // over N, as NumPy's
	LengthMean float64   `json:"length_mean"`
	Returns    []float64 `json:"returns"`
	// NormalizedScore puts the mean return on the task's scale of 0 to 100, if it has one.
	NormalizedScore *float64 `json:"normalized_score,omitempty"`
	// Unstable counts the episodes that ended because the simulation blew up.
	Unstable int `json:"unstable_episodes,omitempty"`
}

// Figures returns the summary figures under their JSON names.
func (e Evaluation) Figures() map[string]float64 {
	figures := map[string]float64{"return_mean": e.ReturnMean, "return_std": e.ReturnStd, "length_mean": e.LengthMean}
	if e.NormalizedScore != nil {
		figures["normalized_score"] = *e.NormalizedScore
	}
	return figures
}

// Warning returns what casts doubt on the figures, or "".
func (e Evaluation) Warning() string {
	if e.Unstable == 0 {
		return ""
	}
	return fmt.Sprintf("the simulation blew up in %d of %d episodes, which ended there", e.Unstable, e.Episodes)
}

// Evaluate plays episodes with a policy. It needs no libtorch.
func Evaluate(ctx context.Context, p *policy.Policy, env envs.Env, options EvalOptions) (Evaluation, error) {
	spec := env.Spec()
	actor, err := actorFor(p, spec)
	if err != nil {
		return Evaluation{}, err
	}
	if options.Episodes < 1 {
		return Evaluation{}, fmt.Errorf("cannot evaluate on %d episodes", options.Episodes)
	}
	var rng *rand.Rand
	if options.Sample {
		rng = rand.New(rand.NewPCG(options.Seed, 0))
	}
	e, obs, steps := Evaluation{Episodes: options.Episodes}, make([]float32, spec.Observation.Size()), 0
	for episode := range options.Episodes {
		if err := env.Reset(envs.EpisodeSeed(options.Seed, 0, uint64(episode)), obs); err != nil {
			return e, err
		}
		actor.Reset()
		var total float64
		var outcome envs.Outcome
		for ; !outcome.Ended(); steps++ {
			if ctx.Err() != nil {
				return e, context.Cause(ctx)
			}
			action, err := actor.Sample(obs, rng)
			if err != nil {
				return e, err
			}
			if outcome, err = env.Step(action, obs); err != nil {
				return e, err
			}
			total += outcome.Reward
		}
		if outcome.Unstable {
			e.Unstable++
		}
		e.Returns = append(e.Returns, total)
	}
	e.summarize(steps, spec)
	return e, nil
}

func (e *Evaluation) summarize(steps int, spec envs.Spec) {
	n, sum, squares := float64(e.Episodes), 0.0, 0.0
	for _, r := range e.Returns {
		sum += r
	}
	for _, r := range e.Returns {
		squares += (r - sum/n) * (r - sum/n)
	}
	e.ReturnMean, e.ReturnStd, e.LengthMean = sum/n, math.Sqrt(squares/n), float64(steps)/n
	if score, defined := spec.Reference.Normalize(e.ReturnMean); defined {
		e.NormalizedScore = &score
	}
}

// actorFor prepares a policy to act in an environment, if the two fit.
func actorFor(p *policy.Policy, spec envs.Spec) (*policy.Actor, error) {
	// A log may never show a task's last choices, so a policy may have fewer.
	if p.Observation.Size != spec.Observation.Size() || p.Action.Size() != spec.Action.Size() ||
		p.Action.Discrete() != spec.Action.IsDiscrete() || p.Action.Choices > spec.Action.N {
		return nil, fmt.Errorf("the policy has observations of %d numbers and %s, but %s has %d and %s",
			p.Observation.Size, describeActions(p.Action.Choices, p.Action.Size()),
			spec.ID, spec.Observation.Size(), describeActions(spec.Action.N, spec.Action.Size()))
	}
	return p.NewActor()
}
