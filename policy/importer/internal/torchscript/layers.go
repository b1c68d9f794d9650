package torchscript

import (
	"math"
	"slices"

	"github.com/forage-rl/forage/policy"
)

// layers are the operations that a policy has a layer or a head for.
var layers = map[string]operation{
	"linear": linear, "matmul": matmul, "mm": matmul, "addmm": addmm, "layer_norm": layerNorm, "batch_norm": batchNorm,
	"gru": recurrent(policy.GRU), "lstm": recurrent(policy.LSTM),

	"relu": activation(policy.ReLU), "tanh": activation(policy.Tanh), "sigmoid": activation(policy.Sigmoid),
	"selu": activation(policy.SELU), "silu": activation(policy.SiLU), "mish": activation(policy.Mish), "gelu": activation(policy.GELU),
	"elu": activation(policy.ELU, 1, 1, 1), "celu": activation(policy.ELU, 1), "softplus": activation(policy.Softplus, 1, 20),
	"leaky_relu": func(c *call) value {
		return c.activate(c.tensor(0), policy.Layer{Kind: policy.LeakyReLU, Slope: float32(c.number(1, 0.01))})
	},

	"softmax": softmax, "log_softmax": softmax, "argmax": reduction(Argmax), "logsumexp": logSumOfExps,
}

// activation takes further arguments only if they are these defaults.
func activation(kind policy.Kind, defaults ...float64) operation {
	return func(c *call) value {
		c.require(len(c.args) <= 1+len(defaults))
		for i, want := range defaults {
			c.require(c.number(1+i, want) == want)
		}
		return c.activate(c.tensor(0), policy.Layer{Kind: kind})
	}
}

func (c *call) activate(x *tensor, l policy.Layer) *tensor {
	return c.then(x, Step{Layer: l}, x.shape...)
}

// widen applies a layer with a matrix to a row.
func (c *call) widen(x *tensor, l policy.Layer, name string) *tensor {
	if !c.require(x.len() == l.In) {
		return x
	}
	return c.then(x, Step{Layer: l, Name: name}, padded([]int{l.Out}, len(x.shape))...)
}

func linear(c *call) value {
	x, weight := c.row(0), c.constant(1)
	if !c.require(len(weight.shape) == 2) {
		return nil
	}
	l := policy.Layer{Kind: policy.Linear, Out: weight.shape[0], In: weight.shape[1]}
	l.Weight, l.Bias = c.weights(1, l.In*l.Out), c.weights(2, l.Out)
	return c.widen(x, l, weight.name)
}

func (c *call) multiplyBy(x, matrix, bias value) value {
	weight := transpose(c.with(matrix))
	return linear(c.with(x, weight, bias))
}

func matmul(c *call) value { return c.multiplyBy(c.arg(0), c.arg(1), nil) }

func addmm(c *call) value { return c.multiplyBy(c.arg(1), c.arg(2), c.arg(0)) }

const defaultEpsilon = 1e-5

func layerNorm(c *call) value {
	x := c.row(0)
	c.require(slices.Equal(c.integers(1), []int{x.len()}))
	l := policy.Layer{Kind: policy.LayerNorm, Weight: c.weights(2, x.len()), Bias: c.weights(3, x.len())}
	l.Epsilon = float32(c.number(4, defaultEpsilon))
	step := Step{Layer: l}
	if l.Weight != nil {
		step.Name = c.constant(2).name
	}
	return c.then(x, step, x.shape...)
}

func batchNorm(c *call) value {
	if c.number(5, 0) != 0 {
		return unknown("it normalises by the batch, as in training")
	}
	x := c.row(0)
	n := x.len()
	gain, bias, mean, variance := c.weights(1, n), c.weights(2, n), c.weights(3, n), c.weights(4, n)
	if !c.require(len(x.shape) == 2 && mean != nil && variance != nil) {
		return nil
	}
	step := Step{Kind: Affine, Scale: make([]float64, n), Shift: make([]float64, n), Name: c.constant(3).name}
	for i := range n {
		if step.Scale[i] = 1 / math.Sqrt(float64(variance[i])+c.number(7, defaultEpsilon)); gain != nil {
			step.Scale[i] *= float64(gain[i])
		}
		if step.Shift[i] = -float64(mean[i]) * step.Scale[i]; bias != nil {
			step.Shift[i] += float64(bias[i])
		}
	}
	return c.then(x, step, x.shape...)
}

