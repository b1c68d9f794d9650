package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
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
	for _, g := range p.segments {
		if g.rows() == 0 {
			continue
		}
		if err := r.values(p, &g); err != nil {
			return err
		}
		if err := r.episodes(p, &g); err != nil {
			return err
		}
		r.row, r.origin = r.row+g.rows(), r.origin+g.rows()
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

// episodes reads a segment's flags, and cuts it into episodes.
func (r *reader) episodes(p *plan, g *segment) error {
	all := Episode{Start: r.row, End: r.row + g.rows(), HasFinal: p.successors != absent, source: len(r.Sources) - 1, origin: r.origin}
	terminated, truncated := r.Terminated[all.Start:all.End], r.Truncated[all.Start:all.End]
	if err := readFlags(g.terminals, terminated, terminalsRole); err != nil {
		return err
	}
	if err := readFlags(g.timeouts, truncated, timeoutsRole); err != nil {
		return err
	}
	if g.lengths == nil && g.ends == nil {
		err := r.markChanges(p, g.episode, all)
		r.addEpisodes(all, r.flagged)
		return err
	}

	// The layout says where episodes end, and a flag anywhere else is not an end.
	ends := make([]bool, g.rows())
	if err := readFlags(g.ends, ends, episodeRole); err != nil {
		return err
	}
	last := -1
	for i, length := range g.lengths {
		last += length
		ends[last], terminated[last] = true, terminated[last] || g.terminated != nil && g.terminated[i]
	}
	raw := 0
	for row, end := range ends {
		if terminated[row] {
			raw++
		}
		if !end && p.Layout == "minari" && (terminated[row] || truncated[row]) {
			p.note(terminalsRole.key, "%s has a flag at step %d, before its end; only an episode's last flags are used", g.name, row)
		}
		terminated[row], truncated[row] = end && terminated[row], end && (truncated[row] || !terminated[row])
	}
	if g.ends != nil {
		p.rawTerminals = &raw
	}
	r.addEpisodes(all, r.flagged)
	return nil
}

// markChanges flags each row after which the episode column changes, and the last one.
func (r *reader) markChanges(p *plan, episode *array, all Episode) error {
	if episode == nil {
		return nil
	}
	mark := func(row int) { r.Truncated[row] = r.Truncated[row] || !r.Terminated[row] }
	mark(all.End - 1)
	var previous float64
	var problem error
	seen, changes, coarse := map[float64]bool{}, 0, false
	err := episode.each(func(row int, id float64) {
		if math.IsNaN(id) && problem == nil {
			problem = refusal(episode.name, "row %d names no episode; fill it in", row)
		}
		if row > 0 && id != previous && problem == nil {
			mark(all.Start + row - 1)
			seen[id], changes = true, changes+1
		}
		if previous = id; math.Abs(id) > 1<<53 && strings.HasSuffix(episode.dtype, "int64") {
			coarse = true
		}
	})
	if coarse {
		p.note(episode.name, "has ids above 2^53, of which close ones cannot be told apart, so episodes may be joined; number them from 0")
	}
	if changes > 2*len(seen) && 2*changes > all.Len() {
		p.note(episode.name, "changes %d times among %d values, so episodes are interleaved and each is cut to bits; sort the rows by episode", changes, len(seen))
	}
	if err != nil {
		return err
	}
	return problem
}

// addEpisodes appends the pieces of a stretch of rows, cut after each row that ends accepts, and
// flags the end of any piece that has no flag.
func (d *Dataset) addEpisodes(all Episode, ends func(row int) bool) {
	piece := all
	for row := all.Start; row < all.End; row++ {
		last := row == all.End-1
		if !last && !ends(row) {
			continue
		}
		piece.End, piece.unfinished = row+1, last && (all.unfinished || !d.flagged(row) && !ends(row))
		d.Truncated[row] = d.Truncated[row] || !d.Terminated[row]
		d.Episodes = append(d.Episodes, piece)
		piece.Start, piece.origin = row+1, piece.origin+piece.Len()
	}
}
