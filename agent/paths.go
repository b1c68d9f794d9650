package agent

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// A key with the tag path names files. A run records each by its absolute path and, unless the key is
// free, by its hash. An item that is no file, such as the name of a built-in layout, stays as it is.

// isFile reports whether an item names a file, or a folder with files that the key's pattern takes.
func isFile(item, pattern string) bool {
	return keypath.Exists(item, pattern) || pattern == policy.FileName && keypath.Exists(keypath.WithoutSeat(item), pattern)
}

func absolute(item, pattern string) string {
	if path, err := filepath.Abs(item); err == nil && isFile(item, pattern) {
		return path
	}
	return item
}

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

// located is [Config.Values] with paths that hold from any working directory.
func (c *Config) located() config.Values {
	schema := c.schema()
	values := schema.Values()
	for key, pattern := range schema.Paths() {
		values[key] = mapItems(values[key], func(_ int, item string) string { return absolute(item, pattern) })
	}
	return values
}

// movedPaths returns the keys with a path that leads nowhere from here, but is the end of a recorded one.
func (c *Config) movedPaths(recorded config.Values) config.Values {
	schema, moved := c.schema(), config.Values{}
	values := schema.Values()
	for key, pattern := range schema.Paths() {
		old := items(recorded[key])
		moved[key] = mapItems(values[key], func(i int, item string) string {
			tail := strings.TrimPrefix(filepath.Clean("/"+item), "/") // without any leading ../
			if i < len(old) && tail != "" && !filepath.IsAbs(item) && !isFile(item, pattern) && strings.HasSuffix(old[i], "/"+tail) {
				return old[i]
			}
			return item
		})
	}
	return moved
}

// recordedHashes returns a run's hashes by path. An item that has gone, and has the name of the recorded
// one in its place, gets that one's hash: the project has moved without it.
func (c *Config) recordedHashes(recorded config.Values, files map[string]string) map[string]string {
	schema, hashes := c.schema(), maps.Clone(files)
	values := schema.Values()
	for key, pattern := range schema.Paths() {
		old := items(recorded[key])
		for i, item := range items(values[key]) {
			if i < len(old) && files[old[i]] != "" && files[item] == "" && filepath.Base(item) == filepath.Base(old[i]) && !isFile(item, pattern) {
				hashes[item] = files[old[i]]
			}
		}
	}
	return hashes
}

// fileHashes returns the hash of each file that decides the run, by its absolute path. One that has gone
// keeps its recorded hash, as a run that continues may no longer need it.
func (c *Config) fileHashes() map[string]string {
	schema, values, hashes := c.schema(), c.located(), map[string]string{}
	for key, pattern := range schema.Paths() {
		for _, path := range items(values[key]) {
			hash := c.knownFiles[path]
			if !schema.Free(key) && isFile(path, pattern) {
				hash = cmp.Or(hashFiles(path, pattern), hash)
			}
			if hash != "" {
				hashes[path] = hash
			}
		}
	}
	return hashes
}

// hashFiles returns "" for what cannot be read, which whoever needs the file then explains.
func hashFiles(path, pattern string) string {
	if pattern == policy.FileName {
		p, err := policy.Load(path)
		if err != nil {
			return ""
		}
		return hashPolicy(p)
	}
	return keypath.Hash(path, pattern)
}

// hashPolicy covers a policy's numbers and not its file, which another version may write differently.
func hashPolicy(p *policy.Policy) string {
	var numbers []tensorfile.Tensor
	for seat := range p.Seats() {
		numbers = append(numbers, p.Seat(seat).StateDict()...)
	}
	return hashWeights(numbers)
}

// sameFiles reports whether a key's value names what a recorded one did, given the hashes of each.
func sameFiles(now any, hashes map[string]string, before any, recorded map[string]string, pattern string) bool {
	return slices.EqualFunc(items(now), items(before), func(item, old string) bool {
		return cmp.Or(hashes[item], item) == cmp.Or(recorded[old], old) || keypath.Matches(item, pattern, recorded[old])
	})
}

// HasChanged reports whether a run recorded the policy at path, as a partner, with other numbers than it has now.
func HasChanged(run *rundir.Info, path string) bool {
	recorded := run.Files[absolute(path, policy.FileName)]
	return recorded != "" && recorded != hashFiles(path, policy.FileName)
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
