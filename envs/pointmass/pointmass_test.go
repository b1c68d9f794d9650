package pointmass_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/envtest"
	"github.com/forage-rl/forage/envs/pointmass"
)

// play returns the mean score of the controller, or of chance, and the last observation.
func play(t *testing.T, options pointmass.Options, scripted bool) (score float64, obs []float32) {
	const episodes = 2000
	env, err := options.New()
	require.NoError(t, err)
	spec, rng, total := env.Spec(), rand.New(rand.NewPCG(1, 2)), 0.0
	obs, action := make([]float32, 4), make([]float32, spec.ActionSize())
	for episode := range uint64(episodes) {
		require.NoError(t, env.Reset(envs.EpisodeSeed(0, 0, episode), obs))
		for last := (envs.Outcome{}); !last.Ended(); total += last.Reward {
			if spec.Action.Sample(rng, action); scripted {
				env.(envs.Scripted).ScriptedAction(action)
			}
			if last, err = env.Step(action, obs); err != nil {
				t.Fatal(err)
			}
		}
	}
	score, _ = spec.Reference.Normalize(total / episodes)
	return score, obs
}

func TestChanceScoresZeroAndTheControllerAHundred(t *testing.T) {
	score, _ := play(t, pointmass.Default(), false)
	assert.InDelta(t, 0, score, 1.5)
	score, _ = play(t, pointmass.Default(), true)
	assert.InDelta(t, 100, score, 1)
	score, _ = play(t, pointmass.Options{MaxEpisodeSteps: 50, Goal: []float64{0, 0}, Discrete: true}, true)
	assert.Greater(t, score, 80.0)
}

func TestTheGoalMovesTheControllerAndNotTheReward(t *testing.T) {
	score, obs := play(t, pointmass.Options{MaxEpisodeSteps: 50, Goal: []float64{1, -1}}, true)
	assert.InDeltaSlice(t, []float32{1, -1, 0, 0}, obs, 1e-3)
	assert.Negative(t, score)
	_, err := pointmass.Options{MaxEpisodeSteps: 50, Goal: []float64{1}}.New()
	assert.ErrorContains(t, err, "give [x,y]")
}

func TestADiscretePushIsAContinuousOne(t *testing.T) {
	discrete := pointmass.Options{MaxEpisodeSteps: 50, Goal: []float64{0, 0}, Discrete: true}
	require.NoError(t, envtest.Check(discrete.New))
	for _, c := range []struct {
		options pointmass.Options
		action  []float32
	}{{discrete, []float32{6}}, {pointmass.Default(), []float32{5, -1}}} {
		env, err := c.options.New()
		require.NoError(t, err)
		start, obs := make([]float32, 4), make([]float32, 4)
		require.NoError(t, env.Reset(3, start))
		outcome, err := env.Step(c.action, obs)
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float32{start[0] + 0.04, start[1] - 0.04, 0.2, -0.2}, obs, 1e-6)
		assert.InDelta(t, math.Exp(-2*math.Hypot(float64(obs[0]), float64(obs[1]))), outcome.Reward, 1e-6)
	}
}

func Example() {
	env, err := pointmass.Default().New()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(env.Spec().ID, env.Spec().MaxSteps)
	// Output: Toy/PointMass 50
}
