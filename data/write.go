package data

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/hdf5"
	"github.com/forage-rl/forage/internal/atomicfile"
)

// WriteD4RL writes the episodes as one flat HDF5 file, whole or not at all, in place of any that
// is there. Named parts become arrays in a group, such as observations/speed.
//
// The file has next_observations if the dataset has. It then needs a successor for every row, so
// an episode from a source without them loses its last row, unless that is terminal.
func (d *Dataset) WriteD4RL(path string) error {
	if d.NextObservations != nil {
		d = d.withFinals()
	}
	return d.writeFile(path, func(w *writer) {
		w.parts("observations", w.gather(d.Observations, d.ObservationSize), d.ObservationSize, d.ObservationParts)
		if d.NextObservations != nil {
			w.parts("next_observations", w.gather(d.NextObservations, d.ObservationSize), d.ObservationSize, d.ObservationParts)
		}
		w.actions("actions", w.gather(d.Actions, d.ActionSize))
		if d.Rewards != nil {
			put(w, "rewards", w.gather(d.Rewards, 1))
		}
		terminals, timeouts := d.endings(d.Episodes)
		put(w, "terminals", terminals)
		put(w, "timeouts", timeouts)
		w.try(func() error {
			// The values alone would not say how many choices there are, or that whole numbers are amounts.
			return w.file.SetText("", choicesAttribute, fmt.Sprint(d.Choices))
		})
	})
}

// Attributes that keep, in files that we write, what the layouts have no place for.
const (
	choicesAttribute = "forage_action_choices" // of the root; 0 for continuous actions
	partsAttribute   = "forage_parts"          // of a group; its parts in order, one a line
)

// withFinals returns the usable rows of each episode.
func (d *Dataset) withFinals() *Dataset {
	usable := d.Filter(func(e Episode) bool { return d.usableEnd(e) > e.Start })
	for i, e := range usable.Episodes {
		usable.Episodes[i].End = d.usableEnd(e)
	}
	return usable
}

// endings returns the flags of some episodes' rows, in which every episode's last row has one.
func (d *Dataset) endings(episodes []Episode) (terminals, timeouts []bool) {
	for _, e := range episodes {
		terminals, timeouts = append(terminals, d.Terminated[e.Start:e.End]...), append(timeouts, d.Truncated[e.Start:e.End]...)
		timeouts[len(timeouts)-1] = d.Truncated[e.End-1] || !d.Terminated[e.End-1]
	}
	return terminals, timeouts
}

// A writer fills an HDF5 file. It keeps its first error, and then does nothing.
type writer struct {
	*Dataset
	file *hdf5.File
	err  error
}

func (d *Dataset) writeFile(path string, fill func(w *writer)) error {
	if len(d.Episodes) == 0 {
		return fmt.Errorf("%s: there are no episodes to write", path)
	}
	return atomicfile.WritePath(path, func(temp string) error {
		file, err := hdf5.Create(temp)
		if err != nil {
			return err
		}
		w := &writer{Dataset: d, file: file}
		fill(w)
		return cmp.Or(w.err, file.Close())
	})
}

func (w *writer) try(set func() error) {
	if w.err == nil {
		w.err = set()
	}
}

func put[T bool | int64 | float32](w *writer, name string, values []T, rowShape ...int) {
	rows := len(values)
	for _, size := range rowShape {
		rows /= size
	}
	w.try(func() error { return hdf5.Write(w.file, name, values, append([]int{rows}, rowShape...)...) })
}

// gather returns a column without the rows that are in no episode.
func (w *writer) gather(column []float32, width int) []float32 {
	if w.Len()*width == len(column) {
		return column
	}
	values := make([]float32, 0, w.Len()*width)
	for _, e := range w.Episodes {
		values = append(values, column[e.Start*width:e.End*width]...)
	}
	return values
}

func (w *writer) parts(name string, values []float32, width int, parts []Part) {
	if parts == nil {
		put(w, name, values, width)
		return
	}
	var names []string
	offset := 0
	for _, part := range parts {
		if slices.ContainsFunc(strings.Split(part.Name, "/"), func(s string) bool { return s == "" || s == "." }) || strings.ContainsAny(part.Name, "\n\x00") {
			w.err = cmp.Or(w.err, fmt.Errorf("%q cannot name an array; rename that column", part.Name))
		}
		own := make([]float32, 0, len(values)/width*part.Size)
		for row := range slices.Chunk(values, width) {
			own = append(own, row[offset:offset+part.Size]...)
		}
		put(w, name+"/"+part.Name, own, part.Size)
		names, offset = append(names, part.Name), offset+part.Size
	}
	w.try(func() error { return w.file.SetText(name, partsAttribute, strings.Join(names, "\n")) })
}

func (w *writer) actions(name string, values []float32) {
	if w.Choices == 0 {
		w.parts(name, values, w.ActionSize, w.ActionParts)
		return
	}
	indices := make([]int64, len(values))
	for i, x := range values {
		if indices[i] = int64(x); !isIndex(x, w.Choices) {
			w.err = cmp.Or(w.err, fmt.Errorf("the action %v is not one of the %d choices", x, w.Choices))
		}
	}
	put(w, name, indices)
}
