package owner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/internal/atomicfile"
)

// position is a checkpoint's place in the logs.
type position struct {
	step int64
	rows int
}

// logs writes metrics.csv and the TensorBoard events. The CSV is the record: at each start, and
// after a failed write, the events are made again from it.
type logs struct {
	dir         string
	options     Options
	csv, events *os.File // Either is nil if it is not written.
	names       []string // The columns.
	rows        int
	step        int64 // No row may come before it.

	last        folder.Row // The newest row, which the same step may add to.
	lastAt, end int64      // Where it lies in the CSV.
	lastSynced  bool       // A checkpoint may count on it, so it must not be changed in place.

	failure   error // Of a write. Until sync repairs the files, rows wait in unwritten.
	unwritten []folder.Row
}

// Log adds values to the row of step in metrics.csv, and to the TensorBoard events. Steps never go
// down. Rows may differ in their names; within a row, a name keeps its first value.
//
// Readers see the row at once, but Log does not wait for the disk. If a write fails, the caller may
// go on: rows are held in memory, and the next checkpoint writes them or fails.
func (d *Dir) Log(step int64, values map[string]float64) error {
	// Checking the claim is a round trip on a network file system, and a fresh one cannot be lost.
	if d.log == nil || !d.claim.Fresh() {
		if err := d.writable(); err != nil {
			return err
		}
	}
	return d.log.add(step, values)
}

