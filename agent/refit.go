package agent

import (
	"github.com/forage-rl/forage/agent/internal/peers"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/envs"
)

// refitShare is the growth of an online run, in steps, after which its units follow their statistics again.
const refitShare = 0.01

// followUnits adds a step to an off-policy run's statistics. Random first steps show little of a task, so
// the units keep following them. The buffers hold raw rows, which are drawn in the present units.
// Among peers, all take the units that the leader's steps give.
func (a *Agent) followUnits(t envs.Transitions) (err error) {
	run := a.setup
	s := run.Transform.Fitted
	if s == nil || s.Observations == nil && s.Rewards == nil {
		return nil
	}
	news := absorb(s, t)
	if s.Steps++; s.Steps < s.Due && (!news || a.config.Peers != nil) {
		return nil
	}
	s.Due = s.Steps + int64(refitShare*float64(s.Steps))
	units := run.Transform
	if s.Observations != nil {
		units.Observations = normalizerFor(s.Observations, run.Init)
	}
	if s.Rewards != nil {
		units.RewardScale, units.RewardShift = s.RewardUnits()
	}
	if units, err = peers.Broadcast(a.config.Peers, units); err != nil {
		return err
	}
	run.Transform, a.actors = units, nil
	for _, player := range run.Players {
		player.Transform = units
	}
	for _, buffer := range run.growingBuffers {
		buffer.SetUnits(units)
	}
	return nil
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
