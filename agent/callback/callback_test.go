package callback_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/callback"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/algos/ppo"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/policy"
)

// pair is a team of two whose episodes last three steps. It pays what it is told, and succeeds in every second episode.
type pair struct {
	pay   func() float64
	state [2]byte // steps, and episodes
}

func (*pair) Spec() envs.Spec {
	return envs.Spec{ID: "Test/pair", Agents: 2, Observation: envs.Unbounded(1), Action: envs.Discrete(2), Info: []envs.InfoKey{{Name: "goals", Summed: true}}}
}

func (p *pair) Reset(_ uint64, obs []float32) error {
	p.state = [2]byte{0, p.state[1] + 1}
	clear(obs)
	return nil
}

func (p *pair) Step(action, obs []float32) (o envs.Outcome, _ error) {
	copy(obs, action)
	if p.state[0]++; p.state[0] == 3 {
		o = envs.Outcome{Reward: p.pay(), Terminated: true, HasSuccess: true, Success: p.state[1]%2 == 0}
	}
	return o, nil
}

func (*pair) Details() envs.Details {
	return envs.Details{Rewards: []float64{0, 1}, Info: []float64{2}}
}
func (p *pair) SaveState() ([]byte, error)      { return []byte{p.state[0], p.state[1]}, nil }
func (p *pair) RestoreState(state []byte) error { copy(p.state[:], state); return nil }
func (*pair) Close() error                      { return nil }

// run has four copies, and evaluations whose mean is 1 before step 40 and then 2.
func run(ctx context.Context, t *testing.T, dir string, more []string, callbacks ...agent.Callback) (agent.Result, error) {
	t.Helper()
	settings, err := agent.ParseSettings(append(strings.Fields("steps=200 num_envs=4 rollout_steps=5 batch_size=20 epochs=1 hidden=[4] eval.episodes=1"), more...)...)
	require.NoError(t, err)
	c, err := agent.Configure(ppo.Algorithm, settings)
	require.NoError(t, err)
	var a *agent.Agent
	c.Out, c.NewEnv = dir, func() (envs.Env, error) {
		return &pair{pay: func() float64 { return float64(min(2, 1+a.Step()/40)) }}, nil
	}
	a, err = agent.New(c)
	require.NoError(t, err)
	defer a.Close()
	return a.Train(ctx, callbacks...)
}

func finish(t *testing.T, dir string, more []string, callbacks ...agent.Callback) agent.Result {
	t.Helper()
	result, err := run(t.Context(), t, dir, more, callbacks...)
	require.NoError(t, err)
	return result
}

// triggers notes the steps at which it is triggered.
type triggers []int64

func (s *triggers) On(e *agent.Event) error {
	if e.Triggered {
		*s = append(*s, e.Agent.Step())
	}
	return nil
}

func TestSchedules(t *testing.T) {
	var fired triggers
	dir := t.TempDir()
	finish(t, dir, []string{"steps=40"}, &callback.Every{Steps: 10, Callbacks: agent.Callbacks{&fired}}, &callback.Checkpoint{Every: 12})
	assert.Equal(t, triggers{12, 24, 36}, fired)
	for _, step := range fired {
		saved, err := rundir.ReadCheckpoint(filepath.Join(dir, "agents", fmt.Sprintf("agent_%d_steps.safetensors", step)))
		require.NoError(t, err)
		assert.Equal(t, step, saved.Step)
	}
}

func TestStopsAndTheBestPolicy(t *testing.T) {
	// The means are 1, 2, 2, 2, 2.
	for _, own := range []int64{0, 20} {
		var bests triggers
		dir, settings := t.TempDir(), []string{fmt.Sprint("eval.every=", 20-own)}
		result := finish(t, dir, settings, &callback.Evaluate{Every: own, OnBest: agent.Callbacks{&bests}, After: agent.Callbacks{&callback.StopOnNoImprovement{Patience: 2}}})
		assert.Equal(t, []any{int64(100), triggers{20, 40}}, []any{result.Steps, bests})
		best, err := policy.Load(filepath.Join(dir, "best.safetensors"))
		require.NoError(t, err)
		assert.Contains(t, best.Origin, "after 40 steps")
	}
	every20, two := []string{"eval.every=20"}, &callback.StopOnReward{Threshold: new(2.0)}
	assert.EqualValues(t, 40, finish(t, "", every20, two).Steps)
	assert.EqualValues(t, 140, finish(t, "", every20, &callback.StopOnNoImprovement{Patience: 2, MinEvaluations: 4}).Steps)
	assert.EqualValues(t, 100, finish(t, "", every20, &callback.All{Callbacks: agent.Callbacks{two, &callback.StopOnNoImprovement{Patience: 2}}}).Steps)
	assert.EqualValues(t, 2*3*4, finish(t, "", nil, &callback.StopOnEpisodes{Episodes: 2}).Steps, "a team's episode counts once")
}

