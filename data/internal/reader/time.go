package reader

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/forage-rl/forage/data/internal/clock"
	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
)

// settleTime finds the unit of the column that the user named as the clock, and drops the rows that have no time.
func (s *sheet) settleTime() error {
	a := s.segment.Hints.Time
	if s.time == nil {
		return nil
	}
	s.timeName, s.hasUnit = a.Name, a.Dates || clock.FromNumbers(a.Name, s.time)
	isBlank := func(t float64) bool { return !table.IsFinite(t) }
	first := slices.IndexFunc(s.time, isBlank)
	if first < 0 {
		return nil
	}
	rows, blanks := s.rows(), s.rows()-len(slices.DeleteFunc(slices.Clone(s.time), isBlank))
	cuts := s.Options.BadRows == source.Cut || s.Options.BadRows == source.Blanks && table.AreFew(blanks, rows)
	if first = s.FileRow(first); !cuts || blanks == rows {
		const remedy = "data.bad_rows=cut"
		return source.Refusal(a.Name, "has no time in %s; fill it in, or drop such rows with %s", s.NameRows(first, blanks), remedy).
			At(first, blanks).Offering(remedy)
	}
	note := s.Note(a.Name, "has no time in %s; they are dropped, and episodes end before them", s.NameRows(first, blanks))
	note.Rows, note.Count, note.Repaired = []int{first}, blanks, true
	for row, t := range s.time {
		if isBlank(t) {
			s.endAt(row - 1)
		}
	}
	s.drop(func(row int) bool { return isBlank(s.time[row]) })
	return nil
}

// orderByTime puts each environment's or episode's rows in the order of their times. Stretches that cover the
// same times, as when the clock was put back or starts again with each episode, keep their places.
func (s *sheet) orderByTime() {
	rises, falls := s.trend(s.time)
	if falls > 2*rises {
		s.reverse()
		s.Note(s.timeName, "falls from row to row, so the newest row is first; the rows are reversed").Repaired = true
		rises, falls = s.trend(s.time)
	}
	if falls > 0 && s.NextObservations != nil && s.agreement(1) > 0.9 {
		return
	}
	order := s.sortedBy(s.time, s.stretches())
	if copies := s.copies(order); copies != nil {
		dropped := s.drop(func(row int) bool { return copies[row] })
		s.Note(s.timeName, "%d rows repeat another, with its time, and are dropped", dropped).Repaired = true
		rises, falls = s.trend(s.time)
		order = s.sortedBy(s.time, s.stretches())
	}
	if falls == 0 || s.restarts(rises, falls) && s.overlaps(order) {
		return
	}
	s.take(order)
	s.Note(s.timeName, "is out of order in %d places; the rows are sorted by it", falls).Repaired = true
}

// copies marks the rows that have the time and the values of the row before them in an order. It returns nil if none has.
func (s *sheet) copies(order []int32) (copies []bool) {
	same := func(a, b []float32) bool { return slices.Compare(a, b) == 0 } // also where both are NaN
	ties, found := 0, 0
	for i := 1; i < len(order); i++ {
		a, b := int(order[i-1]), int(order[i])
		if s.time[a] != s.time[b] || !s.together(a, b) {
			continue
		}
		ties++
		sameReward := s.Rewards == nil || same(s.Rewards[a:a+1], s.Rewards[b:b+1])
		if sameReward && same(s.Observation(a), s.Observation(b)) && same(s.Action(a), s.Action(b)) {
			if copies == nil {
				copies = make([]bool, s.rows())
			}
			copies[b] = true
			found++
		}
	}
	// Where times are shared as a rule, equal rows are episodes or units that happen to agree.
	if table.AreFew(ties-found, s.rows()) {
		return copies
	}
	return nil
}

// restarts reports whether the rows are stretches in order, rather than shuffled.
func (s *sheet) restarts(rises, falls int) bool {
	for row := 1; row < s.rows(); row++ {
		marked := s.Flagged(row-1) || s.starts != nil && s.starts[row] != 0
		if marked && s.together(row-1, row) && s.time[row] < s.time[row-1] {
			falls--
		}
	}
	return 4*falls < rises
}

// overlaps reports whether an order would put rows from different places less than a step apart.
func (s *sheet) overlaps(order []int32) bool {
	step := s.usualStep()
	for i := 1; i < len(order); i++ {
		a, b := int(order[i-1]), int(order[i])
		if b != a+1 && s.together(a, b) && s.time[b]-s.time[a] <= step/2 {
			return true
		}
	}
	return false
}

