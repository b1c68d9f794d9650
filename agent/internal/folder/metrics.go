package folder

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/forage-rl/forage/internal/textfile"
)

const stepColumn = "step"

// formulaStarts would make a spreadsheet run a name, so such a name gets a leading apostrophe.
const formulaStarts = "=+-@'"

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

// ReadMetrics returns every sound row, and as damage the first unsound line that is not the last.
func ReadMetrics(dir string, only []string) (m *Metrics, damage, err error) {
	path := RowsPath(dir)
	text, err := textfile.Read(path, textfile.AnySize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	lines := strings.Split(text, "\n")
	lines = lines[:len(lines)-1] // What follows the last line end is unfinished.
	m = &Metrics{}
	var wanted []bool
	for i, line := range lines {
		switch {
		case line == "":
		case wanted == nil:
			if m.Names, err = parseHeader(line); err != nil {
				return m, fmt.Errorf("%s:%d: %w", path, i+1, err), nil
			}
			wanted = make([]bool, len(m.Names))
			for column, name := range m.Names {
				wanted[column] = len(only) == 0 || slices.Contains(only, name)
			}
		default:
			if err := m.parseRow(line, wanted); err != nil && damage == nil && i < len(lines)-1 {
				damage = fmt.Errorf("%s:%d: %w; repair or delete the line", path, i+1, err)
			}
		}
	}
	return m, damage, nil
}

func parseHeader(line string) ([]string, error) {
	names, err := csv.NewReader(strings.NewReader(line)).Read()
	if err != nil || names[0] != stepColumn {
		return nil, errors.New(`expected a header that starts with "step,"`)
	}
	for i := range names {
		names[i] = strings.TrimPrefix(names[i], "'")
	}
	return names[1:], nil
}

func (m *Metrics) parseRow(line string, wanted []bool) (err error) {
	if cells := strings.Count(line, ","); cells != len(m.Names) {
		return fmt.Errorf("%d cells under %d columns", cells+1, len(m.Names)+1)
	}
	var row Row
	cell, line, _ := strings.Cut(line, ",")
	if row.Step, err = strconv.ParseInt(cell, 10, 64); err != nil || (len(m.Rows) > 0 && row.Step <= m.Rows[len(m.Rows)-1].Step) {
		return fmt.Errorf("%.20q is not a step after the one above", cell)
	}
	for i, name := range m.Names {
		if cell, line, _ = strings.Cut(line, ","); cell == "" || !wanted[i] {
			continue
		}
		if row.Values == nil {
			row.Values = map[string]float64{}
		}
		if row.Values[name], err = strconv.ParseFloat(cell, 64); err != nil {
			return fmt.Errorf("%s: %.20q is not a number", name, cell)
		}
	}
	m.Rows = append(m.Rows, row)
	return nil
}

// LastLoggedStep reads only the end of metrics.csv. It returns 0 if it finds no row.
func LastLoggedStep(dir string) int64 {
	file, err := os.Open(RowsPath(dir))
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	tail := make([]byte, min(info.Size(), 1<<14))
	n, _ := file.ReadAt(tail, info.Size()-int64(len(tail)))
	lines := strings.Split(string(tail[:n]), "\n")
	if len(lines) < 3 { // The first and the last may be parts of lines.
		return 0
	}
	cell, _, _ := strings.Cut(lines[len(lines)-2], ",")
	step, _ := strconv.ParseInt(cell, 10, 64)
	return step
}

// CheckName refuses a name that a column cannot have.
func CheckName(name string) error {
	if name == "" || name == stepColumn || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%q cannot be the name of a logged value", name)
	}
	return nil
}

// AppendHeader adds the first line of the table.
func AppendHeader(b []byte, names []string) []byte {
	b = append(b, stepColumn...)
	for _, name := range names {
		if strings.IndexAny(name, formulaStarts) == 0 {
			name = "'" + name
		}
		if strings.ContainsAny(name, `,"`) {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		b = append(append(b, ','), name...)
	}
	return append(b, '\n')
}

// AppendRow adds a line with the values under those names.
func AppendRow(b []byte, names []string, row Row) []byte {
	b = strconv.AppendInt(b, row.Step, 10)
	for _, name := range names {
		b = append(b, ',')
		if value, ok := row.Values[name]; ok {
			b = strconv.AppendFloat(b, value, 'g', -1, 64)
		}
	}
	return append(b, '\n')
}

// RowsPath returns the file that has the log's rows.
func RowsPath(dir string) string {
	path := filepath.Join(dir, RowsFile)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	return filepath.Join(dir, MetricsFile)
}
