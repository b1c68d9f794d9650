package promises

import (
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/mujoco"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/testenv"
)

// storeSimulators saves each environment in the middle of an episode, as a checkpoint holds it.
// A state that is merely restored and saved again would not show two numbers that changed places.
func storeSimulators(t *testing.T) {
	for _, id := range registry.Names() {
		env := makeSimulator(t, id)
		spec, rng := env.Spec(), rand.New(rand.NewPCG(1, 2))
		observation, action := make([]float32, spec.ObservationSize()), make([]float32, spec.ActionSize())
		require.NoError(t, env.Reset(1, observation), id)
		for range 3 {
			spec.SampleAction(rng, nil, action)
			must(env.Step(action, observation))
		}
		require.NoError(t, os.WriteFile(filepath.Join("simulators", url.PathEscape(id)), must(env.SaveState()), 0o666))
	}
}

func makeSimulator(t *testing.T, id string) envs.Env {
	options, err := registry.Options(id)
	require.NoError(t, err)
	if imitate, is := options.(*mujoco.Imitate); is {
		imitate.Motion = []string{writeClip(t)}
	}
	env, err := options.New()
	if err != nil && strings.HasPrefix(id, "Goal/Fetch") { // Set-up goes on without their models.
		testenv.Missing(t, "%v", err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { env.Close() })
	return env
}

// writeClip returns a DeepMimic clip of standing still for two seconds.
func writeClip(t *testing.T) string {
	const still, straight = ",1,0,0,0", ",0"
	limb := still + straight + still + still + straight // hip, knee, ankle, shoulder, elbow
	frame := "[1,0,0.9,0" + still + still + still + limb + limb + "]"
	path := filepath.Join(t.TempDir(), "stand.txt")
	require.NoError(t, os.WriteFile(path, []byte(`{"Loop":"none","Frames":[`+frame+","+frame+","+frame+"]}"), 0o666))
	return path
}

func openSimulator(t *testing.T, path string) values {
	env := makeSimulator(t, must(url.PathUnescape(filepath.Base(path))))
	require.NoError(t, env.RestoreState(must(os.ReadFile(path))))
	spec := env.Spec()
	observation, action := make([]float32, spec.ObservationSize()), wave(spec.ActionSize(), 1)
	if spec.Action.IsDiscrete() {
		action = slices.Repeat([]float32{1}, len(action))
	}
	outcome, err := env.Step(action, observation)
	require.NoError(t, err)
	return values{"observation": observation, "reward": outcome.Reward, "ended": outcome.Ended()}
}
