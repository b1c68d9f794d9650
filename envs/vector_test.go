package envs_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/classic"
)

// Random play drops the pole after about 20 steps, so this limit gives both kinds of end.
var shortCartPole = classic.CartPole{MaxEpisodeSteps: 20}.New

func newVector(t require.TestingT, newEnv func() (envs.Env, error), cfg envs.VectorConfig) *envs.Vector {
	v, err := envs.NewVector(newEnv, cfg)
	require.NoError(t, err)
	return v
}

// play takes random steps, and returns copies of what they gave.
func play(t require.TestingT, v *envs.Vector, steps int) (actions [][]float32, results []envs.Transitions) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range steps {
		row := make([]float32, v.Len())
		for i := range row {
			row[i] = float32(rng.IntN(2))
		}
		envs.ShareNextStep(v)
		r, err := v.Step(row)
		require.NoError(t, err)
		actions = append(actions, row)
		results = append(results, envs.Transitions{
			Obs: slices.Clone(r.Obs), Next: slices.Clone(r.Next), Outcomes: slices.Clone(r.Outcomes),
			Returns: slices.Clone(r.Returns), Lengths: slices.Clone(r.Lengths),
		})
	}
	return actions, results
}

func TestEachCopyPlaysAsItWouldAlone(t *testing.T) {
	terminated, truncated := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		cfg := envs.VectorConfig{
			Copies:  rapid.IntRange(1, 20).Draw(t, "copies"),
			Seed:    rapid.Uint64().Draw(t, "seed"),
			Workers: rapid.IntRange(0, 5).Draw(t, "workers"),
		}
		v := newVector(t, shortCartPole, cfg)
		defer func() { require.NoError(t, v.Close()) }()
		actions, results := play(t, v, 45)

		alone, err := shortCartPole()
		require.NoError(t, err)
		for i := range cfg.Copies {
			obs, episode, length := make([]float32, 4), uint64(0), 0
			require.NoError(t, alone.Reset(envs.EpisodeSeed(cfg.Seed, i, 0), obs))
			for n, r := range results {
				require.Equal(t, obs, r.Obs[4*i:4*i+4])
				outcome, err := alone.Step(actions[n][i:i+1], obs)
				require.NoError(t, err)
				length++
				require.Equal(t, obs, r.Next[4*i:4*i+4])
				require.Equal(t, outcome, r.Outcomes[i])
				require.Equal(t, length, r.Lengths[i])
				require.InDelta(t, length, r.Returns[i], 0)
				if outcome.Ended() {
					episode, length = episode+1, 0
					require.NoError(t, alone.Reset(envs.EpisodeSeed(cfg.Seed, i, episode), obs))
				}
				if outcome.Terminated {
					terminated++
				} else if outcome.Truncated {
					truncated++
				}
			}
			require.Equal(t, obs, v.Observations()[4*i:4*i+4])
		}
	})
	assert.Positive(t, terminated)
	assert.Positive(t, truncated)
}

func TestRunsShareNoEpisodes(t *testing.T) {
	seen := map[uint64]bool{}
	for seed := range uint64(30) {
		for index := range 30 {
			for episode := range uint64(30) {
				seen[envs.EpisodeSeed(seed, index, episode)] = true
			}
		}
	}
	assert.Len(t, seen, 30*30*30)
	// Saved runs depend on this function. The value is from Python's hashlib.
	assert.Equal(t, uint64(0x689de1e73a03e2e2), envs.EpisodeSeed(1, 2, 3))
}

func TestARestoredVectorContinues(t *testing.T) {
	first := newVector(t, shortCartPole, envs.VectorConfig{Copies: 5, Seed: 1, Workers: 1})
	second := newVector(t, shortCartPole, envs.VectorConfig{Copies: 5, Seed: 2, Workers: 3})
	_, opening := play(t, first, 33)
	state, err := first.SaveState()
	require.NoError(t, err)

	for n := range state {
		require.Error(t, second.RestoreState(state[:n]), "cut at byte %d", n)
	}
	require.ErrorContains(t, second.RestoreState(append(slices.Clone(state), 0)), "damaged")
	require.ErrorContains(t, second.RestoreState(append([]byte{9}, state[1:]...)), "version 9")
	require.ErrorContains(t, newVector(t, shortCartPole, envs.VectorConfig{Copies: 1}).RestoreState(state), "has 5 environments")

	require.NoError(t, second.RestoreState(state))
	_, want := play(t, first, 50)
	_, got := play(t, second, 50)
	assert.Equal(t, want, got)

	require.NoError(t, second.Restart(1))
	_, got = play(t, second, 33)
	assert.Equal(t, opening, got)
	require.NoError(t, errors.Join(first.Close(), second.Close()))
}

