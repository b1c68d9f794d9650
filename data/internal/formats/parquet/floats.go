package parquet

import (
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/forage-rl/forage/data/internal/table"
)

// holdsFloats reports whether the column has one float for each row, which stands for itself.
func (c *column) holdsFloats() bool {
	kind := c.leaf.Type().Kind()
	return (kind == parquet.Float || kind == parquet.Double) && c.leaf.MaxRepetitionLevel() == 0 && !c.isLabel && !c.isFlag
}

// scanFloats is [scan] for such a column. Most of a table is in these, and whole pages are several times as fast as rows.
func scanFloats[T float32 | float64](c *column, into func(int) []T) (float64, error) {
	out := &floatSink[T]{into: into, room: c.rows}
	err := guarded(func() error {
		pages := c.leaf.Pages()
		defer pages.Close()
		for {
			page, err := pages.ReadPage()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := copyPage(out, c, page); err != nil {
				return err
			}
			parquet.Release(page)
		}
	})
	return out.sum, c.checkEnd(out.rows, err)
}

// A floatSink counts all the numbers that it is given, and passes on those that there is room for.
type floatSink[T float32 | float64] struct {
	into       func(int) []T
	rows, room int
	sum        float64
}

func put[T, S float32 | float64](out *floatSink[T], values []S) {
	for block := range slices.Chunk(values, blockValues) {
		if out.rows += len(block); out.rows <= out.room {
			for i, to := 0, out.into(len(block)); i < len(block); i++ {
				to[i] = T(block[i])
			}
			out.sum += table.Sum(block)
		}
	}
}

func copyPage[T float32 | float64](out *floatSink[T], c *column, page parquet.Page) error {
	switch data := page.Data(); {
	case page.Dictionary() != nil || page.NumNulls() > 0:
		var values []float64
		convert := c.converter()
		err := readValues(page.Values(), func(v parquet.Value) bool {
			x, _ := convert(v)
			values = append(values, x)
			return len(values) <= c.rows
		})
		put(out, values)
		return err
	case c.leaf.Type().Kind() == parquet.Double:
		put(out, data.Double())
	default:
		put(out, data.Float())
	}
	return nil
}
