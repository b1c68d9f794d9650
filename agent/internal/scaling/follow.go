package scaling

import (
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
)

// refitShare is the growth of an online run, in steps, after which its units follow their statistics again.
const refitShare = 0.01

// Follow adds a step to an off-policy run's statistics, and returns its new units if they are due. Random first
// steps show little of a task, so the units keep following them. Without onlyOnTime, news makes them due at once.
func Follow(units replay.Transform, init *policy.Policy, t envs.Transitions, onlyOnTime bool) (_ replay.Transform, due bool) {
	s := units.Fitted
	if s == nil || s.Observations == nil && s.Rewards == nil {
		return units, false
	}
	news := absorb(s, t)
	if s.Steps++; s.Steps < s.Due && (!news || onlyOnTime) {
		return units, false
	}
	s.Due = s.Steps + int64(refitShare*float64(s.Steps))
	if s.Observations != nil {
		units.Observations = normalizerFor(s.Observations, init)
	}
	if s.Rewards != nil {
		units.RewardScale, units.RewardShift = s.RewardUnits()
	}
	return units, true
}

// absorb reports news that cannot wait: the first termination, or a reward beyond all earlier ones.
func absorb(s *replay.Statistics, t envs.Transitions) (news bool) {
	size := len(s.Observations)
	for row, active := range t.Active {
		if !active {
			continue
		}
		for i, x := range t.Obs[row*size:][:size] {
			s.Observations[i].Add(float64(x))
		}
		if m := s.Rewards; m != nil {
			reward := float64(float32(t.Rewards[row])) // as the buffer holds it
			news = news || reward < m.Min || reward > m.Max || t.Terminated[row] && !s.Terminates
			s.Terminates = s.Terminates || t.Terminated[row]
			m.Add(reward)
		}
	}
	return news
}
