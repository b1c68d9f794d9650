package layers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Network is any layers of a policy file in trainable form, recurrent ones included. Each stretch of
// them that is an [nn.MLP] runs as one.
type Network struct {
	stages    []stage
	stateSize int
}

// stage is an MLP, a recurrent layer, a LayerNorm or an activation.
type stage struct {
	layer     policy.Layer // its first, without weights
	position  int          // of that layer
	mlp       *nn.MLP
	recurrent *nn.Recurrent
	norm      nn.Group
}

// NewNetwork returns a network, owned by s, with a copy of the weights of valid layers that take
// inputs values. Missing biases and gains become trainable, from 0 and 1.
func NewNetwork(s *torch.Scope, inputs int, layers []policy.Layer) *Network {
	n := &Network{}
	s.With(func(inner *torch.Scope) {
		unused := inner.HostGenerator(0) // the weights that it draws are overwritten
		for at, width := 0, inputs; at < len(layers); {
			l, length := layers[at], 1
			st := stage{layer: policy.Layer{Kind: l.Kind, In: l.In, Out: l.Out, Epsilon: l.Epsilon, Slope: l.Slope}, position: at}
			switch l.Kind {
			case policy.Linear:
				st.mlp, length = longestMLP(s, unused, layers[at:])
				width = st.mlp.Config().Outputs
			case policy.GRU, policy.LSTM:
				r := nn.NewRecurrent(s, unused, nn.Cell(l.Kind), l.In, l.Out)
				assign(inner, r.Weight.Tensor, l.Weight, 0)
				assign(inner, r.Bias.Tensor, l.Bias, 0)
				assign(inner, r.StateWeight.Tensor, l.StateWeight, 0)
				assign(inner, r.StateBias.Tensor, l.StateBias, 0)
				st.recurrent, width, n.stateSize = r, l.Out, n.stateSize+r.StateSize()
			case policy.LayerNorm:
				gain, offset := nn.NewParameter(s, 0, width), nn.NewParameter(s, 0, width)
				assign(inner, gain.Tensor, l.Weight, 1)
				assign(inner, offset.Tensor, l.Bias, 0)
				st.norm = nn.Group{"weight": gain, "bias": offset}
			}
			n.stages, at = append(n.stages, st), at+length
		}
	})
	return n
}

// longestMLP takes as many of the layers as are one MLP. The first, which is linear, always is.
func longestMLP(s *torch.Scope, g *torch.Generator, layers []policy.Layer) (net *nn.MLP, length int) {
	for length = len(layers); ; length-- {
		if net, err := MLP(s, g, layers[:length]); err == nil {
			return net, length
		}
	}
}

// StateSize returns how many numbers the network carries from step to step; 0 unless it is recurrent.
func (n *Network) StateSize() int { return n.stateSize }

// Memory is what a recurrent network needs to know of B sequences of T steps. Others ignore it.
type Memory struct {
	State torch.Tensor // [B,S], before the first step
	Keep  torch.Tensor // [T,B]: 0 at a step that starts an episode, and otherwise 1
}

// Forward applies the network to T B rows, one step after another, recording gradients. A recurrent
// network also returns its state after each row, [T B,S].
func (n *Network) Forward(x torch.Tensor, memory Memory) (output, states torch.Tensor) {
	s, start := x.Scope(), 0
	var all []torch.Tensor
	for _, st := range n.stages {
		switch {
		case st.mlp != nil:
			x = st.mlp.Forward(x)
		case st.recurrent != nil:
			size := st.recurrent.StateSize()
			x, states = st.recurrent.Forward(x.Reshape(append(memory.Keep.Shape(), st.layer.In)...), memory.State.Narrow(1, start, size), memory.Keep)
			x, all, start = x.Reshape(-1, st.layer.Out), append(all, states.Reshape(-1, size)), start+size
		case st.norm != nil:
			gain, offset := st.norm["weight"].(nn.Parameter).Tensor, st.norm["bias"].(nn.Parameter).Tensor
			x = x.LayerNorm(gain, offset, float64(st.layer.Epsilon))
		case st.layer.Kind == policy.LeakyReLU:
			x = x.LeakyReLU(float64(st.layer.Slope))
		default:
			x = s.Op(string(st.layer.Kind), x) // activations have ATen's names
		}
	}
	if all != nil {
		states = torch.Cat(1, all[0], all[1:]...)
	}
	return x, states
}

// Eval is [Network.Forward] without gradients.
func (n *Network) Eval(x torch.Tensor, memory Memory) (output, states torch.Tensor) {
	x.Scope().NoGrad(func() { output, states = n.Forward(x, memory) })
	return output, states
}

// Layers returns a copy of the present weights, as the layers of a policy.
func (n *Network) Layers() (layers []policy.Layer) {
	for _, st := range n.stages {
		l := st.layer
		switch r := st.recurrent; {
		case st.mlp != nil:
			layers = append(layers, Of(st.mlp)...)
			continue
		case r != nil:
			l.Weight, l.Bias, l.StateWeight, l.StateBias = r.Weight.Floats(), r.Bias.Floats(), r.StateWeight.Floats(), r.StateBias.Floats()
		case st.norm != nil:
			state := st.norm.State()
			l.Weight, l.Bias = state["weight"].Floats(), state["bias"].Floats()
		}
		layers = append(layers, l)
	}
	return layers
}

func (st stage) module() nn.Module {
	switch {
	case st.mlp != nil:
		return st.mlp
	case st.recurrent != nil:
		return st.recurrent
	}
	return st.norm
}

// Parameters implements [nn.Module].
func (n *Network) Parameters() (all []torch.Tensor) {
	for _, st := range n.stages {
		all = slices.Concat(all, st.module().Parameters())
	}
	return all
}

// State implements [nn.Stateful], with each name after its layer's position, as in a torch.nn.Sequential.
func (n *Network) State() nn.StateDict {
	all := nn.StateDict{}
	for _, st := range n.stages {
		for name, t := range st.module().State() {
			within := 0
			if number, rest, numbered := strings.Cut(name, "."); numbered {
				within, _ = strconv.Atoi(number)
				name = rest
			}
			all[fmt.Sprint(st.position+within, ".", name)] = t
		}
	}
	return all
}
