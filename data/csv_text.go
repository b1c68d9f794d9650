package data

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxRecordBytes = 1 << 24

// A recordReader gives the rows of a text file, however it was saved: compressed with gzip, in
// UTF-16, with a byte-order mark, or with any line ending.
type recordReader struct {
	csv     *csv.Reader
	text    io.Reader
	afterCR bool
	pending int // bytes since the last record
}

func newRecordReader(file io.ReaderAt, delimiter rune) (*recordReader, error) {
	buffered := bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	r := &recordReader{text: buffered}
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		r.text = unpacked
	}
	r.text = transform.NewReader(r.text, unicode.BOMOverride(transform.Nop))
	r.csv = csv.NewReader(r)
	r.csv.Comma, r.csv.FieldsPerRecord, r.csv.LazyQuotes, r.csv.ReuseRecord = delimiter, -1, true, true
	r.csv.TrimLeadingSpace = delimiter != '\t'
	return r, nil
}

// Read feeds the CSV parser, with each line ending as one line feed.
func (r *recordReader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if r.pending += n; r.pending > maxRecordBytes {
		return 0, fmt.Errorf("a row is longer than %d bytes; look for a quotation mark that is never closed", maxRecordBytes)
	}
	kept := 0
	for _, c := range p[:n] {
		skip := r.afterCR && c == '\n'
		if r.afterCR = c == '\r'; r.afterCR {
			c = '\n'
		}
		if !skip {
			p[kept] = c
			kept++
		}
	}
	return kept, err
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

// columnName returns a header cell as UTF-8. Spreadsheets on Windows save their own code page.
func columnName(cell string) string {
	if !utf8.ValidString(cell) {
		cell, _ = charmap.Windows1252.NewDecoder().String(cell) // it has a character for every byte
	}
	return strings.TrimSpace(cell)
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
	for word := range strings.FieldsSeq("na n/a #n/a <na> null none -nan #div/0! #value! #num! #ref!") {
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

func isNumber(cell string) bool {
	_, withPoint := parseNumber(cell, '.')
	_, withComma := parseNumber(cell, ',')
	return cell != "" && (withPoint || withComma)
}