// openLogs cuts the logs back to a checkpoint, or starts them if there is none.
func openLogs(dir string, from *position, options Options) (*logs, error) {
	l, m := &logs{dir: dir, options: options}, &folder.Metrics{}
	if err := os.Rename(folder.RowsPath(dir), l.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if from != nil {
		var err error
		if m, _, err = folder.ReadMetrics(dir, nil); err != nil {
			return nil, err
		}
		l.step = from.step
		m.Rows = slices.DeleteFunc(m.Rows, func(row folder.Row) bool { return row.Step > from.step })
		// Later columns go too, to come back in the order of an unbroken run's.
		l.names = slices.DeleteFunc(m.Names, func(name string) bool {
			return !slices.ContainsFunc(m.Rows, func(row folder.Row) bool { _, ok := row.Values[name]; return ok })
		})
		if lost := from.rows - len(m.Rows); lost > 0 {
			options.Warn(fmt.Sprintf("%s has lost %d of its %d rows; the run continues without them", l.path(), lost, from.rows))
		}
	}
	if err := l.rewrite(m.Rows); err != nil {
		_ = l.close()
		return nil, err
	}
	return l, nil
}

func (l *logs) path() string {
	if l.options.NoCSV {
		return filepath.Join(l.dir, folder.RowsFile)
	}
	return filepath.Join(l.dir, folder.MetricsFile)
}

func (l *logs) off() bool { return l.options.NoCSV && l.options.NoEvents }

func (l *logs) advance(step int64) error {
	if step < l.step {
		return fmt.Errorf("step %d comes after step %d, but steps must not go down", step, l.step)
	}
	l.step = step
	return nil
}

func (l *logs) add(step int64, values map[string]float64) error {
	if err := l.advance(step); err != nil || l.off() {
		return err
	}
	sameStep := l.last.Values != nil && step == l.last.Step
	added := folder.Row{Step: step, Values: make(map[string]float64, len(values))}
	var newNames []string
	for name, value := range values {
		if !slices.Contains(l.names, name) {
			if err := folder.CheckName(name); err != nil {
				return err
			}
			newNames = append(newNames, name)
		}
		if _, logged := l.last.Values[name]; !sameStep || !logged {
			added.Values[name] = value
		}
	}
	if len(added.Values) == 0 {
		return l.failure
	}
	slices.Sort(newNames)
	l.names = append(l.names, newNames...)
	if sameStep {
		maps.Copy(l.last.Values, added.Values)
	} else {
		l.last, l.lastAt, l.lastSynced = added, l.end, false
	}
	if l.failure == nil {
		l.failure = l.write(added, len(newNames) > 0 || l.lastSynced)
	}
	if l.failure != nil {
		l.unwritten = withRow(l.unwritten, l.last)
	}
	return l.failure
}

// write puts the last row in the CSV, and what was just added to it in the events.
func (l *logs) write(added folder.Row, wholeFile bool) error {
	if wholeFile {
		m, _, err := folder.ReadMetrics(l.dir, nil)
		if err != nil {
			return err
		}
		if err := l.writeCSV(withRow(m.Rows, l.last)); err != nil {
			return err
		}
	} else {
		// A row only grows, so it covers its earlier self.
		line := folder.AppendRow(nil, l.names, l.last)
		if _, err := l.csv.WriteAt(line, l.lastAt); err != nil {
			return err
		}
		if l.lastAt == l.end {
			l.rows++
		}
		l.end = l.lastAt + int64(len(line))
	}
	if l.options.NoEvents {
		return nil
	}
	_, err := l.events.Write(appendScalars(nil, wallTime(), l.names, added))
	return err
}

// withRow puts row at the end of rows, in place of any from its step on.
func withRow(rows []folder.Row, row folder.Row) []folder.Row {
	for len(rows) > 0 && rows[len(rows)-1].Step >= row.Step {
		rows = rows[:len(rows)-1]
	}
	return append(rows, row)
}

// sync makes every row so far durable.
func (l *logs) sync() error {
	if l.failure == nil {
		l.failure = l.each((*os.File).Sync)
		l.lastSynced = true
		return l.failure
	}
	m, _, err := folder.ReadMetrics(l.dir, nil)
	if err != nil {
		return err
	}
	for _, row := range l.unwritten {
		m.Rows = withRow(m.Rows, row)
	}
	if err := l.rewrite(m.Rows); err != nil {
		return err
	}
	l.failure, l.unwritten = nil, nil
	return nil
}

// rewrite replaces both logs.
func (l *logs) rewrite(rows []folder.Row) error {
	if l.off() && len(rows) == 0 {
		return nil
	}
	if err := l.writeCSV(rows); err != nil || l.options.NoEvents {
		return err
	}
	return l.writeEvents(rows)
}

// writeCSV replaces metrics.csv.
func (l *logs) writeCSV(rows []folder.Row) error {
	text := folder.AppendHeader(nil, l.names)
	last, lastAt := folder.Row{}, len(text)
	for _, row := range rows {
		last, lastAt = row, len(text)
		text = folder.AppendRow(text, l.names, row)
	}
	if err := replace(&l.csv, l.path(), text, 0); err != nil {
		return err
	}
	l.rows, l.last, l.lastAt, l.end, l.lastSynced = len(rows), last, int64(lastAt), int64(len(text)), true
	return nil
}

// writeEvents replaces the event files by one. It has a later name, because a TensorBoard that is
// open would not read a changed file again.
func (l *logs) writeEvents(rows []folder.Row) error {
	old, err := folder.Numbered(l.dir, folder.EventsName)
	if err != nil {
		return err
	}
	times, stamp := map[int64]float64{}, time.Now().Unix()
	for _, file := range old {
		readWallTimes(file.Path, times)
		stamp = max(stamp, file.Step+1)
	}
	when, ok := times[0]
	if !ok {
		when = wallTime()
	}
	data := appendEventsHeader(nil, when)
	for _, row := range rows {
		when = max(when, times[row.Step])
		data = appendScalars(data, when, l.names, row)
	}
	err = replace(&l.events, filepath.Join(l.dir, fmt.Sprintf(folder.EventsName, stamp)), data, os.O_APPEND)
	for ; err == nil && len(old) > 0; old = old[1:] {
		err = remove(old[0].Path)
	}
	return err
}

// replace writes a file whole, and opens it in place of *file.
func replace(file **os.File, path string, data []byte, flag int) error {
	if err := atomicfile.WriteFile(path, data); err != nil {
		return err
	}
	opened, err := os.OpenFile(path, os.O_WRONLY|flag, 0)
	if err != nil {
		return err
	}
	_ = (*file).Close() // Nothing in the old one counts any more, and closing nil is harmless.
	*file = opened
	return nil
}

func (l *logs) each(f func(*os.File) error) (err error) {
	for _, file := range []*os.File{l.csv, l.events} {
		if file != nil {
			err = cmp.Or(err, f(file))
		}
	}
	return err
}

func (l *logs) close() error { return l.each((*os.File).Close) }
