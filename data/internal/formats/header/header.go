// Package header chooses among the named columns of a table, as CSV and Parquet files have them.
package header

import (
	"regexp"
	"slices"

	"github.com/forage-rl/forage/data/internal/hdf5"
	"github.com/forage-rl/forage/data/internal/source"
)

// A Header is the names of a table's columns. It has the methods of a [source.Store] that need no values.
type Header struct {
	Names   []string
	Numeric map[string]bool // the columns that hold numbers

	index map[string]int // of each name, also in its plain spelling; -1 if two columns have it
}

// New indexes the names.
func New(names []string) *Header {
	h := &Header{Names: names, Numeric: map[string]bool{}, index: map[string]int{}}
	for _, spelling := range []func(string) string{source.Plain, func(name string) string { return "=" + name }} {
		for i, name := range names {
			if _, twice := h.index[spelling(name)]; twice {
				i = -1
			}
			h.index[spelling(name)] = i
		}
	}
	return h
}

// NotUTF8 stands for the letters of a name that was saved in another encoding.
const NotUTF8 = "\ufffd"

var beyondASCII = regexp.MustCompile(`[^[:ascii:]]+`)

// Find looks for a name as it is, then in any case, and then with any letters where the file's are lost.
// The index is -1 if several columns have it.
func (h *Header) Find(name string) (i int, found bool) {
	for _, spelling := range []string{"=" + name, source.Plain(name), beyondASCII.ReplaceAllString(source.Plain(name), NotUTF8)} {
		if i, found = h.index[spelling]; found {
			return i, name != ""
		}
	}
	return 0, false
}

func (h *Header) Kind(name string) (hdf5.Kind, error) {
	if _, found := h.Find(name); found {
		return hdf5.Dataset, nil
	}
	return hdf5.Missing, nil
}

func (h *Header) List(string) ([]string, error) {
	return slices.DeleteFunc(slices.Clone(h.Names), func(name string) bool { return name == "" }), nil
}

func (h *Header) Text(string, string) (string, error) { return "", nil }

// Segment finds the columns that the keys choose, or else the usual ones.
func (h *Header) Segment(p *source.Plan, root *source.Finder) source.Segment {
	o := *p.Options
	root.NamesAll = true
	if len(o.Actions) == 0 {
		o.Actions = h.usualActions(p)
	}
	if len(o.Observations) == 0 {
		if o.Observations = h.usualObservations(&o); len(o.NextObservations) == 0 {
			o.NextObservations = h.usualSuccessors(o.Observations, &o)
		}
	}
	g := root.Segment(&o, "")
	g.Episode = root.Single(source.EpisodeRole, o.Episode)
	return g
}

// IsFlag reports whether a column is one of a segment's flags, in which a blank is false.
func IsFlag(g *source.Segment, a *source.Array) bool {
	return slices.Contains([]*source.Array{g.Terminals, g.Timeouts, g.Hints.Starts, g.Hints.Lasts}, a)
}

// IsLabel reports whether a column tells episodes apart. It may hold any text, and a blank repeats the row above.
func (h *Header) IsLabel(g *source.Segment, a *source.Array) bool {
	isText := slices.Contains(g.Hints.Suspects, a) && !h.Numeric[a.Name]
	return isText || slices.Contains([]*source.Array{g.Episode, g.Hints.Env, g.Hints.Trial}, a)
}

// IsClock reports whether a column may hold dates, and whether the user named it, so that it must be readable.
func IsClock(g *source.Segment, o *source.Options, a *source.Array) (is, named bool) {
	return a == g.Hints.Step || a == g.Hints.Time, a == g.Hints.Time || a == g.Hints.Step && o.Step != ""
}
