package latent

import (
	"math"

	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Decays returns ρ^i for the N skills of a window, as [N,1], owned by s.
func Decays(s *torch.Scope, window int, decay float64) torch.Tensor {
	weights := make([]float32, window)
	for i := range weights {
		weights[i] = float32(math.Pow(decay, float64(i)))
	}
	return s.Floats(weights, window, 1)
}

// Imagine returns ĥ_0 to ĥ_N, [N+1,B,S], from a first state, [B,S], and N skills, [N,B,Z].
func Imagine(dynamics *nn.MLP, first, skills torch.Tensor) torch.Tensor {
	states := []torch.Tensor{first}
	for _, z := range skills.Unbind(0) {
		states = append(states, dynamics.Forward(states[len(states)-1], z))
	}
	return torch.Stack(0, first, states[1:]...)
}

// Rows joins all the axes but the last, for a network.
func Rows(t torch.Tensor) torch.Tensor {
	shape := t.Shape()
	return t.Reshape(-1, shape[len(shape)-1])
}

// Encode applies a network to the observations of a window, [T,B,O], and gives [T,B,S].
func Encode(net func(...torch.Tensor) torch.Tensor, obs torch.Tensor) torch.Tensor {
	shape := obs.Shape()
	return net(Rows(obs)).Reshape(shape[0], shape[1], -1)
}

// Before returns the N of a window's N+1 states at which its skills start.
func Before(states torch.Tensor) torch.Tensor { return states.Narrow(0, 0, states.Shape()[0]-1) }

// After returns the N at which they end.
func After(states torch.Tensor) torch.Tensor { return states.Narrow(0, 1, states.Shape()[0]-1) }
