package algos_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

func TestARunFolderGivesTheValuesOfItsLiveCritic(t *testing.T) {
	for _, algorithm := range tested() {
		for _, c := range suite.Cases(algorithm) {
			if algorithm.Follows != nil {
				continue // It would first train another run at length.
			}
			t.Run(c.String(), func(t *testing.T) {
				t.Parallel()
				config, err := c.Config(24, "eval.episodes=1")
				require.NoError(t, err)
				config.Out = t.TempDir()
				a, err := agent.New(config)
				require.NoError(t, err)
				defer a.Close()
				_, err = a.Train(t.Context())
				require.NoError(t, err)

				observations, actions, want := liveValues(t, a)
				got, err := agent.QValues(algorithm, config.Out, observations, actions)
				if want == nil || algorithm.Goals {
					assert.NotContains(t, []string{"iql", "cql", "mopo", "sac", "td3", "dqn", "mbpo"}, algorithm.Name)
					assert.ErrorContains(t, err, "critic")
					return
				}
				require.NoError(t, err)
				assert.InDeltaSlice(t, want, got, 1e-4)
			})
		}
	}
}

// liveValues draws a batch, and returns its rows and any critic's values of them, all in the data's own units.
func liveValues(t *testing.T, a *agent.Agent) (observations, actions []float32, values []float64) {
	require.NoError(t, a.Do(func(s *torch.Scope, learner agent.Learner, run *agent.Setup) {
		var member agent.Member = learner
		if team, is := learner.(agent.Team); is {
			member = team.Members()[0]
		}
		critic, has := member.(agent.Valuer)
		if !has || run.Buffer() == nil {
			observations, actions = make([]float32, run.ObsSize), make([]float32, run.Transform.Actions.Size())
			return
		}
		units, g := run.Transform, s.Generator(0)
		b := run.Buffer().Sample(g, 5)
		observations, actions = slices.Clone(b.Obs.Floats()), slices.Clone(b.Action.To(torch.Float32).Floats())
		for i, n := 0, units.Observations; i < len(observations) && n.Scale != nil; i++ {
			observations[i] = observations[i]*n.Scale[i%len(n.Scale)] + n.Shift[i%len(n.Shift)]
		}
		middle, half := replay.Middle(units.Actions)
		for i := 0; i < len(actions) && half != nil; i++ {
			actions[i] = actions[i]*half[i%len(half)] + middle[i%len(half)]
		}
		s.NoGrad(func() {
			q, _ := critic.Values(b, g)
			for _, value := range q.Floats() {
				values = append(values, units.LogValue(float64(value), critic.Discount()))
			}
		})
	}))
	return observations, actions, values
}
