package keypath

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/internal/config"
)

var (
	seatSuffix = regexp.MustCompile(`#\d+$`)
	listItem   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|[^\[\],\s](?:[^\[\],]*[^\[\],\s])?`)
)

// WithoutSeat returns the PATH of PATH#N.
func WithoutSeat(path string) string { return seatSuffix.ReplaceAllString(path, "") }

// MapItems changes each item of a value as it is typed after "key=": one item, or lists of them.
func MapItems(text string, change func(i int, item string) string) string {
	count := 0
	replace := func(written string, write func(any) string) string {
		item := unquote(written)
		changed := change(count, item)
		if count++; changed == item {
			return written
		}
		return write(changed)
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return replace(text, config.Argument)
	}
	return listItem.ReplaceAllStringFunc(text, func(written string) string { return replace(written, config.Format) })
}

// Items returns those that [MapItems] would change.
func Items(text string) (items []string) {
	MapItems(text, func(_ int, item string) string {
		items = append(items, item)
		return item
	})
	return items
}

func unquote(text string) string {
	if len(text) < 2 || text[0] != text[len(text)-1] || !strings.Contains(`"'`, text[:1]) {
		return text
	}
	if unquoted, err := strconv.Unquote(text); err == nil {
		return unquoted
	}
	return text[1 : len(text)-1]
}

// Named returns every file that a schema's keys name at present, among them any text that Python would receive.
func Named(schema *config.Schema) (files []string) {
	patterns := schema.Paths()
	for key, value := range schema.Values() {
		pattern, tagged := patterns[key]
		if !tagged && !strings.HasPrefix(key, "env.") {
			continue
		}
		for _, item := range Items(config.Argument(value)) {
			for _, path := range []string{item, WithoutSeat(item)} {
				found, _ := Files(path, pattern) // What cannot be read is no input.
				files = append(files, found...)
			}
		}
	}
	return files
}
