package agent

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/agent/internal/checkpoint"
	"github.com/forage-rl/forage/agent/internal/metrics"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
)

// Imaginer is a [LearnerConfig] that learns in a model of the task.
type Imaginer interface {
	// Terminates reports whether imagined episodes can, even if no real one does. The task may be nil.
	Terminates(task *envs.Spec) bool
	// TakesModelIn reports whether the settings name a model that was fitted in these units.
	TakesModelIn(units replay.Transform) bool
}

// rewardKeys each give rewards a literal scale.
var rewardKeys = []string{"reward.scale", "reward.shift", "reward.return_range"}

// rewardScale is the one that the settings give.
func (c *Config) rewardScale(returns data.Summary) (float64, error) {
	if c.Reward.ReturnRange == 0 || c.Algorithm.Imitates {
		return c.Reward.Scale, nil
	}
	if returns.Max == returns.Min {
		return 0, fmt.Errorf("reward.return_range: every episode has the return %g, so there is no range to scale; use reward.scale", returns.Max)
	}
	return c.Reward.Scale * c.Reward.ReturnRange / (returns.Max - returns.Min), nil
}

// drawsBatches reports whether the learner's transitions come through a [replay.Transform].
func (a Algorithm) drawsBatches() bool { return !a.Online || a.Replays }

func (c *Config) fitsRewards() bool {
	r := c.Reward
	return r.Normalize && r.Scale == 1 && r.Shift == 0 && r.ReturnRange == 0 && c.Algorithm.drawsBatches() && !c.Algorithm.Imitates
}

// units returns a checkpoint's, so that a run keeps those that it began with, or else fits them.
func (a *Agent) units(from *checkpoint.Saved, init *policy.Policy) (replay.Transform, error) {
	c, in := &a.config, a.inputs
	given := in.givenUnits(c, init)
	if from != nil {
		return in.savedUnits(from, given.Actions)
	}
	fitted := given
	fitted.Fitted = &replay.Statistics{Terminates: in.terminates(c)}
	in.fitObservations(c, init, &fitted)
	if c.fitsRewards() {
		in.fitRewards(c, &fitted)
	}
	if !c.Algorithm.Online {
		fitted.Fitted.Observations = nil
	}
	if imaginer, imagines := c.Learner.(Imaginer); imagines && !imaginer.TakesModelIn(fitted) {
		if init == nil && c.NormalizeObservations && in.train != nil {
			given.Observations = withEpsilon(in.train, publishedEpsilon)
		}
		if imaginer.TakesModelIn(given) {
			return given, nil
		}
	}
	return fitted, nil
}

func (in *Inputs) savedUnits(from *checkpoint.Saved, actions policy.ActionSpace) (replay.Transform, error) {
	t := from.Loop.Units
	if err := checkSameLayout(from.Layout(), in.networks()); err != nil {
		return t, err
	}
	actions.Low, actions.High = t.Actions.Low, t.Actions.High
	t.Actions = actions
	return t, nil
}

// terminates reports whether some episode is known to. Online, that is only watched for where it decides the units.
func (in *Inputs) terminates(c *Config) bool {
	if imaginer, imagines := c.Learner.(Imaginer); imagines && imaginer.Terminates(in.task) || c.Algorithm.Online && !c.fitsRewards() {
		return true
	}
	d := in.train
	return d != nil && slices.ContainsFunc(d.Episodes, func(e data.Episode) bool { return d.Terminated[e.End-1] })
}

// givenUnits are those of the settings and of a policy to start from.
func (in *Inputs) givenUnits(c *Config, init *policy.Policy) replay.Transform {
	t := replay.Transform{Actions: in.actions, RewardScale: in.rewardScale, RewardShift: c.Reward.Shift}
	if init != nil {
		t.Observations = init.Normalizer
		if metrics.AllFinite(init.Action.Low) && metrics.AllFinite(init.Action.High) {
			t.Actions.Low, t.Actions.High = init.Action.Low, init.Action.High
		}
	}
	return t
}

// publishedEpsilon is added to standard deviations by TD3+BC's code, and was by release 0.1.0, whose models are in those units.
const publishedEpsilon = 1e-3

func withEpsilon(d *data.Dataset, epsilon float32) (n policy.Normalizer) {
	n.Shift, n.Scale = d.ObservationMoments()
	for i := range n.Scale {
		n.Scale[i] += epsilon
	}
	return n
}

