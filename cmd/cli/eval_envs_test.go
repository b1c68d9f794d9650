package cli

import (
	"image/gif"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/mpe"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/policy"
)

// saveChooser saves a linear policy with a bias for each choice.
func saveChooser(t *testing.T, env string, observed int, weight []float32, bias ...float32) string {
	p := policy.Policy{
		Env: env, Observation: policy.ObservationSpace{Size: observed}, Action: policy.ActionSpace{Choices: len(bias)},
		Layers: []policy.Layer{{Kind: policy.Linear, In: observed, Out: len(bias), Weight: weight, Bias: bias}},
		Head:   policy.Head{Output: policy.Softmax},
	}
	path := filepath.Join(t.TempDir(), "policy.safetensors")
	require.NoError(t, p.Save(path))
	return path
}

func TestEvalGivesEachAgentItsOwnRow(t *testing.T) {
	weight := make([]float32, 5*18)
	weight[1*18+4], weight[2*18+4] = 1, -1 // push right if the first landmark is to the right, else left
	path := saveChooser(t, "MPE/simple_spread", 18, weight, 0, 0, 0, 0, 0)
	result := forageJSON(t, "eval", path, "--episodes", "1", "--seed", "4")

	v, err := envs.NewVector(mpe.DefaultSpread().New, envs.VectorConfig{Copies: 1, Seed: 4})
	require.NoError(t, err)
	defer v.Close()
	var step envs.Transitions
	for range 25 {
		actions := []float32{2, 2, 2}
		for i := range actions {
			if v.Observations()[18*i+4] > 0 {
				actions[i] = 1
			}
		}
		step, err = v.Step(actions)
		require.NoError(t, err)
	}
	assert.InDelta(t, step.Returns[0], result["return_mean"], 1e-9)
	assert.Equal(t, map[string]any{"final_distance": step.EpisodeInfo[0], "collisions": step.EpisodeInfo[1]}, result["info"])
	assert.NotContains(t, result, "success_rate")
}

func TestEvalFilmsWithoutFFmpegAndKeepsOtherFiles(t *testing.T) {
	path, dir := saveChooser(t, "MPE/simple_spread", 18, make([]float32, 90), 0, 0, 0, 0, 0), t.TempDir()
	t.Setenv("PATH", dir)
	args := []string{"eval", path, "--sample", "--episodes", "3", "--video-episodes", "2", "--video", filepath.Join(dir, "new", "a.mp4")}
	written := filepath.Join(dir, "new", "a.gif")
	filmed := forageJSON(t, args...)
	assert.Equal(t, written, filmed["video"])
	assert.Equal(t, forageJSON(t, args[:5:5]...)["returns"], filmed["returns"])

	file, err := os.Open(written)
	require.NoError(t, err)
	defer file.Close()
	film, err := gif.DecodeAll(file)
	require.NoError(t, err)
	assert.Len(t, film.Image, 2*(25+6), "each episode's end is held")
	assert.Equal(t, 10, film.Delay[0])

	requireRefused(t, forage(t, args...), "needs ffmpeg", written+" exists; choose another --video")
	forageJSON(t, append(args, "--force")...)
	requireRefused(t, forage(t, "eval", path, "--video", filepath.Join(dir, "a.avi")), ".mp4 or .gif")
}

func TestEvalInPythonObeysMasksAndCountsSuccesses(t *testing.T) {
	t.Setenv("FORAGE_PYTHON", testPython(t))
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	t.Setenv("PYTHONPATH", filepath.Join(testenv.Root(), "envs/gym/testdata"))
	path := saveChooser(t, "gym:tasks:Doors-v0", 1, make([]float32, 3), 0, 0.1, 50)

	result := forageJSON(t, "eval", path, "--env", "gym:tasks:Doors-v0", "env.prize=2.5")
	assert.Equal(t, []any{1.0, 2.5}, []any{result["success_rate"], result["return_mean"]})
	result = forageJSON(t, "eval", path, "--env", "gym:tasks:Doors-v0", "--sample", "--episodes", "400")
	assert.InDelta(t, 0.525, result["success_rate"], 0.08)
	film := filepath.Join(t.TempDir(), "a.gif")
	requireRefused(t, forage(t, "eval", path, "--env", "gym:tasks:Doors-v0", "--video", film), "no render mode 'rgb_array'")
}
