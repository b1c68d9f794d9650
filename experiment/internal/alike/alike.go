// Package alike makes the settings of recorded runs comparable, though different versions of Forage wrote them.
package alike

import (
	"maps"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/config"
)

// Settings returns those of each run, less the keys that it left at their defaults and that other runs
// lack. Those runs are older than the key, and behaved as its default does.
func Settings(runs []*rundir.Info) []config.Values {
	// A key belongs to an environment or to an algorithm.
	type owner struct{ env, algo string }
	type ownedKey struct {
		owner
		key string
	}
	ownerOf := func(run *rundir.Info, key string) owner {
		if strings.HasPrefix(key, "env.") {
			return owner{env: run.Env}
		}
		return owner{algo: run.Algo}
	}
	all, having := map[owner]int{}, map[ownedKey]int{}
	for _, run := range runs {
		all[owner{env: run.Env}]++
		all[owner{algo: run.Algo}]++
		for key := range run.Settings {
			having[ownedKey{ownerOf(run, key), key}]++
		}
	}
	settings := make([]config.Values, len(runs))
	for i, run := range runs {
		settings[i] = maps.Clone(run.Settings)
		maps.DeleteFunc(settings[i], func(key string, _ any) bool {
			o := ownerOf(run, key)
			return having[ownedKey{o, key}] < all[o] && !slices.Contains(run.Given, key)
		})
	}
	return settings
}

// Environment returns a text that is the same for runs in one environment with the same options.
func Environment(id string, settings config.Values) string {
	options := config.Values{"env": id}
	for key, value := range settings {
		if strings.HasPrefix(key, "env.") {
			options[key] = value
		}
	}
	return string(options.YAML())
}
