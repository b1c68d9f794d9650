package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/policy"
)

// makeEnv makes the environment of a command whose arguments are POLICY and then env.key=value
// pairs. The policy, which may be nil, supplies the id and the options that it was trained with.
func makeEnv(cmd *cobra.Command, id string, p *policy.Policy, args []string) (envs.Env, error) {
	_, typed, err := readSettings(cmd, args[1:])
	if err != nil {
		return nil, err
	}
	if p == nil && id == "" {
		return nil, usagef("%s needs --env", args[0])
	}
	var saved config.Settings
	if p != nil && (id == "" || id == p.Env || p.Env == "") {
		id = cmp.Or(id, p.Env)
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(p.EnvOptions)) {
			pairs = append(pairs, "env."+key+"="+p.EnvOptions[key])
		}
		if saved, err = config.ParseArgs(pairs); err != nil {
			return nil, fmt.Errorf("%s: %w", args[0], err)
		}
	}
	if id == "" {
		return nil, fmt.Errorf("%s names no environment; give one with --env", args[0])
	}
	options, err := registry.Options(id)
	if err != nil {
		return nil, err
	}
	// A policy with no environment knows the options of its data, which another family may lack.
	schema := config.Bind(config.Section{Prefix: "env.", Struct: options})
	saved = slices.DeleteFunc(saved, func(s config.Setting) bool { _, has := schema.Values()[s.Key]; return !has && p.Env == "" })
	moved, lost := findMoved(cmd, schema, saved, typed, policyFile(args[0]))
	if len(lost) > 0 {
		return nil, fmt.Errorf("%s was trained with %s, which is not there now; say where it is with %s=FILE", args[0], lost[0].Text(), lost[0].Key)
	}
	if err := schema.Apply(slices.Concat(saved, moved, typed)); err != nil {
		return nil, err
	}
	env, err := registry.Make(id, options)
	if err != nil || p == nil {
		return env, err
	}
	return envs.StackFrames(env, max(1, p.Observation.Frames))
}

// describeEnv returns the spaces of an environment with some "env." settings. The others go to more sections.
func describeEnv(id string, settings config.Settings, more ...config.Section) (envs.Spec, error) {
	options, err := registry.Options(id)
	if err != nil {
		return envs.Spec{}, err
	}
	if err := config.Bind(append(more, config.Section{Prefix: "env.", Struct: options})...).Apply(settings); err != nil {
		return envs.Spec{}, err
	}
	return registry.Spec(id, options)
}
