package bc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/bc"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
)

func TestBestShareDrawsFromTheBestEpisodesAlone(t *testing.T) {
	open := func(rewards []float32) (*agent.Agent, error) {
		config, err := suite.Case{Algorithm: bc.Algorithm, Discrete: true, Device: torch.CPU}.Config(1, "best_share=0.5")
		require.NoError(t, err)
		config.Dataset, err = data.New(data.Columns{
			ObservationSize: 1, Choices: 4, Observations: []float32{0, 1, 2, 3}, Actions: []float32{0, 1, 2, 3}, Rewards: rewards,
			Terminated: []bool{true, true, true, true},
		})
		require.NoError(t, err)
		return agent.New(config)
	}
	a, err := open([]float32{-1, 5, 0, 2})
	require.NoError(t, err)
	defer a.Close()
	require.NoError(t, a.Do(func(_ *torch.Scope, _ agent.Learner, run *agent.Setup) {
		drawn := map[float32]bool{}
		for _, action := range run.Sample(100).Action.Floats() {
			drawn[action] = true
		}
		assert.Equal(t, map[float32]bool{1: true, 3: true}, drawn)
	}))
	_, err = open(nil)
	assert.ErrorContains(t, err, "best_share cannot rank")
}
