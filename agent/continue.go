package agent

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
)

// Change is a key whose value is not that of a recorded run.
type Change struct {
	Key string
	// Text is such as "discount was 0.99 and is now 0.9".
	Text string
	// Free says that the run may continue all the same.
	Free bool
}

// Changes compares the settings with those of a recorded run of the same algorithm, as [New] does before it
// continues one. The run may be from an earlier version: a key that it lacks counts as having had its default,
// and a key that is left to its default, then and now, keeps the run's value. Files are compared by content.
func (c *Config) Changes(run *rundir.Info) ([]Change, error) {
	next := *c
	if err := next.continueRun(run); err != nil {
		return nil, err
	}
	return next.differences(run), nil
}

func (c *Config) differences(run *rundir.Info) (changes []Change) {
	schema, before := c.schema(), c.settingsOf(run)
	now, hashes := c.located(), c.fileHashes()
	for key, pattern := range schema.Paths() {
		switch {
		case schema.Free(key):
		case sameFiles(now[key], hashes, before[key], run.Files, pattern):
			now[key] = before[key]
		default:
			before[key], now[key] = withHashes(before[key], run.Files), withHashes(now[key], hashes)
		}
	}
	for _, change := range config.Diff(before, now) {
		changes = append(changes, Change{change.Key, change.String(), schema.Allows(change)})
	}
	return changes
}

// defaults returns the value of each key before any is tuned or given.
func (c *Config) defaults() config.Values {
	plain := NewConfig(c.Algorithm)
	plain.EnvOptions, _ = registry.Options(c.Env) // One that the registry lacks has no keys.
	values, own := config.Values(plain.Values()), c.Values()
	maps.DeleteFunc(values, func(key string, _ any) bool { _, has := own[key]; return !has })
	return values
}

// settingsOf returns a run's settings, and for each key that did not exist then its tag earlier, or else its default.
func (c *Config) settingsOf(run *rundir.Info) config.Values {
	values := c.defaults()
	maps.Copy(values, c.schema().Earlier())
	maps.Copy(values, run.Settings)
	return values
}

// givenKeys returns those that the user decided, by a setting or by changing a field, sorted.
func (c *Config) givenKeys() []string {
	usual := c.implied
	if usual == nil {
		usual = c.defaults()
	}
	var keys []string
	for key, value := range c.Values() {
		if left, has := usual[key]; !has || config.Format(left) != config.Format(value) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// continueRun takes from a recorded run what the user has left open: the length of its schedules, the
// defaults of its day, and the files that are not found from this working directory. It changes no
// struct that the config shares with a copy.
func (c *Config) continueRun(run *rundir.Info) error {
	if err := c.resolveEnv(); err != nil || run.Algo != c.Algorithm.Name {
		return err
	}
	c.Learner, c.EnvOptions = cloneStruct(c.Learner), cloneStruct(c.EnvOptions)
	schema, given, before := c.schema(), c.givenKeys(), c.settingsOf(run)
	taken, chosen := c.movedPaths(before), chosenIn(run, schema.Earlier())
	c.implied, c.knownFiles, c.continues = config.Values{}, c.recordedHashes(before, run.Files), true
	for key, value := range schema.Values() {
		if slices.Contains(given, key) {
			continue
		}
		// Another environment is another run, and its keys may mean other things.
		if old, had := before[key]; had && run.Env == c.Env && !schema.Free(key) && !slices.Contains(chosen, key) {
			taken[key], value = old, old
		}
		c.implied[key] = value
	}
	if c.ScheduleSteps == 0 {
		taken["schedule_steps"] = before["schedule_steps"]
	}
	return schema.Apply(taken.Settings(cmp.Or(c.Out, "the recorded run")))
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

// cloneStruct returns a pointer to a copy of the struct that an interface holds or points to, if there is one.
func cloneStruct[T any](held T) T {
	old := reflect.Indirect(reflect.ValueOf(held))
	if old.Kind() != reflect.Struct {
		return held
	}
	clone := reflect.New(old.Type())
	clone.Elem().Set(old)
	return clone.Interface().(T)
}
