package sweep

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/halving"
	"github.com/forage-rl/forage/experiment/manifest"
)

// A search has no state of its own: where it stands follows from the scores in its runs' folders.
type search struct {
	manifest.Search
	schedule halving.Schedule
	trials   []trial
}

type trial struct {
	runs  []*planned // One for each seed.
	fresh []*planned // Planned only if it wins.
}

var errUnplayed = errors.New("the round has runs to go")

// advance plans each search as far as its scores allow, and brings the manifest up to date.
func (p *Plan) advance(ctx context.Context) error {
	p.runs, p.manifest.Searches = slices.Clone(p.listed), nil
	for _, s := range p.searches {
		result, err := s.schedule.Run(ctx, len(s.trials), func(_ context.Context, round int, alive []int) ([]float64, error) {
			return p.replay(s, round, alive)
		})
		if err != nil && !errors.Is(err, errUnplayed) {
			return err
		}
		if s.Winner = ""; result.Winner >= 0 {
			s.Winner = s.Trials[result.Winner].Group
			winner := s.trials[result.Winner]
			for _, run := range winner.fresh {
				run.files = winner.runs[0].files
			}
			p.runs = append(p.runs, winner.fresh...)
		}
		p.manifest.Searches = append(p.manifest.Searches, s.Search)
	}
	p.manifest.Runs = nil
	var unmatched []*planned
	for _, run := range p.runs {
		p.manifest.Runs = append(p.manifest.Runs, run.Run)
		if !run.matched {
			unmatched = append(unmatched, run)
		} else if run.Role == manifest.Trial {
			run.done = run.done && p.isDone(run) // It may have more steps now.
		}
	}
	return p.matchRuns(unmatched)
}

// replay plans some trials up to the end of a round, and returns their scores if all are in.
func (p *Plan) replay(s *search, round int, alive []int) (scores []float64, err error) {
	s.Round = round + 1
	for _, i := range alive {
		runs, sum := s.trials[i].runs, 0.0
		for _, run := range runs {
			score, known := p.planRound(run, s.schedule.Steps(round, run.config.Steps))
			if sum += score; !known {
				err = errUnplayed
			}
		}
		scores = append(scores, sum/float64(len(runs)))
	}
	return scores, err
}

// planRound gives a run at least so many steps, and returns its score there in the terms of [halving.Play].
func (p *Plan) planRound(run *planned, steps int64) (score float64, known bool) {
	stride := int64(run.config.Online.NumEnvs) // As train rounds them.
	steps = (steps + stride - 1) / stride * stride
	info, err := rundir.Read(p.manifest.Path(run.Run))
	begun := err == nil && !p.redoes(run, info)
	if !begun {
		run.planSteps(steps, true)
		return math.NaN(), err != nil && p.manifest.State(run.Run).Status == rundir.Failed
	}
	// One that went further before, as among fewer rivals, cannot go back.
	run.planSteps(max(steps, min(info.TargetSteps, run.config.Steps)), false)
	atRound := run.Run
	atRound.Steps = steps
	switch noted := p.manifest.Score(atRound, info); {
	case noted != nil:
		return noted.Value, true
	case run.Steps > steps:
		return math.Inf(1), true
	default:
		return math.NaN(), p.manifest.State(run.Run).Status == rundir.Failed
	}
}

// planSteps sets how far the run trains for now. Its schedules span its full length from the start, so that
// it ends with the weights of an unbroken run. One that has begun remembers them.
func (r *planned) planSteps(steps int64, afresh bool) {
	given := maps.Clone(r.given)
	given["steps"] = steps
	if afresh && r.config.ScheduleSteps == 0 {
		given["schedule_steps"] = r.config.Steps
	}
	r.Steps, r.Config = steps, string(given.YAML())
}

// checkFreshInputs finds early that a file such as init: "bc/seed{seed}" is missing for the fresh seeds.
func (p *Plan) checkFreshInputs() error {
	for _, s := range p.searches {
		for _, run := range s.trials[0].fresh {
			if err := checkExist(run.inputs); err != nil && s.Winner == "" {
				return errors.Join(err, errors.New("the winner's fresh seeds need it; fresh_seeds chooses them"))
			}
		}
	}
	return nil
}
