package bcq_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/bcq"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/torch"
)

func TestTheLiveAndTheSavedPolicyKeepToLikelyActions(t *testing.T) {
	for threshold, want := range map[float64]float32{0.3: 1, 0: 2, 0.9: 0} {
		config, err := suite.Cases(bcq.Algorithm)[0].Config(1, fmt.Sprint("threshold=", threshold))
		require.NoError(t, err)
		a, err := agent.New(config)
		require.NoError(t, err)
		defer a.Close()
		require.NoError(t, a.Do(func(s *torch.Scope, learner agent.Learner, _ *agent.Setup) {
			weights := learner.State().Networks.State()
			weights["actor.4.weight"].Fill(0)
			weights["actor.4.bias"].Set(torch.Cat(0, s.Floats([]float32{-5, -2, 9, 0, 0}), s.Floats([]float32{0.6, 0.3, 0.1, 1e-9, 1e-9}).Log()))
			assert.Equal(t, []float32{want}, learner.Actor().Act(s.Zeros(1, 2)).Floats())
		}))
		p, err := a.Policy()
		require.NoError(t, err)
		saved, err := p.NewActor()
		require.NoError(t, err)
		action, err := saved.Act([]float32{0, 0})
		require.NoError(t, err)
		assert.Equal(t, []float32{want}, action)

		// Where the task forbids the likelier two, the threshold is relative to the third.
		action, err = saved.SampleMasked([]float32{0, 0}, []bool{false, false, true, true, true}, nil)
		require.NoError(t, err)
		assert.Equal(t, []float32{2}, action)
	}
}
