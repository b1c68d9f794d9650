package registry_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/testenv"
)

// The tasks are chaotic, so a last bit in which two sines or two builds of MuJoCo differ grows
// without limit. Gymnasium therefore runs freely from the seed, but takes our state this often.
const adoptEvery = 20

// request is what testdata/play.py reads, and trace what it writes.
type request struct {
	ID       string
	Options  map[string]any
	Episodes []plan
}

type plan struct {
	Seed    uint64
	Actions [][]float32
	States  map[int][]byte // before some of the steps
}

type trace struct {
	Observation, Action spaceBits
	MaxSteps            int
	Episodes            []episodeTrace
}

type spaceBits struct {
	Low, High []uint32
	N         int
}

type episodeTrace struct {
	First []float32
	Steps []stepTrace
}

type stepTrace struct {
	Obs []float32
	envs.Outcome
}

func bitsOf(s envs.Space) spaceBits {
	bits := spaceBits{N: s.N}
	for i := range s.Low {
		bits.Low, bits.High = append(bits.Low, math.Float32bits(s.Low[i])), append(bits.High, math.Float32bits(s.High[i]))
	}
	return bits
}

type keys = map[string]any

// changed sets every option that Gymnasium also has, under the same name on both sides.
var changed = []request{
	{ID: "Acrobot-v1", Options: keys{"max_episode_steps": 3000}}, // long enough for random play to arrive
	{ID: "CartPole-v1", Options: keys{"max_episode_steps": 30, "sutton_barto_reward": true}},
	{ID: "MountainCarContinuous-v0", Options: keys{"max_episode_steps": 400, "goal_velocity": 0.05}},
	{ID: "Pendulum-v1", Options: keys{"max_episode_steps": 77, "g": 3.7}},
	{ID: "HalfCheetah-v5", Options: locomotion(keys{})},
	{ID: "Hopper-v5", Options: locomotion(keys{
		"healthy_reward": 2.5, "terminate_when_unhealthy": false, "healthy_z_range": []float64{0.3, 1.24},
		"healthy_angle_range": []float64{-3, 2}, "healthy_state_range": []float64{-4, 3},
	})},
	{ID: "Walker2d-v5", Options: locomotion(keys{
		"healthy_reward": 0.5, "terminate_when_unhealthy": false,
		"healthy_z_range": []float64{1.1, 1.5}, "healthy_angle_range": []float64{-0.3, 0.1},
	})},
	{ID: "Walker2d-v5", Options: keys{"legacy_model": true}}, // play.py gives Gymnasium the model of Walker2d-v4
	{ID: "Ant-v5", Options: locomotion(keys{
		"healthy_reward": 3, "terminate_when_unhealthy": false, "healthy_z_range": []float64{0.5, 0.7},
		"contact_cost_weight": 0.01, "contact_force_range": []float64{-2, 5},
	})},
	{ID: "Ant-v5", Options: keys{"include_cfrc_ext_in_observation": false, "max_episode_steps": 50}},
}

func locomotion(more keys) keys {
	maps.Copy(more, keys{
		"max_episode_steps": 150, "frame_skip": 2, "forward_reward_weight": 1.5, "ctrl_cost_weight": 0.3,
		"reset_noise_scale": 0.02, "exclude_current_positions_from_observation": false,
	})
	return more
}

