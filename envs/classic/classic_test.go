package classic_test

import (
	"fmt"
	"log"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/classic"
)

// The comparison with Gymnasium and the contract suite are in envs/registry, for every task at once.

func TestControllersAreCompetent(t *testing.T) {
	for _, c := range []struct {
		newEnv      func() (envs.Env, error)
		mean, worst float64
	}{
		{classic.DefaultCartPole().New, 500, 500},
		{classic.DefaultPendulum().New, -155, -400},
		{classic.DefaultMountainCar().New, 96, 95},
	} {
		env, err := c.newEnv()
		require.NoError(t, err)
		const episodes = 500
		obs, action := make([]float32, env.Spec().Observation.Size()), make([]float32, 1)
		sum, worst := 0.0, math.Inf(1)
		for seed := range uint64(episodes) {
			require.NoError(t, env.Reset(seed, obs))
			total := 0.0
			for last := (envs.Outcome{}); !last.Ended(); total += last.Reward {
				env.(envs.Scripted).ScriptedAction(action)
				if last, err = env.Step(action, obs); err != nil {
					t.Fatal(err)
				}
			}
			sum, worst = sum+total, min(worst, total)
		}
		assert.GreaterOrEqual(t, sum/episodes, c.mean, env.Spec().ID)
		assert.GreaterOrEqual(t, worst, c.worst, env.Spec().ID)
	}
}

func TestAnotherTasksStateIsRefused(t *testing.T) {
	cart, err := classic.DefaultCartPole().New()
	require.NoError(t, err)
	acrobot, err := classic.DefaultAcrobot().New()
	require.NoError(t, err)
	state, err := cart.SaveState()
	require.NoError(t, err)
	require.ErrorContains(t, acrobot.RestoreState(state), "Acrobot-v1: the saved state is from another environment")
}

// Gymnasium's reset(seed=42) gives the same observation.
func Example() {
	options := classic.DefaultPendulum()
	options.Gravity = 9.81
	env, err := options.New()
	if err != nil {
		log.Fatal(err)
	}
	obs := make([]float32, 3)
	if err := env.Reset(42, obs); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.5f\n", obs)
	// Output: [-0.14995 0.98869 -0.12224]
}

func TestHiddenVelocitiesLeaveThePositionAndTheAngle(t *testing.T) {
	all, some := make([]float32, 4), make([]float32, 2)
	for hide, obs := range map[bool][]float32{false: all, true: some} {
		env, err := classic.CartPole{HideVelocities: hide}.New()
		require.NoError(t, err)
		require.NoError(t, env.Reset(1, obs))
	}
	assert.Equal(t, []float32{all[0], all[2]}, some)
}
