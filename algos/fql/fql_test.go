package fql_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/fql"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// trained learns from a log, or if that is nil from the suite's.
func trained(t *testing.T, log *data.Dataset, steps int64, settings ...string) *agent.Agent {
	config, err := suite.Cases(fql.Algorithm)[0].Config(steps, settings...)
	require.NoError(t, err)
	if log != nil {
		config.Dataset, config.Action.Low, config.Action.High = log, []float32{-1}, []float32{1}
	}
	a, err := agent.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, a.Close()) })
	_, err = a.Train(t.Context())
	require.NoError(t, err)
	return a
}

func weights(t *testing.T, a *agent.Agent, network string) []tensorfile.Tensor {
	all, err := a.Weights()
	require.NoError(t, err)
	own := slices.DeleteFunc(all, func(x tensorfile.Tensor) bool { return !strings.HasPrefix(x.Name, network+".") })
	require.NotEmpty(t, own)
	return own
}

func TestThePolicysLossMovesNeitherTheFlowNorTheCritics(t *testing.T) {
	loose, tight := trained(t, nil, 1, "alpha=0.01"), trained(t, nil, 1, "alpha=100")
	assert.NotEqual(t, weights(t, loose, "actor"), weights(t, tight, "actor"))
	assert.Equal(t, weights(t, loose, "critic"), weights(t, tight, "critic"))
	assert.Equal(t, weights(t, trained(t, nil, 10, "alpha=0.01"), "flow"), weights(t, trained(t, nil, 10, "alpha=100"), "flow"))
}

// costly is one episode that costs 1 at each step, and then terminates. An observation is the number of its step.
func costly(t *testing.T, steps int) *data.Dataset {
	c := data.Columns{ObservationSize: 1, ActionSize: 1, Actions: make([]float32, steps), Rewards: slices.Repeat([]float32{-1}, steps)}
	for i := range steps {
		c.Observations, c.Terminated = append(c.Observations, float32(i)), append(c.Terminated, i == steps-1)
	}
	d, err := data.New(c)
	require.NoError(t, err)
	return d
}

func TestAChunkIsWorthItsRewardsAndThenTheNextChunk(t *testing.T) {
	a := trained(t, costly(t, 10), 0, "chunk=5", "reward.scale=1", "discount=0.99")
	require.NoError(t, a.Do(func(s *torch.Scope, learner agent.Learner, run *agent.Setup) {
		layers := learner.State().Networks["critic_target"].(*nn.MLP).Layers()
		last := layers[len(layers)-1]
		last.Weight.Fill(0)
		for next, want := range map[float64]float64{0: -4.90099501, -100: -100} {
			last.Bias.Fill(next)
			_, target := learner.(agent.Valuer).Values(run.Buffer().Rows(s.Arange(1)), run.Noise)
			assert.InDelta(t, want, target.Floats()[0], 1e-4)
		}
	}))
}

func TestAChunkThatAnEndingCutsShortIsLearned(t *testing.T) {
	a := trained(t, costly(t, 3), 200, "chunk=3", "reward.scale=1", "discount=1", "batch_size=16", "flow_steps=1", "learning_rate=0.01")
	require.NoError(t, a.Do(func(s *torch.Scope, learner agent.Learner, run *agent.Setup) {
		values, _ := learner.(agent.Valuer).Values(run.Buffer().Rows(s.Arange(3)), run.Noise)
		assert.InDeltaSlice(t, []float32{-3, -2, -1}, values.Floats(), 0.2)
	}))
}

func TestTheOnlineStepIsReplayedWhileTheRewardsUnitsMove(t *testing.T) {
	settings, err := agent.ParseSettings("env=Toy/PointMass", "hidden=[8]", "batch_size=8", "learning_starts=4", "steps=80", "eval.episodes=1", "device=cpu", "threads=1")
	require.NoError(t, err)
	config, err := agent.Configure(fql.Online, settings)
	require.NoError(t, err)
	config.Torch.Strict = true
	a, err := agent.New(config)
	require.NoError(t, err)
	defer a.Close()
	_, err = a.Train(t.Context())
	assert.NoError(t, err)
}

func TestOnlineChunksAreSavedAndServed(t *testing.T) {
	c := suite.Case{Algorithm: fql.Online, Device: torch.CPU, WithData: true, Settings: []string{"chunk=4"}}
	ran := 0
	for _, check := range suite.Checks() {
		if slices.ContainsFunc([]string{"saved policy", "init=", "replayed", "continues"}, func(part string) bool { return strings.Contains(check.Name, part) }) {
			assert.NoError(t, check.Run(c), check.Name)
			ran++
		}
	}
	assert.Equal(t, 6, ran)
}
