package skimo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/forage-rl/forage/algos/internal/hierarchy"
	"github.com/forage-rl/forage/algos/internal/latent"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// player is the part of a learner that chooses skills and keeps what they led to.
type player struct {
	planner   *planner // nil if the policy chooses
	exploring *torch.Generator
	memories  []float32 // the planner's, for each copy
	joiner    hierarchy.Joiner
	buffer    *replay.Ring // of the finished episodes that have a window
	longest   int64        // of all that have finished
	prizes    prizes
	sampling  *rand.Rand
	starts    torch.Tensor // the first rows of the next windows
	asked     int64        // updates so far
	visits    visits
	warned    bool
}

// makePolicy takes the skills, and a frozen copy of their prior, or else starts a policy of one level.
func (l *learner) makePolicy(s *torch.Scope) (p *latent.Policy, err error) {
	run := l.run
	switch {
	case run.Init == nil:
		return latent.Shape(l.cfg.Shape).NewPolicy(s, run, 0, 1)
	case l.cfg.needsSkills && run.Init.Skills == nil:
		return nil, errors.New("skills: the policy has none; name a run of `forage train skills`")
	case run.Init.Skills != nil:
		if l.frozen, err = latent.PolicyFrom(s, run.Init, nil); err != nil {
			return nil, err
		}
	}
	return latent.PolicyFrom(s, run.Init, network.Dropout(run))
}

func (l *learner) startPlaying(s *torch.Scope) (err error) {
	c, run := &l.cfg, l.run
	switch steps := run.Task.MaxSteps; {
	case c.SkillHorizon != 0 && c.SkillHorizon != l.Horizon:
		return fmt.Errorf("skill_horizon is %d, but a skill of this policy lasts %d", c.SkillHorizon, l.Horizon)
	case steps > 0 && steps <= (c.Window-1)*l.Horizon:
		return fmt.Errorf("a window is %d skills of %d steps, but an episode of %s has at most %d steps; lower window", c.Window, l.Horizon, run.Task.ID, steps)
	}
	if err := latent.CheckPosition(c.Position, run.ObsSize); err != nil {
		return err
	}
	when := hierarchy.Config{EverySteps: c.EverySteps, EveryEpisodes: c.EveryEpisodes}
	if l.Collector, err = when.NewCollector(run, run.Init, l); err != nil {
		return err
	}
	// The rows are in the learner's units already, and their actions are skills.
	skills := replay.Transform{Actions: policy.ActionSpace{Low: make([]float32, l.SkillSize())}}
	if l.buffer, err = run.Replay("buffer_size", c.BufferSize, skills); err != nil {
		return err
	}
	l.joiner, l.starts = hierarchy.Joiner{ObsSize: run.ObsSize, SkillSize: l.SkillSize()}, torch.From(s, make([]int64, c.BatchSize))
	l.sampling, l.exploring = run.Rand("windows"), run.Generator("exploration")
	if c.Plans() {
		l.planner = c.newPlanner(s, l.model, run.Transform, l.exploring)
		l.memories = make([]float32, run.NumEnvs*l.planner.memorySize())
	}
	l.visits.Stride = 1
	return nil
}

// ChooseSkill implements [hierarchy.Upper].
func (l *learner) ChooseSkill(index int, obs []float32, first bool, skill []float32) {
	if l.planner != nil && l.asked > 0 {
		memory := l.memories[index*l.planner.memorySize():][:l.planner.memorySize()]
		if first {
			clear(memory)
		}
		copy(skill, l.planner.plan(obs, l.run.Elapsed(), 1, memory))
		return
	}
	obs = slices.Clone(obs)
	l.run.Transform.Normalize(obs)
	l.scope.With(func(s *torch.Scope) {
		s.NoGrad(func() { copy(skill, l.sample(l.Encoder.Forward(s.Floats(obs, 1, len(obs))), l.exploring).Floats()) })
	})
}

// Learn implements [hierarchy.Upper]. The first updates make up for the warm-up.
func (l *learner) Learn(y hierarchy.Yield) (updates int) {
	for obs := range slices.Chunk(y.Low.Obs, l.run.ObsSize) {
		l.visits.add(latent.Place(obs, l.cfg.Position))
	}
	l.run.Transform.Normalize(y.High.Obs)
	for _, episode := range l.joiner.Add(y.High) {
		l.keep(episode)
	}
	if l.run.Elapsed() < l.cfg.LearningStarts {
		return 0
	}
	if l.longest == 0 {
		if !l.warned {
			l.run.Warn(fmt.Sprintf("at step %d no episode has finished, and learning waits for one; fewer num_envs or a lower env.max_episode_steps bring that sooner", l.run.Elapsed()))
		}
		l.warned = true
		return 0
	}
	due := l.Periods() * l.cfg.Updates
	updates, l.asked = int(due-l.asked), due
	return updates
}

func (l *learner) hostState() map[string]any {
	host := map[string]any{"plans": l.memories, "asked": &l.asked, "visits": &l.visits, "prizes": &l.prizes, "replay.longest": &l.longest}
	l.AddState(host)
	l.joiner.AddState(host)
	return host
}
