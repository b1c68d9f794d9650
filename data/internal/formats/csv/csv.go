// Package csv reads tables of text, however a logger or a spreadsheet saved them.
package csv

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/clock"
	"github.com/forage-rl/forage/data/internal/formats/header"
	"github.com/forage-rl/forage/data/internal/source"
)

func init() { source.Container{Name: "csv", Open: open, Flat: planCSV}.Register() }

func open(p *source.Plan) error {
	file, err := os.Open(p.Path)
	if err != nil {
		return source.WithoutPath(err)
	}
	p.File, p.Layout = p.Path, "csv"
	if p.Store, err = findHeader(file, p.Options); err != nil {
		return errors.Join(err, file.Close())
	}
	return nil
}

// headerRows is how many rows are searched for the names of the columns.
const headerRows = 200

var errUnknownFormat = errors.New("not an HDF5 file, a NumPy archive, or CSV with a row of names above its numbers; check the path")

// A Store is a table of text. It hands out arrays that are empty until read fills them all in
// one pass, so that columns that no one asked for can hold anything.
type Store struct {
	*os.File
	*header.Header
	delimiter  rune
	headerLine int
	columns    []*csvColumn
	hints      []*csvColumn // are read as far as they can be, and decide nothing about a row
}

// findHeader finds the delimiter and the header together: the row with the most names that are usual
// or were chosen, and of those the first with the most text. That passes over titles and units.
func findHeader(file *os.File, o *source.Options) (*Store, error) {
	best, bestScore := &Store{}, 0
	for _, d := range []struct {
		name string
		char rune
	}{{"semicolon", ';'}, {"tab", '\t'}, {"pipe", '|'}, {"comma", ','}} {
		if o.Delimiter != source.Auto && o.Delimiter != d.name {
			continue
		}
		records, err := newRecordReader(file, d.char)
		if err != nil {
			return nil, errUnknownFormat
		}
		candidate, score, numbers := &Store{}, 0, 0
		for rows := 0; rows < headerRows && numbers < 20; rows++ {
			cells, line, err := records.next()
			if err != nil || slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\x00") }) {
				break
			}
			if s := headerScore(cells, o); s > score {
				candidate = &Store{File: file, delimiter: d.char, Header: header.New(headerNames(cells)), headerLine: line}
				score, numbers = s, 0
			} else if count(cells, isNumber) >= 2 {
				numbers++
			}
		}
		if score > bestScore && (numbers > 0 || score > 2*knownName) {
			best, bestScore = candidate, score
		}
	}
	if bestScore == 0 {
		return nil, errUnknownFormat
	}
	return best, nil
}

func count(cells []string, is func(string) bool) (n int) {
	for _, cell := range cells {
		if is(cell) {
			n++
		}
	}
	return n
}

func isGarbled(name string) bool { return strings.Contains(name, header.NotUTF8) }

func headerNames(cells []string) (names []string) {
	for _, cell := range cells {
		names = append(names, strings.ToValidUTF8(cell, header.NotUTF8))
	}
	if name, found := strings.CutPrefix(names[0], "#"); found && name != "" { // as numpy.savetxt writes it
		names[0] = strings.TrimSpace(name)
	}
	return names
}

// knownName is the score of a known name in a header. Any other text scores 1.
const knownName = 1 << 24

func headerScore(cells []string, o *source.Options) int {
	names := headerNames(cells)
	texts := count(names, func(name string) bool { return name != "" && !isNumber(name) })
	if texts < 2 && count(names, isNumber) == 0 || texts == 0 {
		return 0
	}
	chosen := slices.Concat(o.Observations, o.Actions, []string{o.Rewards, o.Terminals, o.Timeouts, o.Episode, o.Time})
	usual := slices.Concat(source.ObservationsRole.Names, source.ActionsRole.Names, source.RewardsRole.Names, source.TerminalsRole.Names, source.EpisodeRole.Names)
	exact, patterns := map[string]bool{}, []string{}
	for _, pattern := range chosen {
		if exact[source.Plain(pattern)] = true; strings.Contains(pattern, "*") {
			patterns = append(patterns, source.Plain(pattern))
		}
	}
	return texts + knownName*count(names, func(name string) bool {
		if name == "" || isNumber(name) {
			return false
		}
		stem, _, _ := header.SplitName(name)
		return slices.Contains(usual, stem) || exact[source.Plain(name)] ||
			slices.ContainsFunc(patterns, func(pattern string) bool { return source.Matches(pattern, source.Plain(name)) })
	})
}

