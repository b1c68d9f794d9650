package data

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var (
	lengthsRole = role{"", strings.Fields("lengths episode_lengths ep_lengths ep_lens length seq_lens")}
	validRole   = role{"", strings.Fields("valid valids filled attention_mask mask masks")}
)

// A grid is a table whose arrays have two axes of rows: episodes by steps, or steps by environments.
// They are read flat, with the second axis running fastest.
type grid struct {
	first, second int
	// These have a value for each index of the first axis, or are nil.
	terminals, timeouts, lengths *array
	valid                        *array // has one for each row
}

// findGrid returns a grid if the observations, actions and any rewards share a second axis.
func (f *finder) findGrid(o *Options) *grid {
	if o.SecondAxis == asValues || f.agents > 1 || !o.repairs() && cmp.Or(o.SecondAxis, auto) == auto {
		return nil
	}
	trial := *f
	observations := trial.parts(observationsRole, trial.usual(observationsRole), o.Observations)
	actions := trial.parts(actionsRole, trial.usual(actionsRole), o.Actions)
	if len(observations) == 0 || len(actions) == 0 || len(actions[0].shape) < 2 || actions[0].shape[1] < 2 {
		return nil
	}
	g := &grid{first: actions[0].shape[0], second: actions[0].shape[1]}
	for _, a := range observations {
		if !g.spans(a, 0) && !g.spans(a, 1) {
			return nil
		}
	}
	single := func(r role, chosen string) *array {
		if name := cmp.Or(chosen, f.usual(r)); name != "" && name != none {
			return f.optional(name)
		}
		return nil
	}
	if rewards := single(rewardsRole, o.Rewards); rewards != nil {
		if !g.spans(rewards, 0) || len(observations[0].shape) == 2 && cmp.Or(o.SecondAxis, auto) == auto {
			return nil
		}
	} else if deep := len(actions[0].shape) > 2 && len(observations[0].shape) > 2; !deep && !g.spans(single(terminalsRole, o.Terminals), 0) &&
		cmp.Or(o.SecondAxis, auto) == auto {
		return nil
	}
	if lengths := single(lengthsRole, ""); lengths != nil && lengths.rows() == g.first && lengths.width() == 1 {
		g.lengths = lengths
	}
	if valid := single(validRole, ""); g.spans(valid, 0) && valid.width() == g.second {
		g.valid = valid
	}
	return g
}

// spans reports whether an array has the grid's axes, with so many more on the second.
func (g *grid) spans(a *array, extra int) bool {
	return a != nil && len(a.shape) >= 2 && a.shape[0] == g.first && a.shape[1] == g.second+extra
}

// flatten gives a segment's arrays one axis of rows.
func (g *grid) flatten(s *segment) {
	s.grid = g
	if s.extraRow = len(s.observations) > 0 && g.spans(s.observations[0], 1); s.extraRow {
		s.lengths, s.next = slices.Repeat([]int{g.second}, g.first), nil
	}
	if a := s.terminals; a != nil && a.rows() == g.first && a.width() == 1 {
		g.terminals, s.terminals = a, nil
	}
	if a := s.timeouts; a != nil && a.rows() == g.first && a.width() == 1 {
		g.timeouts, s.timeouts = a, nil
	}
	for _, a := range slices.Concat(s.observations, s.next, s.actions, []*array{s.rewards, s.terminals, s.timeouts}) {
		if g.spans(a, 0) || g.spans(a, 1) {
			a.shape = append([]int{a.shape[0] * a.shape[1]}, a.shape[2:]...)
		}
	}
}

// unpackGrid decides which axis is time, and ends and trims each episode if it is the second.
func (s *sheet) unpackGrid() error {
	g := s.segment.grid
	if g == nil {
		return nil
	}
	terminated, truncated := make([]bool, g.first), make([]bool, g.first)
	if err := cmp.Or(readFlags(g.terminals, terminated, terminalsRole), readFlags(g.timeouts, truncated, timeoutsRole)); err != nil {
		return err
	}
	axis := s.o.SecondAxis
	if cmp.Or(axis, auto) == auto {
		var sure bool
		if axis, sure = s.secondAxis(); !sure {
			problem := refusal(s.actions.name(actionsRole), "has two axes of rows, %d by %d, and the second may be several things; set "+
				"data.second_axis=steps for episodes by steps, data.second_axis=envs for steps by environments, or data.agents=%[2]d for a team",
				g.first, g.second)
			if s.segment.rewards == nil {
				problem.Message += ", or data.second_axis=values if it is a part of each observation and action"
			}
			problem.Remedy = "data.second_axis=" + axis
			return problem
		}
	}
	if axis == asEnvs {
		for row := range s.rows() {
			s.Terminated[row] = s.Terminated[row] || terminated[row/g.second]
			s.Truncated[row] = s.Truncated[row] || truncated[row/g.second]
		}
		s.takeTurns(g.second)
		return nil
	}
	lengths, err := s.episodeLengths()
	if err != nil {
		return err
	}
	for i, length := range lengths {
		if last := i*g.second + length - 1; length > 0 {
			s.Terminated[last] = s.Terminated[last] || terminated[i]
			s.Truncated[last] = s.Truncated[last] || truncated[i] || !s.Terminated[last]
		}
	}
	s.hasTimeouts, s.hasTerminals = true, s.hasTerminals || g.terminals != nil
	if slices.Max(lengths) == 0 {
		return errNoRows
	}
	padding := s.drop(func(row int) bool { return row%g.second >= lengths[row/g.second] })
	if s.o.SecondAxis != asSteps || padding > 0 {
		const format = "is read as %d episodes of up to %d steps, and %d rows of padding are dropped; data.second_axis gives other readings"
		s.note(s.actions.name(actionsRole), format, g.first, g.second, padding).Repaired = true
	}
	s.place = func(row int) string { return fmt.Sprintf("episode %d, step %d", row/g.second, row%g.second) }
	return nil
}

