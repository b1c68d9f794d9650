package actor

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// PyTorch's defaults, which are what package nn computes.
const (
	normEpsilon = 1e-5
	leakySlope  = 0.01
)

// Describe implements [agent.Actor].
func (a *Actor) Describe() ([]policy.Layer, policy.Head) {
	head := a.head
	if a.logStd.Defined() {
		head.LogStd = a.logStd.Floats()
	}
	return Layers(a.Net), head
}

// Layers returns a copy of a single network's weights, as the layers of a policy.
func Layers(net *nn.MLP) (layers []policy.Layer) {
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

// blocksOf reads a policy as an [nn.MLP], or says why it is none.
func blocksOf(p *policy.Policy) (blocks []block, shape nn.MLPConfig, err error) {
	trainable := []nn.Activation{nn.ReLU, nn.Tanh, nn.SiLU, nn.ELU, nn.GELU, nn.LeakyReLU}
	var kinds []policy.Kind
	for _, l := range p.Layers {
		kinds = append(kinds, l.Kind)
	}
	refusal := fmt.Errorf("its layers are %v, but only linear ones with one activation among %v, each followed by a LayerNorm or none, can be trained", kinds, trainable)

	for rest := p.Layers; len(rest) > 0; {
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
	shape.Inputs, shape.Activation, shape.LayerNorm = p.Observation.Size, nn.Activation(blocks[0].activation.Kind), blocks[0].norm.Kind != ""
	return blocks, shape, nil
}

// Adopt returns the layers and the head of a policy in a learner's units, to stand in for a fresh
// network with the wanted head. That decides only whether there is noise: a deviation that it has no
// use for is dropped, and one that the policy lacks starts at 1.
func Adopt(p *policy.Policy, space policy.ActionSpace, wanted policy.Head) ([]policy.Layer, policy.Head, error) {
	layers, head := slices.Clone(p.Layers), wanted
	last := &layers[len(layers)-1]
	if last.Kind != policy.Linear {
		return nil, head, fmt.Errorf("its last layer is %s, but only a policy that ends in a linear one can be trained", last.Kind)
	}
	last.Weight, last.Bias = slices.Clone(last.Weight), append(make([]float32, 0, last.Out), last.Bias...)[:last.Out]
	if !space.Discrete() {
		head = p.Head
		head.LogStd = slices.Clone(head.LogStd)
		if head.Output == policy.Clip {
			toUnitActions(last, &head, space)
		}
		switch {
		case wanted.LogStd == nil && !wanted.LogStdOutput:
			head = policy.Head{Output: head.Output, MeanLimit: head.MeanLimit}
		case !p.Stochastic():
			fresh := Gaussian(space.Size())
			fresh.Output, fresh.MeanLimit, fresh.NoiseAfterTanh = head.Output, head.MeanLimit, head.Output == policy.TanhRescale
			head = fresh
		}
	}
	last.Out = outputsOf(head, space)
	// Outputs that the policy lacks start at zero: a constrained head then allows every choice.
	resize := func(values []float32, n int) []float32 { return slices.Concat(values, make([]float32, n))[:n] }
	last.Weight, last.Bias = resize(last.Weight, last.Out*last.In), resize(last.Bias, last.Out)
	return layers, head, nil
}

// adopt makes the actor's network and head those of a policy.
func (a *Actor) adopt(s *torch.Scope, p *policy.Policy) (err error) {
	ours := *p
	if ours.Layers, a.head, err = Adopt(p, a.space, a.head); err != nil {
		return err
	}
	blocks, shape, err := blocksOf(&ours)
	if err != nil {
		return err
	}
	shape.Outputs = outputsOf(a.head, a.space)
	a.Net = mlpOf(s, a.run.Weights, shape, blocks)
	return nil
}

// MLP is the reverse of [Layers]. The result is owned by s.
func MLP(s *torch.Scope, layers []policy.Layer) (*nn.MLP, error) {
	blocks, shape, err := blocksOf(&policy.Policy{Layers: layers})
	if err != nil {
		return nil, err
	}
	shape.Inputs, shape.Outputs = blocks[0].linear.In, blocks[len(blocks)-1].linear.Out
	return mlpOf(s, s.HostGenerator(0), shape, blocks), nil
}

// mlpOf returns a network, owned by s, with the weights of the blocks.
func mlpOf(s *torch.Scope, g *torch.Generator, shape nn.MLPConfig, blocks []block) *nn.MLP {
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
	return net
}

// assign overwrites a tensor with values that a policy may leave out.
func assign(s *torch.Scope, into torch.Tensor, values []float32, otherwise float64) {
	if values == nil {
		into.Fill(otherwise)
	} else {
		into.Set(s.Floats(values, into.Shape()...))
	}
}

// toUnitActions rewrites a last layer that gives actions in their own units to give them in [-1, 1].
func toUnitActions(last *policy.Layer, head *policy.Head, space policy.ActionSpace) {
	head.Output = policy.RescaleClip
	middle, half := replay.Middle(space)
	for i := range middle {
		for j := range last.In {
			last.Weight[i*last.In+j] /= half[i]
		}
		last.Bias[i] = (last.Bias[i] - middle[i]) / half[i]
		logHalf := float32(math.Log(float64(half[i])))
		if head.LogStdOutput {
			last.Bias[len(middle)+i] -= logHalf
		} else if head.LogStd != nil {
			head.LogStd[i] -= logHalf
		}
	}
}
