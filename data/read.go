package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A reader fills a table from plans, one after another.
type reader struct {
	*Dataset
	row, origin int       // the next row of the table, and of the source
	block       []float32 // for values that cannot be decoded in place
}

func (r *reader) read(p *plan) error {
	r.origin, p.sums = 0, &sums{rows: p.rows()}
	r.Sources = append(r.Sources, p.Source)
	first := r.row
	for _, g := range p.segments {
		if g.rows() == 0 {
			continue
		}
		if err := r.values(p, &g); err != nil {
			return err
		}
		kept, err := r.episodes(p, &g)
		if err != nil {
			return err
		}
		r.row, r.origin = r.row+kept, r.origin+kept
	}
	if p.statedTerminals > 0 && p.statedTerminals == r.from(len(r.Sources)-1).terminalCount() {
		p.trueTerminals = true
	}
	if err := r.checkPrecision(p, first); err != nil {
		return err
	}
	for _, a := range p.states {
		if err := a.each(func(_ int, x float64) { p.sums.states += x }); err != nil {
			return err
		}
	}
	// The record keeps these for their names, and must not keep a CSV file's values with them.
	for _, a := range slices.Concat(p.observations, p.next, p.actions, p.rewards) {
		a.scan32, a.scan64 = nil, nil
	}
	return nil
}

// trim shortens the table by the rows that were dropped.
func (r *reader) trim() {
	rows := len(r.Terminated)
	if r.row == rows {
		return
	}
	for _, column := range []*[]float32{&r.Observations, &r.NextObservations, &r.Actions, &r.Rewards, &r.AgentRewards} {
		*column = (*column)[:len(*column)/rows*r.row]
	}
	r.Terminated, r.Truncated = r.Terminated[:r.row], r.Truncated[:r.row]
}

func (r *reader) values(p *plan, g *segment) (err error) {
	if g.extraRow {
		p.sums.observations, err = r.withExtraRows(g, p.sums.observations)
	} else {
		p.sums.observations, err = r.fill(r.Observations, g.observations, p.sums.observations)
	}
	if err == nil {
		_, err = r.fill(r.NextObservations, g.next, 0)
	}
	if err == nil {
		p.sums.actions, err = r.fill(r.Actions, g.actions, p.sums.actions)
	}
	if err == nil && r.AgentRewards != nil {
		p.sums.rewards, err = r.fill(r.AgentRewards, column{g.rewards}, p.sums.rewards)
		r.sumRewards(r.row, r.row+g.rows())
	} else if err == nil && g.rewards != nil {
		p.sums.rewards, err = r.fill(r.Rewards, column{g.rewards}, p.sums.rewards)
	}
	return err
}

// fill reads arrays side by side into a column of the table, and adds their values to total.
func (r *reader) fill(table []float32, arrays column, total float64) (float64, error) {
	width := arrays.width()
	rest := table[r.row*width:]
	if len(arrays) == 1 {
		sum, err := arrays[0].scan32(func(n int) (block []float32) {
			block, rest = rest[:n], rest[n:]
			return block
		})
		return total + sum, err
	}
	for _, a := range arrays {
		sum, err := r.byRow(a, func(row int, values []float32) { copy(rest[row*width:], values) })
		if err != nil {
			return 0, err
		}
		rest, total = rest[a.width():], total+sum
	}
	return total, nil
}

// withExtraRows reads T+1 observations an episode: all but the last are observations, and all but
// the first are successors.
func (r *reader) withExtraRows(g *segment, total float64) (float64, error) {
	offset := 0
	for _, a := range g.observations {
		episode, step, row := 0, 0, r.row
		sum, err := r.byRow(a, func(_ int, values []float32) {
			if step > 0 {
				copy(r.successor(row - 1)[offset:], values)
			}
			if step == g.lengths[episode] {
				episode, step = episode+1, 0
				return
			}
			copy(r.observation(row)[offset:], values)
			step, row = step+1, row+1
		})
		if err != nil {
			return 0, err
		}
		offset, total = offset+a.width(), total+sum
	}
	return total, nil
}

func (r *reader) byRow(a *array, visit func(row int, values []float32)) (float64, error) {
	row, width := 0, a.width()
	r.block = r.block[:0]
	flush := func() {
		for values := range slices.Chunk(r.block, width) {
			visit(row, values)
			row++
		}
	}
	sum, err := a.scan32(func(n int) []float32 {
		flush()
		r.block = slices.Grow(r.block[:0], n)[:n]
		return r.block
	})
	if err == nil {
		flush()
	}
	return sum, err
}

