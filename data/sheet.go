package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A sheet is a flat table that has been read, while its rows are put in order and cut into episodes.
// It counts rows from the table's first, and its slices are views of the dataset's.
type sheet struct {
	Dataset
	*plan
	segment *segment
	o       *Options
	whole   *Dataset
	start   int // the row of the dataset at which it lies

	// The values of the columns that say how rows belong together, or nil.
	episode, env, step, starts, lasts []float64
	episodeName                       string
}

func (r *reader) sheet(p *plan, g *segment) *sheet {
	s := &sheet{Dataset: *r.stretch(r.row, g.rows(), nil), plan: p, segment: g, o: p.options, whole: r.Dataset, start: r.row}
	if r.AgentRewards != nil {
		s.AgentRewards = r.AgentRewards[r.row*r.Agents:][:g.rows()*r.Agents]
	}
	if p.successors == absent {
		s.NextObservations = nil // another source may have some
	}
	return s
}

func (s *sheet) rows() int { return len(s.Terminated) }

// arrange leaves the rows of each episode together and in order, with a flag on the last.
func (s *sheet) arrange() error {
	if s.segment.ends == nil {
		if err := s.readHints(); err != nil {
			return err
		}
		if err := s.unpackGrid(); err != nil {
			return err
		}
	}
	s.endAtSeams()
	s.dropBlankTail()
	s.order()
	s.markEnds()
	s.dropBlankRuns()
	s.checkSuspect()
	return s.foldFinalRows()
}

// values reads a hint. One that the user did not name is passed over unless it has a finite number for each row.
func (s *sheet) values(a *array, named bool) ([]float64, error) {
	if a == nil {
		return nil, nil
	}
	var values []float64
	var err error
	if len(a.shape) > 0 && a.rows()*a.width() == s.rows() {
		values = make([]float64, s.rows())
		err = a.each(func(row int, x float64) { values[row] = x })
	} else {
		err = refusal(a.name, "has the shape %v, but needs one number for each of the %d rows", a.shape, s.rows())
	}
	if row := slices.IndexFunc(values, func(x float64) bool { return !isFinite(x) }); row >= 0 && err == nil {
		err = refusal(a.name, "row %d has no value that can be read; fill it in", row)
	}
	if err != nil && !named {
		s.unused = append(s.unused, a.name)
		return nil, nil
	}
	return values, err
}

func (s *sheet) readHints() (err error) {
	h := s.segment.hints
	episode := cmp.Or(s.segment.episode, h.trial)
	for _, c := range []struct {
		into  *[]float64
		from  *array
		named bool
	}{
		{&s.episode, episode, s.segment.episode != nil}, {&s.env, h.env, s.o.EnvID != ""}, {&s.step, h.step, s.o.Step != ""},
		{&s.starts, h.starts, s.o.Starts != ""}, {&s.lasts, h.lasts, false},
	} {
		if *c.into, err = s.values(c.from, c.named); err != nil {
			return err
		}
	}
	if !areFlags(s.lasts) {
		s.lasts, s.unused = nil, append(s.unused, h.lasts.name)
	}
	if !areFlags(s.starts) && s.o.Starts == "" { // episode_start may be a time
		s.starts, s.unused = nil, append(s.unused, h.starts.name)
	}
	// A trial is often one decision, which makes its number that of the row.
	if s.episode != nil && episode == h.trial && 2*changes(s.episode) > s.rows() && len(numberGroups(s.episode, nil).sizes) > s.rows()/2 {
		s.episode, s.unused = nil, append(s.unused, episode.name)
	}
	if s.episode != nil {
		s.episodeName = episode.name
		s.checkEpisodeIDs(episode)
	}
	return nil
}

func areFlags(values []float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return x != 0 && x != 1 })
}

// changes counts the values that differ from the one before.
func changes(values []float64) (n int) {
	for i := 1; i < len(values); i++ {
		if values[i] != values[i-1] {
			n++
		}
	}
	return n
}

// checkEpisodeIDs doubts 64-bit ids that lie so close, for their size, that float64 may have merged some.
func (s *sheet) checkEpisodeIDs(episode *array) {
	const exact = 1 << 53
	if !strings.HasSuffix(episode.dtype, "int64") || math.Abs(s.episode[0]) <= exact && math.Abs(s.episode[s.rows()-1]) <= exact {
		return
	}
	near := changes(s.episode) == 0
	for row, id := range s.episode[1:] {
		near = near || id != s.episode[row] && math.Abs(id-s.episode[row]) < 8*math.Abs(id)/exact
	}
	if near {
		s.note(episode.name, "has ids above 2^53, of which close ones cannot be told apart, so episodes may be joined; number them from 0").
			doubt(s.record, "", keepAll)
	}
}

