package network

import (
	"math"

	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Init redraws the first weights of a network, an actor's or a critic's, from views of its layers.
type Init func(layers []nn.Layer, g *torch.Generator)

// Apply initialises a network. A nil Init leaves it with PyTorch's defaults.
func (f Init) Apply(s *torch.Scope, net *nn.MLP, g *torch.Generator) {
	if f != nil {
		s.With(func(*torch.Scope) { f(net.Layers(), g) })
	}
}

// Xavier draws weights uniformly within ±√(6 / (inputs + outputs)), and starts biases at zero.
func Xavier(layers []nn.Layer, g *torch.Generator) {
	for _, layer := range layers {
		shape := layer.Weight.Shape()
		bound := math.Sqrt(6 / float64(shape[len(shape)-1]+shape[len(shape)-2]))
		layer.Weight.Set(g.Uniform(-bound, bound, shape...))
		layer.Bias.Fill(0)
	}
}

// Orthogonal draws orthogonal weights, with one gain in the hidden layers and another in the last, and starts biases at zero.
func Orthogonal(hiddenGain, lastGain float64) Init {
	return func(layers []nn.Layer, g *torch.Generator) {
		for i, layer := range layers {
			shape, gain := layer.Weight.Shape(), hiddenGain
			if i == len(layers)-1 {
				gain = lastGain
			}
			members := layer.Weight
			if len(shape) == 2 {
				members = members.Unsqueeze(0)
			}
			for m := range members.Shape()[0] {
				members.Select(0, m).Set(nn.Orthogonal(g, gain, shape[len(shape)-2], shape[len(shape)-1]))
			}
			layer.Bias.Fill(0)
		}
	}
}

// NearZero starts hidden biases at 0.1 and the last layer uniform within ±bound, as EDAC's authors do.
func NearZero(bound float64) Init {
	return func(layers []nn.Layer, g *torch.Generator) {
		last := len(layers) - 1
		for _, hidden := range layers[:last] {
			hidden.Bias.Fill(0.1)
		}
		for _, t := range []torch.Tensor{layers[last].Weight, layers[last].Bias} {
			t.Set(g.Uniform(-bound, bound, t.Shape()...))
		}
	}
}
