// Package trials lets package data read Overcooked trials, by playing them again. Import it for that effect alone,
// as package agent does.
package trials

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/data/internal/formats/csv"
	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
	"github.com/forage-rl/forage/internal/kitchen"
	"github.com/forage-rl/forage/internal/suggest"
)

// Overcooked trials are CSV files without features, so they are played again to get those. One kind
// has only the actions, from the usual start. The other has the game's whole state in every row.
var (
	actionTrials = trialColumns{trial: "trial", group: "split", reward: "sparse", first: "a0", second: "a1", step: "t"}
	stateTrials  = trialColumns{trial: "trial_id", group: "layout_name", reward: "reward", first: "joint_action", second: "state", grid: "layout"}
)

func init() {
	for _, columns := range []trialColumns{actionTrials, stateTrials} {
		source.Layout{Name: "overcooked-trials", In: []string{"csv"}, HasSplits: true, Recognises: columns.in, Plan: columns.play}.Register()
	}
}

type trialColumns struct{ trial, group, reward, first, second, grid, step string }

func (c trialColumns) in(root *source.Finder, o *source.Options) bool {
	s := root.Store.(*csv.Store)
	return o.Observations == nil && !slices.ContainsFunc([]string{c.trial, c.reward, c.first, c.second, cmp.Or(c.grid, c.trial)}, func(name string) bool {
		i, found := s.Find(name)
		return !found || i < 0
	})
}

type trialRow struct {
	line               int
	trial, grid, state string
	actions            [2]int
	step               *float64 // if the file counts them
	scored             bool     // recordings count a soup in different ways, so only this is compared
	shaped             *[2]float64
}

var jointAction = regexp.MustCompile(`(?i)interact|[\[(]\s*(-?\d)\s*,\s*(-?\d)\s*[\])]`)

func (c trialColumns) read(p *source.Plan, s *csv.Store, mask string) (rows []trialRow, err error) {
	var groups []string
	err = s.Steps(p, func(cells []string, line int) (err error) {
		cell := func(name string) string {
			if i, found := s.Find(name); found && i >= 0 && i < len(cells) {
				return cells[i]
			}
			return ""
		}
		number := func(name string) float64 {
			x, ok := csv.ParseAlone(cell(name))
			if (!ok || math.IsNaN(x)) && err == nil {
				err = source.Refusal(name, "line %d: %q is not a number", line, cell(name))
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
		if row.trial == "" && rows != nil {
			row.trial = rows[len(rows)-1].trial
		}
		if cell(c.step) != "" {
			row.step = new(number(c.step))
		}
		if c.grid != "" {
			row.grid, row.state = cell(c.grid), cell(c.second)
			if row.actions = parseJointAction(cell(c.first)); min(row.actions[0], row.actions[1]) < 0 {
				return source.Refusal(c.first, "line %d: %q is not two actions, each a step [dx, dy] or INTERACT", line, cell(c.first))
			}
		}
		for i, name := range []string{c.first, c.second} {
			if c.grid != "" {
				break
			}
			x := number(name)
			if row.actions[i] = int(x); err == nil && !table.IsIndex(float32(x), kitchen.Actions) {
				return source.Refusal(name, "line %d: %v is not an action from 0 to %d", line, x, kitchen.Actions-1)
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

// checkOrder refuses trials without states that cannot be whole, which their rewards do not always show.
func (c trialColumns) checkOrder(rows []trialRow) error {
	first, due, seen := 0.0, 0.0, map[string]bool{}
	if step := rows[0].step; step != nil && *step == 1 {
		first = 1
	}
	for i := 0; i < len(rows) && c.grid == ""; i++ {
		row := rows[i]
		if i == 0 || row.trial != rows[i-1].trial {
			if seen[row.trial] {
				return source.Refusal(c.trial, "line %d goes back to %q; give each trial its own name, and keep its rows together", row.line, row.trial)
			}
			seen[row.trial], due = true, first
		}
		if row.step != nil && *row.step != due {
			return source.Refusal(c.step, "line %d is step %v of its trial, where %v is due; a trial is played from its start, so it needs every step in order", row.line, *row.step, due)
		}
		due++
	}
	return nil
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

// play plans a file of trials, which means playing them.
func (c trialColumns) play(p *source.Plan, root *source.Finder) error {
	o := p.Options
	rows, err := c.read(p, root.Store.(*csv.Store), o.Mask)
	if err != nil || len(rows) == 0 {
		return err
	}
	if err := c.checkOrder(rows); err != nil {
		return err
	}
	if err := table.RequireMemory(float64(len(rows)) * 8 * 4 * kitchen.FeatureSize); err != nil {
		return fmt.Errorf("%d rows %w", len(rows), err)
	}
	r, err := replayTrials(rows, o)
	if err != nil {
		return err
	}
	played := source.NewTree(p.Store)
	hold := func(name, dtype string, values []float32, shape ...int) {
		played.Hold(name, source.HeldArray(dtype, append([]int{len(rows)}, shape...), func() ([][]float32, error) { return [][]float32{values}, nil }))
	}
	hold("observations", "float32", r.obs, 2, kitchen.FeatureSize)
	hold("next_observations", "float32", r.next, 2, kitchen.FeatureSize)
	hold("actions", "int64", r.actions, 2)
	hold("rewards", "float32", r.rewards, 2)
	hold("timeouts", "bool", r.ends)
	p.Store, p.Replayed = played, true
	p.Task, p.Variant, p.Agents = strings.Join(r.tasks, "+"), kitchen.Variant(r.dynamics), 2
	p.ActionType, p.Choices = source.Discrete, kitchen.Actions
	p.Place = func(row int) string { return fmt.Sprint("line ", rows[row].line) }
	return p.FlatTable(source.NewFinder(played, ""))
}
