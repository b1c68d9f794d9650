package nn_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

// Both sides draw their weights, data and dropout masks from the seed 3, in the same order. Ours replays most of its updates.
func TestBlocksAndAdamWMatchPyTorch(t *testing.T) {
	var want map[string][]float32
	require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/blocks.py"), &want))
	for _, name := range kernels(t) {
		require.NoError(t, torch.RunWith(torch.Options{Kernels: name}, func(s *torch.Scope) {
			g := s.Generator(3)
			net := nn.Sequential{
				nn.Sequential{nn.NewLinear(s, g, 5, 19), nn.NewLayerNorm(s, 19), nn.GELU, nn.NewDropout(g, 0.25)},
				nn.NewLinear(s, g, 19, 7), nn.ReLU, nn.Tanh,
				nn.NewLinear(s, g, 7, 7), nn.LeakyReLU, nn.SiLU, nn.ELU,
				nn.NewLinear(s, g, 7, 3),
			}
			x, y := g.Normal(4, 9, 5), g.Normal(4, 9, 3)
			adam := optim.NewAdamW(s, optim.AdamConfig{}, 0.5, net)
			fit := s.Step("fit", func(*torch.Scope) { adam.Minimize(net.Forward(x).SquaredError(y, torch.Averaged)) })
			for step := range int64(10) {
				adam.SetRate(0.01 * optim.Cosine(step, 10))
				fit.Run()
			}
			require.True(t, fit.Captured())
			got := net.State()
			got["outputs"] = net.Eval(x)
			require.Len(t, got, len(want))
			for key, x := range got {
				requireClose(t, want[key], x.Floats(), 2e-5, "%s: %s", name, key)
			}
		}))
	}
}

func TestEvalRecordsNoGradient(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		g := s.Generator(0)
		x := s.Variable(g.Normal(2, 3))
		net := nn.Sequential{nn.NewLinear(s, g, 3, 3), nn.Tanh}
		assert.Equal(t, []float32{1, 1, 1, 1, 1, 1}, torch.Grad(net.Eval(x).Add(x).Sum(), x)[0].Floats())
	}))
}

func TestDropoutAtARateOfZeroDrawsNothing(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		g := s.Generator(0)
		before := g.State()
		assert.Equal(t, []float32{2, 2}, nn.NewDropout(g, 0).Forward(s.Full(2, 2)).Floats())
		assert.Equal(t, before, g.State())
	}))
}

func TestBlocksRefuseBadSettings(t *testing.T) {
	for want, build := range map[string]func(s *torch.Scope){
		"the rate is 1;":         func(s *torch.Scope) { nn.NewDropout(s.Generator(0), 1) },
		"the rate is NaN;":       func(s *torch.Scope) { nn.NewDropout(s.Generator(0), math.NaN()) },
		"needs a generator":      func(*torch.Scope) { nn.NewDropout(nil, 0.1) },
		"cannot map 0 inputs":    func(s *torch.Scope) { nn.NewLinear(s, s.Generator(0), 0, 3) },
		`none named "rleu"`:      func(s *torch.Scope) { nn.Activation("rleu").Forward(s.Zeros(1)) },
		"the weight decay is -1": func(s *torch.Scope) { optim.NewAdamW(s, optim.AdamConfig{}, -1) },
	} {
		assert.ErrorContains(t, torch.Run(build), want)
	}
}
