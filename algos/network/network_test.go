package network

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

func recurrent(l policy.Layer) bool { return l.Kind == policy.GRU || l.Kind == policy.LSTM }

// anyLayers draws layers of every kind that a policy file can hold, from 3 values to 3.
func anyLayers(t *rapid.T, random func(n int) []float32) (layers []policy.Layer) {
	kinds := []policy.Kind{
		policy.Linear, policy.Linear, policy.Linear, policy.LayerNorm, policy.GRU, policy.LSTM, policy.ReLU, policy.Tanh, policy.ELU,
		policy.SELU, policy.SiLU, policy.LeakyReLU, policy.GELU, policy.Mish, policy.Sigmoid, policy.Softplus,
	}
	for _, kind := range append(rapid.SliceOfN(rapid.SampledFrom(kinds), 0, 6).Draw(t, "kinds"), policy.Linear) {
		l := policy.Layer{Kind: kind}
		rows := 3 * map[policy.Kind]int{policy.Linear: 1, policy.GRU: 3, policy.LSTM: 4}[kind]
		switch {
		case kind == policy.LeakyReLU:
			l.Slope = 0.2
		case kind == policy.LayerNorm:
			l.Weight, l.Bias, l.Epsilon = random(3), random(3), 0.01
		case rows > 0:
			l.In, l.Out, l.Weight, l.Bias = 3, 3, random(3*rows), random(rows)
		}
		if rows > 3 {
			l.StateWeight, l.StateBias = random(3*rows), random(rows)
		}
		layers = append(layers, l)
		if from := rapid.IntRange(0, 3*len(layers)).Draw(t, "skip from"); from < len(layers) && !slices.ContainsFunc(layers[from:], recurrent) {
			layers = append(layers[:from:from], policy.Layer{Kind: policy.Residual, Layers: layers[from:]})
		}
	}
	return layers
}

func TestANetworkIsThePolicyThatItCameFrom(t *testing.T) {
	const steps, restart = 5, 3
	rapid.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		random := func(n int) (values []float32) {
			for range n {
				values = append(values, 2*rng.Float32()-1)
			}
			return values
		}
		high := slices.Repeat([]float32{float32(math.Inf(1))}, 3)
		p := policy.Policy{
			Observation: policy.ObservationSpace{Size: 3}, Action: policy.ActionSpace{Low: []float32{-high[0], -high[0], -high[0]}, High: high},
			Layers: anyLayers(t, random), Head: policy.Head{Output: policy.Clip},
		}
		file, err := p.NewActor()
		require.NoError(t, err)
		obs, keep, want := random(3*steps), slices.Repeat([]float32{1}, steps), []float32(nil)
		keep[restart] = 0
		for step := range steps {
			if step == restart {
				file.Reset()
			}
			action, err := file.Act(obs[3*step:][:3])
			require.NoError(t, err)
			want = append(want, action...)
		}

		var got []float32
		var layers []policy.Layer
		require.NoError(t, torch.Run(func(s *torch.Scope) {
			net, err := FromLayers(s, 3, p.Layers, nil)
			require.NoError(t, err)
			output, _ := net.Unroll(Memory{State: s.Zeros(1, net.StateSize()), Keep: s.Floats(keep, steps, 1)}, s.Floats(obs, steps, 3))
			got, layers = output.Floats(), net.Clone(s).Layers()
		}))
		require.InDeltaSlice(t, want, got, 1e-4)
		require.Equal(t, p.Layers, layers)
	})
}

func TestAnMLPComesBackFromItsLayersAsOneOperator(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := nn.MLPConfig{
			Inputs: 3, Hidden: rapid.SliceOfN(rapid.IntRange(3, 4), 0, 4).Draw(t, "hidden"), Outputs: 2,
			Activation: rapid.SampledFrom([]nn.Activation{nn.ReLU, nn.GELU, nn.LeakyReLU}).Draw(t, "activation"),
			LayerNorm:  rapid.Bool().Draw(t, "norm"), Residual: rapid.Bool().Draw(t, "residual"),
		}
		var live, back, file []float32
		var stages int
		require.NoError(t, torch.Run(func(s *torch.Scope) {
			g := s.HostGenerator(0)
			shape.Dropout = nn.NewDropout(g, 0.5)
			mlp, x := nn.NewMLP(s, g, shape), g.Normal(1, 3)
			weights := mlp.Parameters()[0]
			weights.Set(g.Uniform(-1, 1, weights.Shape()...))
			p := policy.Policy{
				Observation: policy.ObservationSpace{Size: 3}, Action: policy.ActionSpace{Low: []float32{-1e3, -1e3}, High: []float32{1e3, 1e3}},
				Layers: FromMLP(mlp).Layers(), Head: policy.Head{Output: policy.Clip},
			}
			net, err := FromLayers(s, 3, p.Layers, shape.Dropout)
			require.NoError(t, err)
			actor, err := p.NewActor()
			require.NoError(t, err)
			file, err = actor.Act(x.Floats())
			require.NoError(t, err)
			live, back, stages = mlp.Eval(x).Floats(), net.Eval(x).Floats(), len(net.stages)
		}))
		require.InDeltaSlice(t, live, file, 1e-3)
		require.InDeltaSlice(t, live, back, 1e-5)
		require.Equal(t, 1, stages)
	})
}

// Release 0.1.0 stored Adam's moments in this order, and both have the same shape.
func TestALoneLayerNormHasItsOffsetFirst(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		net, err := FromLayers(s, 1, []policy.Layer{{Kind: policy.LayerNorm, Epsilon: 1, Weight: []float32{2}, Bias: []float32{3}}}, nil)
		require.NoError(t, err)
		require.Equal(t, []float64{3, 2}, []float64{net.Parameters()[0].Item(), net.Parameters()[1].Item()})
	}))
}