func TestResettingOneCopyLeavesTheOthers(t *testing.T) {
	v := newVector(t, shortCartPole, envs.VectorConfig{Copies: 3, Seed: 7, Workers: 1})
	play(t, v, 3)
	want := slices.Clone(v.Observations())
	alone, err := shortCartPole()
	require.NoError(t, err)
	require.NoError(t, alone.Reset(envs.EpisodeSeed(7, 1, 1), want[4:8]))

	require.NoError(t, v.Reset(1))
	assert.Equal(t, want, v.Observations())
	_, results := play(t, v, 1)
	assert.Equal(t, []int{4, 1, 4}, results[0].Lengths)
	require.EqualError(t, v.Reset(3), "CartPole-v1: there is no copy 3 among 3")
}

func TestABadActionStepsNoCopy(t *testing.T) {
	v := newVector(t, shortCartPole, envs.VectorConfig{Copies: 3})
	before, err := v.SaveState()
	require.NoError(t, err)
	_, err = v.Step([]float32{0, 1, inf - inf})
	require.EqualError(t, err, "copy 2: CartPole-v1: bad action: value 0 is NaN")
	_, err = v.Step([]float32{0, 1})
	require.ErrorContains(t, err, "there are 2 in all")
	after, err := v.SaveState()
	require.NoError(t, err)
	assert.Equal(t, before, after)

	require.NoError(t, errors.Join(v.Close(), v.Close()))
	_, err = v.Step([]float32{0, 1, 0})
	require.ErrorContains(t, err, "closed")
}

// faulty is a CartPole that runs a function of the test's when pushed right, and counts its closing.
type faulty struct {
	envs.Env
	fault  func() error
	closed *int
}

func (f faulty) Step(action, obs []float32) (envs.Outcome, error) {
	if action[0] == 1 {
		return envs.Outcome{}, f.fault()
	}
	return f.Env.Step(action, obs)
}

func (f faulty) Close() error {
	*f.closed++
	return nil
}

func TestAWorkersFaultReachesTheCaller(t *testing.T) {
	step := func(fault func() error) error {
		v := newVector(t, func() (envs.Env, error) {
			env, err := shortCartPole()
			return faulty{env, fault, new(int)}, err
		}, envs.VectorConfig{Copies: 4, Workers: 4})
		defer func() { require.NoError(t, v.Close()) }()
		envs.ShareNextStep(v)
		_, err := v.Step([]float32{0, 1, 0, 1})
		return err
	}
	require.EqualError(t, step(func() error { return errors.New("jammed") }), "copy 1: jammed")
	assert.Panics(t, func() { _ = step(func() error { panic("a bug") }) })
}

func TestAFailedVectorClosesItsCopies(t *testing.T) {
	made, closed := 0, 0
	_, err := envs.NewVector(func() (envs.Env, error) {
		newEnv := shortCartPole
		if made++; made == 3 {
			newEnv = classic.DefaultPendulum().New
		}
		env, err := newEnv()
		return faulty{Env: env, closed: &closed}, err
	}, envs.VectorConfig{Copies: 5})
	require.ErrorContains(t, err, "copy 2 observes Box(3)")
	assert.Equal(t, 3, closed)

	_, err = envs.NewVector(shortCartPole, envs.VectorConfig{})
	require.ErrorContains(t, err, "at least 1 copy")
}

func TestAVectorStepAllocatesNothing(t *testing.T) {
	v := newVector(t, shortCartPole, envs.VectorConfig{Copies: 64, Workers: 2})
	actions := make([]float32, 64)
	assert.Zero(t, testing.AllocsPerRun(200, func() {
		envs.ShareNextStep(v)
		if _, err := v.Step(actions); err != nil {
			t.Error(err)
		}
	}))
	require.NoError(t, v.Close())
}