// usualStep returns the median of the time from a row to the next, where that is above 0.
func (s *sheet) usualStep() float64 {
	var moves []float64
	for row := range table.Spaced(s.rows()-1, 1<<14) {
		if move := s.time[row+1] - s.time[row]; move > 0 && s.together(row, row+1) {
			moves = append(moves, move)
		}
	}
	if moves == nil {
		return 0
	}
	slices.Sort(moves)
	return moves[(len(moves)-1)/2]
}

// timeBreaks are the rows after which the time does not go on by one step.
type timeBreaks struct {
	gaps, extras, falls, ties []int
	steps                     int // the places that were looked at
}

func (b timeBreaks) all() []int { return slices.Concat(b.gaps, b.extras, b.falls, b.ties) }

func (s *sheet) findBreaks(step float64) (b timeBreaks) {
	// move returns the time from a row to the next in usual steps, which is 1 where none follows.
	move := func(row int) float64 {
		switch {
		case row < 0 || row+1 == s.rows() || s.Flagged(row):
			return 1
		case s.time[row+1] == s.time[row]:
			return 0
		}
		return (s.time[row+1] - s.time[row]) / step
	}
	for row := range s.rows() - 1 {
		if s.Flagged(row) {
			continue
		}
		b.steps++
		before, own, after := move(row-1), move(row), move(row+1)
		// A stamp that was only late has a long step on one side of it, and a short one on the other.
		switch {
		case own < 0:
			b.falls = append(b.falls, row)
		case own == 0 || before == 0 && after == 0: // between two pairs of rows, nothing says which follows which
			b.ties = append(b.ties, row)
		case own >= 2 || own > 1.5 && own+min(before, after) >= 2.5:
			b.gaps = append(b.gaps, row)
		case own < 0.5 && own+max(before, after) <= 1.5:
			b.extras = append(b.extras, row)
		}
	}
	return b
}

// endAtTimeBreaks ends episodes where rows are missing or the time does not advance, and records the usual step.
// A column of dates that the user did not name serves too, if it is very regular and nothing else marks episodes.
func (s *sheet) endAtTimeBreaks() error {
	named := s.time != nil
	if h := s.segment.Hints; !named && s.step != nil && h.Step.Dates {
		s.time, s.timeName, s.hasUnit = s.step, h.Step.Name, true
	}
	if s.time == nil {
		return nil
	}
	step := s.usualStep()
	b := s.findBreaks(step)
	ends := b.all()
	if !named && (!table.AreFew(len(ends), b.steps) || s.pace(nil) == 0) {
		return nil
	}
	if s.hasUnit {
		s.Period = time.Duration(math.Round(step)) * time.Microsecond
		if whole := s.Period.Round(time.Second); (whole - s.Period).Abs() < s.Period/1000 { // as serial dates with few digits need
			s.Period = whole
		}
	}
	if len(ends) == 0 || s.NextObservations != nil || s.Options.Jumps == source.Keep || !named && !s.Continuing {
		return nil
	}
	switch first := s.FileRow(slices.Min(ends)); {
	case 3*len(b.ties) > b.steps:
		return source.Refusal(s.timeName, "has the same time on several rows, from %s on; "+
			"name the column that tells units apart with data.env_id, "+
			"or if the rows are in order and only the clock is coarse, set %s. Columns that are not used: %s",
			s.NameRows(s.FileRow(b.ties[0]), 1), source.KeepJumps, source.Listed(s.Unused)).At(first, len(b.ties))
	case 3*len(ends) > b.steps && len(ends) > table.LeastBlankRun:
		return source.Refusal(s.timeName, "has no regular step: %d of %d are far from the usual one%s, from %s on; resample the log, "+
			"or name a column that tells units apart with data.env_id, or to take each row as the step after the last, set %s",
			len(ends), b.steps, s.ofPeriod(), s.NameRows(first, 1), source.KeepJumps).At(first, len(ends))
	}
	s.endAll(b.gaps, "has a gap, against its usual step"+s.ofPeriod()+",")
	s.endAll(b.extras, "has less than half its usual step"+s.ofPeriod())
	s.endAll(b.falls, "goes back, as when a clock is put back or starts again,")
	s.endAll(b.ties, "has the same time twice")
	return nil
}

func (s *sheet) ofPeriod() string {
	if s.Period == 0 {
		return ""
	}
	return fmt.Sprint(" of ", s.Period)
}

// endAll ends episodes with these rows, and says what the time does there.
func (s *sheet) endAll(rows []int, cause string) {
	if rows == nil {
		return
	}
	note := s.Note(s.timeName, cause+" after %s; episodes end there", s.NameRows(s.FileRow(rows[0]), len(rows)))
	note.MarkRepaired(source.KeepJumps)
	for _, row := range rows {
		if s.endAt(row); len(note.Rows) < source.MaxListed {
			note.Rows = append(note.Rows, s.FileRow(row))
		}
	}
	note.Count = len(rows)
}
