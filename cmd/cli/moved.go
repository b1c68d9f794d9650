package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
)

// findMoved looks for each absolute path that a record saved and that now leads nowhere, unless the user typed its key.
// It returns settings with the new places. It uses the schema as scratch space.
func findMoved(cmd *cobra.Command, schema *config.Schema, saved, typed config.Settings, record string) (moved config.Settings) {
	patterns := schema.Paths()
	for _, key := range slices.Sorted(maps.Keys(patterns)) {
		setting, isSaved := saved.Last(key)
		// A mistake in a setting is told when all are applied.
		if _, isTyped := typed.Last(key); isTyped || !isSaved || schema.Apply(config.Settings{setting}) != nil {
			continue
		}
		find := func(path string) string {
			file := keypath.WithoutSeat(path)
			if !filepath.IsAbs(path) || !isGone(path) || !isGone(file) {
				return path
			}
			found, ok := keypath.Find(file, patterns[key], record)
			if !ok {
				return path
			}
			warner(cmd)(fmt.Sprintf("%s: %s is not there now, so %s is used", key, file, found))
			return found + path[len(file):]
		}
		switch value := schema.Values()[key].(type) {
		case string:
			moved = append(moved, config.New(key, find(value), setting.Place))
		case []any:
			for i, item := range value {
				value[i] = find(fmt.Sprint(item))
			}
			moved = append(moved, config.New(key, value, setting.Place))
		}
	}
	return moved
}

func isGone(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}

// movedInputs does that for a --config that is a run's own. A path that stays lost is left to the run, which may not need it.
func movedInputs(cmd *cobra.Command, algorithm agent.Algorithm, fromFile, typed config.Settings) config.Settings {
	path, _ := cmd.Flags().GetString("config")
	if filepath.Base(path) != "config.yaml" {
		return nil
	}
	info, err := rundir.Read(filepath.Dir(path))
	if err != nil {
		return nil
	}
	c := agent.NewConfig(algorithm)
	if env, has := typed.Last("env"); has {
		info.Env = env.Text()
	}
	c.EnvOptions, _ = registry.Options(info.Env) // One that the registry lacks has no keys.
	schema := config.Bind(config.Section{Struct: c.Learner}, config.Section{Struct: c},
		config.Section{Prefix: "data.", Struct: &c.DataOptions}, config.Section{Prefix: "env.", Struct: c.EnvOptions})
	return findMoved(cmd, schema, fromFile, typed, filepath.Dir(path))
}
