package nn

import (
	"fmt"
	"math"

	"github.com/forage-rl/forage/torch"
)

// A Window is the square that a convolution or a pooling slides over its input.
type Window struct {
	Kernel, Stride int
	Padding        int // on every side
}

// Side returns the length of an output's side, given the input's. It is 0 if the window does not fit.
func (w Window) Side(input int) int {
	return max(input+2*w.Padding-w.Kernel+w.Stride, 0) / w.Stride
}

// Conv2d is torch.nn.Conv2d, on maps of shape [B,C,H,W]. It computes in the type of its input.
// Its weights and its results have their channels last in memory, which is the faster order.
type Conv2d struct {
	Window
	Weight Parameter // [outputs, inputs, kernel, kernel]
	Bias   Parameter // [outputs], or the zero Parameter
}

// NewConv2d returns a layer owned by s. As in PyTorch, weights and biases start uniform within ±1/√(inputs × kernel²).
func NewConv2d(s *torch.Scope, g *torch.Generator, inputs, outputs int, w Window, bias bool) *Conv2d {
	if min(inputs, outputs, w.Kernel, w.Stride) < 1 || w.Padding < 0 {
		panic(&torch.Error{Op: "NewConv2d", Cause: fmt.Sprintf("cannot map %d channels to %d with the window %+v", inputs, outputs, w)})
	}
	bound := 1 / math.Sqrt(float64(inputs*w.Kernel*w.Kernel))
	c := &Conv2d{Window: w, Weight: Parameter{s.Make(func(s *torch.Scope) torch.Tensor {
		return s.Variable(ChannelsLast(g.Uniform(-bound, bound, outputs, inputs, w.Kernel, w.Kernel)))
	})}}
	if bias {
		c.Bias = uniformParameter(s, g, bound, outputs)
	}
	return c
}

// ChannelsLast returns maps or a convolution's weights with the same shape and values, and the channels last in memory.
func ChannelsLast(t torch.Tensor) torch.Tensor {
	s := t.Scope()
	return s.Op("permute", s.Op("contiguous", s.Op("permute", t, toChannelsLast)), toChannelsFirst)
}

var toChannelsLast, toChannelsFirst = []int{0, 2, 3, 1}, []int{0, 3, 1, 2}

// Forward implements [Block].
func (c *Conv2d) Forward(x torch.Tensor) torch.Tensor {
	return c.Convolve(x, c.Weight.Tensor, c.Bias.Tensor)
}

// Convolve is a convolution with any weights. The bias may be the zero Tensor.
func (w Window) Convolve(x, weight, bias torch.Tensor) torch.Tensor {
	s, dtype := x.Scope(), x.DType()
	if bias.Defined() {
		bias = bias.To(dtype)
	}
	if s.Device() == torch.CPU && w.hasFewPositions(x.Shape()) {
		return w.asProduct(x, weight.To(dtype), bias)
	}
	return s.Op("conv2d", x, weight.To(dtype), bias, []int{w.Stride, w.Stride}, []int{w.Padding, w.Padding})
}

// hasFewPositions reports whether the result is as small as a ResNet's last maps. oneDNN works along
// lines of the maps, and takes twice as long as a matrix product over such short ones.
func (w Window) hasFewPositions(shape []int) bool {
	const few = 9
	if len(shape) != 4 || w.Kernel == 1 {
		return false
	}
	positions := w.Side(shape[2]) * w.Side(shape[3])
	return positions > 0 && positions <= few
}

