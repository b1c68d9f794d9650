package agent

import (
	"fmt"
	"maps"
	"slices"

	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/suggest"
	"github.com/forage-rl/forage/torch"
)

// Settings are values for keys, of which later ones win. Those from [ParseSettings] also know where each
// came from, for messages.
type Settings interface {
	// Pairs returns them as they are typed on the command line, such as "hidden=[64,64]".
	Pairs() []string
}

// ParseSettings reads such pairs.
func ParseSettings(pairs ...string) (Settings, error) { return config.ParseArgs(pairs) }

// Configure returns an algorithm's defaults with those tuned for the environment, and then the
// settings, applied. It reads no data.
func Configure(algorithm Algorithm, settings Settings) (*Config, error) {
	list, parsed := settings.(config.Settings)
	if !parsed && settings != nil {
		var err error
		if list, err = config.ParseArgs(settings.Pairs()); err != nil {
			return nil, err
		}
	}
	return configure(algorithm, list)
}

func configure(algorithm Algorithm, settings config.Settings) (*Config, error) {
	named, hasEnv := settings.Last("env")
	if files, hasData := settings.Last("data"); algorithm.Playing != nil && hasEnv && (!hasData || len(files.Items()) == 0) {
		algorithm = *algorithm.Playing
	}
	c := NewConfig(algorithm)
	settings = settings.Renamed(algorithm.Aliases)
	// A default share gives way to held-out data that is named.
	if slices.ContainsFunc(settings, func(s config.Setting) bool { return s.Key == "validation.data" || s.Key == "validation.mask" }) {
		c.Validation.Share = 0
	}
	// The environment decides which keys there are under "env.".
	if hasEnv {
		if err := named.Decode(&c.Env); err != nil {
			return nil, err
		}
	}
	if err := c.resolveEnv(); err != nil {
		return nil, err
	}
	pairs := algorithm.Tuned[c.Env]
	if name, has := settings.Last("preset"); has && name.Text() != "" {
		if pairs, has = algorithm.Presets[name.Text()]; !has {
			return nil, fmt.Errorf("%s: %w", name.Place, suggest.Unknown("preset", name.Text(), slices.Sorted(maps.Keys(algorithm.Presets))))
		}
	}
	if err := c.apply(pairs, settings); err != nil {
		return nil, err
	}
	if deriver, derives := c.Learner.(Deriver); derives && c.Env != "" {
		task, err := c.envSpec()
		if err != nil {
			return nil, err
		}
		if err := c.apply(append(deriver.Derive(task), pairs...), settings); err != nil {
			return nil, err
		}
	}
	// Here a mistake among the callbacks still has its line.
	if list, has := settings.Last("callbacks"); has {
		if _, err := parseCallbacks(list); err != nil {
			return nil, err
		}
	}
	c.Steps = c.wholeSteps(c.Steps)
	c.implied = c.Values()
	for _, setting := range settings {
		delete(c.implied, setting.Key)
	}
	return c, torch.Device(c.Device).Validate()
}

// rewardKeys each give rewards a literal scale.
var rewardKeys = []string{"reward.scale", "reward.shift", "reward.return_range"}

func (c *Config) apply(pairs []string, settings config.Settings) error {
	first, err := config.ParseArgs(pairs)
	if err != nil {
		return err
	}
	all := append(first, settings...)
	// Even reward.scale=1 is meant literally.
	c.Reward.Normalize = c.Reward.Normalize && !slices.ContainsFunc(all, func(s config.Setting) bool { return slices.Contains(rewardKeys, s.Key) })
	return c.schema().Apply(all)
}

// Make returns an agent for an algorithm with settings as they are typed on the command line, such as
// "env=CartPole-v1". It has no run folder and prints nothing; for those, see [Configure] and [New].
func Make(algorithm Algorithm, pairs ...string) (*Agent, error) {
	settings, err := ParseSettings(pairs...)
	if err != nil {
		return nil, err
	}
	c, err := Configure(algorithm, settings)
	if err != nil {
		return nil, err
	}
	return New(c)
}
