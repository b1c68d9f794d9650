package envs_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/classic"
	"github.com/forage-rl/forage/envs/envtest"
	"github.com/forage-rl/forage/envs/internal/episode"
	"github.com/forage-rl/forage/envs/mpe"
)

// relay uses every detail. At step n its two agents observe n and -n, and earn n and 3n; the state is
// 10n, and choice n%2 is allowed. Agent 0 is done at step 2, and the task succeeds at step 3.
type relay struct {
	clock episode.Clock
	n     [1]float64
	d     envs.Details
}

func newRelay() (envs.Env, error) {
	return &relay{
		clock: episode.NewClock(envs.Spec{
			ID: "Relay", Agents: 2, Observation: envs.Unbounded(1), Action: envs.Discrete(2), State: envs.Symmetric(30),
			Masked: true, Info: []envs.InfoKey{{Name: "sum", Summed: true}, {Name: "last"}},
		}),
		d: envs.Details{
			Rewards: make([]float64, 2), Done: make([]bool, 2), State: make([]float32, 1), Mask: make([]bool, 4), Info: make([]float64, 2),
		},
	}, nil
}

func (r *relay) Spec() envs.Spec                 { return r.clock.Spec() }
func (r *relay) Details() envs.Details           { return r.d }
func (r *relay) SaveState() ([]byte, error)      { return r.clock.Save(r.n[:]), nil }
func (r *relay) RestoreState(state []byte) error { return r.clock.Restore(state, r.n[:]) }
func (r *relay) Close() error                    { return nil }

func (r *relay) show(n float64, obs []float32) {
	r.n[0], obs[0], obs[1], r.d.State[0] = n, float32(n), float32(-n), float32(10*n)
	r.d.Rewards[0], r.d.Rewards[1], r.d.Info[0], r.d.Info[1], r.d.Done[0] = n, 3*n, n, n, n >= 2
	for i := range r.d.Mask {
		r.d.Mask[i] = i%2 == int(n)%2
	}
}

func (r *relay) Reset(_ uint64, obs []float32) error {
	r.show(0, obs)
	return r.clock.Start(obs)
}

func (r *relay) Step(action, obs []float32) (envs.Outcome, error) {
	if err := r.clock.Check(action, obs); err != nil {
		return envs.Outcome{}, err
	}
	r.show(r.n[0]+1, obs)
	outcome := r.clock.Tick(2*r.n[0], r.n[0] == 3)
	outcome.Success, outcome.HasSuccess = outcome.Terminated, outcome.Terminated
	return outcome, nil
}

// spoiledRelay makes one mistake in its details.
type spoiledRelay struct {
	*relay
	spoil func(*envs.Details)
}

func (s spoiledRelay) Step(action, obs []float32) (envs.Outcome, error) {
	outcome, err := s.relay.Step(action, obs)
	s.spoil(&s.d)
	return outcome, err
}

func spoiled(spoil func(*envs.Details)) func() (envs.Env, error) {
	return func() (envs.Env, error) {
		env, err := newRelay()
		return spoiledRelay{env.(*relay), spoil}, err
	}
}

func TestAVectorCarriesTheDetails(t *testing.T) {
	v := newVector(t, newRelay, envs.VectorConfig{Copies: 2})
	step := func() envs.Transitions {
		r, err := v.Step(make([]float32, 4))
		require.NoError(t, err)
		return r
	}
	step()
	require.NoError(t, v.Reset(1))
	r := step()
	assert.Equal(t, []bool{true, true, true, true}, r.Active)
	assert.Equal(t, []bool{true, false, false, false}, r.Terminated)

	saved, err := v.SaveState()
	require.NoError(t, err)
	require.NoError(t, v.Close())
	v = newVector(t, newRelay, envs.VectorConfig{Copies: 2})
	require.NoError(t, v.RestoreState(saved))

	const T, F = true, false
	assert.Equal(t, envs.Transitions{
		Obs: []float32{2, -2, 1, -1}, Next: []float32{3, -3, 2, -2},
		Outcomes: []envs.Outcome{{Reward: 6, Terminated: true, Success: true, HasSuccess: true}, {Reward: 4}},
		Returns:  []float64{12, 6}, Lengths: []int{3, 2},
		Rewards: []float64{3, 9, 2, 6}, Active: []bool{F, T, T, T}, Terminated: []bool{T, T, T, F},
		States: []float32{20, 10}, NextStates: []float32{30, 20},
		Masks: []bool{T, F, T, F, F, T, F, T}, NextMasks: []bool{F, T, F, T, T, F, T, F},
		Info: []float64{3, 3, 2, 2}, EpisodeInfo: []float64{6, 3, 3, 2},
	}, step())
	assert.Equal(t, []float32{0, 20}, v.States())
	assert.Equal(t, []bool{T, F, T, F, T, F, T, F}, v.Masks())
	assert.Equal(t, []bool{T, T, F, T}, v.Active())
	assert.Equal(t, []float64{1, 1, 6, 3}, step().EpisodeInfo)

	_, err = v.Step([]float32{0, 0, 0, 2})
	require.EqualError(t, err, "copy 1: Relay: bad action of agent 1: 2 is not a whole number from 0 to 1")
	actions := make([]float32, 4)
	assert.Zero(t, testing.AllocsPerRun(20, func() { _, err = v.Step(actions) }))
	require.NoError(t, errors.Join(err, v.Close()))
}

