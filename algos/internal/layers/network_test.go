package layers

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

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
			net := NewNetwork(s, 3, p.Layers)
			output, _ := net.Eval(s.Floats(obs, steps, 3), Memory{State: s.Zeros(1, net.StateSize()), Keep: s.Floats(keep, steps, 1)})
			got, layers = output.Floats(), net.Layers()
		}))
		require.InDeltaSlice(t, want, got, 1e-4)
		require.Equal(t, p.Layers, layers)
	})
}
