package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/memory"
)

func TestSizesBeyondTheMemoryAreRefusedByTheirKeys(t *testing.T) {
	const (
		pendulum = " env=Pendulum-v1 "
		float    = 4
	)
	for _, c := range []struct {
		line, advice string
		least        float64 // worked out from the largest part
	}{
		// Three networks with Adam's two moments, and two targets.
		{"sac" + pendulum + "hidden=[1e6,1e6] batch_size=512 learning_starts=20000", "hidden=[1000000,1000000]", 11 * 1e12 * float},
		// Two hidden layers of two critics.
		{"td3" + pendulum + "hidden=[300,300] batch_size=1e11", "batch_size=100000000000 or hidden=[300,300]", 4 * 300 * 1e11 * float},
		{"ppo" + pendulum + "rollout_steps=1e12 num_envs=1", "rollout_steps=1000000000000", 3 * 3 * 1e12 * float},
		{"mbpo" + pendulum + "model.batch_size=1e11", "model.batch_size=100000000000", 200 * 1e11 * float},
	} {
		_, err := agent.New(configure(t, c.line))
		var short *memory.Shortage
		require.ErrorAs(t, err, &short, c.line)
		assert.GreaterOrEqual(t, short.Needed, c.least, c.line)
		assert.EqualError(t, err, short.Error()+"; lower "+c.advice)
	}
}

func TestARecordingBeyondTheMemoryIsRefusedAtOnce(t *testing.T) {
	env, err := registry.Make("Pendulum-v1", nil)
	require.NoError(t, err)
	defer env.Close()
	_, err = agent.Record(t.Context(), env, agent.RecordOptions{Steps: 1e13})
	var short *memory.Shortage
	require.ErrorAs(t, err, &short)
	assert.InDelta(t, 34e13, short.Needed, 1) // two observations of 3 floats, an action, a reward and two flags
}

func TestALargeKeyThatTakesNoMemoryIsNotRefused(t *testing.T) {
	a, err := agent.New(configure(t, tinyPPO+" batch_size=1e12 epochs=1e9")) // A batch is at most the rollout.
	require.NoError(t, err)
	require.NoError(t, a.Close())
}