func (s *Store) Array(name string) (*source.Array, error) {
	i, found := s.Find(name)
	if i < 0 || !found {
		return nil, source.Refusal(name, "line %d must give exactly one column this name; rename the others", s.headerLine)
	}
	c := &csvColumn{index: i}
	c.array = source.HeldArray("float64", []int{0}, c.values)
	c.array.Name = name
	s.columns = append(s.columns, c)
	return c.array, nil
}

// planCSV plans a table of text, which means reading it: only then is its length known.
func planCSV(p *source.Plan, root *source.Finder) error {
	s := p.Store.(*Store)
	const advice = "is not UTF-8, so some letters of its names are lost; save the file as CSV UTF-8"
	err := findColumns(p, root, s)
	if !slices.ContainsFunc(s.Names, isGarbled) {
		return err
	}
	if root.Err != nil {
		return fmt.Errorf("line %d %s: %s", s.headerLine, advice, root.Err.Error()) // Wrapped, only the finding would be shown.
	}
	if slices.ContainsFunc(s.columns, func(c *csvColumn) bool { return isGarbled(c.array.Name) }) {
		p.Note("", "line %d %s", s.headerLine, advice)
	}
	return err
}

func findColumns(p *source.Plan, root *source.Finder, s *Store) error {
	o := p.Options
	s.findNumeric()
	g := s.Segment(p, root)
	needed := len(s.columns)
	root.FindHints(&g, o)
	s.columns, s.hints = s.columns[:needed], s.columns[needed:]
	if err := p.Add(root, g); err != nil || g.Observations == nil || g.Actions == nil {
		return err
	}
	p.Unused = slices.DeleteFunc(p.Unused, func(name string) bool { // a garbled one may have been chosen by another spelling
		return isGarbled(name) && slices.ContainsFunc(s.columns, func(c *csvColumn) bool { return s.Names[c.index] == name })
	})
	p.NoteUnused(p.Options, func(name string) bool { return s.Numeric[name] })
	for _, c := range slices.Concat(s.columns, s.hints) {
		if c.isFlag = header.IsFlag(&g, c.array); s.IsLabel(&g, c.array) {
			c.labels = map[string]float64{}
		}
		if isClock, named := header.IsClock(&g, o, c.array); isClock {
			c.isNamed, c.newDates = named, func() *clock.Dates { return clock.NewDates(o.DateOrder) }
		}
	}
	mark, err := s.decimalMark(o.Decimal)
	if err != nil {
		return err
	}
	return s.read(p, mark)
}

// rows calls visit with each row below the header, until it returns an error.
func (s *Store) rows(visit func(cells []string, line int) error) error {
	records, err := newRecordReader(s.File, s.delimiter)
	for last := 0; err == nil; {
		var cells []string
		var line int
		if cells, line, err = records.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot be read after line %d: %w", last, err)
		}
		if last = line; line > s.headerLine {
			err = visit(cells, line)
		}
	}
	return err
}

// findNumeric looks at the first rows, below any line of units. The reading proper reports what is wrong with them.
func (s *Store) findNumeric() {
	const rows = 50
	_ = s.rows(func(cells []string, line int) error {
		for i, cell := range cells[:min(len(cells), len(s.Names))] {
			if !s.Numeric[s.Names[i]] && isNumber(cell) {
				s.Numeric[s.Names[i]] = true
			}
		}
		if line > s.headerLine+rows {
			return io.EOF
		}
		return nil
	})
}

// decimalMark reads on until a number shows the mark, and does not guess where none does.
func (s *Store) decimalMark(chosen string) (mark byte, err error) {
	if mark = map[string]byte{"point": '.', "comma": ','}[chosen]; mark != 0 {
		return mark, nil
	}
	var doubt error
	err = s.rows(func(cells []string, line int) error {
		for _, c := range s.columns {
			if c.index >= len(cells) || c.labels != nil {
				continue
			}
			cell, ambiguous := cells[c.index], false
			if mark, ambiguous = decimalMark(cell); mark != 0 {
				return io.EOF
			}
			// Where commas part the cells, no one groups digits with points.
			if ambiguous && doubt == nil && (s.delimiter != ',' || strings.Contains(cell, ",")) {
				doubt = source.Refusal(c.array.Name, "line %d: %q may be a fraction or thousands; set data.decimal=point or data.decimal=comma", line, cell)
			}
		}
		return nil
	})
	if mark != 0 {
		return mark, nil
	}
	return '.', cmp.Or(err, doubt)
}
