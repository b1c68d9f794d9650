package exporter

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/policy/internal/exchange"
)

// ONNX writes a model of opset 17. Its input "observation" is float32 [batch, size], and its output
// "action" is float32 [batch, size], or int64 [batch, 1] for a choice. A recurrent policy also has
// the input "state", which starts an episode as zeros, and the output "next_state". One that is
// [policy.Policy.Masked] has the input "action_mask", which is bool [batch, options].
func ONNX(w io.Writer, p *policy.Policy) error {
	description, err := describe(p)
	if err != nil {
		return err
	}
	g := new(graph)
	x := g.input("observation", typeFloat, p.Observation.Size)
	if n := p.Normalizer; n.Shift != nil {
		x = g.op("Div", g.op("Sub", x, g.floats(n.Shift)), g.floats(n.Scale))
	}
	x = g.limit(x, p.Normalizer.Clip)

	var states []string
	stateSize, width := 0, p.Observation.Size
	for _, l := range p.Layers {
		if l.StateSize() > 0 {
			var state string
			x, state = g.recurrent(l, x, stateSize)
			states, stateSize = append(states, state), stateSize+l.StateSize()
		} else if x = g.layer(l, x, width); x == "" {
			return fmt.Errorf("the layer kind %q cannot be written as ONNX", l.Kind)
		}
		width = cmp.Or(l.Out, width)
	}
	g.head(p, x)
	if stateSize > 0 {
		g.input("state", typeFloat, stateSize)
		g.output("next_state", g.node("Concat", states, intAttribute("axis", 1)), typeFloat, stateSize)
	}
	_, err = w.Write(g.model(exchange.Key, description))
	return err
}

var activationOps = map[policy.Kind]string{
	policy.ReLU: "Relu", policy.Tanh: "Tanh", policy.ELU: "Elu", policy.SELU: "Selu", policy.Sigmoid: "Sigmoid", policy.Softplus: "Softplus",
}

// layer returns the name of the layer's result, or nothing for an unknown kind.
func (g *graph) layer(l policy.Layer, x string, width int) string {
	if op, ok := activationOps[l.Kind]; ok {
		return g.op(op, x)
	}
	switch l.Kind {
	case policy.Linear:
		return g.affine(x, l.Weight, l.Bias, l.In)
	case policy.LayerNorm:
		inputs := []string{x, g.floats(orFilled(l.Weight, 1, width)), g.floats(orFilled(l.Bias, 0, width))}
		return g.node("LayerNormalization", inputs, floatAttribute("epsilon", l.Epsilon))
	case policy.LeakyReLU:
		return g.node("LeakyRelu", []string{x}, floatAttribute("alpha", l.Slope))
	case policy.SiLU:
		return g.op("Mul", x, g.op("Sigmoid", x))
	case policy.Mish:
		return g.op("Mul", x, g.op("Tanh", g.op("Softplus", x)))
	case policy.GELU:
		erf := g.op("Erf", g.op("Div", x, g.scalar(math.Sqrt2)))
		return g.op("Mul", g.op("Mul", x, g.op("Add", erf, g.scalar(1))), g.scalar(0.5))
	default:
		return ""
	}
}

func orFilled(values []float32, fill float32, n int) []float32 {
	if values == nil {
		return slices.Repeat([]float32{fill}, n)
	}
	return values
}

func (g *graph) affine(x string, weight, bias []float32, in int) string {
	rows := len(weight) / in
	return g.node("Gemm", []string{x, g.floats(weight, rows, in), g.floats(orFilled(bias, 0, rows))}, intAttribute("transB", 1))
}

// recurrent spells out one step of a GRU or LSTM whose state starts at offset in the input "state".
func (g *graph) recurrent(l policy.Layer, x string, offset int) (output, state string) {
	n := l.Out
	h := g.columns("state", offset, n)
	fromInput, fromState := g.affine(x, l.Weight, l.Bias, l.In), g.affine(h, l.StateWeight, l.StateBias, n)
	sum := g.op("Add", fromInput, fromState)
	gate := func(i int) string { return g.op("Sigmoid", g.columns(sum, i*n, n)) }
	if l.Kind == policy.GRU {
		candidate := g.op("Tanh", g.op("Add", g.columns(fromInput, 2*n, n), g.op("Mul", gate(0), g.columns(fromState, 2*n, n))))
		h = g.op("Add", candidate, g.op("Mul", gate(1), g.op("Sub", h, candidate)))
		return h, h
	}
	kept := g.op("Mul", gate(1), g.columns("state", offset+n, n))
	cell := g.op("Add", kept, g.op("Mul", gate(0), g.op("Tanh", g.columns(sum, 2*n, n))))
	h = g.op("Mul", gate(3), g.op("Tanh", cell))
	return h, g.node("Concat", []string{h, cell}, intAttribute("axis", 1))
}

// limit clamps x to ±limit, unless that is 0.
func (g *graph) limit(x string, limit float32) string {
	if limit == 0 {
		return x
	}
	return g.op("Clip", x, g.scalar(-limit), g.scalar(limit))
}

func (g *graph) columns(x string, first, count int) string {
	return g.op("Slice", x, g.integers(first), g.integers(first+count), g.integers(1))
}
