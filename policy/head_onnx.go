package policy

import (
	"math"

	"github.com/forage-rl/forage/policy/internal/onnx"
	"github.com/forage-rl/forage/space"
)

const maskInput = "action_mask"

// head returns the action, given the last layer's values.
func (g *graph) head(p *Policy, x string) string {
	fields := p.Action.Fields()
	masked := p.Masked && fields.Options() > 0
	if masked {
		g.Input(maskInput, onnx.Bool, fields.Options())
	}
	if p.Action.Discrete() {
		return g.valueOf(fields[0].Choices[0], g.choose(p, x, masked))
	}
	x = g.bounded(p, x)
	if p.Action.Parts != nil {
		x = g.decode(fields, x, masked)
	}
	return x
}

// choose returns the index of a discrete action.
func (g *graph) choose(p *Policy, x string, masked bool) string {
	n := p.Action.Choices
	allow := func(values string) string {
		if masked {
			return g.only(maskInput, values)
		}
		return values
	}
	values := allow(g.Columns(x, 0, n))
	if p.Head.Output == Constrained {
		logits := allow(g.Columns(x, n, n))
		gap := g.Op("Sub", logits, g.reduce("ReduceMax", logits))
		least := float32(math.Log(float64(p.Head.Threshold)))
		values = g.only(g.Op("Greater", gap, g.Scalar(least)), values)
	}
	return g.argmax(values)
}

// only returns the values, with minus infinity for those that are not allowed.
func (g *graph) only(allowed, values string) string {
	return g.Op("Where", allowed, values, g.Scalar(float32(math.Inf(-1))))
}

func (g *graph) argmax(x string) string {
	return g.Node("ArgMax", []string{x}, onnx.IntAttribute("axis", 1))
}

// valueOf returns what the option with an index stands for.
func (g *graph) valueOf(choice space.Choice, index string) string {
	if choice.Values != nil {
		return g.Op("Gather", g.Integers(choice.Values...), index)
	}
	return g.Op("Add", index, g.Integers(choice.Start))
}

// bounded returns a continuous action, within its bounds.
func (g *graph) bounded(p *Policy, x string) string {
	a := p.Action
	if p.Head.LogStdOutput {
		x = g.Columns(x, 0, a.Size())
	}
	x = g.Limit(x, p.Head.MeanLimit)
	if p.Head.Output == TanhRescale {
		x = g.Op("Tanh", x)
	}
	if p.Head.Output != Clip {
		middle, half := make([]float32, a.Size()), make([]float32, a.Size())
		for i, low := range a.Low {
			middle[i], half[i] = a.High[i]/2+low/2, a.High[i]/2-low/2
		}
		x = g.Op("Add", g.Op("Mul", x, g.Floats(half)), g.Floats(middle))
	}
	return g.Op("Min", g.Op("Max", x, g.Floats(a.Low)), g.Floats(a.High))
}

// decode is [space.Fields.Decode].
func (g *graph) decode(fields space.Fields, x string, masked bool) string {
	var values []string
	at, maskAt := 0, 0
	for _, f := range fields {
		switch {
		case f.Encoding == space.Signs:
			values = append(values, g.ToFloat(g.Op("Greater", g.Columns(x, at, f.Size), g.Scalar(0))))
		case f.Choices == nil && f.Whole():
			values = append(values, g.Op("Round", g.Columns(x, at, f.Size)))
		case f.Choices == nil:
			values = append(values, g.Columns(x, at, f.Size))
		}
		first := at
		for _, choice := range f.Choices {
			scores := g.Columns(x, first, choice.N)
			if masked {
				scores = g.only(g.Columns(maskInput, maskAt, choice.N), scores)
			}
			values = append(values, g.ToFloat(g.valueOf(choice, g.argmax(scores))))
			first, maskAt = first+choice.N, maskAt+choice.N
		}
		at += f.Size
	}
	return g.Concat(values...)
}
