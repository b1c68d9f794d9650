package promises

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A list has a line for each thing that a program may rely on. Lines are worded so that what breaks
// a program takes one away, and what does not only adds some.
type list map[string]bool

func (l list) addf(format string, args ...any) { l[fmt.Sprintf(format, args...)] = true }

// without returns, sorted, the lines that other lacks.
func (l list) without(other list) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l)), func(line string) bool { return other[line] })
}

// check compares the list with the one in testdata.
func (l list) check(t *testing.T, name string) {
	t.Helper()
	require.NotEmpty(t, l)
	if err := l.compare(filepath.Join(testdata, name), *record); err != nil {
		t.Error(err)
	}
}

// compare returns an error that names each difference from a file. With record it adds the new
// lines to the file, unless any is gone: the new ones may then be the other half of a break.
func (l list) compare(path string, record bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded, gone := list{}, ""
	for i, line := range strings.Split(string(text), "\n") {
		if recorded[line] = true; line != "" && !l[line] {
			gone += fmt.Sprintf("\n%s:%d: %s", filepath.Base(path), i+1, line)
		}
	}
	added := ""
	for _, line := range l.without(recorded) {
		added += "\n+ " + line
	}
	switch {
	case gone != "":
		return fmt.Errorf("a promise is broken: this was removed or changed; see docs/compatibility.md%s%s", gone, added)
	case added == "":
		return nil
	case !record && len(text) == 0:
		return fmt.Errorf("%s is missing; record it with `make promises`", filepath.Base(path))
	case !record:
		return fmt.Errorf("this is not in %s; if it is to be promised, record it with `make promises`%s", filepath.Base(path), added)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Join(l.without(nil), "\n")+"\n"), 0o666)
}

func TestRecordingAddsLinesAndHidesNoBreak(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list.txt")
	held := func() string { return string(must(os.ReadFile(path))) }

	require.ErrorContains(t, list{"c": true}.compare(path, false), "record it")
	require.NoError(t, list{"c": true, "a": true}.compare(path, true))
	require.NoError(t, list{"c": true, "a": true}.compare(path, false))

	grown := list{"a": true, "b": true, "c": true}
	require.ErrorContains(t, grown.compare(path, false), "record it with `make promises`\n+ b")
	assert.Equal(t, "a\nc\n", held())
	require.NoError(t, grown.compare(path, true))
	assert.Equal(t, "a\nb\nc\n", held())

	for _, broken := range []list{{"a": true, "c": true}, {"a": true, "B": true, "c": true}} {
		for _, record := range []bool{false, true} {
			assert.ErrorContains(t, broken.compare(path, record), "\nlist.txt:2: b")
			assert.Equal(t, "a\nb\nc\n", held())
		}
	}
}
