package parquet

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/forage-rl/forage/data/internal/clock"
	"github.com/forage-rl/forage/data/internal/formats/csv"
	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
)

// A column is one that is wanted, and what it is wanted for.
type column struct {
	array       *source.Array
	leaf        *parquet.Column
	number      func(parquet.Value) float64 // nil for text
	rows, width int

	isFlag, isLabel, isClock, isNamed bool
	dateOrder                         string
}

func newColumn(name string, leaf *parquet.Column, rows int) (*column, error) {
	c := &column{leaf: leaf, number: numberIn(leaf), rows: rows, width: 1}
	// Whole numbers are float64, as in a CSV file: their type is a table's guess, and does not make them choices.
	c.array = &source.Array{Name: name, Shape: []int{rows}, Type: "float64", Dates: isTime(leaf)}
	if leaf.Type().Kind() == parquet.Float {
		c.array.Type = "float32"
	}
	c.array.Scan32 = func(into func(int) []float32) (float64, error) { return scan(c, into) }
	c.array.Scan64 = func(into func(int) []float64) (float64, error) { return scan(c, into) }
	if leaf.MaxRepetitionLevel() == 0 {
		return c, nil
	}
	err := c.eachRow(func(_ int, values []parquet.Value) error {
		if c.width = len(values); isMissing(values) {
			return nil
		}
		return io.EOF
	})
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if c.width > 1 {
		c.array.Shape = append(c.array.Shape, c.width)
	}
	return c, err
}

// isMissing reports whether a row is one null, which stands for a whole list too.
func isMissing(values []parquet.Value) bool { return len(values) == 1 && values[0].IsNull() }

// eachRow calls visit with the values of each row, until that returns an error.
func (c *column) eachRow(visit func(row int, values []parquet.Value) error) error {
	var current []parquet.Value
	var stopped error
	row := 0
	finish := func() {
		if row < c.rows && stopped == nil {
			stopped = visit(row, current)
		}
		row, current = row+1, current[:0]
	}
	err := c.eachValue(func(v parquet.Value) bool {
		if v.RepetitionLevel() == 0 && len(current) > 0 {
			finish()
		}
		current = append(current, v.Clone())
		return stopped == nil && len(current) <= source.MaxWidth
	})
	if err == nil && len(current) > 0 {
		finish()
	}
	if stopped != nil {
		return stopped
	}
	return c.checkEnd(row, err)
}

// checkEnd says what is wrong if reading ended at a row, perhaps with an error.
func (c *column) checkEnd(row int, err error) error {
	switch {
	case err != nil:
		return source.Refusal(c.array.Name, "cannot be read after row %d (%v); the file is damaged, so copy it again", row, err)
	case row != c.rows:
		return source.Refusal(c.array.Name, "has %d rows, but the file claims %d; it is damaged, so copy it again", row, c.rows)
	}
	return nil
}

func (c *column) eachValue(yield func(parquet.Value) bool) error {
	return guarded(func() error {
		reader := parquet.NewColumnChunkValueReader(wholeColumn{leaf: c.leaf})
		defer reader.Close()
		return readValues(reader, yield)
	})
}

func readValues(reader parquet.ValueReader, yield func(parquet.Value) bool) error {
	const batch = 1024
	for values := make([]parquet.Value, batch); ; {
		n, err := reader.ReadValues(values)
		if slices.ContainsFunc(values[:n], func(v parquet.Value) bool { return !yield(v) }) || errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// A wholeColumn gives the pages of all row groups as those of one chunk.
type wholeColumn struct {
	parquet.ColumnChunk
	leaf *parquet.Column
}

func (w wholeColumn) Pages() parquet.Pages { return w.leaf.Pages() }

// blockValues is how many numbers are handed on at once.
const blockValues = 1 << 14

func scan[T float32 | float64](c *column, into func(int) []T) (sum float64, err error) {
	if c.holdsFloats() {
		return scanFloats(c, into)
	}
	var block []float64
	flush := func() {
		for i, to := 0, into(len(block)); i < len(block); i++ {
			to[i] = T(block[i])
		}
		sum, block = sum+table.Sum(block), block[:0]
	}
	if c.isClock && c.number == nil && c.width == 1 {
		if block, err = c.dates(); block != nil || err != nil {
			flush()
			return sum, err
		}
	}
	convert := c.converter()
	err = c.eachRow(func(row int, values []parquet.Value) error {
		if isMissing(values) && c.width > 1 {
			values = slices.Repeat(values, c.width)
		}
		if len(values) != c.width {
			const format = "row %d has %d numbers, but those above have %d; pad the lists to one length"
			return source.Refusal(c.array.Name, format, row, len(values), c.width).At(row, 1)
		}
		for _, v := range values {
			x, ok := convert(v)
			if !ok {
				return source.Refusal(c.array.Name, "row %d: %.40q is not a number; repair it, or choose others", row, v.String()).At(row, 1)
			}
			block = append(block, x)
		}
		if len(block) >= blockValues {
			flush()
		}
		return nil
	})
	flush()
	return sum, err
}

// converter returns what gives each value's number, in the order of the rows.
func (c *column) converter() func(parquet.Value) (x float64, ok bool) {
	if c.isLabel {
		return labeller()
	}
	return func(v parquet.Value) (x float64, ok bool) {
		switch {
		case v.IsNull():
			x, ok = math.NaN(), true
		case c.number != nil:
			x, ok = c.number(v), true
		default:
			x, ok = numberInText(v)
		}
		if c.isFlag && math.IsNaN(x) {
			x = 0
		}
		return x, ok
	}
}

// numberInText reads what a CSV file may have in a cell, but does not guess what a comma means.
func numberInText(v parquet.Value) (x float64, ok bool) {
	text := strings.TrimSpace(v.String())
	x, ok = csv.ParseAlone(text)
	return x, ok && !strings.Contains(text, ",")
}

// labeller numbers values by their first appearance, which keeps 64-bit ids apart. A null repeats the row above.
func labeller() func(parquet.Value) (float64, bool) {
	labels, last := map[string]float64{}, 0.0
	return func(v parquet.Value) (float64, bool) {
		const exact = 1 << 53
		switch isWhole := v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64; {
		case v.IsNull():
		case isWhole && math.Abs(whole(v)) < exact: // these stand for themselves, and need no memory
			last = whole(v)
		default:
			key := string(v.Bytes())
			if labels[key] == 0 {
				labels[key] = float64(len(labels)) + 0.5
			}
			last = labels[key]
		}
		return last, true
	}
}

// dates reads a column of text as times. It returns nil if the text is numbers.
func (c *column) dates() ([]float64, error) {
	dates := clock.NewDates(c.dateOrder)
	err := c.eachRow(func(row int, values []parquet.Value) error {
		text := ""
		if !values[0].IsNull() {
			text = strings.TrimSpace(values[0].String())
		}
		if _, isNumber := numberInText(values[0]); text != "" && !c.array.Dates && isNumber {
			return io.EOF
		}
		if c.array.Dates = c.array.Dates || text != ""; !dates.Add(text) {
			return source.Refusal(c.array.Name, "row %d: %.40q %s", row, text, clock.Unreadable).At(row, 1)
		}
		return nil
	})
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	times, err := dates.Times()
	if err != nil && c.isNamed {
		return nil, source.Refusal(c.array.Name, "%v", err)
	}
	return times, nil
}
