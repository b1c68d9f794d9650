package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/policy/internal/onnx"
)

// LayerNorm gives its values a mean of 0 and a variance of 1, multiplies them by Weight, and adds Bias.
const LayerNorm Kind = "layer_norm"

func init() { kinds[LayerNorm] = layerNorm{} }

type layerNorm struct{}

func (layerNorm) check(l Layer, width int) error {
	if l.Epsilon <= 0 || !finite(l.Epsilon) {
		return fmt.Errorf("epsilon is %g, and must be positive", l.Epsilon)
	}
	want := contents{bias: width}
	if l.Weight != nil {
		want.weight = width
	}
	return cmp.Or(l.checkKeepsWidth(), l.checkContents(want))
}

func (layerNorm) compile(_ *compiler, l Layer, _ int) step {
	gain, bias, epsilon := slices.Clone(l.Weight), slices.Clone(l.Bias), float64(l.Epsilon)
	return func(_ *Actor, x []float32) []float32 {
		standardize(x, epsilon)
		for i, g := range gain {
			x[i] *= g
		}
		add(x, bias)
		return x
	}
}

func standardize(x []float32, epsilon float64) {
	var mean, variance float64
	for _, v := range x {
		mean += float64(v)
	}
	mean /= float64(len(x))
	for _, v := range x {
		variance += (float64(v) - mean) * (float64(v) - mean)
	}
	scale := 1 / math.Sqrt(variance/float64(len(x))+epsilon)
	for i, v := range x {
		x[i] = float32((float64(v) - mean) * scale)
	}
}

func (layerNorm) onnx(g *graph, l Layer, width int, x string) string {
	inputs := []string{x, g.Floats(orFilled(l.Weight, 1, width)), g.Floats(orFilled(l.Bias, 0, width))}
	return g.Node("LayerNormalization", inputs, onnx.FloatAttribute("epsilon", l.Epsilon))
}

func (layerNorm) torch(l Layer, width int) TorchModule {
	return torchModule("LayerNorm", width, l.Epsilon)
}
