// Package record sets a run's settings beside those in its folder's record: what it takes over when it
// continues, and what has changed. Files are compared by content, so they may move.
package record

import (
	"cmp"
	"maps"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/config"
)

// Request is a run as it is asked for.
type Request struct {
	Algorithm, Env, Folder string
	Schema                 *config.Schema
	// Defaults has the value of each key before any is tuned or given.
	Defaults config.Values
	// Implied has the values that the user has not decided, tuned ones included. If it is nil, those are the defaults.
	Implied config.Values
}

// Resolved is what follows from a request and the record.
type Resolved struct {
	// Continues says that the record is of the same algorithm.
	Continues bool
	// Given lists the keys that the user decided, by a setting or by changing a field, of those that cannot change.
	Given []string
	// Files holds the hash of each file that decides the run, by its absolute path.
	Files   map[string]string
	Changes []rundir.Change
}

// scheduleKey is filled in by the run itself, unless it is set.
const scheduleKey = "schedule_steps"

// Resolve gives the request's schema what the user has left open: the length of the stored run's schedules, the
// defaults of its day, and the files that are not found from this working directory. It then compares the two.
// With no stored run, it changes nothing.
func Resolve(r Request, stored *rundir.Info) (Resolved, error) {
	given := r.given()
	resolved := Resolved{Continues: stored != nil && stored.Algo == r.Algorithm}
	resolved.Given = slices.DeleteFunc(slices.Clone(given), func(key string) bool { return key == scheduleKey })
	if !resolved.Continues {
		resolved.Files = fileHashes(r.Schema, nil)
		return resolved, nil
	}
	// A key that did not exist then had the value of its tag earlier, or else its default.
	before := maps.Clone(r.Defaults)
	maps.Copy(before, r.Schema.Earlier())
	maps.Copy(before, stored.Settings)

	known := recordedHashes(r.Schema, before, stored.Files)
	taken, chosen := movedPaths(r.Schema, before), chosenIn(stored, r.Schema.Earlier())
	for key, value := range r.Schema.Values() {
		old, had := before[key]
		leftOpen := !r.Schema.Free(key) && !slices.Contains(given, key) && !slices.Contains(chosen, key)
		// Another environment is another run, and its keys may mean other things.
		if had && leftOpen && stored.Env == r.Env || key == scheduleKey && value == int64(0) {
			taken[key] = old
		}
	}
	if err := r.Schema.Apply(taken.Settings(cmp.Or(r.Folder, "the recorded run"))); err != nil {
		return resolved, err
	}
	resolved.Files = fileHashes(r.Schema, known)
	resolved.Changes = compare(r.Schema, resolved.Files, before, stored.Files)
	return resolved, nil
}

func (r Request) given() (keys []string) {
	usual := r.Implied
	if usual == nil {
		usual = r.Defaults
	}
	for key, value := range r.Schema.Values() {
		if left, has := usual[key]; !r.Schema.Free(key) && (!has || config.Format(left) != config.Format(value)) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// chosenIn returns the keys that a run was given, without those that an earlier version was given at its own default.
func chosenIn(run *rundir.Info, earlier config.Values) []string {
	for added := range earlier {
		if _, has := run.Settings[added]; !has {
			return slices.DeleteFunc(slices.Clone(run.Given), func(key string) bool {
				old, changed := earlier[key]
				return changed && config.Format(old) == config.Format(run.Settings[key])
			})
		}
	}
	return run.Given
}

func compare(schema *config.Schema, hashes map[string]string, before config.Values, recorded map[string]string) (changes []rundir.Change) {
	now := Located(schema)
	for key, pattern := range schema.Paths() {
		switch {
		case schema.Free(key):
		case sameFiles(now[key], hashes, before[key], recorded, pattern):
			now[key] = before[key]
		default:
			before[key], now[key] = withHashes(before[key], recorded), withHashes(now[key], hashes)
		}
	}
	for _, change := range config.Diff(before, now) {
		changes = append(changes, rundir.Change{Key: change.Key, Text: change.String(), Free: schema.Allows(change)})
	}
	return changes
}
