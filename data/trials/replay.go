package trials

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/internal/kitchen"
)

var quoted = regexp.MustCompile(`['"]([^'"]*)['"]`)

// A replay is trials played again on one layout, or on their own, under one of the dynamics.
type replay struct {
	layout, dynamics            string
	obs, next, actions, rewards []float32
	ends                        []float32
	tasks                       []string
	matched                     int // rows
}

func (r *replay) start(row trialRow) (*kitchen.Layout, error) {
	if r.layout != "" {
		return kitchen.LoadLayout(r.layout)
	}
	var lines []string
	for _, match := range quoted.FindAllStringSubmatch(row.grid, -1) {
		lines = append(lines, match[1])
	}
	return kitchen.ParseLayout(strings.Join(lines, "\n"))
}

// play stops at the first row that does not turn out as recorded, or else adds them all.
func (r *replay) play(rows []trialRow, shaping float64) error {
	var game, recorded *kitchen.Game
	features := make([]float32, 2*kitchen.FeatureSize)
	for i, row := range rows {
		starts := i == 0 || row.trial != rows[i-1].trial
		if starts {
			l, err := r.start(row)
			if err != nil {
				return source.Refusal("layout", "line %d: %v", row.line, err)
			}
			game, recorded = kitchen.NewGame(l, r.dynamics == "old"), kitchen.NewGame(l, r.dynamics == "old")
			if name := l.Name(); name != "" && !slices.Contains(r.tasks, kitchen.Prefix+name) {
				r.tasks = append(r.tasks, kitchen.Prefix+name)
			}
		}
		if row.grid != "" {
			if err := recorded.SetState([]byte(row.state)); err != nil {
				return source.Refusal("state", "line %d: %v", row.line, err)
			}
			if !starts && !game.Equal(recorded) {
				return nil
			}
			game, recorded = recorded, game
		}
		game.Features(features)
		r.obs = append(r.obs, features...)
		earned := game.Step(row.actions)
		if row.scored != (earned.Sparse != [2]int{}) || row.shaped != nil && *row.shaped != [2]float64{float64(earned.Shaped[0]), float64(earned.Shaped[1])} {
			return nil
		}
		game.Features(features)
		for cook, reward := range earned.Weighted(shaping) {
			r.actions, r.rewards = append(r.actions, float32(row.actions[cook])), append(r.rewards, float32(reward))
		}
		if r.next, r.ends, r.matched = append(r.next, features...), append(r.ends, 0), i+1; i+1 == len(rows) || rows[i+1].trial != row.trial {
			r.ends[i] = 1
		}
	}
	return nil
}

// replayTrials finds the layout and the dynamics, among those that the options leave open, under which every row turns out as recorded.
func replayTrials(rows []trialRow, o *source.Options) (*replay, error) {
	layouts, dynamics := []string{o.Layout}, []string{o.Dynamics}
	if o.Layout == "" && rows[0].grid == "" {
		layouts = kitchen.Layouts()
	}
	if o.Dynamics == source.Auto {
		dynamics = []string{"old", "new"}
	}
	var best *replay
	var fitting []string
	for _, layout := range layouts {
		for _, kind := range dynamics {
			r := &replay{layout: layout, dynamics: kind}
			if err := r.play(rows, o.Shaping); err != nil {
				return nil, err
			}
			if best == nil || r.matched > best.matched {
				best = r
			}
			if r.matched == len(rows) {
				fitting = append(fitting, strings.TrimSpace(layout+" "+kind))
			}
		}
	}
	switch {
	case fitting == nil:
		return nil, source.Refusal("", "line %d does not turn out as recorded when it is played on %s under the %s dynamics; "+
			"check data.layout and data.dynamics: the 2019 trials need the old ones", rows[best.matched].line, cmp.Or(best.layout, "its layout"), best.dynamics)
	case len(fitting) > 1:
		return nil, source.Refusal("", "the trials fit more than one game (%s); choose with data.layout and data.dynamics", source.Listed(fitting))
	}
	return best, nil
}
