package data

import (
	"slices"

	"github.com/forage-rl/forage/data/internal/audit"
	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
)

// repair applies the options that change what was read.
func (d *Dataset) repair(plans []*source.Plan, o *source.Options) error {
	if d.ObservationSize == 0 || len(d.Episodes) == 0 {
		return nil
	}
	if slices.Equal(o.NextObservations, []string{source.None}) {
		d.NextObservations = nil // a T+1 layout has filled them
		for i := range d.Episodes {
			d.Episodes[i].HasFinal, d.Sources[d.Episodes[i].source].record.Successors = false, source.Absent
		}
	}
	d.relabelTerminals(o)
	if o.EpisodeLength > 0 {
		d.recut(func(e Episode, row int) bool { return (row-e.Start+1)%o.EpisodeLength == 0 })
		d.relabelTerminals(o) // a piece of joined episodes may now be as long as the time limit
	}
	if o.BadRows == source.Blanks {
		d.drop(d.found(notedCuts))
	}
	// Both are judged against what is usual in the data, which cutting changes.
	for o.BadRows == source.Cut && d.drop(d.found(notedCuts)) {
	}
	for o.Jumps == source.Cut && d.cutAfter(d.found((*audit.Data).Joins)) {
	}
	if len(d.Episodes) == 0 {
		const format = "data.bad_rows=%s leaves no rows; leave out the column that is bad in all of them"
		return about(plans[0].Path, source.Refusal("", format, o.BadRows))
	}
	if err := d.typeActions(plans, o); err != nil {
		return err
	}
	return d.mapActions(o)
}

// notedCuts returns the rows that data.bad_rows drops from a source, and records that as a repair.
func notedCuts(part *audit.Data) []int {
	rows, notes := part.Cuts()
	part.Source.Notes = append(part.Source.Notes, notes...)
	return rows
}

func (d *Dataset) relabelTerminals(o *source.Options) {
	for _, e := range d.Episodes {
		if last := e.End - 1; d.Terminated[last] && (o.Terminals == source.AsTimeouts || e.Len() == o.TimeLimit) {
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
		if piece.End = row + 1; last && (all.is(unfinished) || !d.table().Flagged(row) && !ends(row)) {
			piece.marks |= unfinished
		}
		d.Truncated[row] = d.Truncated[row] || !d.Terminated[row]
		d.Episodes = append(d.Episodes, piece)
		piece.Start, piece.origin, piece.marks = row+1, piece.origin+int32(piece.Len()), 0
	}
}

// cutAfter ends episodes with these rows, and reports whether there are any.
func (d *Dataset) cutAfter(rows []int) bool {
	ends := d.marked(rows)
	d.recut(func(_ Episode, row int) bool { return ends[row] })
	return len(rows) > 0
}

func (d *Dataset) marked(rows []int) []bool {
	marks := make([]bool, len(d.Terminated))
	for _, row := range rows {
		marks[row] = true
	}
	return marks
}

// found gathers the rows that the audit finds in each source.
func (d *Dataset) found(find func(*audit.Data) []int) (rows []int) {
	for part := range d.bySource {
		rows = append(rows, find(part)...)
	}
	return rows
}

// drop removes rows from the table, and reports whether there are any. What came before each is a truncated episode.
func (d *Dataset) drop(rows []int) bool {
	if rows == nil {
		return false
	}
	bad, starts := d.marked(rows), d.marked(nil)
	for _, e := range d.Episodes {
		starts[e.Start] = !e.Resumes()
	}
	d.recut(func(e Episode, row int) bool { return row+1 < e.End && bad[row] != bad[row+1] })
	d.Episodes = slices.DeleteFunc(d.Episodes, func(e Episode) bool { return bad[e.Start] })
	row, lastEnd := 0, 0
	for i, e := range d.Episodes {
		if d.Episodes[i].marks &^= resumes; i > 0 && !slices.Contains(starts[lastEnd:e.Start+1], true) {
			d.Episodes[i].marks |= resumes
		}
		d.Episodes[i].Start, d.Episodes[i].End = row, row+e.Len()
		row, lastEnd = row+e.Len(), e.End
	}
	d.table().Keep(slices.DeleteFunc(table.Indices(len(bad)), func(row int32) bool { return bad[row] }))
	return true
}
