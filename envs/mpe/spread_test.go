package mpe

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/envtest"
)

var continuous = Spread{MaxEpisodeSteps: 25, ContinuousActions: true}

// stepFrom takes one step from agents at rest.
func stepFrom(t *testing.T, options Spread, position, landmark [agents]point, action ...float32) (*world, envs.Outcome, []float32) {
	env, err := options.New()
	require.NoError(t, err)
	w, obs := env.(*world), make([]float32, env.Spec().ObservationSize())
	require.NoError(t, w.Reset(0, obs))
	w.position, w.landmark = position, landmark
	outcome, err := w.Step(action, obs)
	require.NoError(t, err)
	return w, outcome, obs
}

func TestAStepWorkedOutOnPaper(t *testing.T) {
	position, landmark := [agents]point{0, 0.2, 1 + 1i}, [agents]point{0, 0.5, 1 + 1i}
	for options, action := range map[Spread][]float32{DefaultSpread(): {0, 0, 1}, continuous: {0, 0, 0, 0, 7, 0}} {
		w, outcome, obs := stepFrom(t, options, position, landmark, action...)
		for i, want := range []point{-0.1, 0.3, 1.05 + 1i} {
			assert.InDelta(t, 0, length(w.position[i]-want), 1e-12)
		}
		assert.InDelta(t, -4.05, outcome.Reward, 1e-12)
		assert.InDeltaSlice(t, []float64{-4.05, -4.05, -4.05}, w.Details().Rewards, 1e-12)
		assert.InDeltaSlice(t, []float64{0.35, 0}, w.Details().Info, 1e-12)
		assert.InDeltaSlice(t, []float32{-1, 0, -0.1, 0, 0.1, 0, 0.6, 0, 1.1, 1, 0.4, 0, 1.15, 1, 0, 0, 0, 0}, obs[:18], 1e-6)
		assert.Equal(t, obs, w.Details().State)
	}
}

func TestRewardsAtRest(t *testing.T) {
	apart := [agents]point{0, 1, 1i}
	_, outcome, _ := stepFrom(t, DefaultSpread(), apart, apart, 0, 0, 0)
	assert.InDelta(t, -3, outcome.Reward, 1e-12)

	_, outcome, obs := stepFrom(t, DefaultSpread(), [agents]point{}, [agents]point{}, 0, 0, 0)
	assert.InDelta(t, -3-2*3, outcome.Reward, 0, "three pairs touch")
	assert.Equal(t, make([]float32, 54), obs, "agents on one spot have no direction to part in")
}

// The figures were measured on the original. It has no continuous actions, which must do better.
func TestBaselineReturns(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		options   Spread
		act       func(w *world, action []float32)
		mean, std float64
	}{
		"random": {DefaultSpread(), func(w *world, action []float32) { w.Spec().SampleAction(rng, nil, action) }, -218, 44},
		"idle":   {DefaultSpread(), func(*world, []float32) {}, -204, 44},
		"nearest": {DefaultSpread(), func(w *world, action []float32) {
			for i, p := range w.position {
				w.steer(i, slices.MinFunc(w.landmark[:], func(a, b point) int { return int(math.Copysign(1, length(a-p)-length(b-p))) }), action)
			}
		}, -174, 55},
		"assigned":             {DefaultSpread(), (*world).ScriptedAction, -112, 17},
		"assigned, continuous": {continuous, (*world).ScriptedAction, -112, 0},
	} {
		env, err := c.options.New()
		require.NoError(t, err)
		const episodes = 4000
		obs, action := make([]float32, 54), make([]float32, env.Spec().ActionSize())
		sum, squares := 0.0, 0.0
		for seed := range uint64(episodes) {
			require.NoError(t, env.Reset(seed, obs))
			total := 0.0
			for last := (envs.Outcome{}); !last.Ended(); total += last.Reward {
				c.act(env.(*world), action)
				if last, err = env.Step(action, obs); err != nil {
					t.Fatal(err)
				}
			}
			sum, squares = sum+total, squares+total*total
		}
		mean := sum / episodes
		if c.options.ContinuousActions {
			assert.Greater(t, mean, c.mean+3, name)
			continue
		}
		assert.InDelta(t, c.mean, mean, 3, name)
		assert.InDelta(t, c.std, math.Sqrt(squares/episodes-mean*mean), 3, name)
	}
}

func TestContinuousActionsKeepTheContract(t *testing.T) {
	require.NoError(t, envtest.Check(continuous.New))
}
