package policy

import (
	"cmp"
	"math"

	"github.com/forage-rl/forage/policy/internal/kernel"
	"github.com/forage-rl/forage/policy/internal/onnx"
)

// Activations.
const (
	ReLU      Kind = "relu"
	Tanh      Kind = "tanh"
	ELU       Kind = "elu"
	SELU      Kind = "selu"
	SiLU      Kind = "silu"
	LeakyReLU Kind = "leaky_relu"
	GELU      Kind = "gelu" // the exact form
	Mish      Kind = "mish"
	Sigmoid   Kind = "sigmoid"
	Softplus  Kind = "softplus"
)

func init() {
	kinds[ReLU] = activation{relu, operator("Relu"), "ReLU"}
	kinds[Tanh] = activation{tanh, operator("Tanh"), "Tanh"}
	kinds[ELU] = activation{elu, operator("Elu"), "ELU"}
	kinds[SELU] = activation{selu, operator("Selu"), "SELU"}
	kinds[SiLU] = activation{silu, siluNodes, "SiLU"}
	kinds[LeakyReLU] = leakyReLU{}
	kinds[GELU] = activation{pointwise(gelu), geluNodes, "GELU"}
	kinds[Mish] = activation{pointwise(mish), mishNodes, "Mish"}
	kinds[Sigmoid] = activation{sigmoid, operator("Sigmoid"), "Sigmoid"}
	kinds[Softplus] = activation{pointwise(softplus), operator("Softplus"), "Softplus"}
}

// activation is a function of each value, with no settings.
type activation struct {
	// apply works in place on x, and may use spare. Both are padded for the kernels.
	apply func(x, spare []float32)
	nodes func(g *graph, x string) string
	class string
}

func (activation) check(l Layer, _ int) error {
	return cmp.Or(l.checkKeepsWidth(), l.checkContents(contents{}), checkValues("slope", []float32{l.Slope}, 1))
}

func (k activation) compile(*compiler, Layer, int) step {
	return func(a *Actor, x []float32) []float32 {
		k.apply(x, a.spare)
		return x
	}
}

func (k activation) onnx(g *graph, _ Layer, _ int, x string) string { return k.nodes(g, x) }

func (k activation) torch(Layer, int) TorchModule { return torchModule(k.class) }

type leakyReLU struct{}

func (leakyReLU) check(l Layer, width int) error { return activation{}.check(l, width) }

func (leakyReLU) compile(_ *compiler, l Layer, _ int) step {
	slope := l.Slope
	return func(_ *Actor, x []float32) []float32 {
		for i, v := range x {
			x[i] = positive(v) - slope*positive(-v)
		}
		return x
	}
}

func (leakyReLU) onnx(g *graph, l Layer, _ int, x string) string {
	return g.Node("LeakyRelu", []string{x}, onnx.FloatAttribute("alpha", l.Slope))
}

func (leakyReLU) torch(l Layer, _ int) TorchModule { return torchModule("LeakyReLU", l.Slope) }

func operator(op string) func(*graph, string) string {
	return func(g *graph, x string) string { return g.Op(op, x) }
}

func pointwise(f func(float64) float64) func(x, _ []float32) {
	return func(x, _ []float32) {
		for i, v := range x {
			x[i] = float32(f(float64(v)))
		}
	}
}

// positive is max(v, 0) with no branch, as signs cannot be predicted. It keeps NaN, whose sign
// bit may be set, so that an overflow reaches the output and is noticed there.
func positive(v float32) float32 {
	bits := math.Float32bits(v)
	if bits-0x80000000 <= 0x7f800000 {
		bits = 0
	}
	return math.Float32frombits(bits)
}

func relu(x, _ []float32) {
	for i, v := range x {
		x[i] = positive(v)
	}
}

func tanh(x, spare []float32) {
	for i, e := range kernel.Expm1(spare, x, 2) {
		x[i] = e / (e + 2)
	}
}

func sigmoid(x, spare []float32) {
	for i, e := range kernel.Expm1(spare, x, -1) {
		x[i] = 1 / (e + 2)
	}
}

func elu(x, spare []float32) {
	for i, e := range kernel.Expm1(spare, x, 1) {
		x[i] = positive(x[i]) - positive(-e)
	}
}

func selu(x, spare []float32) {
	const gain, alpha = 1.0507009873554805, 1.6732632423543772 // arXiv:1706.02515
	for i, e := range kernel.Expm1(spare, x, 1) {
		x[i] = gain * (positive(x[i]) - alpha*positive(-e))
	}
}

func silu(x, spare []float32) {
	for i, e := range kernel.Expm1(spare, x, -1) {
		x[i] /= e + 2
	}
}

func siluNodes(g *graph, x string) string { return g.Op("Mul", x, g.Op("Sigmoid", x)) }

func gelu(v float64) float64 { return v / 2 * math.Erfc(-v/math.Sqrt2) }

func geluNodes(g *graph, x string) string {
	erf := g.Op("Erf", g.Op("Div", x, g.Scalar(math.Sqrt2)))
	return g.Op("Mul", g.Op("Mul", x, g.Op("Add", erf, g.Scalar(1))), g.Scalar(0.5))
}

func mish(v float64) float64 { return v * math.Tanh(softplus(v)) }

func mishNodes(g *graph, x string) string { return g.Op("Mul", x, g.Op("Tanh", g.Op("Softplus", x))) }

func softplus(v float64) float64 { return max(v, 0) + math.Log1p(math.Exp(-math.Abs(v))) }
