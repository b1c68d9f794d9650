// Package textfile is the one place that turns the bytes of a user's file into text.
package textfile

import (
	"fmt"
	"io"
	"math"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader reads UTF-8, or UTF-16 with a byte-order mark. It gives UTF-8 without the mark, and each line ending as one line feed.
func NewReader(r io.Reader) io.Reader {
	return &lineFeeds{text: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}
}

type lineFeeds struct {
	text    io.Reader
	afterCR bool
}

func (r *lineFeeds) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	kept := p[:0]
	for _, c := range p[:n] {
		switch {
		case c == '\r':
			kept = append(kept, '\n')
		case c != '\n' || !r.afterCR:
			kept = append(kept, c)
		}
		r.afterCR = c == '\r'
	}
	return len(kept), err
}

// AnySize is the limit for files that Forage itself writes.
const AnySize = math.MaxInt64

// Read returns a file's text. It refuses what is not an ordinary file of at most limit bytes.
func Read(path string, limit int64) (string, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > limit) {
		return "", &os.PathError{Op: "read", Path: path, Err: fmt.Errorf("not a text file of at most %d bytes", limit)}
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(NewReader(file))
	return string(text), err
}
