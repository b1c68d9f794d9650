package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/bc"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/torch"
)

// hooked is cloning with further parts, which each learner of the run gets anew.
type hooked struct {
	bc.Config
	parts func(run *agent.Setup) []agent.Hooks
}

type hookedLearner struct {
	agent.Learner
	hooks []agent.Hooks
}

func (c *hooked) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	inner, err := c.Config.NewLearner(s, run)
	return hookedLearner{inner, c.parts(run)}, err
}

func (l hookedLearner) State() agent.State {
	state := l.Learner.State()
	state.Hooks = append(state.Hooks, l.hooks...)
	return state
}

func hookedConfig(t *testing.T, id, settings string, parts func(run *agent.Setup) []agent.Hooks) *agent.Config {
	t.Helper()
	algorithm := bc.Algorithm
	algorithm.Defaults = func(run *agent.Config) agent.LearnerConfig {
		return &hooked{*bc.Algorithm.Defaults(run).(*bc.Config), parts}
	}
	env, err := registry.Make(id, nil)
	require.NoError(t, err)
	defer env.Close()
	c := configureAs(t, algorithm, "bc steps=2 hidden=[8] batch_size=8 graphs=false validation.share=0 "+settings)
	c.Dataset, err = agent.Record(t.Context(), env, agent.RecordOptions{Steps: 100})
	require.NoError(t, err)
	return c
}

func TestEveryPartOfALearnerKeepsItsHooks(t *testing.T) {
	var calls []string
	note := func(call string) { calls = append(calls, call) }
	part := func(name string) agent.Hooks {
		return agent.Hooks{
			Prepare: func(int64) (bool, error) { note("prepare " + name); return false, nil },
			Figures: func() map[string]float64 { return map[string]float64{name: 1} },
			Close:   func() error { note("close " + name); return nil },
		}
	}
	a := open(t, hookedConfig(t, "Pendulum-v1", "", func(run *agent.Setup) []agent.Hooks {
		first := part("a")
		first.Draw = func(g *torch.Generator, n int) replay.Batch { note("draw"); return run.Buffer().Sample(g, n) }
		return []agent.Hooks{first, part("b")}
	}))
	assert.Equal(t, map[string]float64{"a": 1, "b": 1}, trainFor(t, a, 1).Figures)
	require.NoError(t, a.Close())
	require.NoError(t, a.Close())
	assert.Equal(t, []string{"prepare a", "prepare b", "draw", "close b", "close a"}, calls)
}

func TestOnlyOnePartMayDraw(t *testing.T) {
	closed := 0
	_, err := agent.New(hookedConfig(t, "Pendulum-v1", "", func(run *agent.Setup) []agent.Hooks {
		part := agent.Hooks{
			Draw:  func(g *torch.Generator, n int) replay.Batch { return run.Buffer().Sample(g, n) },
			Close: func() error { closed++; return nil },
		}
		return []agent.Hooks{part, part}
	}))
	assert.ErrorContains(t, err, "only one can draw")
	assert.Equal(t, 2, closed)
}

func TestEachSeparatePlayerIsHeardAndClosed(t *testing.T) {
	made, closed := 0, []int{}
	a := open(t, hookedConfig(t, "MPE/simple_spread", "team.shared=false", func(*agent.Setup) []agent.Hooks {
		player := made
		made++
		return []agent.Hooks{{
			Figures: func() map[string]float64 { return map[string]float64{"own/number": float64(player)} },
			Close:   func() error { closed = append(closed, player); return nil },
		}}
	}))
	assert.Equal(t, map[string]float64{"own/player0/number": 0, "own/player1/number": 1, "own/player2/number": 2}, trainFor(t, a, 1).Figures)
	require.NoError(t, a.Close())
	assert.Equal(t, []int{2, 1, 0}, closed)
}

func TestTheFirstCallSetsTheScheduleOfSeparatePlayers(t *testing.T) {
	var players []*agent.Setup
	a := open(t, hookedConfig(t, "MPE/simple_spread", "team.shared=false", func(run *agent.Setup) []agent.Hooks {
		players = append(players, run)
		return nil
	}))
	trainFor(t, a, 5)
	require.Len(t, players, 3)
	for _, player := range players {
		assert.EqualValues(t, 5, player.Horizon)
	}
}
