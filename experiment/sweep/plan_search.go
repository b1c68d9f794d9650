package sweep

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/config"
)

// leastFreshSeeds is the fewest that a winner gets by default.
const leastFreshSeeds = 3

// expandSearch lists the trials of a search at one grid point.
func (p *planner) expandSearch(f family, block *searchBlock, point config.Settings) error {
	s := &search{schedule: block.schedule}
	s.Task, s.Rounds, s.Draws = f.task.Name, block.schedule.Rounds, map[string]string{}
	dimensions := block.dimensionsFor(f.algorithm)
	for _, d := range dimensions {
		if axis, has := point.Renamed(f.algorithm.Aliases).Last(d.key); has {
			return fmt.Errorf("%s: %s is in the grid at %s too; keep one", d.place, d.key, axis.Place)
		}
		if d.whole && math.Ceil(d.low) > d.high {
			return fmt.Errorf("%s: %s takes integers, and there is none from %g to %g", d.place, d.key, d.low, d.high)
		}
		s.Draws[d.key] = d.draw
	}
	draws := drawTrials(dimensions, block.seed, block.trials)
	if len(draws) < block.trials {
		p.warn(fmt.Sprintf("%s: the search has only %d different trials", block.place, len(draws)))
	}
	for _, drawn := range draws {
		t, err := p.expandTrial(f, block, slices.Concat(point, drawn))
		if err != nil {
			return err
		}
		first := t.runs[0]
		s.Name, _ = first.describe(f.entry.name, point)
		for _, run := range t.fresh {
			run.Group = s.Name
		}
		if s.Judge, err = block.appoint(slices.Concat(t.runs, t.fresh)); err != nil {
			return err
		}
		settings := map[string]any{}
		for _, setting := range drawn {
			settings[setting.Key] = first.values[setting.Key]
		}
		s.trials, s.Trials = append(s.trials, t), append(s.Trials, manifest.Drawn{Group: first.Group, Settings: settings})
		p.runs = append(p.runs, t.runs...)
	}
	p.searches = append(p.searches, s)
	return nil
}

// expandTrial also checks the runs that the trial gets if it wins, so that no mistake waits for the end.
func (p *planner) expandTrial(f family, block *searchBlock, point config.Settings) (t trial, err error) {
	if t.runs, err = p.expandSeeds(f, point, f.seeds); err != nil {
		return t, err
	}
	var highest uint64
	for _, run := range t.runs {
		run.Role, highest = manifest.Trial, max(highest, run.Seed)
	}
	seeds := block.freshSeeds
	if seeds == nil {
		for i := range max(leastFreshSeeds, len(t.runs)) {
			seeds = append(seeds, config.New("seed", highest+1+uint64(i), block.place))
		}
	}
	for _, seed := range block.freshSeeds {
		if slices.ContainsFunc(f.seeds, func(used config.Setting) bool { return used.Text() == seed.Text() }) {
			return t, fmt.Errorf("%s: the trials have the seed %s, so it is not fresh", seed.Place, seed.Text())
		}
	}
	t.fresh, err = p.expandSeeds(f, point, seeds)
	for _, run := range t.fresh {
		run.Role = manifest.Fresh
	}
	return t, err
}
