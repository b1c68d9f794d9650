package torchscript

import (
	"math"
	"slices"

	"github.com/forage-rl/forage/policy"
)

// arithmetic works value by value, on constants or on one signal and a constant.
var arithmetic = map[string]operation{
	"add":  func(c *call) value { return c.sum(1, c.number(2, 1)) },
	"sub":  subtract,
	"rsub": func(c *call) value { return c.sum(-c.number(2, 1), 1) },
	"neg":  func(c *call) value { return multiply(c.with(c.arg(0), -1.0)) },
	"mul":  multiply,
	"div":  divide,

	"sqrt":       onConstant(math.Sqrt),
	"exp":        onConstant(math.Exp),
	"abs":        onConstant(math.Abs),
	"rsqrt":      onConstant(func(v float64) float64 { return 1 / math.Sqrt(v) }),
	"reciprocal": onConstant(func(v float64) float64 { return 1 / v }),

	"clamp": clamp, "clip": clamp,
	"clamp_min": atLeast, "maximum": atLeast, "max": ofTensors(atLeast),
	"clamp_max": atMost, "minimum": atMost, "min": ofTensors(atMost),
	"hardtanh": func(c *call) value { return clamp(c.with(c.arg(0), c.number(1, -1), c.number(2, 1))) },
	"relu6":    func(c *call) value { return clamp(c.with(c.arg(0), 0.0, 6.0)) },
}

// with replaces the call's arguments.
func (c *call) with(args ...value) *call {
	c.args = args
	return c
}

func (c *call) isSignal(i int) bool {
	t, ok := c.arg(i).(*tensor)
	return ok && t.last != nil
}

// operands returns the shape of the result, and for each argument that is a constant, a value for each of the result's.
// Only single values and leading dimensions of 1 are broadcast.
func (c *call) operands(count int) (shape []int, values [][]float64) {
	operands := make([]*tensor, count)
	for i := range operands {
		if c.isSignal(i) {
			operands[i] = c.tensor(i)
		} else {
			operands[i] = c.constant(i)
		}
		if t := operands[i]; t.len() > product(shape) {
			shape = padded(t.shape, len(shape))
		} else {
			shape = padded(shape, len(t.shape))
		}
	}
	for _, t := range operands {
		if t.len() == 1 && t.last == nil {
			values = append(values, slices.Repeat(t.data, product(shape)))
			continue
		}
		c.require(slices.Equal(padded(t.shape, len(shape)), shape))
		values = append(values, t.data)
	}
	return shape, values
}

func padded(shape []int, dimensions int) []int {
	return append(slices.Repeat([]int{1}, max(0, dimensions-len(shape))), shape...)
}

// binary computes f for two constants. With a signal, linear says what f does to it for each value of the constant.
func (c *call) binary(f func(x, y float64) float64, linear func(constant float64) (scale, shift float64)) value {
	if is[float64](c.arg(0)) && is[float64](c.arg(1)) {
		return f(c.number(0, 0), c.number(1, 0))
	}
	if c.isSignal(0) && c.isSignal(1) {
		return unknown("it combines two branches of the network, as a residual connection does")
	}
	shape, values := c.operands(2)
	if c.bad {
		return nil
	}
	n := product(shape)
	for signal := range 2 {
		if c.isSignal(signal) {
			step := Step{Kind: Affine, Scale: make([]float64, n), Shift: make([]float64, n)}
			for i, constant := range values[1-signal] {
				step.Scale[i], step.Shift[i] = linear(constant)
			}
			return c.then(c.tensor(signal), step, shape...)
		}
	}
	result := newConstant(make([]float64, n), shape...)
	for i := range n {
		result.data[i] = f(values[0][i], values[1][i])
	}
	return result
}

// sum gives a × the first argument + b × the second.
func (c *call) sum(a, b float64) value {
	return c.binary(func(x, y float64) float64 { return a*x + b*y }, func(constant float64) (scale, shift float64) {
		if c.isSignal(0) {
			return a, b * constant
		}
		return b, a * constant
	})
}

// follows reports whether the argument i is one step on from the argument j, and returns that step.
func (c *call) follows(i, j int) (*Step, bool) {
	if !c.isSignal(i) || !c.isSignal(j) {
		return nil, false
	}
	step := c.tensor(i).last
	return step, step.previous == c.tensor(j).last
}

func subtract(c *call) value {
	if step, ok := c.follows(1, 0); ok && step.Kind == logSumExp && len(c.args) == 2 { // as Categorical does to its logits
		return c.then(c.row(0), Step{Kind: Softmax}, c.row(0).shape...)
	}
	return c.sum(1, -c.number(2, 1))
}

func multiply(c *call) value {
	for i := range 2 {
		if step, ok := c.follows(1-i, i); ok && step.Layer.Kind == policy.Sigmoid && slices.Equal(c.tensor(0).shape, c.tensor(1).shape) {
			return c.activate(c.tensor(i), policy.Layer{Kind: policy.SiLU})
		}
	}
	return c.binary(func(x, y float64) float64 { return x * y }, func(constant float64) (scale, shift float64) { return constant, 0 })
}

func divide(c *call) value {
	c.require(len(c.args) == 2 && !c.isSignal(1))
	return c.binary(func(x, y float64) float64 { return x / y }, func(constant float64) (scale, shift float64) { return 1 / constant, 0 })
}

func onConstant(f func(float64) float64) operation {
	return func(c *call) value {
		x := c.constant(0)
		result := newConstant(make([]float64, len(x.data)), x.shape...)
		for i, v := range x.data {
			result.data[i] = f(v)
		}
		return result
	}
}

func atLeast(c *call) value { return clamp(c.with(c.arg(0), c.arg(1))) }

func atMost(c *call) value { return clamp(c.with(c.arg(0), nil, c.arg(1))) }

// ofTensors keeps max and min along a dimension from being taken for limits.
func ofTensors(op operation) operation {
	return func(c *call) value {
		c.tensor(1)
		return op(c)
	}
}

func clamp(c *call) value {
	low, high := c.arg(1), c.arg(2)
	if low == nil {
		low = math.Inf(-1)
	}
	if high == nil {
		high = math.Inf(1)
	}
	shape, values := c.with(c.arg(0), low, high).operands(3)
	if !c.require(!c.isSignal(1) && !c.isSignal(2)) {
		return nil
	}
	clamped := slices.Clone(values[0])
	for i := range product(shape) {
		if c.require(values[1][i] <= values[2][i]); clamped != nil {
			clamped[i] = min(max(clamped[i], values[1][i]), values[2][i])
		}
	}
	if c.isSignal(0) {
		return c.then(c.tensor(0), Step{Kind: Clamp, Low: values[1], High: values[2]}, shape...)
	}
	return newConstant(clamped, shape...)
}
