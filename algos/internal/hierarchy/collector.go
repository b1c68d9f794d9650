// Package hierarchy plays in two levels: a learner chooses a skill, and a frozen policy carries it out
// for some steps. A [Collector] does the playing inside the one training loop, and yields what happened
// at each level. A [Joiner] makes episodes of those pieces.
//
// A policy with one level is the case in which a skill is one action.
package hierarchy

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
)

// Config says when a collector yields: at the first end of a skill after so many steps or, unless that is 0, episodes.
type Config struct {
	EverySteps    int64
	EveryEpisodes int64
}

// Record is what happened at one level, in the order of time. An episode has a row for its start, with
// only an observation, and then one for each step or skill. Copies' rows may alternate.
type Record struct {
	Marks []Mark
	// Obs is the observation after the row's step, in the environment's units. Actions and Skills are
	// in [-1, 1], and zero at a start. The high record has no Actions.
	Obs, Actions, Skills []float32
}

// Mark is the rest of a row. Its fields are exported for encoding/binary.
type Mark struct {
	Copy   int32
	Reward float32 // shaped by the run's settings; of a skill, the plain sum over its steps
	// Done is true at either kind of end. An episode that ends inside a skill makes that skill short.
	Start, Done, Terminated bool
}

func (r *Record) add(mark Mark, obs, action, skill []float32) {
	r.Marks, r.Obs, r.Actions, r.Skills = append(r.Marks, mark), append(r.Obs, obs...), append(r.Actions, action...), append(r.Skills, skill...)
}

func (r *Record) clear() { *r = Record{r.Marks[:0], r.Obs[:0], r.Actions[:0], r.Skills[:0]} }

func (r *Record) addState(host map[string]any, prefix string) {
	host[prefix+".marks"], host[prefix+".obs"], host[prefix+".actions"], host[prefix+".skills"] = &r.Marks, &r.Obs, &r.Actions, &r.Skills
}

func row(values []float32, size, index int) []float32 { return values[index*size:][:size] }

// Yield is all since the last one. Its slices hold until the next step.
type Yield struct {
	High, Low Record
	Steps     int64
}

// Upper is the level that learns.
type Upper interface {
	// ChooseSkill writes a copy's next skill. The observation is the environment's own, and first says that it starts an episode.
	ChooseSkill(index int, obs []float32, first bool, skill []float32)
	// Learn takes a yield, and returns the number of updates now due.
	Learn(y Yield) (updates int)
}

// Collector has the methods that make a learner an [agent.OnlineLearner].
type Collector struct {
	cfg                Config
	run                *agent.Setup
	upper              Upper
	lower              *policy.Actor // nil if skills are actions
	horizon, skillSize int

	pending Yield
	skills  []float32 // each copy's present one
	under   []struct {
		Left   int64 // steps of the skill
		Reward float64
	}
	counts struct{ Steps, Episodes, Mark int64 }
}

// NewCollector returns a collector for the lower level of a policy, which must not be recurrent, or for one with no skills.
func (c Config) NewCollector(run *agent.Setup, p *policy.Policy, upper Upper) (_ *Collector, err error) {
	if run.Task.NumAgents() > 1 {
		return nil, fmt.Errorf("%s has several agents, and skills are chosen for one", run.Task.ID)
	}
	actionSize := run.Transform.Actions.Size()
	k := &Collector{cfg: c, run: run, upper: upper, horizon: 1, skillSize: actionSize}
	if p != nil && p.Skills != nil {
		unit := *p
		unit.Action = policy.ActionSpace{Low: slices.Repeat([]float32{-1}, actionSize), High: slices.Repeat([]float32{1}, actionSize)}
		k.horizon, k.skillSize = p.Skills.Steps, p.Skills.Size
		k.lower, err = unit.NewActor()
	}
	k.skills, k.under = make([]float32, run.NumEnvs*k.skillSize), slices.Grow(k.under, run.NumEnvs)[:run.NumEnvs]
	return k, err
}

// Choose implements [agent.OnlineLearner].
func (k *Collector) Choose(v *envs.Vector, actions []float32) {
	for i := range k.under {
		obs, skill, action := row(v.Observations(), k.run.ObsSize, i), row(k.skills, k.skillSize, i), row(actions, len(actions)/v.Len(), i)
		if k.under[i].Left == 0 {
			k.upper.ChooseSkill(i, obs, v.Starting(i), skill)
			k.under[i].Left, k.under[i].Reward = int64(k.horizon), 0
		}
		if k.lower == nil {
			copy(action, skill)
			continue
		}
		k.lower.Follow(skill)
		chosen, err := k.lower.Act(obs)
		if copy(action, chosen); err != nil {
			action[0] = float32(math.NaN()) // which stops the run
		}
	}
}

// Observe implements [agent.OnlineLearner].
func (k *Collector) Observe(actions []float32, t envs.Transitions) (updates int) {
	units, actionSize, skillEnded := k.run.Transform, len(actions)/len(k.under), false
	high, low := &k.pending.High, &k.pending.Low
	for i, outcome := range t.Outcomes {
		next, skill, under := row(t.Next, k.run.ObsSize, i), row(k.skills, k.skillSize, i), &k.under[i]
		if t.Lengths[i] == 1 {
			start, first := Mark{Copy: int32(i), Start: true}, row(t.Obs, k.run.ObsSize, i)
			high.add(start, first, nil, make([]float32, k.skillSize))
			low.add(start, first, make([]float32, actionSize), make([]float32, k.skillSize))
		}
		reward := units.RewardScale*outcome.Reward + units.RewardShift
		mark := Mark{Copy: int32(i), Reward: float32(reward), Done: outcome.Ended(), Terminated: outcome.Terminated}
		low.add(mark, next, row(actions, actionSize, i), skill)
		if under.Left, under.Reward = under.Left-1, under.Reward+reward; mark.Done {
			under.Left, k.counts.Episodes = 0, k.counts.Episodes+1
		}
		if under.Left == 0 {
			mark.Reward, skillEnded = float32(under.Reward), true
			high.add(mark, next, nil, skill)
		}
	}
	k.counts.Steps, k.pending.Steps = k.counts.Steps+int64(len(k.under)), k.pending.Steps+int64(len(k.under))
	return k.yield(skillEnded)
}

// yield moves the mark by whole periods, so that what a skill overshoots does not build up.
func (k *Collector) yield(skillEnded bool) (updates int) {
	count, period := k.counts.Steps, cmp.Or(k.cfg.EveryEpisodes, k.cfg.EverySteps)
	if k.cfg.EveryEpisodes > 0 {
		count = k.counts.Episodes
	}
	if !skillEnded || count < k.counts.Mark+period {
		return 0
	}
	k.counts.Mark = count - count%period
	updates = k.upper.Learn(k.pending)
	k.pending.High.clear()
	k.pending.Low.clear()
	k.pending.Steps = 0
	return updates
}

// Periods returns how many of the periods between yields had passed at the last.
func (k *Collector) Periods() int64 {
	return k.counts.Mark / cmp.Or(k.cfg.EveryEpisodes, k.cfg.EverySteps)
}

// Restart implements [agent.OnlineLearner]. The next rows start new episodes, and so void the old.
func (k *Collector) Restart() { clear(k.under) }

// AddState adds what a checkpoint must hold to an [agent.State].Host.
func (k *Collector) AddState(host map[string]any) {
	k.pending.High.addState(host, "collector.high")
	k.pending.Low.addState(host, "collector.low")
	host["collector.steps"], host["collector.skills"], host["collector.under"], host["collector.counts"] = &k.pending.Steps, k.skills, k.under, &k.counts
}
