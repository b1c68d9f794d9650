package algos_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/algos/bc"
	"github.com/forage-rl/forage/algos/iql"
	"github.com/forage-rl/forage/algos/ppo"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/tensorfile"
)

var networkKeys = []string{"activation=gelu", "layer_norm=true", "residual=true", "dropout=0.2", "weight_decay=1"}

func configured(t *testing.T, algorithm agent.Algorithm, steps int64, settings ...string) *agent.Config {
	config, err := suite.Cases(algorithm)[0].Config(steps, settings...)
	require.NoError(t, err)
	return config
}

// trained returns the weights whose names have a prefix, and the policy.
func trained(t *testing.T, config *agent.Config, prefix string) ([]tensorfile.Tensor, *policy.Policy) {
	a, err := agent.New(config)
	require.NoError(t, err)
	defer a.Close()
	_, err = a.Train(t.Context())
	require.NoError(t, err)
	weights, err := a.Weights()
	require.NoError(t, err)
	p, err := a.Policy()
	require.NoError(t, err)
	return slices.DeleteFunc(weights, func(x tensorfile.Tensor) bool { return !strings.HasPrefix(x.Name, prefix) }), p
}

func TestNoAlgorithmIgnoresANetworkKey(t *testing.T) {
	for _, algorithm := range tested() {
		t.Run(algorithm.Name, func(t *testing.T) {
			t.Parallel()
			keys := networkKeys
			if algorithm.Follows != nil {
				keys = keys[3:] // Its policy decides the layers.
			}
			if _, has := agent.NewConfig(algorithm).Values()["actor_learning_rate"]; has {
				keys = append(slices.Clone(keys), "actor_learning_rate=1e-4")
			}
			plain, _ := trained(t, configured(t, algorithm, 12, "activation=relu"), "")
			for _, key := range keys {
				if algorithm.Name == "dt" && strings.HasSuffix(key, "=true") {
					continue // It has both, and refuses to go without.
				}
				changed, _ := trained(t, configured(t, algorithm, 12, "activation=relu", key), "")
				assert.False(t, assert.ObjectsAreEqual(plain, changed), key)
			}
		})
	}
}

// These are one algorithm for each way in which a policy or a critic is built.
func TestNetworksOfEveryKindSaveResumeAndServeAsInit(t *testing.T) {
	testenv.Slow(t)
	for _, line := range []string{"iql", "td3", "bcq", "her", "maddpg", "ppo", "ppo recurrent=gru", "sac norm_first=true", "skills", "tdmpc"} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(line)
			algorithm, err := algos.Lookup(words[0])
			require.NoError(t, err)
			c := suite.Cases(algorithm)[0]
			c.Settings = slices.Concat(networkKeys, words[1:])
			ran := 0
			for _, check := range suite.Checks() {
				if slices.ContainsFunc([]string{"change nothing", "saved policy", "init=", "replayed", "bit for bit"}, func(part string) bool { return strings.Contains(check.Name, part) }) {
					assert.NoError(t, check.Run(c), check.Name)
					ran++
				}
			}
			assert.Equal(t, 6, ran)
		})
	}
}

// The route of a GPU's large networks and bfloat16 are imitated, so that their steps are known to replay.
func TestOtherKernelsReplay(t *testing.T) {
	testenv.Slow(t)
	for _, line := range []string{"layers edac", "layers rebrac norm_first=true dropout=0.1 residual=true", "layers iql precision=bf16", "avx2 edac precision=bf16"} {
		t.Run(line, func(t *testing.T) {
			words := strings.Fields(line)
			if torch.RunWith(torch.Options{Kernels: words[0]}, func(*torch.Scope) {}) != nil {
				testenv.Missing(t, "this CPU has no %s kernels", words[0])
			}
			algorithm, err := algos.Lookup(words[1])
			require.NoError(t, err)
			weights := func(settings ...string) []tensorfile.Tensor {
				config := configured(t, algorithm, 12, slices.Concat(words[2:], settings)...)
				config.Torch.Kernels = words[0]
				all, _ := trained(t, config, "")
				return all
			}
			replayed := weights()
			assert.Equal(t, weights("graphs=false"), replayed)
			assert.Equal(t, !strings.Contains(line, "bf16"), assert.ObjectsAreEqual(weights("precision=float32"), replayed))
		})
	}
}

func TestCriticsAreTakenOnlyIntoNetworksOfTheirKind(t *testing.T) {
	source := configured(t, iql.Algorithm, 4, "activation=gelu", "residual=true")
	source.Out = t.TempDir()
	critics, p := trained(t, source, "critic.")
	for settings, taken := range map[string]bool{"activation=gelu residual=true dropout=0.1": true, "activation=gelu": false, "residual=true": false} {
		next := configured(t, iql.Algorithm, 0, strings.Fields(settings)...)
		next.Init = source.Out
		own, same := trained(t, next, "critic.")
		assert.Equal(t, taken, assert.ObjectsAreEqual(critics, own), settings)
		assert.Equal(t, p.Layers, same.Layers, settings)
	}
}

func TestNetworksThatCannotBeTrainedAreRefused(t *testing.T) {
	for _, algorithm := range []agent.Algorithm{iql.Algorithm, ppo.Algorithm} {
		_, err := agent.New(configured(t, algorithm, 1, "residual=true", "hidden=[8,4]"))
		assert.ErrorContains(t, err, "residual=true needs two hidden layers in a row with the same width")
	}
	config := configured(t, bc.Algorithm, 1)
	_, config.InitPolicy = trained(t, configured(t, ppo.Algorithm, 0, "recurrent=gru"), "")
	_, err := agent.New(config)
	assert.ErrorContains(t, err, "the policy is recurrent")
}

func TestAnAlgorithmKeepsAKeyOfItsOwnThatTheRunHasToo(t *testing.T) {
	type own struct {
		bc.Config
		Dropout string `key:"dropout"`
	}
	algorithm := bc.Algorithm
	algorithm.Defaults = func(run *agent.Config) agent.LearnerConfig {
		return &own{Config: *bc.Algorithm.Defaults(run).(*bc.Config)}
	}
	config := configured(t, algorithm, 1, "dropout=some", "layer_norm=true")
	assert.Equal(t, "some", config.Learner.(*own).Dropout)
	assert.Equal(t, agent.Network{Activation: "relu", LayerNorm: true}, config.Network)
}
