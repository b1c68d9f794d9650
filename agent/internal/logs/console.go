// Package logs sends a run's log to places other than its folder: a table on the console, and
// Weights & Biases. The keys under "log." make these.
package logs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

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

// Log implements agent.Logger.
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

// Close implements agent.Logger.
func (c *Console) Close() error { return nil }
