package rundir

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/internal/atomicfile"
)

// Metrics is the table in metrics.csv.
type Metrics struct {
	Names []string // In the order of the columns.
	Rows  []Row    // By rising step.
}

// Row is the values logged at one step.
type Row struct {
	Step   int64
	Values map[string]float64
}

// Series returns the steps at which name was logged, and its values.
func (m *Metrics) Series(name string) (steps []int64, values []float64) {
	for _, row := range m.Rows {
		if value, ok := row.Values[name]; ok {
			steps, values = append(steps, row.Step), append(values, value)
		}
	}
	return steps, values
}

// ReadMetrics returns what the run in dir has logged so far. A last line that is still being
// written is left out. Given names, rows hold only those values, which is faster.
func ReadMetrics(dir string, names ...string) (*Metrics, error) {
	table, damage, err := folder.ReadMetrics(dir, names)
	if err = errors.Join(err, damage); err != nil {
		return nil, err
	}
	m := &Metrics{Names: table.Names}
	for _, row := range table.Rows {
		m.Rows = append(m.Rows, Row(row))
	}
	return m, nil
}

// WriteMetrics is the reverse of [ReadMetrics], for the folder that [Write] has made. Values under
// names that m does not list get columns after those that it does.
func WriteMetrics(dir string, m *Metrics) error {
	names := slices.Clone(m.Names)
	for i, row := range m.Rows {
		if i > 0 && row.Step <= m.Rows[i-1].Step {
			return fmt.Errorf("%s: step %d comes after step %d, but steps must rise", dir, row.Step, m.Rows[i-1].Step)
		}
		for _, name := range slices.Sorted(maps.Keys(row.Values)) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		if err := folder.CheckName(name); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	text := folder.AppendHeader(nil, names)
	for _, row := range m.Rows {
		text = folder.AppendRow(text, names, folder.Row(row))
	}
	return atomicfile.WriteFile(filepath.Join(dir, folder.MetricsFile), text)
}
