package nn

import (
	"fmt"
	"math"
	"strconv"

	"github.com/forage-rl/forage/torch"
)

// Block is a module with one input and one output.
type Block interface {
	Module
	Forward(x torch.Tensor) torch.Tensor
}

// Linear is x Wᵀ + b over the last dimension, as torch.nn.Linear is.
type Linear struct {
	Weight, Bias Parameter // [outputs, inputs] and [outputs]
}

// NewLinear returns a layer owned by s. As in PyTorch, weights and biases start uniform within ±1/√inputs.
func NewLinear(s *torch.Scope, g *torch.Generator, inputs, outputs int) *Linear {
	if inputs < 1 || outputs < 1 {
		panic(&torch.Error{Op: "NewLinear", Cause: fmt.Sprintf("cannot map %d inputs to %d outputs", inputs, outputs)})
	}
	bound := 1 / math.Sqrt(float64(inputs))
	return &Linear{Weight: uniformParameter(s, g, bound, outputs, inputs), Bias: uniformParameter(s, g, bound, outputs)}
}

// Forward implements [Block].
func (l *Linear) Forward(x torch.Tensor) torch.Tensor {
	return x.Scope().Op("linear", x, l.Weight.Tensor, l.Bias.Tensor)
}

// Parameters implements [Module].
func (l *Linear) Parameters() []torch.Tensor { return []torch.Tensor{l.Weight.Tensor, l.Bias.Tensor} }

// State implements [Stateful], with the names "weight" and "bias".
func (l *Linear) State() StateDict { return Group{"weight": l.Weight, "bias": l.Bias}.State() }

// LayerNorm standardises the last dimension, then scales and shifts it (Ba et al., arXiv:1607.06450).
type LayerNorm struct {
	Gain, Offset Parameter
	Epsilon      float64 // is added to the variance
}

// LayerNormEpsilon is PyTorch's default, and that of [NewLayerNorm].
const LayerNormEpsilon = 1e-5

// NewLayerNorm returns a layer owned by s. It starts with gains of 1 and offsets of 0.
func NewLayerNorm(s *torch.Scope, size int) *LayerNorm {
	return &LayerNorm{Gain: NewParameter(s, 1, size), Offset: NewParameter(s, 0, size), Epsilon: LayerNormEpsilon}
}

// Forward implements [Block].
func (l *LayerNorm) Forward(x torch.Tensor) torch.Tensor {
	return x.LayerNorm(l.Gain.Tensor, l.Offset.Tensor, l.Epsilon)
}

// Parameters implements [Module].
func (l *LayerNorm) Parameters() []torch.Tensor {
	return []torch.Tensor{l.Gain.Tensor, l.Offset.Tensor}
}

// State implements [Stateful], with PyTorch's names: "weight" for the gain and "bias" for the offset.
func (l *LayerNorm) State() StateDict { return Group{"weight": l.Gain, "bias": l.Offset}.State() }

// Dropout zeroes elements at random, and scales the rest up to keep the mean. There is no training mode
// to switch: it acts only while gradients are recorded, so not under [torch.Scope.NoGrad]. A nil one drops nothing.
type Dropout struct {
	generator *torch.Generator
	rate      float64
}

// NewDropout returns a block that drops each element with the probability rate. The generator is not
// part of its state: use one of the run's, which checkpoints hold. At a rate of 0 it draws nothing.
func NewDropout(g *torch.Generator, rate float64) *Dropout {
	if !(rate >= 0 && rate < 1) {
		panic(&torch.Error{Op: "NewDropout", Cause: fmt.Sprintf("the rate is %v; it must be at least 0 and below 1", rate)})
	}
	if g == nil {
		panic(&torch.Error{Op: "NewDropout", Cause: "it needs a generator"})
	}
	return &Dropout{g, rate}
}

// Forward implements [Block].
func (d *Dropout) Forward(x torch.Tensor) torch.Tensor {
	if !d.acts(x.Scope()) {
		return x
	}
	return x.Mul(d.mask(x.Shape()))
}

func (d *Dropout) acts(s *torch.Scope) bool { return d != nil && d.rate > 0 && s.RecordsGradients() }

func (d *Dropout) mask(shape []int) torch.Tensor {
	keep := 1 - d.rate
	return d.generator.Bernoulli(keep, shape...).Times(1 / keep)
}

// Parameters implements [Module]. There are none.
func (*Dropout) Parameters() []torch.Tensor { return nil }

// State implements [Stateful]. There is none.
func (*Dropout) State() StateDict { return nil }

// Sequential applies blocks in turn.
type Sequential []Block

// Forward implements [Block].
func (q Sequential) Forward(x torch.Tensor) torch.Tensor {
	for _, block := range q {
		x = block.Forward(x)
	}
	return x
}

// Eval is [Sequential.Forward] without gradients, and so without dropout.
func (q Sequential) Eval(x torch.Tensor) (output torch.Tensor) {
	x.Scope().NoGrad(func() { output = q.Forward(x) })
	return output
}

// Parameters implements [Module], in the order of the blocks.
func (q Sequential) Parameters() (all []torch.Tensor) {
	for _, block := range q {
		all = append(all, block.Parameters()...)
	}
	return all
}

// State implements [Stateful], with the names of a torch.nn.Sequential: "0.weight", "0.bias" and so on.
func (q Sequential) State() StateDict {
	parts := Group{}
	for i, block := range q {
		parts[strconv.Itoa(i)] = block
	}
	return parts.State()
}
