package policy

import (
	"cmp"
	"slices"

	"github.com/forage-rl/forage/policy/internal/kernel"
	"github.com/forage-rl/forage/policy/internal/onnx"
)

// Linear is Weight·x + Bias.
const Linear Kind = "linear"

func init() { kinds[Linear] = linear{} }

type linear struct{}

func (linear) check(l Layer, width int) error {
	return cmp.Or(l.checkMaps(width), l.checkContents(contents{weight: l.Out * l.In, bias: l.Out}))
}

func (linear) compile(c *compiler, l Layer, _ int) step { return c.affine(l.Weight, l.Bias, l.In) }

func (linear) onnx(g *graph, l Layer, _ int, x string) string {
	return g.affine(x, l.Weight, l.Bias, l.In)
}

func (linear) torch(l Layer, _ int) TorchModule { return torchModule("Linear", l.In, l.Out) }

// affine returns a step that leaves its input as it is.
func (c *compiler) affine(weight, bias []float32, in int) step {
	rows := len(weight) / in
	product, y := kernel.NewAffine(weight, bias, in, rows), c.reserve(rows)
	return func(a *Actor, x []float32) []float32 { return product.Apply(y.of(a.scratch), x) }
}

func (g *graph) affine(x string, weight, bias []float32, in int) string {
	rows := len(weight) / in
	inputs := []string{x, g.Floats(weight, rows, in), g.Floats(orFilled(bias, 0, rows))}
	return g.Node("Gemm", inputs, onnx.IntAttribute("transB", 1))
}

// orFilled stands in for a tensor that is left out.
func orFilled(values []float32, fill float32, n int) []float32 {
	if values == nil {
		return slices.Repeat([]float32{fill}, n)
	}
	return values
}