// secondAxis tells what the second axis most likely is, and whether the values leave no doubt.
func (s *sheet) secondAxis() (axis string, sure bool) {
	g := s.segment.grid
	ended, uneven := 0, false // of the indices of the first axis: those with a flag after their first row, and any whose rows differ in that
	for i := range g.first {
		flags := 0
		for row := i * g.second; row < (i+1)*g.second; row++ {
			if s.flagged(row) {
				flags++
			}
		}
		if flags > 0 && !s.flagged(i*g.second) {
			ended++
		}
		uneven = uneven || flags > 0 && flags < g.second
	}
	along := s.nearer(1, g.second, func(row int) bool { return (row+1)%g.second == 0 })
	if s.NextObservations != nil && s.agreement(g.second) > 0.9 && s.agreement(1) < 0.5 {
		along = 0
	} else if s.NextObservations != nil && s.agreement(1) > 0.5 {
		along = 1
	}
	switch {
	case g.first == 1 || s.segment.extraRow || g.lengths != nil || along > 0.75 || ended == g.first:
		return asSteps, true
	case along < 0.25:
		return asEnvs, uneven // a team's agents end together
	}
	return asSteps, false
}

// isPadding reports whether a row's observation is one value throughout, and its action that value or zero.
func (s *sheet) isPadding(row int) bool {
	x, action := s.observation(row)[0], rowOf(s.Actions, row, s.ActionSize)
	if !filledWith(s.observation(row), x) {
		return false
	}
	if !isFinite(float64(x)) {
		return true
	}
	idle := s.Rewards == nil || s.Rewards[row] == 0 || s.Rewards[row] == x
	return idle && (filledWith(action, x) || s.ObservationSize > 1 && filledWith(action, 0))
}

// episodeLengths returns the steps before each episode's padding.
func (s *sheet) episodeLengths() ([]int, error) {
	g := s.segment.grid
	lengths := make([]int, g.first)
	if g.lengths != nil {
		var problem error
		err := g.lengths.each(func(i int, n float64) {
			if lengths[i] = int(n); !isIndex(float32(n), g.second+1) {
				problem = refusal(g.lengths.name, "is %v for episode %d, but the arrays have %d steps; write the file again", n, i, g.second)
			}
		})
		return lengths, cmp.Or(err, problem)
	}
	valid, _ := s.values(g.valid, false)
	for i := range lengths {
		first := i * g.second
		lengths[i] = s.unpadded(first, first+g.second) - first
		if valid == nil {
			continue
		}
		// A mask is also the name for 1 - done, which is 0 on a row that counts.
		own := valid[first:][:g.second]
		if n := slices.Index(own, 0); n >= 0 && sum(own[n:]) == 0 && (n+1 < g.second || !s.flagged(first+n)) {
			lengths[i] = min(lengths[i], n)
			if n > 0 && !s.flagged(first+n-1) && s.flagged(first+n) && !s.isPadding(first+n) {
				lengths[i] = n + 1
			}
		}
	}
	return lengths, nil
}

// unpadded returns the row after the last real one of an episode. Several episodes may follow each other in its rows.
func (s *sheet) unpadded(first, end int) int {
	if s.o.BadRows == keep {
		return end
	}
	// Padding is blank, or repeats the last observation; after a flag it may also be anything that keeps the flag.
	n := end
	for n > first && s.isPadding(n-1) && (!s.flagged(n-1) || n-1 == first || s.flagged(n-2) || s.isPadding(n-2)) {
		n--
	}
	if s.segment.extraRow && n > first && n < end && !s.flagged(n-1) {
		n-- // holds the final observation, and what follows it is padding
	}
	for row := first; row < n-1; row++ {
		if !s.flagged(row) {
			continue
		}
		rest := row + 1
		for rest < n && (s.flagged(rest) || slices.Equal(s.observation(rest), s.observation(n-1))) {
			rest++
		}
		if rest == n {
			return row + 1
		}
	}
	return n
}
