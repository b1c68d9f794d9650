package keypath

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
)

// Shorten returns what a file for other people may say of a path. Of an absolute one that is the part below
// the working directory, or else its last name.
func Shorten(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	// From the root, that part would be the whole path.
	if below, inside := Within(".", path); inside && filepath.Join("/", below) != filepath.Clean(path) {
		return below
	}
	return filepath.Base(path)
}

// absolutePath is one in quotes, or one that starts a word. After a space it goes on, if more of a path follows.
var absolutePath = regexp.MustCompile(`"/[^"\n]+"|'/[^'\n]+'|(?:^|[\s=(\[{,:` + "`" + `]|file://)` +
	`/[^\s/,:;()\[\]{}"'][^\s,:;()\[\]{}"']*(?: [\pL\pN][^\s/=,:;()\[\]{}"']*/[^\s,:;()\[\]{}"']*)*`)

// ShortenAll does that to every absolute path in some text, such as a message.
func ShortenAll(text string) string {
	return absolutePath.ReplaceAllStringFunc(text, func(match string) string {
		match = strings.TrimPrefix(match, "file://")
		start, end := strings.IndexByte(match, '/'), len(strings.TrimRight(match, `"'`))
		return match[:start] + Shorten(match[start:end]) + match[end:]
	})
}

// Unhashed stands for the hash of a path that has none.
const Unhashed = "unknown"

// Portable returns an environment's options with no absolute path, for a policy to hold. For each option with
// a path it adds to hashes one entry an item, which is "" for an item that is none. The patterns are a schema's.
func Portable(options map[string]string, hashes map[string][]string, patterns map[string]string) (map[string]string, map[string][]string) {
	options, hashes = maps.Clone(options), maps.Clone(hashes)
	for name, text := range options {
		pattern, tagged := patterns["env."+name]
		own, hasPath := make([]string, len(Items(text))), false
		options[name] = MapItems(text, func(i int, item string) string {
			if path, err := filepath.Abs(item); err == nil && tagged && Exists(item, pattern) {
				item, own[i] = path, Hash(path, pattern)
			}
			if Shorten(item) == item {
				return item
			}
			own[i], hasPath = cmp.Or(own[i], Unhashed), true
			return Shorten(item)
		})
		if hasPath && hashes == nil {
			hashes = map[string][]string{}
		}
		if hasPath {
			hashes[name] = own
		}
	}
	return options, hashes
}

// Within returns a path as it is from dir, and whether it lies in there.
func Within(dir, path string) (below string, inside bool) {
	dir, errDir := filepath.Abs(dir)
	path, errPath := filepath.Abs(path)
	below, err := filepath.Rel(dir, path)
	return below, errors.Join(errDir, errPath, err) == nil && filepath.IsLocal(below)
}
