package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/policy"
)

// makeEnv makes the environment of a command whose arguments are POLICY and then env.key=value pairs, and returns
// the files that it reads. The policy, which may be nil, supplies the id and the options that it was trained with.
func makeEnv(cmd *cobra.Command, named string, p *policy.Policy, args []string) (_ envs.Env, files []string, err error) {
	id, options, err := chooseEnv(cmd, named, p, args)
	if err != nil {
		return nil, nil, err
	}
	defer exitOnSIGUSR1()()
	env, err := registry.Make(id, options)
	return env, keypath.Named(envSchema(options)), err
}

func chooseEnv(cmd *cobra.Command, named string, p *policy.Policy, args []string) (id string, options registry.Maker, err error) {
	fromFile, typed, err := readSettings(cmd, args[1:])
	typed = append(fromFile, typed...)
	switch {
	case err != nil:
		return "", nil, err
	case named != "":
		id = named
	case p == nil:
		return "", nil, usagef("%s needs --env", args[0])
	case p.Env == "":
		return "", nil, fmt.Errorf("%s names no environment; give one with --env", args[0])
	default:
		id = p.Env
	}
	if options, err = registry.Options(id); err != nil {
		return "", nil, err
	}
	var saved config.Settings
	if p != nil && (id == p.Env || p.Env == "") {
		t := trainingOf(p, args[0])
		if err := t.checkUnasked(named != "", typed); err != nil {
			return "", nil, err
		}
		if saved, err = t.settings(cmd, envSchema(options), typed); err != nil {
			return "", nil, err
		}
	}
	return id, options, envSchema(options).Apply(append(saved, typed...))
}

func envSchema(options registry.Maker) *config.Schema {
	return config.Bind(config.Section{Prefix: "env.", Struct: options})
}

// nameEnv records an environment and its "env." settings in a policy.
func nameEnv(p *policy.Policy, id string, settings config.Settings) error {
	options, err := registry.Options(id)
	if err != nil {
		return err
	}
	texts := map[string]string{}
	for _, setting := range settings {
		texts[strings.TrimPrefix(setting.Key, "env.")] = setting.Text()
	}
	p.Env = id
	p.EnvOptions, p.EnvFiles = keypath.Portable(texts, nil, envSchema(options).Paths())
	return nil
}

// envFiles returns those that some "env." settings name. Whoever makes the environment tells of any mistake.
func envFiles(id string, settings config.Settings) []string {
	options, err := registry.Options(id)
	if err != nil || envSchema(options).Apply(settings) != nil {
		return nil
	}
	return keypath.Named(envSchema(options))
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
