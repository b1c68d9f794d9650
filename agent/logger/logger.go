// Package logger sends a run's log to places other than its folder: a table on the console, and
// Weights & Biases. The keys under "log." make these, and a program adds its own to a run's config.
package logger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Logger receives rows of a log. One that returns an error is closed and dropped with a warning,
// and the run goes on.
type Logger interface {
	// Log may be called several times for one step. It must not keep the values, nor wait for a network.
	Log(step int64, values map[string]float64) error
	Close() error
}

// Console prints a table with a row for each evaluation, beside the latest of the other values.
type Console struct {
	print   func(line string)
	latest  map[string]float64
	step    int64
	pending bool // the latest values have not been printed
	columns []string
	rows    int
}

// NewConsole returns a table that gives each of its lines to println.
func NewConsole(println func(line string)) *Console {
	return &Console{print: println, latest: map[string]float64{}}
}

const (
	headerEvery = 25 // rows
	tableWidth  = 120
)

// leading are the figures that come first, in this order. As many losses follow as there is room for.
var leading = []string{
	"epoch", "cycle", "eval/return_mean", "eval/normalized_score", "eval/success_rate", "test/return_mean", "episode/return", "episode/length",
	"episode/success_rate", "validation/action_error", "validation/td_error", "validation/q_mean", "model/holdout_error",
}

// Log implements [Logger].
func (c *Console) Log(step int64, values map[string]float64) error {
	c.step, c.pending = step, true
	maps.Copy(c.latest, values)
	for name := range values {
		if strings.HasSuffix(name, "/return_mean") || strings.HasPrefix(name, "validation/") {
			c.Flush()
		}
	}
	return nil
}

// Flush prints the latest values, unless it has done so.
func (c *Console) Flush() {
	if !c.pending {
		return
	}
	names := slices.Clone(leading)
	for _, losses := range []bool{true, false} {
		for _, name := range slices.Sorted(maps.Keys(c.latest)) {
			if strings.HasPrefix(name, "train/") && strings.HasSuffix(name, "_loss") == losses {
				names = append(names, name)
			}
		}
	}
	header, row, columns := fmt.Sprintf("%10s", "step"), fmt.Sprintf("%10d", c.step), []string{}
	for _, name := range names {
		title := strings.TrimPrefix(name, "train/")
		width := max(10, len(title))
		if value, has := c.latest[name]; has && len(header)+2+width <= tableWidth {
			header, row, columns = header+fmt.Sprintf("  %*s", width, title), row+fmt.Sprintf("  %*.5g", width, value), append(columns, name)
		}
	}
	if c.rows%headerEvery == 0 || !slices.Equal(columns, c.columns) {
		c.print(header)
		c.rows = 0
	}
	c.print(row)
	c.columns, c.rows, c.pending = columns, c.rows+1, false
}

// Close implements [Logger].
func (c *Console) Close() error { return nil }
