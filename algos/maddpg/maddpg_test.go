package maddpg

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/envs/mpe"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// onSpread makes a team of three, each with rewards of its own.
func onSpread(t *testing.T, algorithm agent.Algorithm, continuous bool, pairs string) (*agent.Agent, *agent.Config) {
	t.Helper()
	env, err := mpe.Spread{MaxEpisodeSteps: 25, ContinuousActions: continuous}.New()
	require.NoError(t, err)
	settings, err := agent.ParseSettings(strings.Fields("steps=4 hidden=[16,16] batch_size=32 learning_rate=0.01 actor_rate_share=0.5 target_rate=0.2 threads=1 common_reward=false " + pairs)...)
	require.NoError(t, err)
	c, err := agent.Configure(algorithm, settings)
	require.NoError(t, err)
	c.Dataset, err = agent.Record(t.Context(), env, agent.RecordOptions{Steps: 200})
	require.NoError(t, err)
	for i := range c.Dataset.AgentRewards {
		c.Dataset.AgentRewards[i] = c.Dataset.AgentRewards[i]/10 + float32(i%3)
	}
	a, err := agent.New(c)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, a.Close()) })
	return a, c
}

func TestUpdatesMatchPyTorch(t *testing.T) {
	dir, ours := t.TempDir(), map[string][]tensorfile.Tensor{}
	for name, c := range map[string]struct {
		algorithm  agent.Algorithm
		continuous bool
		settings   string
	}{
		"discrete": {Algorithm, false, ""}, "continuous": {Algorithm, true, "max_gradient_norm=0.05"},
		"rem": {REM, false, "output_penalty=0.1"}, "independent": {REM, true, "critic=independent"},
		"published": {Algorithm, false, "preset=published"},
	} {
		a, config := onSpread(t, c.algorithm, c.continuous, c.settings)
		require.NoError(t, a.Do(func(s *torch.Scope, l agent.Learner, run *agent.Setup) {
			values := config.Values()
			values["least_value"] = run.Transform.LeastValue(l.(*learner).cfg.Discount)
			settings, err := json.Marshal(values)
			require.NoError(t, err)
			start := nn.Group{"": l.State().Networks, "noise": nn.StateDict{"": torch.From(s, run.Noise.State())}}
			before := run.Generator("batches").State()
			for number := range config.Steps {
				for i, b := range run.SampleTeam(32) {
					start[fmt.Sprint("batch", number, ".", i)] = nn.StateDict{"obs": b.Obs, "action": b.Action, "reward": b.Reward, "next": b.NextObs, "terminated": b.Terminated}
				}
			}
			run.Generator("batches").SetState(before)
			file, err := os.Create(filepath.Join(dir, name+".start"))
			require.NoError(t, err)
			defer file.Close()
			require.NoError(t, tensorfile.WriteSafetensors(file, nn.Save(s, start),
				map[string]string{"settings": string(settings), "players": "3", "choices": fmt.Sprint(run.Transform.Actions.Choices)}))
		}))
		_, err := a.Train(t.Context())
		require.NoError(t, err)
		ours[name], err = a.Weights()
		require.NoError(t, err)
	}
	testenv.Python(t, "testdata/reference.py", dir)
	for name, weights := range ours {
		want, err := tensorfile.Open(filepath.Join(dir, name+".end"))
		require.NoError(t, err)
		require.Len(t, weights, 3*4*6)
		for _, got := range weights {
			theirs, _ := want.Tensor(got.Name)
			assert.InDeltaSlice(t, theirs.Float64(), got.Float64(), 2e-4, "%s: %s", name, got.Name)
		}
	}
}

func TestEqualHeadsGiveOneHeadsValue(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		weights := mixture(s.Generator(1), 100)
		assert.Positive(t, weights.Min().Item())
		assert.Greater(t, weights.Max().Item(), 0.015)
		assert.InDeltaSlice(t, []float32{3, -7}, s.Floats([]float32{3, -7}, 2, 1).Expand(2, 100).MatMul(weights).Floats(), 1e-5)
	}))
}

func TestABatchThatLacksAnActionKeepsItsWidth(t *testing.T) {
	a, _ := onSpread(t, Algorithm, false, "")
	require.NoError(t, a.Do(func(s *torch.Scope, l agent.Learner, _ *agent.Setup) {
		assert.Equal(t, []float32{0, 1, 0, 0, 0}, l.(*learner).encode(torch.From(s, []int64{1})).Floats())
	}))
}