// asProduct copies out what the window covers at each position, and multiplies that by the weights.
func (w Window) asProduct(x, weight, bias torch.Tensor) torch.Tensor {
	s, shape, p := x.Scope(), x.Shape(), w.Padding
	height, width := shape[2]+2*p, shape[3]+2*p
	padded := s.Op("constant_pad_nd", s.Op("permute", x, toChannelsLast), []int{0, 0, p, p, p, p})
	places := s.Op("arange", height*width, torch.Int64, nil, s.Device()).Reshape(height, width)
	for axis := range 2 {
		places = s.Op("unfold", places, axis, w.Kernel, w.Stride)
	}
	covered := padded.Reshape(shape[0], height*width, shape[1]).IndexSelect(1, places.Reshape(-1))
	covered = covered.Reshape(shape[0], w.Side(shape[2]), w.Side(shape[3]), w.Kernel*w.Kernel*shape[1])
	rows := s.Op("permute", weight, toChannelsLast).Reshape(weight.Shape()[0], -1)
	return s.Op("permute", linear(covered, rows, bias), toChannelsFirst)
}

// linear is PyTorch's, on [B,H,W,inputs]. Its float32 product is MKL's, which leaves AVX-512 unused on
// AMD processors, so float32 goes through a 1 × 1 convolution along one long line instead.
func linear(x, weight, bias torch.Tensor) torch.Tensor {
	s, shape := x.Scope(), x.Shape()
	if x.DType() != torch.Float32 {
		return s.Op("linear", x, weight, bias)
	}
	line := s.Op("permute", x.Reshape(1, 1, -1, shape[3]), toChannelsFirst)
	product := Window{Kernel: 1, Stride: 1}.Convolve(line, weight.Reshape(-1, shape[3], 1, 1), bias)
	return s.Op("permute", product, toChannelsLast).Reshape(shape[0], shape[1], shape[2], -1)
}

// Parameters implements [Module].
func (c *Conv2d) Parameters() []torch.Tensor {
	if !c.Bias.Defined() {
		return c.Weight.Parameters()
	}
	return []torch.Tensor{c.Weight.Tensor, c.Bias.Tensor}
}

// State implements [Stateful], with the names "weight" and "bias".
func (c *Conv2d) State() StateDict {
	if !c.Bias.Defined() {
		return Group{"weight": c.Weight}.State()
	}
	return Group{"weight": c.Weight, "bias": c.Bias}.State()
}

// MaxPool2d is torch.nn.MaxPool2d.
type MaxPool2d Window

// Forward implements [Block].
func (p MaxPool2d) Forward(x torch.Tensor) torch.Tensor {
	return x.Scope().Op("max_pool2d", x, p.Kernel, p.Stride, p.Padding)
}

// Parameters implements [Module]. There are none.
func (MaxPool2d) Parameters() []torch.Tensor { return nil }

// State implements [Stateful]. There is none.
func (MaxPool2d) State() StateDict { return nil }

// GroupNorm standardises each group of channels of each row, then scales and shifts each channel (Wu and He, arXiv:1803.08494).
type GroupNorm struct {
	Groups       int
	Gain, Offset Parameter
}

// NewGroupNorm returns a layer owned by s, with gains of 1, offsets of 0, and [LayerNormEpsilon].
func NewGroupNorm(s *torch.Scope, groups, channels int) *GroupNorm {
	if groups < 1 || channels%groups != 0 {
		panic(&torch.Error{Op: "NewGroupNorm", Cause: fmt.Sprintf("cannot divide %d channels into %d groups", channels, groups)})
	}
	return &GroupNorm{groups, NewParameter(s, 1, channels), NewParameter(s, 0, channels)}
}

// Forward implements [Block]. It computes in float32, and returns the type of its input.
func (n *GroupNorm) Forward(x torch.Tensor) torch.Tensor {
	return x.Scope().Op("group_norm", x.To(torch.Float32), n.Groups, n.Gain.Tensor, n.Offset.Tensor, LayerNormEpsilon).To(x.DType())
}

// Parameters implements [Module].
func (n *GroupNorm) Parameters() []torch.Tensor {
	return []torch.Tensor{n.Gain.Tensor, n.Offset.Tensor}
}

// State implements [Stateful], with PyTorch's names: "weight" for the gain and "bias" for the offset.
func (n *GroupNorm) State() StateDict { return Group{"weight": n.Gain, "bias": n.Offset}.State() }
