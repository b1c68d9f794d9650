package csv

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
)

// csvBlock is how many values of a column are kept together. Blocks are never regrown or copied.
const csvBlock = 1 << 12

// A csvColumn is one column that is wanted, and its values.
type csvColumn struct {
	array  *source.Array
	index  int
	isFlag bool
	isTime bool
	layout int                // of the dates, in dateLayouts
	labels map[string]float64 // numbers the episodes, whose names may be any text
	last   float64
	blocks [][]float64
}

// parse reads a cell. People leave a flag blank for false, and name an episode only where it starts.
func (c *csvColumn) parse(cell string, mark byte) (x float64, ok bool) {
	switch {
	case cell == "" && c.labels != nil:
		return c.last, true
	case cell == "" && c.isFlag:
		return 0, true
	case c.labels == nil:
		x, ok = parseNumber(cell, mark)
		return x, ok && (!c.isFlag || table.IsFinite(x) && x == math.Trunc(x))
	}
	// Whole numbers stand for themselves, and need no memory.
	if cell[0] >= '1' && cell[0] <= '9' {
		if n, err := strconv.ParseUint(cell, 10, 52); err == nil {
			return float64(n), true
		}
	}
	if x, ok = c.labels[cell]; !ok {
		x = float64(len(c.labels)) + 0.5
		c.labels[strings.Clone(cell)] = x
	}
	return x, true
}

// dateLayouts are for putting rows in order, which a day that is taken for a month seldom upsets.
var dateLayouts = func() (layouts []string) {
	for _, day := range []string{"2006-01-02", "2006/1/2", "2.1.2006", "1/2/2006", "2/1/2006"} {
		for _, clock := range []string{" 15:04:05", "T15:04:05", "T15:04:05Z07:00", " 15:04:05Z07:00", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM", ""} {
			layouts = append(layouts, day+clock)
		}
	}
	return layouts
}()

// addHint adds a cell's value, or NaN from the first cell on that has none.
func (c *csvColumn) addHint(cells []string, mark byte) {
	cell := ""
	if c.index < len(cells) {
		cell = cells[c.index]
	}
	x, ok := c.last, math.IsNaN(c.last)
	if !ok && !c.array.Dates {
		x, ok = c.parse(cell, mark)
	}
	for i := 0; !ok && c.isTime && i < len(dateLayouts); i++ {
		layout := (c.layout + i) % len(dateLayouts)
		if t, err := time.Parse(dateLayouts[layout], cell); err == nil {
			x, ok, c.layout, c.array.Dates = float64(t.UnixMicro()), true, layout, true
		}
	}
	if !ok {
		x = math.NaN()
	}
	c.add(x)
}

func (c *csvColumn) add(x float64) {
	if c.array.Shape[0]%csvBlock == 0 {
		c.blocks = append(c.blocks, make([]float64, 0, min(csvBlock, c.array.Shape[0])))
	}
	block := &c.blocks[len(c.blocks)-1]
	*block, c.last = append(*block, x), x
	c.array.Shape[0]++
}

var (
	totalsLabel = regexp.MustCompile(`(?i)^((grand|sub) ?)?(totals?|sum|summe|gesamt|(mean|average)):?$`)
	wordAlone   = regexp.MustCompile(`^\pL+$`)
)

// Steps is [csvStore.rows] without the rows that are remarks, of which it warns where they may matter.
func (s *Store) Steps(p *source.Plan, visit func(cells []string, line int) error) error {
	steps := 0
	var above, leftOut []string // the last step's cells, and why each row was left out
	err := s.rows(func(cells []string, line int) error {
		for _, cell := range cells {
			if strings.Contains(cell, "\n") && strings.Count(cell, string(s.delimiter)) >= s.named()-1 {
				return fmt.Errorf("line %d: a quotation mark is never closed, and swallows the rows below; close or remove it", line)
			}
		}
		remark, why := s.isRemark(cells, above)
		if !remark {
			above, steps = append(above[:0], cells...), steps+1
			return visit(cells, line)
		}
		if why == namesAgain {
			p.Seams = append(p.Seams, steps)
		}
		if why != "" {
			leftOut = append(leftOut, fmt.Sprintf("line %d %s", line, why))
		}
		return nil
	})
	if leftOut != nil {
		p.Note("", "rows are left out: %s; remove such lines to be sure", source.Listed(leftOut)).Repaired = true
	}
	return err
}

