// Package textfile reads the small text files that people write, however their editor saved them.
package textfile

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file's text as UTF-8, with no byte-order mark and with each line ending as one
// line feed. It refuses what is not an ordinary file of at most limit bytes.
func Read(path string, limit int64) (string, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > limit) {
		return "", &os.PathError{Op: "read", Path: path, Err: fmt.Errorf("not a text file of at most %d bytes", limit)}
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", &os.PathError{Op: "read", Path: path, Err: err}
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}