func TestEvaluatingChangesNoWeight(t *testing.T) {
	assert.Equal(t, finish(t, "", nil).WeightsSHA256, finish(t, "", nil, &callback.Evaluate{Every: 8, Sample: true}).WeightsSHA256)
}

func TestAStoppedRunRemembersItsEvaluationsAndStaysDone(t *testing.T) {
	dir, settings := t.TempDir(), []string{"eval.every=20", "callbacks=[{id: stop_on_no_improvement, args: {patience: 2}}]"}
	ctx, cancel := context.WithCancel(t.Context())
	_, err := run(ctx, t, dir, settings, agent.CallbackFunc(func(e *agent.Event) error {
		if e.Every(72) {
			cancel()
		}
		return nil
	}))
	require.ErrorIs(t, err, context.Canceled)
	resumed, again := finish(t, dir, settings), finish(t, dir, settings)
	assert.Equal(t, []int64{72, 100, 100, 100}, []int64{resumed.ResumedFrom, resumed.Steps, again.ResumedFrom, again.Steps})
	info, err := rundir.Read(dir)
	require.NoError(t, err)
	assert.True(t, info.Reached(200))
	assert.Equal(t, finish(t, "", nil).WeightsSHA256, finish(t, dir, settings[:1]).WeightsSHA256, "without the callback it goes on")
}

func TestSuccessAveragesTheLatestFinishedEpisodes(t *testing.T) {
	dir := t.TempDir()
	finish(t, dir, []string{"steps=36", "log.every=4"}, &callback.Success{Window: 6}, &callback.Success{Info: "goals"})
	m, err := rundir.ReadMetrics(dir)
	require.NoError(t, err)
	steps, rates := m.Series("episode/recent_success_rate")
	assert.Equal(t, []int64{12, 16, 20, 24, 28, 32, 36}, steps)
	assert.InDeltaSlice(t, []float64{0, 0, 0, 4. / 6, 4. / 6, 4. / 6, 2. / 6}, rates, 1e-12)
	_, goals := m.Series("episode/recent_goals")
	assert.InDelta(t, 6, goals[0], 1e-12)
	_, err = run(t.Context(), t, "", nil, &callback.Success{Info: "goal"})
	assert.ErrorContains(t, err, `no "goal", only ["goals"]`)
}

func configureFile(t *testing.T, text string) (*agent.Config, error) {
	path := filepath.Join(t.TempDir(), "run.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	settings, err := config.ReadFile(path)
	require.NoError(t, err)
	return agent.Configure(ppo.Algorithm, settings)
}

func TestYAML(t *testing.T) {
	const text = `callbacks:
  - id: every
    args:
      steps: 1e1
      callbacks:
        - id: evaluate
          on_best: [{id: checkpoint, prefix: "a, b: c"}]
          after:
            - {id: stop_on_reward, args: {threshold: 2}}
`
	c, err := configureFile(t, text)
	require.NoError(t, err)
	// A run's own config.yaml, which sweeps pass on too, says the same.
	again, err := configureFile(t, string(config.Values(c.Values()).YAML()))
	require.NoError(t, err)
	assert.Equal(t, c.Callbacks, again.Callbacks)
	dir := t.TempDir()
	assert.EqualValues(t, 48, finish(t, dir, []string{"callbacks=" + c.Callbacks[0]}).Steps)
	assert.FileExists(t, filepath.Join(dir, "agents", "a, b: c_12_steps.safetensors"))

	for want, change := range map[string][2]string{
		`run.yaml:9: unknown callback "stop_on_rewards"; did you mean "stop_on_reward"?`: {"stop_on_reward", "stop_on_rewards"},
		`run.yaml:9: unknown key "treshold"`:                                             {"threshold", "treshold"},
		"run.yaml:9: stop_on_reward: the threshold is missing":                           {", args: {threshold: 2}", ""},
		"run.yaml:4: steps: must be at least 1":                                          {"1e1", "0"},
		"run.yaml:6: a callback needs an id":                                             {"id: evaluate", "name: evaluate"},
		"run.yaml:7: on_best: each item must have the form":                              {`{id: checkpoint, prefix: "a, b: c"}`, "checkpoint"},
	} {
		_, err := configureFile(t, strings.Replace(text, change[0], change[1], 1))
		assert.ErrorContains(t, err, want)
	}
}

func TestAFailureOutranksAStop(t *testing.T) {
	returns := func(err error) agent.Callback { return agent.CallbackFunc(func(*agent.Event) error { return err }) }
	boom := errors.New("boom")
	assert.Equal(t, boom, agent.Callbacks{returns(agent.ErrStop), returns(boom), returns(agent.ErrStop)}.On(nil))
	assert.Equal(t, boom, (&callback.All{Callbacks: agent.Callbacks{returns(agent.ErrStop), returns(boom)}}).On(nil))
}

func TestProgressShowsTheSteps(t *testing.T) {
	var shown strings.Builder
	finish(t, "", nil, &callback.Progress{Writer: &shown})
	assert.Contains(t, shown.String(), "200/200")
}