const namesAgain = "repeats the names, as where logs were joined"

// named returns the number of columns up to the last that has a name.
func (s *Store) named() int {
	n := len(s.names)
	for n > 0 && s.names[n-1] == "" {
		n--
	}
	return n
}

// isRemark reports whether a row is no step, and why, if that deserves a warning.
func (s *Store) isRemark(cells, above []string) (remark bool, why string) {
	at, first := slices.IndexFunc(cells, func(cell string) bool { return cell != "" }), above == nil
	label := cells[at]
	if c := label[0]; c >= '0' && c <= '9' && !first {
		return false, ""
	}
	isText := func(c *csvColumn) bool {
		return c.labels != nil || c.index >= len(cells) || !isNumber(cells[c.index])
	}
	if match := totalsLabel.FindStringSubmatch(label); match != nil {
		// In a column of words, such as low, average and high, that one is just another.
		isWord := match[4] != "" && (first || at < len(above) && wordAlone.MatchString(above[at])) &&
			!slices.ContainsFunc(s.columns, func(c *csvColumn) bool { return c.index == at })
		if !isWord {
			return true, "holds totals"
		}
	}
	if slices.ContainsFunc(s.columns, func(c *csvColumn) bool { return !isText(c) }) {
		// A row that was commented out has numbers, but so has one whose first cell is #N/A or #7.
		return strings.HasPrefix(cells[0], "# ") && s.names[0] != "#", ""
	}
	switch filled := count(cells, func(cell string) bool { return cell != "" }); {
	case slices.Equal(headerNames(cells), s.names):
		return true, namesAgain
	case strings.HasPrefix(label, "#") && !isNumber(label):
		return true, ""
	case first && count(cells, isNumber) == 0: // units
		return true, ""
	case filled == 1 && len(cells) < len(s.names) && !isNumber(label):
		return true, "is text alone"
	}
	return false, ""
}

// read fills the wanted columns.
func (s *Store) read(p *source.Plan, mark byte) error {
	var lines []int32
	needed := 0 // cells that a row must have: up to the last that is wanted, or that has held a number
	for _, c := range s.columns {
		needed = max(needed, c.index+1)
	}
	named := s.named()
	err := s.Steps(p, func(cells []string, line int) error {
		for i := needed; lines == nil && i < min(named, len(cells)); i++ {
			if isNumber(cells[i]) {
				needed = i + 1
			}
		}
		if len(cells) < needed || len(cells) > named && count(cells[named:], func(cell string) bool { return cell != "" }) > 0 {
			return fmt.Errorf("line %d has %d cells, but line %d names %d columns; repair or remove the line, "+
				"and quote any cell that has %q in it", line, len(cells), s.headerLine, named, s.delimiter)
		}
		for _, c := range s.columns {
			x, ok := c.parse(cells[c.index], mark)
			if !ok {
				return c.unreadable(cells[c.index], len(lines), line, mark)
			}
			c.add(x)
		}
		for _, c := range s.hints {
			c.addHint(cells, mark)
		}
		lines = append(lines, int32(line))
		// Room is asked for a stretch at a time, since a compressed file does not tell its size.
		const stretch = 1 << 24
		if len(lines)%(1+stretch/len(s.columns)) == 0 {
			if err := table.RequireMemory(float64(16*stretch + 4*len(lines)*len(s.columns))); err != nil {
				return fmt.Errorf("the rows after line %d %w", line, err)
			}
		}
		return nil
	})
	p.Place = func(row int) string { return fmt.Sprint("line ", lines[row]) }
	return err
}

func (c *csvColumn) unreadable(cell string, row, line int, mark byte) error {
	advice := "is not a number; repair it, or choose other columns with data.observations and data.actions"
	if c.isFlag {
		advice = "is not a flag, such as 0, 1, TRUE or False; repair it, or name another column with data.terminals or data.timeouts"
	} else if isNumber(cell) {
		advice = fmt.Sprintf("does not have the decimal mark %q of the other numbers; repair it, or set data.decimal", mark)
	}
	return source.Refusal(c.array.Name, "row %d (line %d): %.40q %s", row, line, cell, advice).At(row, 1)
}
