package csv

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/internal/textfile"
)

const maxRecordBytes = 1 << 24

// A recordReader gives the rows of a text file, which gzip may have compressed.
type recordReader struct {
	csv     *csv.Reader
	text    io.Reader
	pending int // bytes since the last record
}

func newRecordReader(file io.ReaderAt, delimiter rune) (*recordReader, error) {
	buffered := bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	r := &recordReader{text: textfile.NewReader(buffered)}
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		r.text = textfile.NewReader(unpacked)
	}
	r.csv = csv.NewReader(r)
	r.csv.Comma, r.csv.FieldsPerRecord, r.csv.LazyQuotes, r.csv.ReuseRecord = delimiter, -1, true, true
	r.csv.TrimLeadingSpace = delimiter != '\t'
	return r, nil
}

// Read feeds the CSV parser, which would take a row of any length.
func (r *recordReader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if r.pending += n; r.pending > maxRecordBytes {
		return 0, fmt.Errorf("a row is longer than %d bytes; look for a quotation mark that is never closed", maxRecordBytes)
	}
	return n, err
}

// next returns the trimmed cells of the next row that has any, and its line. The row after reuses them.
func (r *recordReader) next() (cells []string, line int, err error) {
	for filled := false; !filled; {
		if cells, err = r.csv.Read(); err != nil {
			return nil, 0, err
		}
		r.pending = 0
		for i, cell := range cells {
			cells[i] = strings.Trim(strings.TrimSpace(cell), "\ufeff\u200b\x1a")
			filled = filled || cells[i] != ""
		}
	}
	line, _ = r.csv.FieldPos(0)
	return cells, line, nil
}

// Numbers with marks between groups of three digits, by decimal mark.
var grouped = map[byte]*regexp.Regexp{
	'.': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+(\.\d*)?$`),
	',': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([. '’\x{a0}\x{202f}]\d{3})+(,\d*)?$`),
}

// words are the cells that stand for numbers. A missing value is NaN, for the audit to find.
var words = func() map[string]float64 {
	words := map[string]float64{"": math.NaN()}
	for value, spellings := range []string{"false no off falsch faux falso", "true yes on wahr vrai verdadero vero"} {
		for word := range strings.FieldsSeq(spellings) {
			words[word] = float64(value)
		}
	}
	for word := range strings.FieldsSeq("na nat n/a #n/a <na> null none -nan #div/0! #value! #num! #ref!") {
		words[word] = math.NaN()
	}
	return words
}()

// parseNumber reads a cell, given the decimal mark.
func parseNumber(cell string, mark byte) (float64, bool) {
	if mark == '.' || !strings.Contains(cell, ".") {
		text := cell
		if mark == ',' {
			text = strings.Replace(cell, ",", ".", 1)
		}
		// Go would also take its own 1_000 and 0x1p4. A number too large for it is infinite.
		if x, err := strconv.ParseFloat(text, 64); (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(cell, "_xX") {
			return x, true
		}
	}
	if x, found := words[strings.ToLower(cell)]; found {
		return x, true
	}
	if rest, found := strings.CutPrefix(cell, "−"); found && strings.IndexAny(rest, "0123456789.,") == 0 {
		return parseNumber("-"+rest, mark)
	}
	if !grouped[mark].MatchString(cell) {
		return 0, false
	}
	return parseNumber(strings.Map(func(r rune) rune {
		if r == rune(mark) || r == '-' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, cell), mark)
}

// decimalMark returns the only mark with which a cell is a number, or zero. It also reports
// whether the cell, like 1,234, is a different number with each.
func decimalMark(cell string) (mark byte, ambiguous bool) {
	x, withPoint := parseNumber(cell, '.')
	y, withComma := parseNumber(cell, ',')
	switch {
	case withPoint == withComma:
		return 0, x != y && !math.IsNaN(x)
	case withPoint:
		return '.', false
	}
	return ',', false
}

// ParseAlone reads a number whose decimal mark no other cell tells.
func ParseAlone(cell string) (float64, bool) {
	mark, _ := decimalMark(cell)
	return parseNumber(cell, cmp.Or(mark, '.'))
}

func isNumber(cell string) bool {
	_, withPoint := parseNumber(cell, '.')
	_, withComma := parseNumber(cell, ',')
	return cell != "" && (withPoint || withComma)
}