// playOurs plays whole episodes, and then only starts many more, to compare the start states.
func playOurs(t *testing.T, r *request) trace {
	options, err := registry.Options(r.ID)
	require.NoError(t, err)
	schema := config.Bind(config.Section{Struct: options})
	require.NoError(t, schema.Apply(config.Values(r.Options).Settings("the test")))
	env, err := maker(t, r.ID, options)()
	require.NoError(t, err)
	defer func() { require.NoError(t, env.Close()) }()

	spec, rng := env.Spec(), rand.New(rand.NewPCG(1, 2))
	ours := trace{Observation: bitsOf(spec.Observation), Action: bitsOf(spec.Action), MaxSteps: spec.MaxSteps}
	controller, _ := env.(envs.Scripted)
	const leastSteps, starts = 1000, 50
	for n, total := 0, 0; n < starts || total < leastSteps; n++ {
		p := plan{Seed: rng.Uint64() >> (n % 64), States: map[int][]byte{}}
		obs := make([]float32, spec.Observation.Size())
		require.NoError(t, env.Reset(p.Seed, obs))
		e := episodeTrace{First: slices.Clone(obs)}

		for ended := total >= leastSteps && n > 1; !ended; total++ {
			if i := len(e.Steps); i > 0 && i%adoptEvery == 0 {
				p.States[i], err = env.SaveState()
				require.NoError(t, err)
			}
			action := make([]float32, spec.Action.Size())
			spec.Action.Sample(rng, action)
			if controller != nil && n == 0 {
				controller.ScriptedAction(action)
			} else if !spec.Action.IsDiscrete() {
				action[0] *= 1.5 // sometimes out of bounds
			}
			outcome, err := env.Step(action, obs)
			require.NoError(t, err)
			p.Actions, e.Steps = append(p.Actions, action), append(e.Steps, stepTrace{slices.Clone(obs), outcome})
			ended = outcome.Ended()
		}
		r.Episodes, ours.Episodes = append(r.Episodes, p), append(ours.Episodes, e)
	}
	return ours
}

func TestEveryTaskMatchesGymnasium(t *testing.T) {
	requests := slices.Clone(changed)
	for _, id := range gymnasiumIDs() {
		requests = append(requests, request{ID: id})
	}
	var ours, theirs []trace
	for i := range requests {
		ours = append(ours, playOurs(t, &requests[i]))
	}
	text, err := json.Marshal(requests)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "requests.json")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/play.py", path), &theirs))
	require.Len(t, theirs, len(requests))

	terminated, truncated := map[string]bool{}, map[string]bool{}
	for i, r := range requests {
		t.Run(fmt.Sprintf("%s with %d options", r.ID, len(r.Options)), func(t *testing.T) {
			want, got := theirs[i], ours[i]
			assert.Equal(t, want.Observation, got.Observation)
			assert.Equal(t, want.Action, got.Action)
			assert.Equal(t, want.MaxSteps, got.MaxSteps)
			require.Len(t, want.Episodes, len(got.Episodes))
			for n, episode := range got.Episodes {
				requireNear(t, want.Episodes[n].First, episode.First, 2e-7, "episode %d, start", n)
				for k, step := range episode.Steps {
					theirStep := want.Episodes[n].Steps[k]
					requireNear(t, theirStep.Obs, step.Obs, 1e-6, "episode %d, step %d", n, k)
					// Gymnasium squares the action in float32.
					require.InDelta(t, theirStep.Reward, step.Reward, 1e-6, "episode %d, step %d", n, k)
					theirStep.Reward = step.Reward
					require.Equal(t, theirStep.Outcome, step.Outcome, "episode %d, step %d", n, k)
					terminated[r.ID] = terminated[r.ID] || step.Terminated
					truncated[r.ID] = truncated[r.ID] || step.Truncated
				}
			}
		})
	}
	for _, id := range gymnasiumIDs() {
		assert.True(t, truncated[id], "%s never ran out of time, so that was not compared", id)
		assert.Equal(t, id != "Pendulum-v1" && id != "HalfCheetah-v5", terminated[id], "whether %s terminated", id)
	}
}

// requireNear allows an error of tolerance, relative to the value where that is above 1.
func requireNear(t *testing.T, want, got []float32, tolerance float64, place ...any) {
	t.Helper()
	require.Len(t, got, len(want), place...)
	for i, w := range want {
		require.InDelta(t, w, got[i], tolerance*max(1, math.Abs(float64(w))), place...)
	}
}

// gymnasiumIDs returns the tasks that Gymnasium has too. The others are named "Family/task".
func gymnasiumIDs() []string {
	return slices.DeleteFunc(registry.Names(), func(id string) bool { return strings.Contains(id, "/") })
}
