package ppo

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/internal/mpi"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// The test starts itself twice under mpirun.
func TestTwoHalvesOfAMinibatchGiveTheWholesGradient(t *testing.T) {
	world, err := mpi.Join()
	require.NoError(t, err)
	if world == nil {
		output, err := testenv.MPIRun(t, "-test.run=^"+t.Name()+"$").CombinedOutput()
		require.NoError(t, err, string(output))
		assert.Equal(t, 2, strings.Count(string(output), "PASS"), string(output))
		return
	}
	defer world.Leave()
	// After one step, Adam's mean is a tenth of the clipped gradient.
	gradient := func(peers torch.Peers, rows ...int64) (means []tensorfile.Tensor) {
		c, err := suite.Cases(Algorithm)[0].Config(0, "rollout_steps=4", "max_gradient_norm=0.05")
		require.NoError(t, err)
		c.Learner.(*Config).BatchSize, c.Torch.Peers = len(rows), peers
		a, err := agent.New(c)
		require.NoError(t, err)
		defer a.Close()
		inspect(t, a, func(s *torch.Scope, l *learner) {
			all, g := &l.table.all, s.HostGenerator(1)
			for _, column := range []torch.Tensor{all.obs, all.view, all.action, all.advantage, all.target} {
				column.Set(g.Normal(column.Shape()...))
			}
			all.logProb.Fill(-3)
			l.table.rows.Set(torch.From(s, rows))
			assert.Greater(t, l.minibatch(s)["gradient_norm"].Item(), 0.05)
			means = nn.Save(s, nn.StateDict{"actor": l.actorOpt.State()["0.mean"].Times(10), "critic": l.criticOpt.State()["0.mean"].Times(10)})

			moments, part := network.NewNormalizer(s, 1e-8), [][]float32{{1}, {2, 3}}[world.Rank()]
			if moments.Absorb(s.Floats(part), s.Full(1, len(part))); peers != nil {
				assert.InDeltaSlice(t, []float64{2, 2.0 / 3}, []float64{moments.Shift.Item(), moments.Scale.Square().Item()}, 1e-6)
			}
		})
		return means
	}
	rows := []int64{0, 1, 2, 3, 4, 5, 6, 7}
	whole, halves := gradient(nil, rows...), gradient(world, rows[4*world.Rank():][:4]...)
	for i := range whole {
		assert.InDeltaSlice(t, whole[i].Float64(), halves[i].Float64(), 1e-7)
	}
}
