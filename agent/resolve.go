package agent

import (
	"maps"
	"reflect"

	"github.com/forage-rl/forage/agent/internal/record"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
)

// Changes compares the settings with those of a recorded run of the same algorithm, as [New] does before it
// continues one. The run may be from an earlier version: a key that it lacks counts as having had its default,
// and a key that is left to its default, then and now, keeps the run's value. Files are compared by content.
func (c *Config) Changes(run *rundir.Info) ([]rundir.Change, error) {
	next := *c
	resolved, err := next.resolve(run)
	return resolved.Changes, err
}

// resolve completes the config from the stored run, which may be nil, and compares the two.
// It changes no struct that the config shares with a copy.
func (c *Config) resolve(stored *rundir.Info) (record.Resolved, error) {
	if err := c.resolveEnv(); err != nil {
		return record.Resolved{}, err
	}
	if stored != nil {
		c.Learner, c.EnvOptions = cloneStruct(c.Learner), cloneStruct(c.EnvOptions)
	}
	return record.Resolve(record.Request{
		Algorithm: c.Algorithm.Name, Env: c.Env, Folder: c.Out, Schema: c.schema(), Defaults: c.defaults(), Implied: c.implied,
	}, stored)
}

// recordedConfig returns the settings of the run in a folder, less the options of its environment.
func recordedConfig(algorithm Algorithm, dir string, run *rundir.Info) (*Config, error) {
	if algorithm.Playing != nil && len(run.Data) == 0 {
		algorithm = *algorithm.Playing
	}
	c := NewConfig(algorithm)
	_, err := c.schema().ApplyKnown(config.Values(run.Settings).Settings(dir))
	return c, err
}

// defaults returns the value of each key before any is tuned or given.
func (c *Config) defaults() config.Values {
	plain := NewConfig(c.Algorithm)
	plain.EnvOptions, _ = registry.Options(c.Env) // One that the registry lacks has no keys.
	values, own := config.Values(plain.Values()), c.Values()
	maps.DeleteFunc(values, func(key string, _ any) bool { _, has := own[key]; return !has })
	return values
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