func (in *Inputs) fitObservations(c *Config, init *policy.Policy, t *replay.Transform) {
	switch {
	case !c.Algorithm.drawsBatches(), init != nil && !canExtend(init), init == nil && !c.NormalizeObservations:
	case init == nil && c.ObservationEpsilon > 0:
		if in.train != nil {
			t.Observations = withEpsilon(in.train, c.ObservationEpsilon)
		}
	case in.train == nil:
		t.Fitted.Observations = make([]data.Moments, in.observations.Size)
		if init == nil {
			t.Observations.Clip = replay.Clip
		}
	default:
		columns, flickering := replay.ObservationStatistics(in.train)
		t.Fitted.Observations, t.Observations = columns, normalizerFor(columns, init)
		for _, i := range flickering {
			if t.Observations.Scale[i] == replay.Ignored {
				in.Warnings = append(in.Warnings, fmt.Sprintf("%s stays near %.6g, and neither actions nor rewards vary with it, "+
					"so the policy ignores it", in.observationName(i), columns[i].Mean))
			}
		}
	}
}

func (in *Inputs) observationName(i int) string {
	if names := in.observations.Columns; names != nil {
		return fmt.Sprintf("the column %q", names[i])
	}
	return fmt.Sprintf("value %d of the observations", i)
}

func normalizerFor(columns []data.Moments, init *policy.Policy) policy.Normalizer {
	if init != nil {
		return replay.Extend(init.Normalizer, columns)
	}
	return replay.Standardize(columns)
}

// sameRewards is the most by which two logs' rewards differ, in their mean and their unit and as a share of that unit, and still count as one task's.
const sameRewards = 0.25

// fitRewards keeps to the units of the run that init names if the data agrees with them, so that its critics can be taken.
func (in *Inputs) fitRewards(c *Config, t *replay.Transform) {
	s := t.Fitted
	s.Rewards = &data.Moments{}
	if in.train != nil {
		*s.Rewards = in.train.RewardMoments()
	}
	t.RewardScale, t.RewardShift = s.RewardUnits()

	source := c.initUnits()
	if !source.FitsRewards() {
		return
	}
	meanGap := t.RewardScale * (s.Rewards.Mean - source.Fitted.Rewards.Mean)
	agrees := math.Abs(t.RewardScale/source.RewardScale-1) <= sameRewards && math.Abs(meanGap) <= sameRewards
	if in.train == nil || agrees && s.Terminates == source.Fitted.Terminates {
		s.Rewards, s.Terminates = source.Fitted.Rewards, s.Terminates || source.Fitted.Terminates
		t.RewardScale, t.RewardShift = s.RewardUnits()
	}
}

// initUnits returns those of the run that init names. They are zero if it names none.
func (c *Config) initUnits() replay.Transform {
	if c.Init == "" {
		return replay.Transform{}
	}
	saved, err := checkpoint.Read(c.Init)
	if err != nil {
		return replay.Transform{}
	}
	return saved.Loop.Units
}

// otherUnits says how the units that a run's critics learned in differ from ours, or returns "".
func otherUnits(theirs, ours replay.Transform) string {
	if theirs.RewardScale != ours.RewardScale || theirs.RewardShift != ours.RewardShift {
		return fmt.Sprintf("its values are on another scale: a reward r was %.6g r%+.6g and is now %.6g r%+.6g",
			theirs.RewardScale, theirs.RewardShift, ours.RewardScale, ours.RewardShift)
	}
	for i, scale := range theirs.Observations.Scale {
		if scale == replay.Ignored && i < len(ours.Observations.Scale) && ours.Observations.Scale[i] != scale {
			return fmt.Sprintf("it ignored value %d of the observations, which varies here", i)
		}
	}
	return ""
}

// canExtend reports whether a policy ignores columns that a new run could teach it to use.
func canExtend(p *policy.Policy) bool {
	return slices.Contains(p.Normalizer.Scale, replay.Ignored) && p.Skills == nil && p.Layers[0].Kind == policy.Linear
}

// extended returns a copy of the policy, which may be nil, that acts the same in these units. Its weights
// on a column that it ignores were never trained, so they start from zero if that column may come to count.
func extended(p *policy.Policy, units replay.Transform) *policy.Policy {
	if p == nil || !canExtend(p) {
		return p
	}
	mayGrow := units.Fitted != nil && units.Fitted.Observations != nil
	one := *p
	one.Layers, one.Teammates = slices.Clone(p.Layers), nil
	first := &one.Layers[0]
	first.Weight = slices.Clone(first.Weight)
	for column, scale := range p.Normalizer.Scale {
		if scale == replay.Ignored && (mayGrow || units.Observations.Scale[column] != scale) {
			for at := column; at < len(first.Weight); at += first.In {
				first.Weight[at] = 0
			}
		}
	}
	for _, teammate := range p.Teammates {
		one.Teammates = append(one.Teammates, extended(teammate, units))
	}
	return &one
}
