package reader

import (
	"cmp"
	"math"
	"slices"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
)

// order brings the rows of each environment and episode together, with the earliest first.
func (s *sheet) order() {
	s.findTurns()
	if s.env == nil && s.time == nil && s.Options.Envs == 0 && s.Options.Step == "" && s.Options.Repairs() {
		s.checkRepeatedSteps()
		s.checkTurns()
	}
	if s.groupRows(); s.time != nil {
		s.orderByTime()
	} else {
		s.orderBySteps()
	}
	s.checkFlagsEnd()
}

func (s *sheet) reverse() {
	order := table.Indices(s.rows())
	slices.Reverse(order)
	s.take(order)
}

// counts reports whether the step column counts steps, rather than tell the time.
func (s *sheet) counts() bool {
	return s.step != nil && source.IsCounter(s.segment.Hints.Step.Name)
}

// groups numbers rows by the first appearance of their ids.
type groups struct {
	of    []int32 // each row's
	sizes []int
	runs  int // stretches of rows with one id
}

// numberGroups groups rows by two ids, of which the second may be nil.
func numberGroups(first, second []float64) groups {
	g, known := groups{of: make([]int32, len(first))}, map[[2]float64]int32{}
	for row := range first {
		id := [2]float64{first[row]}
		if second != nil {
			id[1] = second[row]
		}
		n, found := known[id]
		if !found {
			n = int32(len(g.sizes))
			known[id], g.sizes = n, append(g.sizes, 0)
		}
		if row == 0 || n != g.of[row-1] {
			g.runs++
		}
		g.of[row] = n
		g.sizes[n]++
	}
	return g
}

// order returns the rows group by group.
func (g groups) order() []int32 {
	next, order := make([]int, len(g.sizes)), make([]int32, len(g.of))
	for n := 1; n < len(next); n++ {
		next[n] = next[n-1] + g.sizes[n-1]
	}
	for row, n := range g.of {
		order[next[n]] = int32(row)
		next[n]++
	}
	return order
}

// breaks counts the places where the group changes, though no flag ends the episode.
func (s *sheet) breaks(g groups) (n int) {
	for row := 1; row < s.rows(); row++ {
		if g.of[row] != g.of[row-1] && !s.Flagged(row-1) {
			n++
		}
	}
	return n
}

func (s *sheet) groupRows() {
	if s.env != nil {
		if g := numberGroups(s.env, nil); g.runs > len(g.sizes) && s.breaks(g) > 0 {
			s.take(g.order())
			if env := s.segment.Hints.Env; env != nil && s.Options.EnvID == "" {
				s.Note(env.Name, "interleaves %d environments; each one's rows are brought together", len(g.sizes)).MarkRepaired("data.env_id=none")
			}
		}
	}
	if s.episode == nil || slices.IsSorted(s.episode) {
		return
	}
	// An id that comes back after a long while is another episode's, as where logs were joined, unless its steps go on.
	g := numberGroups(s.episode, s.env)
	breaks := s.breaks(g)
	interleaved := g.runs > 2*len(g.sizes) && 2*breaks > s.rows()
	switch {
	case g.runs == len(g.sizes) || breaks == 0:
	case !s.Options.Repairs() && interleaved:
		s.Note(s.episodeName, "interleaves %d episodes, so each is cut to bits; sort the rows by episode", len(g.sizes))
	case s.Options.Repairs() && (interleaved || s.counts() && distinctSteps(s.step, s.sortedBy(s.step, g.of), g.of)):
		s.take(g.order())
		s.Note(s.episodeName, "interleaves %d episodes; each one's rows are brought together", len(g.sizes)).MarkRepaired(source.KeepAll)
	}
}

// stretches numbers the runs of rows that are together.
func (s *sheet) stretches() []int32 {
	group := make([]int32, s.rows())
	for row := 1; row < s.rows(); row++ {
		if group[row] = group[row-1]; !s.together(row-1, row) {
			group[row]++
		}
	}
	return group
}

// sortedBy returns the rows in the order of their groups, and within each of their values in a column.
func (s *sheet) sortedBy(column []float64, group []int32) []int32 {
	order := table.Indices(s.rows())
	slices.SortStableFunc(order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(group[a], group[b]), cmp.Compare(column[a], column[b]))
	})
	return order
}