// readFlags takes any one whole number for true. It refuses fractions, which may be discounts or
// probabilities, NaN, and a second number, which makes the column a code or a count.
func readFlags(a *array, flags []bool, r role) error {
	if a == nil {
		return nil
	}
	if a.width() > 1 {
		return readTeamFlags(a, flags, r)
	}
	var problem error
	var yes float64
	err := a.each(func(row int, x float64) {
		if x == 0 {
			return
		}
		flags[row], yes = true, cmp.Or(yes, x)
		if (x != math.Trunc(x) || math.IsInf(x, 0) || x != yes) && problem == nil {
			value := fmt.Sprint(x)
			if earlier := fmt.Sprint(yes); earlier != value {
				value += " and an earlier one " + earlier
			}
			p := refusal(a.name, "row %d is %s, but a flag is 0 or 1; repair it, or name another column with data.%s=NAME, or none", row, value, r.key)
			p.Rows, p.Count = []int{row}, 1
			problem = p
		}
	})
	if err != nil {
		return err
	}
	return problem
}

// episodes reads a segment's flags, and cuts it into episodes. It returns the number of rows that they have.
func (r *reader) episodes(p *plan, g *segment) (rows int, err error) {
	s := r.sheet(p, g)
	if err := cmp.Or(readFlags(g.terminals, s.Terminated, terminalsRole), readFlags(g.timeouts, s.Truncated, timeoutsRole)); err != nil {
		return 0, err
	}
	for _, flag := range s.Truncated {
		if flag {
			p.storedTimeouts++
		}
	}
	if !p.flat || g.ends != nil {
		err = s.takeStatedEnds()
	}
	if p.flat && r.ObservationSize > 0 && err == nil {
		err = s.arrange()
	}
	if err != nil {
		return 0, err
	}
	before := len(r.Episodes)
	r.addEpisodes(Episode{
		Start: r.row, End: r.row + s.rows(), HasFinal: p.successors != absent, source: uint16(len(r.Sources) - 1), origin: int32(r.origin),
	}, r.flagged)
	for i := before + 1; len(g.lengths) == 1 && !p.flat && i < len(r.Episodes); i++ {
		r.Episodes[i].marks |= continues
	}
	return s.rows(), nil
}

// takeStatedEnds flags the ends that the layout gives. A flag anywhere else is not an end, except for a
// terminal within an episode's own group: robomimic's "dones" marks every step from the success on.
func (s *sheet) takeStatedEnds() error {
	g, terminated, truncated := s.segment, s.Terminated, s.Truncated
	ends := make([]bool, s.rows())
	if err := readFlags(g.ends, ends, episodeRole); err != nil {
		return err
	}
	last := -1
	for i, length := range g.lengths {
		last += length
		ends[last], terminated[last] = true, terminated[last] || g.terminated != nil && g.terminated[i]
	}
	raw, within := 0, g.name != "" && s.o.repairs() && s.o.Terminals != asTimeouts
	for row, end := range ends {
		if terminated[row] {
			raw++
		}
		if !end && terminated[row] && within {
			end, s.trueTerminals = true, true
			s.note(g.terminals.name, "is set before the end of %s, from step %d; each such step is a terminal", g.name, row).
				repaired("data.terminals=timeouts")
		}
		if !end && s.plan.Layout == "minari" && (terminated[row] || truncated[row]) {
			s.note(timeoutsRole.key, "%s has a flag at step %d, but goes on, so it is not used", g.name, row)
		}
		terminated[row], truncated[row] = end && terminated[row], end && (truncated[row] || !terminated[row])
	}
	if g.ends != nil {
		s.rawTerminals = &raw
	}
	return nil
}

// addEpisodes appends the pieces of a stretch of rows, cut after each row that ends accepts, and
// flags the end of any piece that has no flag.
func (d *Dataset) addEpisodes(all Episode, ends func(row int) bool) {
	pieces := 1
	for row := all.Start; row < all.End-1; row++ {
		if ends(row) {
			pieces++
		}
	}
	d.Episodes = slices.Grow(d.Episodes, pieces)
	piece := all
	piece.marks &^= unfinished
	for row := all.Start; row < all.End; row++ {
		last := row == all.End-1
		if !last && !ends(row) {
			continue
		}
		if piece.End = row + 1; last && (all.is(unfinished) || !d.flagged(row) && !ends(row)) {
			piece.marks |= unfinished
		}
		d.Truncated[row] = d.Truncated[row] || !d.Terminated[row]
		d.Episodes = append(d.Episodes, piece)
		piece.Start, piece.origin, piece.marks = row+1, piece.origin+int32(piece.Len()), 0
	}
}
