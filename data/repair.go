package data

import "slices"

// repair applies the options that change what was read.
func (d *Dataset) repair(plans []*plan, o *Options) error {
	if d.ObservationSize == 0 || len(d.Episodes) == 0 {
		return nil
	}
	if slices.Equal(o.NextObservations, []string{none}) {
		d.NextObservations = nil // a T+1 layout has filled them
		for i := range d.Episodes {
			d.Episodes[i].HasFinal, d.Sources[d.Episodes[i].source].successors = false, absent
		}
	}
	d.relabelTerminals(o)
	if o.EpisodeLength > 0 {
		d.recut(func(e Episode, row int) bool { return (row-e.Start+1)%o.EpisodeLength == 0 })
		d.relabelTerminals(o) // a piece of joined episodes may now be as long as the time limit
	}
	// Both are judged against what is usual in the data, which cutting changes.
	for o.BadRows == cut && d.dropBadRows() {
	}
	for o.Jumps == cut && d.cutAtJumps() {
	}
	if len(d.Episodes) == 0 {
		return about(plans[0].Path, refusal("", "data.bad_rows=cut leaves no rows; leave out the column that is bad in all of them"))
	}
	if err := d.typeActions(plans, o); err != nil {
		return err
	}
	return d.mapActions(o)
}

func (d *Dataset) relabelTerminals(o *Options) {
	for _, e := range d.Episodes {
		if last := e.End - 1; d.Terminated[last] && (o.Terminals == asTimeouts || e.Len() == o.TimeLimit) {
			d.Terminated[last], d.Truncated[last] = false, true
		}
	}
}

// recut ends episodes after the rows that ends accepts.
func (d *Dataset) recut(ends func(e Episode, row int) bool) {
	episodes := d.Episodes
	d.Episodes = nil
	for _, e := range episodes {
		d.addEpisodes(e, func(row int) bool { return ends(e, row) })
	}
}

// marked gathers rows from each source, and reports whether there were any.
func (d *Dataset) marked(find func(source *Dataset) []int) (marks []bool, found bool) {
	marks = make([]bool, len(d.Terminated))
	for i := range d.Sources {
		if source := d.from(i); len(source.Episodes) > 0 {
			for _, row := range find(source) {
				marks[row], found = true, true
			}
		}
	}
	return marks, found
}

func (d *Dataset) cutAtJumps() bool {
	jumps, found := d.marked(func(source *Dataset) []int {
		m := source.motion()
		return append(source.disagreeingSuccessors(m), source.jumps(m)...)
	})
	d.recut(func(_ Episode, row int) bool { return jumps[row] })
	return found
}

// dropBadRows removes rows from the table. What came before each is a truncated episode.
func (d *Dataset) dropBadRows() bool {
	bad, found := d.marked(func(source *Dataset) (rows []int) {
		for _, f := range source.badValues() {
			if !f.event {
				rows = append(rows, f.rows...)
			}
		}
		if !source.Sources[source.Episodes[0].source].judged {
			rows = append(rows, source.blankTail()...)
		}
		return rows
	})
	if !found {
		return false
	}
	d.recut(func(e Episode, row int) bool { return row+1 < e.End && bad[row] != bad[row+1] })
	d.Episodes = slices.DeleteFunc(d.Episodes, func(e Episode) bool { return bad[e.Start] })
	row := 0
	for i, e := range d.Episodes {
		d.Episodes[i].Start, d.Episodes[i].End = row, row+e.Len()
		row += e.Len()
	}
	d.Observations, d.NextObservations = without(d.Observations, bad), without(d.NextObservations, bad)
	d.Actions, d.Rewards = without(d.Actions, bad), without(d.Rewards, bad)
	d.AgentRewards = without(d.AgentRewards, bad)
	d.Terminated, d.Truncated = without(d.Terminated, bad), without(d.Truncated, bad)
	return true
}

// without closes a column up over the marked rows, in place.
func without[T any](column []T, marks []bool) []T {
	kept, width := column[:0], len(column)/len(marks)
	for row, marked := range marks {
		if !marked {
			kept = append(kept, rowOf(column, row, width)...)
		}
	}
	return kept
}
