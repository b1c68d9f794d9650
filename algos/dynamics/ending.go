package dynamics

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/torch"
)

// EndingConfig says how imagined episodes terminate.
type EndingConfig struct {
	Ending string       `key:"ending" help:"how imagined episodes terminate; auto takes model.alive, else the task's rule, else learns from the terminal flags" choices:"auto|learn|never"`
	Alive  [][]*float64 `key:"alive" help:"limits [[INDEX,LOW,HIGH],...] on the observation, in the log's units, outside which an episode ends; null is no bound"`
}

// Terminates reports whether a rule can end imagined episodes. The task may be nil.
func (c EndingConfig) Terminates(task *envs.Spec) bool {
	return len(c.Alive) > 0 || c.Ending == "auto" && task != nil && task.Ending != nil && len(task.Ending.Limits) > 0
}

// rule returns the rule to apply, or nil if termination is to be learned.
func (c EndingConfig) rule(run *agent.Setup, online bool) (*envs.Ending, error) {
	switch {
	case len(c.Alive) > 0 && c.Ending != "auto":
		return nil, errors.New("give model.alive or model.ending, not both")
	case c.Ending == "never":
		return &envs.Ending{}, nil
	case len(c.Alive) > 0:
		rule, err := c.given(run.ObsSize)
		if err == nil && run.Data != nil {
			warnIfBroken(run, rule)
		}
		return rule, err
	case c.Ending == "auto" && run.Task.Ending != nil:
		return run.Task.Ending, nil
	case c.Ending == "auto" && !online && !slices.Contains(run.Data.Terminated, true):
		return &envs.Ending{}, nil
	}
	return nil, nil //nolint:nilnil // No rule is an answer.
}

func (c EndingConfig) given(obsSize int) (*envs.Ending, error) {
	rule := &envs.Ending{}
	for i, item := range c.Alive {
		if len(item) != 3 || item[0] == nil || *item[0] != math.Trunc(*item[0]) || *item[0] < 0 || *item[0] >= float64(obsSize) {
			return nil, fmt.Errorf("model.alive: item %d must be [INDEX,LOW,HIGH], with an index from 0 to %d", i+1, obsSize-1)
		}
		l := envs.Limit{Index: int(*item[0]), Low: math.Inf(-1), High: math.Inf(1)}
		if item[1] != nil {
			l.Low = *item[1]
		}
		if item[2] != nil {
			l.High = *item[2]
		}
		if l.Low >= l.High {
			return nil, fmt.Errorf("model.alive: item %d has nothing between %g and %g", i+1, l.Low, l.High)
		}
		rule.Limits = append(rule.Limits, l)
	}
	return rule, nil
}

// warnIfBroken looks for a limit that many of the observations which were acted on lie outside.
func warnIfBroken(run *agent.Setup, rule *envs.Ending) {
	for i, limit := range rule.Limits {
		outside := 0
		for obs := range slices.Chunk(run.Data.Observations, run.Data.ObservationSize) {
			if x := float64(obs[limit.Index%len(obs)]); x <= limit.Low || x >= limit.High {
				outside++
			}
		}
		if share := float64(outside) / float64(len(run.Data.Terminated)); share > 0.05 {
			run.Warn(fmt.Sprintf("model.alive: %.0f%% of the logged observations break item %d, although their episodes went on; check its index and units", 100*share, i+1))
		}
	}
}

// bounds is a rule on the device, in a learner's units.
type bounds struct {
	low, high torch.Tensor // [O]
	rule      *envs.Ending
}

func newBounds(s *torch.Scope, run *agent.Setup, rule *envs.Ending) bounds {
	b := bounds{s.Zeros(run.ObsSize), s.Zeros(run.ObsSize), rule}
	b.setUnits(run)
	return b
}

// setUnits brings the limits to the run's present units.
func (b bounds) setUnits(run *agent.Setup) {
	infinity := float32(math.Inf(1))
	low, high := slices.Repeat([]float32{-infinity}, run.ObsSize), slices.Repeat([]float32{infinity}, run.ObsSize)
	for _, l := range b.rule.Limits {
		low[l.Index], high[l.Index] = max(low[l.Index], float32(l.Low)), min(high[l.Index], float32(l.High))
	}
	units := run.Transform
	units.Observations.Clip = 0
	units.Normalize(low)
	units.Normalize(high)
	for i, scale := range units.Observations.Scale {
		// A value that never moves stays on its side of each limit, whatever noise the model adds.
		if scale == replay.Ignored {
			low[i], high[i] = float32(math.Copysign(math.Inf(1), float64(low[i]))), float32(math.Copysign(math.Inf(1), float64(high[i])))
		}
	}
	b.low.Scope().With(func(s *torch.Scope) {
		b.low.Set(s.Floats(low))
		b.high.Set(s.Floats(high))
	})
}

// ended returns the bools of which observations are terminal.
func (b bounds) ended(obs torch.Tensor) torch.Tensor {
	within := obs.Sub(b.low).Minimum(b.high.Sub(obs)).Min(1).Above(0)
	if b.rule.Goal {
		return within
	}
	return within.Not()
}