// recurrent takes (input, state, weights, has biases, layers, dropout, train, bidirectional, batch first).
// The state must be in buffers that are zero, which the code then overwrites with the new state.
func recurrent(kind policy.Kind) operation {
	return func(c *call) value {
		x, weights, perLayer := c.row(0), c.list(2), 2+2*c.integer(3, 0)
		c.require(perLayer == 2 || perLayer == 4)
		c.require(len(weights.args) == perLayer*c.integer(4, 0) && c.number(5, 0)*c.number(6, 0) == 0 && c.number(7, 0) == 0)
		for i := 0; !c.bad && i < len(weights.args); i += perLayer {
			l, own := policy.Layer{Kind: kind, In: x.len()}, weights.constant(i+1)
			if !c.require(len(own.shape) == 2) {
				break
			}
			rows := own.shape[0]
			l.Out = own.shape[1]
			l.Weight, l.StateWeight = weights.weights(i, rows*l.In), weights.weights(i+1, rows*l.Out)
			if perLayer == 4 {
				l.Bias, l.StateBias = weights.weights(i+2, rows), weights.weights(i+3, rows)
			}
			c.require(!weights.bad)
			x = c.widen(x, l, own.name)
		}
		states := []value{c.arg(1)}
		if kind == policy.LSTM {
			states = c.list(1).args
		}
		results := []value{x}
		for _, state := range states {
			results = append(results, c.nextState(state))
		}
		return results
	}
}

// nextState returns a tensor that is good only for being copied to the buffer that state is a view of.
func (c *call) nextState(state value) value {
	t, ok := state.(*tensor)
	if !c.require(ok && t.last == nil && t.len() == t.memory.size && !t.memory.read && !t.memory.isState) {
		return nil
	}
	if slices.ContainsFunc(t.data, func(v float64) bool { return v != 0 }) {
		c.failf("its recurrent state %s is not zero, as at the start of an episode", t.name)
	}
	t.memory.isState = true
	c.unsavedStates++
	next := newConstant(t.data, t.shape...)
	next.memory.isState, next.stateOf = true, t.memory
	return next
}

// saveState takes a copy of a recurrent layer's new state over the whole of its old one.
func (c *call) saveState() bool {
	buffer, isTensor := current(c.arg(0)).(*tensor)
	next, isNext := c.arg(1).(*tensor)
	if !isTensor || !isNext || next.stateOf != buffer.memory || buffer.len() != buffer.memory.size {
		return false
	}
	buffer.memory.version++
	c.unsavedStates--
	return true
}

func softmax(c *call) value {
	x := c.row(0)
	c.require(c.dimension(1, 0, len(x.shape)) == len(x.shape)-1)
	return c.then(x, Step{Kind: Softmax}, x.shape...)
}

// reduction takes (input, dimension, keep it), over all the values of a row.
func reduction(kind Kind) operation {
	return func(c *call) value {
		x := c.row(0)
		if !c.require(c.dimension(1, -1, len(x.shape)) == len(x.shape)-1) {
			return nil
		}
		dimensions := len(x.shape)
		if c.number(2, 0) == 0 {
			dimensions--
		}
		return c.then(x, Step{Kind: kind}, padded(nil, dimensions)...)
	}
}

func logSumOfExps(c *call) value {
	dimensions := c.list(1)
	c.require(len(dimensions.args) == 1)
	return reduction(logSumExp)(c.with(c.arg(0), dimensions.arg(0), c.arg(2)))
}
