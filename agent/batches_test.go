package agent_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// differences writes a log whose action is half the last change of x, which one observation does not show.
func differences(t *testing.T) string {
	rng, text := rand.New(rand.NewPCG(1, 2)), "obs_x,action,reward,timeout\n"
	for range 200 {
		x := 2*rng.Float64() - 1
		for step, before := 0, x; step < 5; step, before, x = step+1, x, 2*rng.Float64()-1 {
			text += fmt.Sprintf("%g,%g,%g,%d\n", x, (x-before)/2, x, step/4)
		}
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestAnOfflinePolicyKeepsItsHistory(t *testing.T) {
	log, dir := differences(t), t.TempDir()
	line := "bc hidden=[16] batch_size=64 learning_rate=0.01 steps=400 validation.share=0.2 action.low=-2 action.high=2 data=" + log
	assert.Greater(t, mustRun(t, configure(t, line), "").Figures["validation/action_error"], 0.01)
	assert.Less(t, mustRun(t, configure(t, line+" frame_stack=2"), dir).Figures["validation/action_error"], 0.0005)

	p, err := policy.Load(dir)
	require.NoError(t, err)
	assert.Equal(t, []any{2, []string{"obs_x"}}, []any{p.History, p.Observation.Columns})
	actor, err := p.NewActor()
	require.NoError(t, err)
	for _, step := range [][2]float32{{0.5, 0}, {-0.5, -0.5}, {0.1, 0.3}} {
		action, err := actor.Act(step[:1])
		require.NoError(t, err)
		assert.InDelta(t, step[1], action[0], 0.05)
	}

	tuning := "iql steps=2 data=" + log + " init=" + dir
	mustRun(t, configure(t, tuning+" frame_stack=2"), "")
	_, err = run(t, configure(t, tuning), "")
	assert.ErrorContains(t, err, "set frame_stack=2")
}

func TestAStackedPolicyPlaysInEitherForm(t *testing.T) {
	a := open(t, configure(t, tinySAC+" frame_stack=3 env.max_episode_steps=6"))
	trainFor(t, a, 20)
	p := policyOf(t, a)
	require.Equal(t, []int{3, 3}, []int{p.History, p.Observation.Size})
	var returns []float64
	for _, form := range []*policy.Policy{p, p.WithoutHistory()} {
		for _, newEnv := range []func() (envs.Env, error){a.NewEnv, maker("Pendulum-v1")} {
			env, err := newEnv()
			require.NoError(t, err)
			played, err := agent.Evaluate(t.Context(), form, env, agent.EvalOptions{Episodes: 2, MaxSteps: 6})
			require.NoError(t, errors.Join(err, env.Close()))
			returns = append(returns, played.ReturnMean)
		}
	}
	assert.Equal(t, slices.Repeat(returns[:1], 4), returns)
	assert.NoError(t, a.LoadPolicy(p))
}

// relay is a team of two that observe the step and earn 1 for each. The first is out after 2 steps, and the second's time is up after 4.
type relay struct {
	envs.Env
	step int
}

func (*relay) Spec() envs.Spec {
	return envs.Spec{ID: "relay", Observation: envs.Unbounded(1), Action: envs.Symmetric(1), Agents: 2, MaxSteps: 4, Unsaved: true}
}
func (r *relay) Reset(_ uint64, obs []float32) error { r.step, obs[0], obs[1] = 0, 0, 10; return nil }
func (*relay) Close() error                          { return nil }

func (r *relay) Step(_, obs []float32) (envs.Outcome, error) {
	r.step++
	obs[0], obs[1] = float32(r.step), float32(10+r.step)
	return envs.Outcome{Reward: 1, Truncated: r.step == 4}, nil
}

func (r *relay) Details() envs.Details {
	return envs.Details{Rewards: []float64{1, 1}, Done: []bool{r.step >= 2, false}}
}

func TestNStepReturnsOfTeamsInParallelEnvironments(t *testing.T) {
	// By observation: the reward, which is 3 a step, and the weight of the next value over γ.
	want := map[float32][2]float32{0: {4.5, 0}, 1: {3, 0}, 10: {5.25, 0.25}, 11: {5.25, 0.25}, 12: {4.5, 0.5}, 13: {3, 1}}
	c := configure(t, "sac num_envs=3 n_step=3 discount=0.5 reward.scale=2 reward.shift=1 common_reward=false normalize_observations=false "+
		"learning_starts=6 batch_size=8 hidden=[8] buffer_size=25 steps=36")
	c.NewEnv = func() (envs.Env, error) { return &relay{}, nil }
	a := open(t, c)
	trainFor(t, a, 36)
	require.NoError(t, a.Do(func(_ *torch.Scope, _ agent.Learner, run *agent.Setup) {
		b, got := run.Sample(500), map[float32][2]float32{}
		rewards, next, terminated := b.Reward.Floats(), b.NextObs.Floats(), b.Terminated.Floats()
		for i, obs := range b.Obs.Floats() {
			got[obs] = [2]float32{rewards[i], 1 - terminated[i]}
			assert.Equal(t, want[obs], got[obs])
			assert.True(t, obs < 10 || next[i] == float32(math.Min(float64(obs)+3, 14)))
		}
		assert.Equal(t, want, got)
	}))
}

func TestABufferGrowsWhenItsRunIsExtended(t *testing.T) {
	const line = tinySAC + " n_step=3 env.max_episode_steps=7 buffer_size=50 schedule_steps=80 steps="
	want := mustRun(t, configure(t, line+"80"), "").WeightsSHA256

	a := open(t, configure(t, line+"20"))
	trainFor(t, a, 20)
	assert.Equal(t, want, trainFor(t, a, 60).WeightsSHA256)

	dir := t.TempDir()
	mustRun(t, configure(t, line+"20"), dir)
	mustRun(t, configure(t, line+"60"), dir) // which has wrapped round
	assert.Equal(t, want, mustRun(t, configure(t, line+"80"), dir).WeightsSHA256)
}
