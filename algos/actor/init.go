package actor

import (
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
