package cli

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/policy"
)

var (
	// keyLine is a line of [config.Schema.Help]: a key, its value and its meaning.
	keyLine = regexp.MustCompile(`(?m)^  ([a-z][a-z\d_.]*)=(\S.*?)(?:  +(.*))?$`)
	// keyChoices is the end of a meaning that lists the values.
	keyChoices = regexp.MustCompile(`\(([\w.+-]+(?:, [\w.+-]+)+)\)$`)
	numeric    = regexp.MustCompile(`^["\[]?-?\d`)
)

// completeSetting answers for a key=value argument, with the keys that --help lists.
func (l commandLine) completeSetting(word string) ([]string, cobra.ShellCompDirective) {
	typedKey, _, hasValue := strings.Cut(word, "=")
	var keys []string
	for _, line := range keyLine.FindAllStringSubmatch(l.keysHelp(), -1) {
		key, value, meaning := line[1], line[2], line[3]
		if !hasValue || key != typedKey {
			keys = append(keys, cobra.CompletionWithDesc(key+"=", meaning))
			continue
		}
		var pairs []string
		for _, choice := range l.valuesFor(key, value, meaning) {
			pairs = append(pairs, key+"="+choice)
		}
		if pairs == nil && !numeric.MatchString(value) {
			return nil, orFiles
		}
		return startingWith(word, pairs), onlyWords
	}
	return startingWith(word, keys), onlyWords | cobra.ShellCompDirectiveNoSpace
}

func (l commandLine) valuesFor(key, value, meaning string) []string {
	switch listed := keyChoices.FindStringSubmatch(meaning); {
	case listed != nil:
		return strings.Split(listed[1], ", ")
	case value == "true" || value == "false":
		return []string{"true", "false"}
	case key == "preset":
		algorithm, _ := l.algorithm()
		return slices.Sorted(maps.Keys(algorithm.Presets))
	}
	return choicesFor(key)
}

// keysHelp lists the keys that the command takes, given its algorithm and environment.
func (l commandLine) keysHelp() string {
	env, err := registry.Options(l.envID())
	if err != nil {
		env = nil
	}
	if algorithm, chosen := l.algorithm(); chosen {
		// Configure would make the environment for some algorithms, which may start Python.
		c := agent.NewConfig(algorithm)
		c.EnvOptions = env
		return c.Help()
	}
	help := l.cmd.Long
	if strings.Contains(l.cmd.Use, "env.key") {
		help += config.Bind(config.Section{Prefix: "env.", Struct: env}).Help()
	}
	if l.cmd.Flags().Lookup("data") != nil {
		help += config.Bind(config.Section{Prefix: "data.", Struct: new(data.DefaultOptions())}).Help()
	}
	return help
}

// algorithm returns the one that train would run.
func (l commandLine) algorithm() (algorithm agent.Algorithm, chosen bool) {
	algorithm, err := algos.Lookup(l.args[0])
	if err != nil || !strings.Contains(l.cmd.Use, "ALGO") {
		return agent.Algorithm{}, false
	}
	if algorithm.Playing != nil && l.setting("env") != "" && l.setting("data") == "" {
		return *algorithm.Playing, true
	}
	return algorithm, true
}

// envID returns the environment that is named, or else that of the policy.
func (l commandLine) envID() string {
	id := l.setting("env")
	if id == "" && strings.Contains(l.cmd.Use, "POLICY") && strings.Contains(l.cmd.Use, "env.key") {
		if p, err := policy.Load(l.args[0]); err == nil {
			return p.Env
		}
	}
	return id
}

// setting returns the text that a flag, an argument or the file in --config gives a key.
func (l commandLine) setting(key string) (text string) {
	if path := l.flags["config"]; path != "" {
		fromFile, _ := config.ReadFile(path)
		if s, has := fromFile.Last(key); has {
			text = s.Text()
		}
	}
	for _, arg := range l.args {
		if value, has := strings.CutPrefix(arg, key+"="); has {
			text = value
		}
	}
	return cmp.Or(l.flags[key], text)
}
