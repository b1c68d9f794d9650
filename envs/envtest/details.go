package envtest

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/envs"
)

func copyDetails(env envs.Env) envs.Details {
	d := envs.DetailsOf(env)
	return envs.Details{
		Rewards: slices.Clone(d.Rewards), Done: slices.Clone(d.Done),
		State: slices.Clone(d.State), Mask: slices.Clone(d.Mask), Info: slices.Clone(d.Info),
	}
}

// startDetails copies the details that have a meaning after a reset.
func startDetails(env envs.Env) envs.Details {
	d := copyDetails(env)
	return envs.Details{State: d.State, Mask: d.Mask}
}

// checkView checks what the next action will answer.
func checkView(spec envs.Spec, d envs.Details, ended bool) error {
	if err := spec.CheckDetails(d); err != nil {
		return err
	}
	if !spec.State.Contains(d.State) {
		return fmt.Errorf("the state %v is outside %v", d.State, spec.State)
	}
	if spec.Masked && !ended {
		for row := range slices.Chunk(d.Mask, spec.Action.N) {
			if !slices.Contains(row, true) {
				return fmt.Errorf("the mask %v leaves an agent no choice", d.Mask)
			}
		}
	}
	return nil
}

// checkDetails checks those of a step against its outcome and against the step before.
func checkDetails(spec envs.Spec, before, d envs.Details, outcome envs.Outcome) error {
	if err := checkView(spec, d, outcome.Ended()); err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Concat(d.Rewards, d.Info), func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
		return fmt.Errorf("the rewards %v and the info %v are not all finite", d.Rewards, d.Info)
	}
	mean, size := 0.0, 1.0
	for _, reward := range d.Rewards {
		mean, size = mean+reward/float64(len(d.Rewards)), max(size, math.Abs(reward))
	}
	if len(d.Rewards) > 0 && !spec.TeamScore && math.Abs(mean-outcome.Reward) > 1e-9*size {
		return fmt.Errorf("the reward %v is not the mean of %v", outcome.Reward, d.Rewards)
	}
	for agent, was := range before.Done {
		if was && (len(d.Done) == 0 || !d.Done[agent]) {
			return fmt.Errorf("agent %d was done, and is back in play", agent)
		}
	}
	if len(d.Done) > 0 && !slices.Contains(d.Done, false) && !outcome.Terminated {
		return errors.New("every agent is done, but the episode is not terminated")
	}
	if outcome.Success && !outcome.HasSuccess {
		return errors.New("it reports success, but not HasSuccess")
	}
	return nil
}
