package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/forage-rl/forage/envs/gym"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/internal/shell"
)

// checkUnasked refuses to let a policy choose code for Python to run. The user must have named any module,
// in this command or in the one that trained the run in this very folder.
func (t trained) checkUnasked(namedEnv bool, typed config.Settings) error {
	id, inPython := strings.CutPrefix(t.Env, gym.Prefix)
	if !inPython {
		return nil
	}
	var reasons, arguments []string
	module, _, hasModule := strings.Cut(id, ":")
	if hasModule && !namedEnv && !t.own {
		reasons = append(reasons, fmt.Sprintf("import the module %q", module))
		arguments = append(arguments, "--env", t.Env)
	}
	for _, option := range slices.Sorted(maps.Keys(t.EnvOptions)) {
		if _, isTyped := typed.Last("env." + option); !isTyped && t.mayNameModule(option, hasModule) {
			reasons = append(reasons, fmt.Sprintf("take the text of %q, which may name a module", "env."+option))
			arguments = append(arguments, "env."+option+"="+t.asRecorded(option))
		}
	}
	if reasons == nil {
		return nil
	}
	command := slices.Concat([]string{"forage"}, os.Args[1:], arguments)
	return fmt.Errorf("%s would make Python %s. If you trust it, name that yourself:\n  %s", t.path, strings.Join(reasons, ", and "), shell.Line(command...))
}

// mayNameModule reports whether an option holds text that the user has not given. A module's own environment may do
// anything with text. Gymnasium's import only what has the form module:name.
func (t trained) mayNameModule(option string, hasModule bool) bool {
	var options gym.Options
	settings, err := config.ParseArgs([]string{"env." + option + "=" + t.EnvOptions[option]})
	if err != nil || envSchema(&options).Apply(settings) != nil {
		return false // The mistake is told when all are applied.
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(options.Arguments)), func(value any) bool { return hasText(value, hasModule) }) {
		return false
	}
	for i, item := range keypath.Items(t.EnvOptions[option]) {
		if _, isRecorded := t.recorded(option, i, item); !isRecorded {
			return true
		}
	}
	return !t.own
}

// hasText reports whether a value holds text with a colon or, if anyText is set, text of any kind.
func hasText(value any, anyText bool) bool {
	switch value := value.(type) {
	case string:
		return anyText && value != "" || strings.Contains(value, ":")
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return hasText(item, anyText) })
	}
	return false
}
