package network

import (
	"errors"
	"fmt"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// stage is one or more layers that run as one module.
type stage struct {
	nn.Module     // an MLP, a recurrent layer, the *Network inside a residual block, or an nn.Block
	position  int // of its first layer among the leaves
}

// build makes the stages, with weights that are yet to be set.
func build(s *torch.Scope, width int, outline []policy.Layer, dropout *nn.Dropout) (n *Network, err error) {
	n = &Network{outline: outline, inputs: width}
	s.With(func(inner *torch.Scope) {
		unused := inner.HostGenerator(0)
		for at, length := 0, 0; at < len(outline) && err == nil; at += length {
			st, l := stage{position: len(leaves(outline[:at]))}, outline[at]
			switch length = 1; l.Kind {
			case policy.Linear:
				var shape nn.MLPConfig
				shape, length = longestMLP(outline[at:])
				shape.Dropout = dropout
				st.Module, width = nn.NewMLP(s, unused, shape), shape.Outputs
			case policy.GRU, policy.LSTM:
				cell := nn.NewRecurrent(s, unused, nn.Cell(l.Kind), l.In, l.Out)
				st.Module, width = cell, l.Out
				n.stateSize += cell.StateSize()
			case policy.LayerNorm:
				norm := layerNorm{nn.NewLayerNorm(s, width)}
				norm.Epsilon = float64(l.Epsilon)
				st.Module = norm
			case policy.Residual:
				st.Module, err = buildResidual(s, width, l.Layers, dropout)
			default:
				st.Module, err = newActivation(l, dropout)
			}
			n.stages = append(n.stages, st)
		}
	})
	return n, err
}

// longestMLP takes as many of the layers as are one MLP. The first, which is linear, always is.
func longestMLP(layers []policy.Layer) (shape nn.MLPConfig, length int) {
	for length = len(layers); ; length-- {
		if shape, isMLP := ShapeOf(layers[:length]); isMLP {
			return shape, length
		}
	}
}

func buildResidual(s *torch.Scope, width int, outline []policy.Layer, dropout *nn.Dropout) (*Network, error) {
	inner, err := build(s, width, outline, dropout)
	if err == nil && inner.stateSize > 0 {
		err = errors.New("a recurrent layer inside a residual block cannot be trained")
	}
	return inner, err
}

// layerNorm is one that stands outside any MLP.
type layerNorm struct{ *nn.LayerNorm }

// Parameters has the order in which checkpoints hold an optimiser's moments.
func (l layerNorm) Parameters() []torch.Tensor { return []torch.Tensor{l.Offset.Tensor, l.Gain.Tensor} }

// activation is one that stands outside any MLP.
type activation struct {
	nn.Activation // has ATen's name, and may be one that an MLP lacks
	slope         float64
	dropout       *nn.Dropout // may be nil
}

func newActivation(l policy.Layer, dropout *nn.Dropout) (activation, error) {
	switch l.Kind {
	case policy.ReLU, policy.Tanh, policy.ELU, policy.SELU, policy.SiLU, policy.LeakyReLU, policy.GELU, policy.Mish, policy.Sigmoid, policy.Softplus:
		return activation{nn.Activation(l.Kind), float64(l.Slope), dropout}, nil
	}
	return activation{}, fmt.Errorf("a layer of the kind %s cannot be trained here", l.Kind)
}

func (a activation) Forward(x torch.Tensor) torch.Tensor {
	if a.Activation == nn.LeakyReLU {
		x = x.LeakyReLU(a.slope)
	} else {
		x = x.Scope().Op(string(a.Activation), x)
	}
	return a.dropout.Forward(x)
}
