package agent

import (
	"maps"
	"strings"

	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
)

// portableEnv is what a policy says of its environment's options.
type portableEnv struct {
	options map[string]string
	files   map[string][]string
}

// envOptions returns a policy's EnvOptions and EnvFiles. It reads the files once, as the environment does.
func (a *Agent) envOptions() (map[string]string, map[string][]string) {
	if c, known := &a.config, &a.portableEnv; known.options == nil {
		options := map[string]string{}
		if d := a.inputs.Train; d != nil && d.Variant != "" {
			key, value, _ := strings.Cut(strings.TrimPrefix(d.Variant, "env."), "=")
			options[key] = value
		}
		for key, value := range c.Values() {
			if option, isEnv := strings.CutPrefix(key, "env."); isEnv {
				options[option] = config.Argument(value)
			}
		}
		known.options, known.files = keypath.Portable(options, nil, c.schema().Paths())
	}
	return maps.Clone(a.portableEnv.options), maps.Clone(a.portableEnv.files)
}
