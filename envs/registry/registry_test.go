package registry_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/classic"
	"github.com/forage-rl/forage/envs/envtest"
	"github.com/forage-rl/forage/envs/mujoco"
	"github.com/forage-rl/forage/envs/overcooked"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/native"
	"github.com/forage-rl/forage/internal/testenv"
)

func maker(t testing.TB, id string, options registry.Maker) func() (envs.Env, error) {
	if strings.HasSuffix(id, "-v5") {
		if _, err := native.Open(native.MuJoCo); err != nil {
			testenv.Missing(t, "%v", err)
		}
	}
	if id == "Humanoid/imitate" && options == nil {
		walk := mujoco.DefaultImitate()
		walk.Motion = []string{testenv.Sample(t, "motion/humanoid3d_walk.txt")}
		options = walk
	}
	return func() (envs.Env, error) { return registry.Make(id, options) }
}

func TestEveryEnvironmentKeepsTheContract(t *testing.T) {
	testenv.Slow(t)
	for _, id := range registry.Names() {
		t.Run(id, func(t *testing.T) {
			newEnv := maker(t, id, nil)
			require.NoError(t, envtest.Check(newEnv))

			env, err := newEnv()
			require.NoError(t, err)
			spec, err := registry.Spec(id, nil)
			require.NoError(t, err)
			assert.Equal(t, id, spec.ID)
			assert.Equal(t, env.Spec(), spec)

			action, obs := make([]float32, spec.ActionSize()), make([]float32, spec.ObservationSize())
			_, err = env.Step(action, obs)
			require.ErrorContains(t, err, "call Reset first")
			require.ErrorContains(t, env.Reset(0, obs[1:]), "the slice for it has")
			require.NoError(t, env.Close())
		})
	}
}

func TestEveryEnvironmentShowsItsMovement(t *testing.T) {
	for _, id := range registry.Names() {
		t.Run(id, func(t *testing.T) {
			env, err := maker(t, id, nil)()
			require.NoError(t, err)
			defer env.Close()
			camera, ok := envs.As[envs.Rendered](env)
			require.True(t, ok)
			_, err = camera.StartRendering()
			require.NoError(t, err)
			pixels := func() []byte {
				picture, err := camera.Render()
				require.NoError(t, err)
				return bytes.Clone(picture.Pix)
			}
			spec, rng := env.Spec(), rand.New(rand.NewPCG(1, 2))
			obs, action := make([]float32, spec.ObservationSize()), make([]float32, spec.ActionSize())
			require.NoError(t, env.Reset(1, obs))
			start := pixels()
			for range 6 {
				spec.SampleAction(rng, envs.DetailsOf(env).Mask, action)
				_, err = env.Step(action, obs)
				require.NoError(t, err)
			}
			assert.False(t, bytes.Equal(start, pixels()))
			require.NoError(t, env.Reset(1, obs))
			assert.True(t, bytes.Equal(start, pixels()))
		})
	}
}

func TestOptionsSurviveBeingSaved(t *testing.T) {
	for _, id := range registry.Names() {
		defaults, err := registry.Options(id)
		require.NoError(t, err)
		text, err := json.Marshal(config.Bind(config.Section{Prefix: "env.", Struct: defaults}).Values())
		require.NoError(t, err)

		var saved config.Values
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&saved))
		assert.Contains(t, saved, "env.max_episode_steps")

		loaded, err := registry.Options(id)
		require.NoError(t, err)
		require.NoError(t, config.Bind(config.Section{Prefix: "env.", Struct: loaded}).Apply(saved.Settings(id)))
		assert.Equal(t, defaults, loaded)
	}
}

func TestOptionsAreNotShared(t *testing.T) {
	first, err := registry.Options("Hopper-v5")
	require.NoError(t, err)
	first.(*mujoco.Hopper).HealthyZRange[0] = 0
	second, err := registry.Options("Hopper-v5")
	require.NoError(t, err)
	assert.InDelta(t, 0.7, second.(*mujoco.Hopper).HealthyZRange[0], 0)
}

func TestAValueServesAsOptions(t *testing.T) {
	spec, err := registry.Spec("Pendulum-v1", classic.Pendulum{MaxEpisodeSteps: 7})
	require.NoError(t, err)
	assert.Equal(t, 7, spec.MaxSteps)
}

func TestMistakesAreNamed(t *testing.T) {
	for typed, meant := range map[string]string{"hopper": "Hopper-v5", "Ant-v4": "Ant-v5", "Cartpole-v0": "CartPole-v1"} {
		_, err := registry.Make(typed, nil)
		require.ErrorContains(t, err, `unknown environment "`+typed+`"; did you mean "`+meant+`"?`)
		assert.Equal(t, typed != "hopper", strings.Contains(err.Error(), "gym:"+typed))
	}
	_, err := registry.Make("CartPole-v1", &classic.Pendulum{})
	require.EqualError(t, err, "CartPole-v1 takes options of type *classic.CartPole, not *classic.Pendulum")
	misspelt := overcooked.Default("cramped_room")
	misspelt.Dynamics = "olde"
	_, err = registry.Make("Overcooked/cramped_room", misspelt)
	require.EqualError(t, err, `Overcooked/cramped_room: dynamics: "olde" is not one of new, old; did you mean "old"?`)
	assert.Panics(t, func() { registry.Register("CartPole-v1", classic.DefaultCartPole) })
}
