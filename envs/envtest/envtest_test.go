package envtest_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/envtest"
)

// Each of these is the corridor with one usual mistake.
type (
	leaksEpisodes struct {
		*corridor
		played uint64
	}
	forgetsItsClock struct{ *corridor }
	takesAnyAction  struct{ *corridor }
	scriptsBadly    struct{ *corridor }
	spoilsSteps     struct {
		*corridor
		spoil func(action, obs []float32, outcome envs.Outcome) envs.Outcome
	}
)

func (l *leaksEpisodes) Reset(_ uint64, obs []float32) error {
	l.played++
	return l.corridor.Reset(l.played/3, obs)
}

func (f forgetsItsClock) SaveState() ([]byte, error) {
	return json.Marshal(map[string]int{"Cell": f.state.Cell})
}

func (a takesAnyAction) Step(action, obs []float32) (envs.Outcome, error) {
	outcome, _ := a.corridor.Step(action, obs)
	return outcome, nil
}

func (scriptsBadly) ScriptedAction(action []float32) { action[0] = 2 }

func (s spoilsSteps) Step(action, obs []float32) (envs.Outcome, error) {
	outcome, err := s.corridor.Step(action, obs)
	if err != nil {
		return outcome, err
	}
	return s.spoil(action, obs, outcome), nil
}

var kept []float32

func TestEachBrokenPromiseIsFound(t *testing.T) {
	type mistake func(*corridor) envs.Env
	spoiled := func(spoil func(action, obs []float32, o envs.Outcome) envs.Outcome) mistake {
		return func(c *corridor) envs.Env { return spoilsSteps{c, spoil} }
	}
	for want, with := range map[string]mistake{
		"has the bounds 21 and 20":  func(c *corridor) envs.Env { c.spec.Observation.Low[0] = 21; return c },
		"started at":                func(c *corridor) envs.Env { return &leaksEpisodes{corridor: c} },
		"after restoring":           func(c *corridor) envs.Env { return forgetsItsClock{c} },
		"took the action [NaN]":     func(c *corridor) envs.Env { return takesAnyAction{c} },
		"the action [2] is outside": func(c *corridor) envs.Env { return scriptsBadly{c} },

		"is not truncated":    spoiled(func(_, _ []float32, _ envs.Outcome) envs.Outcome { return envs.Outcome{} }),
		"the reward is NaN":   spoiled(func(_, _ []float32, _ envs.Outcome) envs.Outcome { return envs.Outcome{Reward: math.NaN()} }),
		"[-1] is outside":     spoiled(func(_, obs []float32, o envs.Outcome) envs.Outcome { obs[0] = -1; return o }),
		"the caller's action": spoiled(func(action, _ []float32, o envs.Outcome) envs.Outcome { action[0] = 5; return o }),
		"makes 1 allocations": spoiled(func(_, obs []float32, o envs.Outcome) envs.Outcome { kept = make([]float32, len(obs)); return o }),
	} {
		err := envtest.Check(func() (envs.Env, error) {
			env, err := Corridor{Length: 20}.New()
			return with(env.(*corridor)), err
		})
		assert.ErrorContains(t, err, want)
	}
	assert.NotNil(t, kept)
}
