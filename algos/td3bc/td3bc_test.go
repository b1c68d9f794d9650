package td3bc

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

func TestTheScaleOfQDoesNotMatter(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		gradient := func(scale, alpha float64) []float32 {
			action := s.Variable(s.Floats([]float32{0.5, 0, -0.5, 1}, 2, 2))
			q := action.Sum(-1).Plus(1.5).Times(scale) // 2 and 2, times the scale
			return torch.Grad(actorLoss(loss.RelativeMean(q, 0), action, s.Zeros(2, 2), alpha, 1), action)[0].Floats()
		}
		// Cloning is a mean over four values, which gives a / 2. Q adds -2.5 / 2 for each of two rows.
		assert.InDeltaSlice(t, []float32{0.25, 0, -0.25, 0.5}, gradient(1, 0), 1e-6)
		for _, scale := range []float64{1, 1000} {
			assert.InDeltaSlice(t, []float32{-0.375, -0.625, -0.875, -0.125}, gradient(scale, 2.5), 1e-6)
		}
	}))
}

func TestOnlyTheCriticsMoveInOddUpdates(t *testing.T) {
	config, err := suite.Cases(Algorithm)[0].Config(4)
	require.NoError(t, err)
	a, err := agent.New(config)
	require.NoError(t, err)
	defer a.Close()
	require.NoError(t, a.Do(func(s *torch.Scope, learner agent.Learner, _ *agent.Setup) {
		networks := learner.State().Networks
		for number := range config.Steps {
			before := map[string]any{}
			for name, net := range networks {
				before[name] = nn.Save(s, net)
			}
			learner.Update(number)
			for _, name := range []string{"actor", "actor_target", "critic", "critic_target"} {
				moved := !reflect.DeepEqual(before[name], nn.Save(s, networks[name]))
				assert.Equal(t, name == "critic" || number%2 == 1, moved, "%s in update %d", name, number+1)
			}
		}
	}))
}
