// Package layers turns the layers of a policy file into trainable networks, and back.
package layers

import (
	"fmt"
	"slices"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// PyTorch's defaults, which are what package nn computes.
const (
	normEpsilon = 1e-5
	leakySlope  = 0.01
)

// Of returns a copy of a single network's weights, as the layers of a policy.
func Of(net *nn.MLP) (layers []policy.Layer) {
	activation := policy.Layer{Kind: policy.Kind(net.Config().Activation)}
	if activation.Kind == policy.LeakyReLU {
		activation.Slope = leakySlope
	}
	for i, l := range net.Layers() {
		shape := l.Weight.Shape()
		layers = append(layers, policy.Layer{Kind: policy.Linear, In: shape[1], Out: shape[0], Weight: l.Weight.Floats(), Bias: l.Bias.Floats()})
		if i < len(net.Config().Hidden) {
			layers = append(layers, activation)
		}
		if l.Gain.Defined() {
			layers = append(layers, policy.Layer{Kind: policy.LayerNorm, Weight: l.Gain.Floats(), Bias: l.Offset.Floats(), Epsilon: normEpsilon})
		}
	}
	return layers
}

// block is a linear layer with the activation and the LayerNorm that follow it, if any do.
type block struct{ linear, activation, norm policy.Layer }

// blocksOf reads layers as an [nn.MLP], or says why they are none.
func blocksOf(layers []policy.Layer) (blocks []block, shape nn.MLPConfig, err error) {
	trainable := []nn.Activation{nn.ReLU, nn.Tanh, nn.SiLU, nn.ELU, nn.GELU, nn.LeakyReLU}
	var kinds []policy.Kind
	for _, l := range layers {
		kinds = append(kinds, l.Kind)
	}
	refusal := fmt.Errorf("its layers are %v, but only linear ones with one activation among %v, each followed by a LayerNorm or none, can be trained", kinds, trainable)

	for rest := layers; len(rest) > 0; {
		var b block
		take := func(into *policy.Layer, fits func(l policy.Layer) bool) {
			if len(rest) > 0 && fits(rest[0]) {
				*into, rest = rest[0], rest[1:]
			}
		}
		take(&b.linear, func(l policy.Layer) bool { return l.Kind == policy.Linear })
		take(&b.activation, func(l policy.Layer) bool {
			return slices.Contains(trainable, nn.Activation(l.Kind)) && (l.Kind != policy.LeakyReLU || l.Slope == leakySlope)
		})
		take(&b.norm, func(l policy.Layer) bool { return l.Kind == policy.LayerNorm && l.Epsilon == normEpsilon })
		blocks = append(blocks, b)

		last, bare := len(rest) == 0, b.activation.Kind == "" && b.norm.Kind == ""
		likeFirst := b.activation.Kind != "" && b.activation.Kind == blocks[0].activation.Kind && b.norm.Kind == blocks[0].norm.Kind
		if b.linear.Kind == "" || last && !bare || !last && !likeFirst {
			return nil, shape, refusal
		}
		if !last {
			shape.Hidden = append(shape.Hidden, b.linear.Out)
		}
	}
	if len(blocks) == 0 {
		return nil, shape, refusal
	}
	shape.Inputs, shape.Outputs = blocks[0].linear.In, blocks[len(blocks)-1].linear.Out
	shape.Activation, shape.LayerNorm = nn.Activation(blocks[0].activation.Kind), blocks[0].norm.Kind != ""
	return blocks, shape, nil
}

// MLP is the reverse of [Of]. The result is owned by s. It draws from g as a fresh network would.
func MLP(s *torch.Scope, g *torch.Generator, layers []policy.Layer) (*nn.MLP, error) {
	blocks, shape, err := blocksOf(layers)
	if err != nil {
		return nil, err
	}
	net := nn.NewMLP(s, g, shape)
	s.With(func(s *torch.Scope) {
		for i, l := range net.Layers() {
			assign(s, l.Weight, blocks[i].linear.Weight, 0)
			assign(s, l.Bias, blocks[i].linear.Bias, 0)
			if l.Gain.Defined() {
				assign(s, l.Gain, blocks[i].norm.Weight, 1)
				assign(s, l.Offset, blocks[i].norm.Bias, 0)
			}
		}
	})
	return net, nil
}

// assign overwrites a tensor with values that a policy may leave out.
func assign(s *torch.Scope, into torch.Tensor, values []float32, otherwise float64) {
	if values == nil {
		into.Fill(otherwise)
	} else {
		into.Set(s.Floats(values, into.Shape()...))
	}
}
