package nn_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Both sides draw their weights and inputs from the seed 5, in the same order.
func TestRecurrentAndOrthogonalMatchPyTorch(t *testing.T) {
	var want map[string]map[string][]float32
	require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/recurrent.py"), &want))
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		g := s.Generator(5)
		got := map[string]nn.StateDict{"orthogonal": {"wide": nn.Orthogonal(g, 2, 3, 7), "tall": nn.Orthogonal(g, 0.5, 7, 3)}}
		for _, cell := range []nn.Cell{nn.GRU, nn.LSTM} {
			layer := nn.NewRecurrent(s, g, cell, 3, 5)
			x, state := g.Normal(4, 2, 3), g.Normal(2, layer.StateSize())
			outputs, states := layer.Forward(x, state, s.Floats([]float32{1, 1, 1, 1, 0, 1, 1, 1}, 4, 2))
			results := layer.State()
			results["outputs"], results["last"] = outputs, states.Select(0, 3)
			results["gradient"] = torch.Grad(outputs.Square().Sum(), layer.StateWeight.Tensor)[0]
			got[string(cell)] = results
		}
		for name, results := range got {
			require.Len(t, results, len(want[name]))
			for key, x := range results {
				requireClose(t, want[name][key], x.Floats(), 1e-5, "%s %s", name, key)
			}
		}
	}))
}

func TestRecurrentRefusesAKeepThatWouldBroadcast(t *testing.T) {
	require.ErrorContains(t, torch.Run(func(s *torch.Scope) {
		nn.NewRecurrent(s, s.Generator(0), nn.GRU, 3, 5).Forward(s.Zeros(4, 2, 3), s.Zeros(2, 5), s.Zeros(4, 1))
	}), "differ")
}