// take keeps these rows, in this order.
func (s *sheet) take(order []int32) {
	if s.fileRows == nil {
		s.fileRows = indices(s.rows())
	}
	rows, forward := s.rows(), slices.IsSorted(order)
	for _, column := range []*[]float32{&s.Observations, &s.NextObservations, &s.Actions, &s.Rewards, &s.AgentRewards} {
		pick(column, rows, order, forward)
	}
	for _, column := range []*[]float64{&s.episode, &s.env, &s.step, &s.starts, &s.lasts} {
		pick(column, rows, order, forward)
	}
	pick(&s.fileRows, rows, order, forward)
	pick(&s.Terminated, rows, order, forward)
	pick(&s.Truncated, rows, order, forward)
}

// pick rearranges a column in place, and clears what is left over. Rows that only move forward need no copy.
func pick[T any](column *[]T, rows int, order []int32, forward bool) {
	from, width := *column, len(*column)/rows
	if !forward {
		from = slices.Clone(from)
	}
	for to, row := range order {
		copy((*column)[to*width:], rowOf(from, int(row), width))
	}
	clear((*column)[len(order)*width:])
	*column = (*column)[:len(order)*width]
}

func indices(n int) []int32 {
	all := make([]int32, n)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

// drop removes the rows that leave accepts, and returns their number.
func (s *sheet) drop(leave func(row int) bool) int {
	kept := slices.DeleteFunc(indices(s.rows()), func(row int32) bool { return leave(int(row)) })
	dropped := s.rows() - len(kept)
	if dropped > 0 {
		s.take(kept)
	}
	return dropped
}

// endAt ends the recording with a row, and reports whether nothing ended there yet.
func (s *sheet) endAt(row int) bool {
	if row < 0 || s.flagged(row) {
		return false
	}
	s.Truncated[row] = true
	return true
}

// endAtSeams ends an episode where logs were joined, unless a column says where episodes end.
func (s *sheet) endAtSeams() {
	for _, row := range s.seams {
		if s.o.repairs() && s.o.Jumps != keep && !s.hasTerminals && !s.hasTimeouts && s.episode == nil && s.step == nil {
			s.endAt(row - 1)
		}
	}
}

// markEnds flags the rows after which a column says that another episode begins.
func (s *sheet) markEnds() {
	if s.episode == nil && s.env == nil && s.starts == nil && s.lasts == nil {
		s.endAtStepBreaks()
		return
	}
	for row := range s.rows() {
		next := row + 1
		switch {
		case s.lasts != nil && s.lasts[row] != 0:
			s.endAt(row)
		case next == s.rows():
			if s.episode != nil {
				s.endAt(row)
			}
		case !s.together(row, next) || s.starts != nil && s.starts[next] != 0:
			s.endAt(row)
		}
	}
	s.hasTimeouts = true
	s.endAtStepBreaks()
}

// together reports whether no column puts two rows in different episodes or environments.
func (s *sheet) together(a, b int) bool {
	return (s.episode == nil || s.episode[a] == s.episode[b]) && (s.env == nil || s.env[a] == s.env[b])
}

// checkSuspect doubts a table that is one episode, though a column has the name and the values to mark more.
func (s *sheet) checkSuspect() {
	suspect := s.segment.hints.suspect
	if suspect == nil {
		return
	}
	values, _ := s.values(suspect, false)
	if values != nil {
		s.unused = append(s.unused, suspect.name)
	}
	if n := changes(values); n == 0 || 2*n > len(values) || slices.Contains(s.Truncated[:s.rows()-1], true) {
		return
	}
	key, other := "episode", ""
	if areFlags(values) && 2*sum(values) <= float64(changes(values)+1) {
		key, other = "timeouts", ", or name it with data.terminals if they are true endings, or with data.starts if it marks first rows"
	}
	remedy := fmt.Sprintf("data.%s=%s", key, suspect.name)
	s.note(suspect.name, "is not used, so all rows are one episode; if it marks episodes, set %s%s", remedy, other).
		doubt(s.record, remedy, "data.episode=none")
}
