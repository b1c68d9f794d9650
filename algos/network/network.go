package network

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Network is the layers of a policy file in trainable form. Each stretch of them that is an [nn.MLP] runs as one.
type Network struct {
	outline   []policy.Layer
	inputs    int
	stages    []stage
	stateSize int
}

// FromMLP returns a single MLP as a network. The two share their weights.
func FromMLP(mlp *nn.MLP) *Network {
	shape := mlp.Config()
	return &Network{outline: Outline(shape), inputs: shape.Inputs, stages: []stage{{Module: mlp}}}
}

// FromLayers returns a network, owned by s, with a copy of the weights of valid layers that take so many
// inputs. Weights that they lack start at 0, and gains at 1. Dropout, unless nil, follows each activation.
func FromLayers(s *torch.Scope, inputs int, layers []policy.Layer, dropout *nn.Dropout) (n *Network, err error) {
	if n, err = build(s, inputs, withoutWeights(layers), dropout); err != nil {
		return nil, err
	}
	s.With(func(s *torch.Scope) {
		state := n.State()
		for position, l := range leaves(layers) {
			for name, values := range weightsOf(l) {
				switch t := state[fmt.Sprint(position, ".", name)]; {
				case *values != nil:
					t.Set(s.Floats(*values, t.Shape()...))
				case l.Kind != policy.LayerNorm:
					t.Fill(0)
				}
			}
		}
	})
	return n, nil
}

// Layers returns a copy of the present weights, as the layers of a policy.
func (n *Network) Layers() []policy.Layer {
	layers, state := withoutWeights(n.outline), n.State()
	for position, l := range leaves(layers) {
		for name, values := range weightsOf(l) {
			*values = state[fmt.Sprint(position, ".", name)].Floats()
		}
	}
	return layers
}

// Matrices returns views of the weights of the linear and recurrent layers, in their order, to initialise.
func (n *Network) Matrices() (matrices []torch.Tensor) {
	state := n.State()
	for position := range leaves(n.outline) {
		for _, name := range []string{"weight", "weight_ih_l0", "weight_hh_l0"} {
			if t, has := state[fmt.Sprint(position, ".", name)]; has && len(t.Shape()) == 2 {
				matrices = append(matrices, t)
			}
		}
	}
	return matrices
}

// StateSize returns how many numbers the network carries from step to step; 0 unless it is recurrent.
func (n *Network) StateSize() int { return n.stateSize }

// Memory is what a recurrent network needs to know of B sequences of T steps. Others ignore it.
type Memory struct {
	State torch.Tensor // [B,S], before the first step
	Keep  torch.Tensor // [T,B]: 0 at a step that starts an episode, and otherwise 1
}

// Forward joins the inputs, each [B,k], and applies the network, recording gradients. A recurrent
// network takes each row as the start of an episode.
func (n *Network) Forward(inputs ...torch.Tensor) torch.Tensor {
	var blank Memory
	if n.stateSize > 0 {
		zeros := inputs[0].Narrow(1, 0, 1).ZerosLike() // [B,1]
		blank = Memory{State: zeros.Expand(-1, n.stateSize), Keep: zeros.Transpose(0, 1)}
	}
	output, _ := n.Unroll(blank, inputs...)
	return output
}

// Eval is [Network.Forward] without gradients or dropout.
func (n *Network) Eval(inputs ...torch.Tensor) (output torch.Tensor) {
	inputs[0].Scope().NoGrad(func() { output = n.Forward(inputs...) })
	return output
}

// Unroll is [Network.Forward] for T B rows, one step after another. A recurrent network also returns
// its state after each row, [T B,S].
func (n *Network) Unroll(memory Memory, inputs ...torch.Tensor) (output, states torch.Tensor) {
	start := 0
	for _, st := range n.stages {
		if _, joins := st.Module.(*nn.MLP); !joins && len(inputs) > 1 {
			inputs = []torch.Tensor{torch.Cat(1, inputs[0], inputs[1:]...)}
		}
		switch x := inputs[0]; module := st.Module.(type) {
		case *nn.MLP:
			output = module.Forward(inputs...)
		case *Network:
			output = x.Add(module.Forward(x))
		case *nn.Recurrent:
			steps, size := x.Reshape(append(memory.Keep.Shape(), -1)...), module.StateSize()
			outputs, own := module.Forward(steps, memory.State.Narrow(1, start, size), memory.Keep)
			output, own = outputs.Reshape(memory.Keep.Len(), -1), own.Reshape(-1, size)
			if start > 0 {
				own = torch.Cat(1, states, own)
			}
			states, start = own, start+size
		case nn.Block:
			output = module.Forward(x)
		}
		inputs = []torch.Tensor{output}
	}
	return output, states
}

// Clone returns a copy owned by s, such as a target network. It has no dropout.
func (n *Network) Clone(s *torch.Scope) *Network {
	other, _ := build(s, n.inputs, n.outline, nil) // The outline has been built before.
	for i, weights := range other.Parameters() {
		weights.Set(n.Parameters()[i])
	}
	return other
}

// Parameters implements [nn.Module].
func (n *Network) Parameters() (all []torch.Tensor) {
	for _, st := range n.stages {
		all = append(all, st.Parameters()...)
	}
	return all
}

// State implements [nn.Stateful], with each name after its layer's position, as in a torch.nn.Sequential.
// The layers inside a residual block count as if they stood in its place.
func (n *Network) State() nn.StateDict {
	all := nn.StateDict{}
	for _, st := range n.stages {
		for name, t := range st.State() {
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
