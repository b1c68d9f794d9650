package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/forage-rl/forage/agent/internal/play"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/await"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/policy"
)

// NewEnv makes another copy of the run's environment, which the caller must Close.
func (a *Agent) NewEnv() (envs.Env, error) {
	env, err := a.config.seatedEnv()
	if err != nil {
		return nil, err
	}
	return a.inputs.Convert(env)
}

// ownEnv makes an environment for the run's own use. If it hangs, the context of any call of Train can interrupt it.
func (a *Agent) ownEnv() (envs.Env, error) {
	env, err := await.Call(a.context(), a.NewEnv)
	if waits, is := envs.As[envs.Interruptible](env); is && err == nil {
		waits.InterruptWhen(func() error { return context.Cause(a.context()) })
	}
	return env, err
}

// context returns what the present call of Train was given, if there is one.
func (a *Agent) context() context.Context {
	if !a.training {
		return context.Background()
	}
	return a.accord.Asked
}

// seat applies the run's keys under "team." to its environment.
func (c *Config) seat(env envs.Env) (_ envs.Env, err error) {
	seating := play.Seating{Sample: c.Team.SamplePartners, CommonReward: c.CommonReward}
	if seating.Allies, err = c.allies(env.Spec().NumAgents()); err != nil {
		return nil, errors.Join(err, env.Close())
	}
	for _, path := range c.Team.Partners {
		p, err := policy.Load(path)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("team.partners: %w", err), env.Close())
		}
		seating.Partners = append(seating.Partners, p)
	}
	if env, err = play.Seat(env, seating); err != nil {
		return nil, fmt.Errorf("team.partners: %w", err)
	}
	return env, nil
}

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