func TestOneAgentHasRowsToo(t *testing.T) {
	v := newVector(t, classic.DefaultCartPole().New, envs.VectorConfig{Copies: 1})
	for ended := false; !ended; {
		r, err := v.Step([]float32{0})
		require.NoError(t, err)
		ended = r.Outcomes[0].Terminated
		assert.Equal(t, []any{[]float64{1}, []bool{true}, []bool{ended}}, []any{r.Rewards, r.Active, r.Terminated})
	}
	require.NoError(t, v.Close())
}

func TestMistakesInDetailsAreFound(t *testing.T) {
	require.NoError(t, envtest.Check(newRelay))
	for want, spoil := range map[string]func(*envs.Details){
		"Details.State has 2 values":    func(d *envs.Details) { d.State = make([]float32, 2) },
		"the state [31] is outside":     func(d *envs.Details) { d.State[0] = 31 },
		"leaves an agent no choice":     func(d *envs.Details) { clear(d.Mask[2:]) },
		"is not the mean of":            func(d *envs.Details) { d.Rewards[0] = 0 },
		"agent 0 was done, and is back": func(d *envs.Details) { d.Done[0] = !d.Done[0] },
		"every agent is done":           func(d *envs.Details) { d.Done[1] = true },
		"gave the details":              func(d *envs.Details) { d.Info[0] = rand.Float64() },
	} {
		assert.ErrorContains(t, envtest.Check(spoiled(spoil)), want)
	}
	v := newVector(t, spoiled(func(d *envs.Details) { d.Info = nil }), envs.VectorConfig{Copies: 1})
	_, err := v.Step([]float32{0, 0})
	require.EqualError(t, err, "copy 0: Relay: Details.Info has 0 values, but the spec calls for 2")
}

func TestSamplesAreUniformOverTheMask(t *testing.T) {
	spec, rng := envs.Spec{Agents: 2, Action: envs.Discrete(3)}, rand.New(rand.NewPCG(1, 2))
	counts, action := make([]float64, 6), make([]float32, 2)
	for range 2000 {
		spec.SampleAction(rng, []bool{true, false, true, false, true, false}, action)
		counts[int(action[0])]++
		counts[3+int(action[1])]++
	}
	assert.InDelta(t, 1000, counts[0], 70)
	assert.Equal(t, []float64{0, 2000}, []float64{counts[1], counts[4]})
}

func stacked(newEnv func() (envs.Env, error), frames int) func() (envs.Env, error) {
	return func() (envs.Env, error) {
		env, err := newEnv()
		if err != nil {
			return nil, err
		}
		return envs.StackFrames(env, frames)
	}
}

func TestAStackHoldsEachAgentsLatestFrames(t *testing.T) {
	v := newVector(t, stacked(newRelay, 3), envs.VectorConfig{Copies: 1})
	for _, want := range [][]float32{{0, 0, 1, 0, 0, -1}, {0, 1, 2, 0, -1, -2}, {1, 2, 3, -1, -2, -3}, {0, 0, 1, 0, 0, -1}} {
		r, err := v.Step([]float32{0, 0})
		require.NoError(t, err)
		assert.True(t, slices.Equal(want, r.Next), "%v", r.Next)
	}
	saved, err := v.Env(0).SaveState()
	require.NoError(t, err)
	other, err := stacked(newRelay, 2)()
	require.NoError(t, err)
	require.ErrorContains(t, other.RestoreState(saved), "not from a stack of 2 frames")
	_, err = stacked(newRelay, 0)()
	require.ErrorContains(t, err, "at least 1 frame")

	for _, newEnv := range []func() (envs.Env, error){newRelay, mpe.DefaultSpread().New, classic.CartPole{MaxEpisodeSteps: 9, HideVelocities: true}.New} {
		require.NoError(t, envtest.Check(stacked(newEnv, 4)))
	}
}
