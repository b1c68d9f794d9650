package mujoco

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/native"
	"github.com/forage-rl/forage/internal/testenv"
)

func startGoalTask(t *testing.T, newEnv func() (envs.Env, error)) (envs.Env, []float32) {
	t.Helper()
	if _, err := native.Robotics.Dir(); err != nil {
		testenv.Missing(t, "%v", err)
	}
	env, err := newEnv()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, env.Close()) })
	obs := make([]float32, env.Spec().ObservationSize())
	require.NoError(t, env.Reset(3, obs))
	return env, obs
}

func TestFetchMatchesGymnasiumRobotics(t *testing.T) {
	for id, push := range map[string]bool{"FetchReach-v4": false, "FetchPush-v4": true} {
		env, obs := startGoalTask(t, Fetch{Options: DefaultFetchReach().Options, push: push}.New)
		size, first := len(obs)-3, append([]float32{}, obs...)
		states, actions := [][]float32{first[:size]}, [][]float32{}
		for range 20 { // toward the block, and into it
			action := []float32{0.5, -1, -0.2, 1}
			if push {
				action = []float32{10 * obs[6], -0.5, -0.1, 1}
			}
			_, err := env.Step(action, obs)
			require.NoError(t, err)
			states, actions = append(states, append([]float32{}, obs[:size]...)), append(actions, action)
		}
		require.Greater(t, envs.Distance(env.Spec().Goals.AchievedIn(first), env.Spec().Goals.AchievedIn(obs)), 0.05)
		block, _ := json.Marshal(first[3:5])
		played, _ := json.Marshal(actions)
		var want [][]float64
		require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/fetch.py", id, string(block), string(played)), &want))
		for step, state := range states {
			require.InDeltaSlice(t, want[step], state, 2e-4, "%s, step %d", id, step)
		}
	}
}

func TestTheGoalAntsGearLeavesAntV5Alone(t *testing.T) {
	startGoalTask(t, DefaultAntFixed().New)
	for variant, gear := range map[string]float64{"": 150, "gear 120": 120} {
		s, err := newSim(model{name: "ant.xml", variant: variant})
		require.NoError(t, err)
		assert.InDelta(t, gear, s.array("actuator_gear")[6*7], 0)
		s.close()
	}
}

func TestReachersTipIsWhereMuJoCoHasIt(t *testing.T) {
	env, obs := startGoalTask(t, DefaultReacher().New)
	for range 10 {
		_, err := env.Step([]float32{1, -0.5, 0.3}, obs)
		require.NoError(t, err)
	}
	s, err := newSim(model{name: "reacher of three links", text: reacherModel})
	require.NoError(t, err)
	defer s.close()
	angle := func(i int) float64 { return math.Atan2(float64(obs[2+i]), float64(obs[i])) }
	require.NoError(t, s.reset([]float64{angle(0), angle(1), float64(obs[4]), 0, 0, 0}))
	solids, err := s.solids()
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{solids[3].Centre.X, solids[3].Centre.Y}, obs[8:10], 1e-6)
}
