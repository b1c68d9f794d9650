package data

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/internal/kitchen"
	"github.com/forage-rl/forage/internal/suggest"
)

// Overcooked trials are CSV files without features, so they are played again to get those. One kind
// has only the actions, from the usual start. The other has the game's whole state in every row.
var (
	actionTrials = trialColumns{trial: "trial", group: "split", reward: "sparse", first: "a0", second: "a1"}
	stateTrials  = trialColumns{trial: "trial_id", group: "layout_name", reward: "reward", first: "joint_action", second: "state", grid: "layout"}
)

const trialsLayout = "overcooked-trials"

type trialColumns struct{ trial, group, reward, first, second, grid string }

func (c trialColumns) in(s *csvStore) bool {
	return !slices.ContainsFunc([]string{c.trial, c.reward, c.first, c.second, cmp.Or(c.grid, c.trial)}, func(name string) bool {
		i, found := s.find(name)
		return !found || i < 0
	})
}

type trialRow struct {
	line               int
	trial, grid, state string
	actions            [2]int
	scored             bool // recordings count a soup in different ways, so only this is compared
	shaped             *[2]float64
}

var (
	jointAction = regexp.MustCompile(`(?i)interact|[\[(]\s*(-?\d)\s*,\s*(-?\d)\s*[\])]`)
	quoted      = regexp.MustCompile(`['"]([^'"]*)['"]`)
)

func (c trialColumns) read(s *csvStore, mask string) (rows []trialRow, err error) {
	var groups []string
	err = s.rows(func(cells []string, line int) (err error) {
		cell := func(name string) string {
			if i, found := s.find(name); found && i >= 0 && i < len(cells) {
				return cells[i]
			}
			return ""
		}
		number := func(name string) float64 {
			mark, _ := decimalMark(cell(name))
			x, ok := parseNumber(cell(name), cmp.Or(mark, '.'))
			if (!ok || math.IsNaN(x)) && err == nil {
				err = refusal(name, "line %d: %q is not a number", line, cell(name))
			}
			return x
		}
		if group := cell(c.group); mask != "" && group != mask {
			if !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
			return nil
		}
		row := trialRow{line: line, trial: cell(c.trial), scored: number(c.reward) > 0}
		if c.grid != "" {
			row.grid, row.state = cell(c.grid), cell(c.second)
			if row.actions = parseJointAction(cell(c.first)); min(row.actions[0], row.actions[1]) < 0 {
				return refusal(c.first, "line %d: %q is not two actions, each a step [dx, dy] or INTERACT", line, cell(c.first))
			}
		}
		for i, name := range []string{c.first, c.second} {
			if c.grid != "" {
				break
			}
			x := number(name)
			if row.actions[i] = int(x); err == nil && !isIndex(float32(x), kitchen.Actions) {
				return refusal(name, "line %d: %v is not an action from 0 to %d", line, x, kitchen.Actions-1)
			}
		}
		if cell("shaped0") != "" {
			row.shaped = &[2]float64{number("shaped0"), number("shaped1")}
		}
		rows = append(rows, row)
		return err
	})
	if err == nil && rows == nil && groups != nil {
		err = fmt.Errorf("data.mask: %w", suggest.Unknown(c.group, mask, groups))
	}
	return rows, err
}

// parseJointAction gives -1 for an action that it cannot read.
func parseJointAction(text string) (actions [2]int) {
	found := jointAction.FindAllStringSubmatch(text, -1)
	if len(found) != 2 {
		return [2]int{-1, -1}
	}
	for i, match := range found {
		if actions[i] = kitchen.Interact; match[1] != "" {
			dx, _ := strconv.Atoi(match[1]) // the pattern allows only digits
			dy, _ := strconv.Atoi(match[2])
			actions[i] = kitchen.ActionOf(dx, dy)
		}
	}
	return actions
}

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
				return refusal("layout", "line %d: %v", row.line, err)
			}
			game, recorded = kitchen.NewGame(l, r.dynamics == "old"), kitchen.NewGame(l, r.dynamics == "old")
			if name := l.Name(); name != "" && !slices.Contains(r.tasks, kitchen.Prefix+name) {
				r.tasks = append(r.tasks, kitchen.Prefix+name)
			}
		}
		if row.grid != "" {
			if err := recorded.SetState([]byte(row.state)); err != nil {
				return refusal("state", "line %d: %v", row.line, err)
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
func replayTrials(rows []trialRow, o *Options) (*replay, error) {
	layouts, dynamics := []string{o.Layout}, []string{o.Dynamics}
	if o.Layout == "" && rows[0].grid == "" {
		layouts = kitchen.Layouts()
	}
	if cmp.Or(o.Dynamics, auto) == auto {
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
		return nil, refusal("", "line %d does not turn out as recorded when it is played on %s under the %s dynamics; "+
			"check data.layout and data.dynamics: the 2019 trials need the old ones", rows[best.matched].line, cmp.Or(best.layout, "its layout"), best.dynamics)
	case len(fitting) > 1:
		return nil, refusal("", "the trials fit more than one game (%s); choose with data.layout and data.dynamics", listed(fitting))
	}
	return best, nil
}

// trials plans a file of trials, which means playing them.
func (p *plan) trials(s *csvStore, columns trialColumns, o *Options) error {
	rows, err := columns.read(s, o.Mask)
	if err != nil || len(rows) == 0 {
		return err
	}
	if err := requireMemory(float64(len(rows)) * 8 * 4 * kitchen.FeatureSize); err != nil {
		return fmt.Errorf("%d rows %w", len(rows), err)
	}
	r, err := replayTrials(rows, o)
	if err != nil {
		return err
	}
	held := func(dtype string, values []float32, shape ...int) *array {
		return heldArray(dtype, append([]int{len(rows)}, shape...), func() ([][]float32, error) { return [][]float32{values}, nil })
	}
	p.store = &tableStore{files: []store{s}, arrays: map[string]*array{
		"observations": held("float32", r.obs, 2, kitchen.FeatureSize), "next_observations": held("float32", r.next, 2, kitchen.FeatureSize),
		"actions": held("int64", r.actions, 2), "rewards": held("float32", r.rewards, 2), "timeouts": held("bool", r.ends),
	}}
	p.Layout, p.task, p.variant, p.agents = trialsLayout, strings.Join(r.tasks, "+"), kitchen.Variant(r.dynamics), 2
	p.actionType, p.choices = discrete, kitchen.Actions
	p.place = func(row int) string { return fmt.Sprint("line ", rows[row].line) }
	return p.table(newFinder(p.store, ""), o)
}