func distinctSteps(step []float64, order, group []int32) bool {
	for i, row := range order[1:] {
		if before := order[i]; group[row] == group[before] && step[row] == step[before] {
			return false
		}
	}
	return true
}

// orderBySteps reverses or sorts the rows of each episode, if the step column says that they are out of order.
func (s *sheet) orderBySteps() {
	if s.step == nil {
		return
	}
	rises, falls := s.trend(s.step)
	named, name := s.Options.Step != "", s.segment.Hints.Step.Name
	if falls == 0 {
		return
	}
	if s.NextObservations != nil && s.agreement(1) > 0.9 || !named && falls > 2*rises && s.countsDown() {
		s.step = nil
		return
	}
	if falls > 2*rises && (named || s.counts() || falls >= 3 && s.isClock(nil)) {
		s.reverse()
		s.Note(name, "falls from row to row, so the newest row is first; the rows are reversed").MarkRepaired("data.step=none")
		if rises, falls = s.trend(s.step); falls == 0 {
			return
		}
	}
	// A clock that falls now and then may be the time of day, or have been put back.
	if !named && !s.counts() && 4*falls < rises {
		return
	}
	group := s.stretches()
	if order := s.sortedBy(s.step, group); distinctSteps(s.step, order, group) && (named || s.isClock(order)) {
		s.take(order)
		s.Note(name, "is out of order in %d places; each episode's rows are sorted by it", falls).MarkRepaired("data.step=none")
	}
}

// trend counts how often a column rises and falls within episodes.
func (s *sheet) trend(column []float64) (rises, falls int) {
	for row := 1; row < s.rows(); row++ {
		switch {
		case !s.together(row-1, row):
		case column[row] > column[row-1]:
			rises++
		case column[row] < column[row-1]:
			falls++
		}
	}
	return rises, falls
}

// countsDown reports whether most flags come after a fall of the step, which then counts the steps that are left.
func (s *sheet) countsDown() bool {
	votes := 0
	for row := 1; row < s.rows(); row++ {
		if !s.together(row-1, row) || s.step[row] >= s.step[row-1] {
			continue
		}
		if s.Flagged(row) && (row+1 == s.rows() || !s.together(row, row+1) || s.step[row+1] > s.step[row]) {
			votes++
		}
		if s.Flagged(row - 1) {
			votes--
		}
	}
	return votes > 0
}

// isClock reports whether the step column tells the time, by its name or by its even pace in that
// order of the rows. A column "t" or "time" may also be a temperature or a duration.
func (s *sheet) isClock(order []int32) bool {
	if name := source.Plain(s.segment.Hints.Step.Name); name != "t" && name != "time" && !s.counts() || s.segment.Hints.Step.Dates {
		return true
	}
	return s.pace(order) > 0
}

// pace returns how far the step moves in four of five places within episodes, or 0. A nil order is the present one.
func (s *sheet) pace(order []int32) float64 {
	var moves []float64
	for i := range table.Spaced(s.rows()-1, 1024) {
		a, b := i, i+1
		if order != nil {
			a, b = int(order[a]), int(order[b])
		}
		if s.together(a, b) {
			moves = append(moves, math.Abs(s.step[b]-s.step[a]))
		}
	}
	if len(moves) == 0 {
		return 0
	}
	slices.Sort(moves)
	usual, all := moves[len(moves)/2], len(moves)
	if even := slices.DeleteFunc(moves, func(move float64) bool { return math.Abs(move-usual) > usual/10 }); 5*len(even) < 4*all {
		return 0
	}
	return usual
}

// endAtStepBreaks ends episodes where a counter starts again or skips rows. Stored successors say that better.
func (s *sheet) endAtStepBreaks() {
	if !s.counts() && (s.step == nil || s.Options.Step == "") || s.NextObservations != nil || s.Options.Jumps == source.Keep {
		return
	}
	pace, ends, restarts := s.pace(nil), 0, false
	for row := 1; row < s.rows() && pace > 0; row++ {
		if move := s.step[row] - s.step[row-1]; (move < 0 || move > 1.5*pace) && s.endAt(row-1) {
			ends, restarts = ends+1, restarts || move < 0
		}
	}
	if ends > 0 {
		s.Continuing = s.Continuing && !restarts
		s.Note(s.segment.Hints.Step.Name, "starts again or skips steps in %d places with no flag; episodes end there", ends).MarkRepaired("data.step=none")
	}
}
