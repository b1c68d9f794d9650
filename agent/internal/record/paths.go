package record

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
)

// items returns a key's value, a string or a list of them, as a list.
func items(value any) (all []string) {
	mapItems(value, func(_ int, item string) string {
		all = append(all, item)
		return item
	})
	return all
}

// mapItems returns such a value with each item changed.
func mapItems(value any, change func(i int, item string) string) any {
	switch v := value.(type) {
	case string:
		return change(0, v)
	case []any:
		changed := make([]any, len(v))
		for i, item := range v {
			changed[i] = change(i, fmt.Sprint(item))
		}
		return changed
	}
	return value
}

// Located returns the value of every key, with paths that hold from any working directory.
func Located(schema *config.Schema) config.Values {
	values := schema.Values()
	for key, pattern := range schema.Paths() {
		values[key] = mapItems(values[key], func(_ int, item string) string { return folder.Absolute(item, pattern) })
	}
	return values
}

// movedPaths returns the keys with a path that leads nowhere from here, but is the end of a recorded one.
func movedPaths(schema *config.Schema, recorded config.Values) config.Values {
	values, moved := schema.Values(), config.Values{}
	for key, pattern := range schema.Paths() {
		old := items(recorded[key])
		moved[key] = mapItems(values[key], func(i int, item string) string {
			tail := strings.TrimPrefix(filepath.Clean("/"+item), "/") // without any leading ../
			if i < len(old) && tail != "" && !filepath.IsAbs(item) && !folder.IsFile(item, pattern) && strings.HasSuffix(old[i], "/"+tail) {
				return old[i]
			}
			return item
		})
	}
	return moved
}

// recordedHashes returns a run's hashes by path. An item that has gone, and has the name of the recorded
// one in its place, gets that one's hash: the project has moved without it.
func recordedHashes(schema *config.Schema, recorded config.Values, files map[string]string) map[string]string {
	values, hashes := schema.Values(), maps.Clone(files)
	for key, pattern := range schema.Paths() {
		old := items(recorded[key])
		for i, item := range items(values[key]) {
			if i < len(old) && files[old[i]] != "" && files[item] == "" && filepath.Base(item) == filepath.Base(old[i]) && !folder.IsFile(item, pattern) {
				hashes[item] = files[old[i]]
			}
		}
	}
	return hashes
}

// fileHashes returns the hash of each file that decides the run, by its absolute path. One that has gone
// keeps its recorded hash, as a run that continues may no longer need it.
func fileHashes(schema *config.Schema, known map[string]string) map[string]string {
	values, hashes := Located(schema), map[string]string{}
	for key, pattern := range schema.Paths() {
		for _, path := range items(values[key]) {
			hash := known[path]
			if !schema.Free(key) && folder.IsFile(path, pattern) {
				hash = cmp.Or(folder.HashFiles(path, pattern), hash)
			}
			if hash != "" {
				hashes[path] = hash
			}
		}
	}
	return hashes
}

// sameFiles reports whether a key's value names what a recorded one did, given the hashes of each.
func sameFiles(now any, hashes map[string]string, before any, recorded map[string]string, pattern string) bool {
	return slices.EqualFunc(items(now), items(before), func(item, old string) bool {
		return cmp.Or(hashes[item], item) == cmp.Or(recorded[old], old) || keypath.Matches(item, pattern, recorded[old])
	})
}

// withHashes describes a value for a message.
func withHashes(value any, hashes map[string]string) any {
	return mapItems(value, func(_ int, item string) string {
		if hashes[item] == "" {
			return item
		}
		return fmt.Sprintf("%s (hash %.16s)", item, hashes[item])
	})
}
