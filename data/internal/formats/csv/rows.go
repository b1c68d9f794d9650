package csv

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/data/internal/clock"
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
	labels map[string]float64 // numbers the episodes, whose names may be any text
	last   float64
	blocks [][]float64

	// A column of steps or times may hold dates, which its first cell that is not blank shows.
	isNamed  bool // by the user, so it must be readable
	newDates func() *clock.Dates
	dates    *clock.Dates
	blanks   int
}

// historianStates are what a plant historian exports in place of a reading. Outside a column of numbers they are ordinary words.
var historianStates = []string{
	"bad", "bad input", "bad data", "bad quality", "i/o timeout", "no data", "no sample", "comm fail", "not connect", "scan off", "scan timeout",
	"shutdown", "intf shut", "pt created", "configure", "calc failed", "out of serv", "over range", "under range", "arc off-line",
}

// parse reads a cell. People leave a flag blank for false, and name an episode only where it starts.
func (c *csvColumn) parse(cell string, mark byte) (x float64, ok bool) {
	switch {
	case cell == "" && c.labels != nil:
		return c.last, true
	case cell == "" && c.isFlag:
		return 0, true
	case c.labels == nil:
		if x, ok = parseNumber(cell, mark); !ok && slices.Contains(historianStates, strings.ToLower(cell)) {
			x, ok = math.NaN(), true
		}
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

// addHint adds a cell's value. A column that the user did not name is NaN from the first cell on that has none.
func (c *csvColumn) addHint(cells []string, mark byte) (ok bool) {
	cell := ""
	if c.index < len(cells) {
		cell = cells[c.index]
	}
	if math.IsNaN(c.last) && !c.isNamed {
		c.add(c.last)
		return true
	}
	if c.dates != nil {
		return c.addDate(cell)
	}
	x, ok := c.parse(cell, mark)
	if !ok && c.newDates != nil && c.array.Shape[0] == c.blanks {
		c.dates, c.blocks, c.array.Dates = c.newDates(), nil, true
		for range c.blanks {
			c.dates.Add("")
		}
		return c.addDate(cell)
	}
	if !ok {
		x = math.NaN()
	}
	if math.IsNaN(x) {
		c.blanks++
	}
	c.add(x)
	return ok || !c.isNamed
}

func (c *csvColumn) addDate(cell string) (ok bool) {
	if x, isWord := words[strings.ToLower(cell)]; isWord && math.IsNaN(x) {
		cell = ""
	}
	c.array.Shape[0]++
	return c.dates.Add(cell) || !c.isNamed
}

// values returns what was read.
func (c *csvColumn) values() ([][]float64, error) {
	if c.dates == nil {
		return c.blocks, nil
	}
	times, err := c.dates.Times()
	switch {
	case times == nil:
		return nil, source.Refusal(c.array.Name, "has text that is no date")
	case err != nil && c.isNamed:
		return nil, source.Refusal(c.array.Name, "%v", err)
	}
	return [][]float64{times}, nil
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
	n := len(s.Names)
	for n > 0 && s.Names[n-1] == "" {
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
		return strings.HasPrefix(cells[0], "# ") && s.Names[0] != "#", ""
	}
	switch filled := count(cells, func(cell string) bool { return cell != "" }); {
	case slices.Equal(headerNames(cells), s.Names):
		return true, namesAgain
	case strings.HasPrefix(label, "#") && !isNumber(label):
		return true, ""
	case first && count(cells, isNumber) == 0: // units
		return true, ""
	case filled == 1 && len(cells) < len(s.Names) && !isNumber(label):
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
			if !c.addHint(cells, mark) {
				return c.unreadable(cells[c.index], len(lines), line, mark)
			}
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
	if c.newDates != nil {
		advice = clock.Unreadable
	} else if c.isFlag {
		advice = "is not a flag, such as 0, 1, TRUE or False; repair it, or name another column with data.terminals or data.timeouts"
	} else if isNumber(cell) {
		advice = fmt.Sprintf("does not have the decimal mark %q of the other numbers; repair it, or set data.decimal", mark)
	}
	return source.Refusal(c.array.Name, "row %d (line %d): %.40q %s", row, line, cell, advice).At(row, 1)
}
