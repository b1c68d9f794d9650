package skills

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/latent"
	"github.com/forage-rl/forage/algos/internal/reference"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

func configure(t *testing.T, settings string) *agent.Config {
	c, err := suite.Cases(Algorithm)[0].Config(4, strings.Fields(settings)...)
	require.NoError(t, err)
	return c
}

func inside(t *testing.T, c *agent.Config, f func(s *torch.Scope, l *learner)) {
	a, err := agent.New(c)
	require.NoError(t, err)
	defer a.Close()
	require.NoError(t, a.Do(func(s *torch.Scope, l agent.Learner, _ *agent.Setup) { f(s, l.(*learner)) }))
}

func TestUpdatesMatchPyTorch(t *testing.T) {
	for _, settings := range []string{"regularization=0.3", "encoder=lstm joint=false max_gradient_norm=0.1"} {
		var start, end []tensorfile.Tensor
		c := configure(t, settings)
		inside(t, c, func(s *torch.Scope, l *learner) {
			all, g := nn.Group{"": l.State().Networks, "noise": nn.StateDict{"": torch.From(s, l.run.Noise.State())}}, l.run.Generator("batches")
			before := g.State()
			for i := range 4 {
				w := l.train(g, l.cfg.BatchSize)
				all[fmt.Sprint("batch", i)] = nn.StateDict{"obs": w.obs, "actions": w.actions, "ends": w.ends}
			}
			start = nn.Save(s, all)
			g.SetState(before)
			for i := range int64(4) {
				l.Update(i)
			}
			end = nn.Save(s, l.State().Networks)
		})
		reference.Compare(t, "algos/testdata/skimo.py", c.Values(), start, end, 2e-4)
	}
}

func TestOnlyJointTrainingLetsTheModelShapeTheSkills(t *testing.T) {
	for _, joint := range []bool{true, false} {
		inside(t, configure(t, fmt.Sprint("joint=", joint)), func(_ *torch.Scope, l *learner) {
			reaches := func(name string, net nn.Module) bool {
				losses, _ := l.losses(l.train(l.run.Noise, 16), l.run.Noise)
				return torch.Grad(losses[name], net.Parameters()...)[0].Abs().Max().Item() > 0
			}
			assert.Equal(t, joint, reaches("consistency_loss", l.posterior))
			assert.Equal(t, joint, reaches("prior_loss", l.policy.Encoder))
			assert.False(t, reaches("prior_loss", l.posterior))
		})
	}
}

func TestTheDivergenceOfSquashedGaussians(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		assert.InDelta(t, 3*0.81815, dist.Normal{Mean: s.Full(1, 3), LogStd: s.Full(math.Log(0.5), 3)}.KL(latent.Standard(s, 3)).Item(), 1e-4)
		assert.InDeltaSlice(t, []float32{12.5, 12.5}, latent.Gaussian(s.Floats([]float32{50, 0, -5, 0}, 2, 2)).KL(latent.Standard(s, 1)).Floats(), 1e-5)
	}))
}

func TestAWindowStaysInOneEpisodeThatIsLongEnough(t *testing.T) {
	columns := data.Columns{ObservationSize: 1, ActionSize: 1}
	for i, length := range []int{6, 7, 9} {
		for step := range length {
			columns.Observations, columns.Actions = append(columns.Observations, float32(100*i+step)), append(columns.Actions, 0)
			columns.Truncated = append(columns.Truncated, step == length-1)
		}
	}
	c := configure(t, "window=2 skill_horizon=3 normalize_observations=false validation.share=0")
	var err error
	c.Dataset, err = data.New(columns)
	require.NoError(t, err)
	c.Action.Low, c.Action.High = []float32{-1}, []float32{1}
	inside(t, c, func(_ *torch.Scope, l *learner) {
		w, shares := l.train(l.run.Noise, 6000), map[float32]float64{}
		ends, obs := w.ends.Floats(), w.obs.Floats()
		for b, first := range ends[:6000] {
			shares[first] += 1.0 / 6000
			require.Equal(t, []float32{first + 6, first + 3, first + 5}, []float32{ends[2*6000+b], obs[6000+b], obs[5*6000+b]})
		}
		assert.InDeltaMapValues(t, map[float32]float64{100: 0.5, 200: 1.0 / 6, 201: 1.0 / 6, 202: 1.0 / 6}, shares, 0.02)
	})
	c.Learner.(*Config).Window = 3
	_, err = c.Check(nil)
	assert.ErrorContains(t, err, "a window of 3 skills of 3 steps needs 10 rows of one episode, but the longest has 9")
}
