package ppo

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/torch"
)

// team is a task of random numbers with all that a task can have: two agents of which the second may
// finish early, a state, masks, and episodes that end both ways. It fails on a forbidden choice.
type team struct {
	discrete bool
	// These are added to the state, and to what an agent that is done sees and earns.
	stateShift, idleShift float32

	At struct {
		Seed  uint64
		Steps int
	}
	details envs.Details
}

func (e *team) Spec() envs.Spec {
	spec := envs.Spec{ID: "Test/team", Agents: 2, Observation: envs.Unbounded(3), State: envs.Unbounded(4), Action: envs.Symmetric(2, 2), MaxSteps: 5}
	if e.discrete {
		spec.Action, spec.Masked = envs.Discrete(3), true
	}
	return spec
}

func (e *team) observe(obs []float32) {
	rng, doneAt := rand.New(rand.NewPCG(e.At.Seed, uint64(e.At.Steps))), 1+int(e.At.Seed>>8%6)
	d := envs.Details{Rewards: []float64{rng.Float64(), rng.Float64()}, Done: []bool{false, e.At.Steps >= doneAt}}
	for i := range obs {
		obs[i] = 1 + 3*rng.Float32()
	}
	for range 4 {
		d.State = append(d.State, e.stateShift+rng.Float32())
	}
	if e.At.Steps >= doneAt {
		obs[3] += e.idleShift
	}
	if e.At.Steps > doneAt {
		d.Rewards[1] += float64(e.idleShift)
	}
	if e.discrete {
		d.Mask = slices.Repeat([]bool{true}, 6)
		d.Mask[rng.IntN(3)], d.Mask[3+rng.IntN(3)] = false, false
	}
	e.details = d
}

func (e *team) Reset(seed uint64, obs []float32) error {
	e.At.Seed, e.At.Steps = seed, 0
	e.observe(obs)
	return nil
}

func (e *team) Step(action, obs []float32) (envs.Outcome, error) {
	if e.discrete && !(e.details.Mask[int(action[0])] && e.details.Mask[3+int(action[1])]) {
		return envs.Outcome{}, fmt.Errorf("the actions %v are forbidden by %v", action, e.details.Mask)
	}
	e.At.Steps++
	e.observe(obs)
	e.details.Rewards[0] += float64(action[0])
	return envs.Outcome{Terminated: e.At.Steps == 3 && e.At.Seed%2 == 0, Truncated: e.At.Steps == 5}, nil
}

func (e *team) Details() envs.Details      { return e.details }
func (e *team) SaveState() ([]byte, error) { return json.Marshal(e) }
func (e *team) Close() error               { return nil }

func (e *team) RestoreState(state []byte) error {
	defer e.observe(make([]float32, 6))
	return json.Unmarshal(state, e)
}

// configure returns a small run on the task, with 48 samples in a rollout of 24 steps.
func configure(t *testing.T, task team, settings string) *agent.Config {
	const base = "num_envs=3 rollout_steps=8 batch_size=20 epochs=2 hidden=[8,6] recurrent_size=5 sequence_length=4 learning_rate=3e-3 threads=1 device=cpu eval.episodes=1 "
	parsed, err := agent.ParseSettings(strings.Fields(base + settings)...)
	require.NoError(t, err)
	config, err := agent.Configure(Algorithm, parsed)
	require.NoError(t, err)
	config.NewEnv = func() (envs.Env, error) { return new(task), nil }
	return config
}

func open(t *testing.T, config *agent.Config) *agent.Agent {
	a, err := agent.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, a.Close()) })
	return a
}

func train(t *testing.T, config *agent.Config) *agent.Agent {
	a := open(t, config)
	_, err := a.Train(t.Context())
	require.NoError(t, err)
	return a
}

func inspect(t *testing.T, a *agent.Agent, f func(s *torch.Scope, l *learner)) {
	require.NoError(t, a.Do(func(s *torch.Scope, l agent.Learner, _ *agent.Setup) { f(s, l.(*learner)) }))
}

// vectorOf returns copies of a run's task for a test to step by itself.
func vectorOf(t *testing.T, config *agent.Config) *envs.Vector {
	v, err := envs.NewVector(config.NewEnv, envs.VectorConfig{Copies: config.Online.NumEnvs, Workers: 1})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, v.Close()) })
	return v
}
