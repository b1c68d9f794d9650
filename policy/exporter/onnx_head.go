package exporter

import (
	"math"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
)

const maskInput = "action_mask"

// head adds the output "action", given the last layer's values.
func (g *graph) head(p *policy.Policy, x string) {
	fields := p.Action.Fields()
	masked := p.Masked && fields.Options() > 0
	if masked {
		g.input(maskInput, typeBool, fields.Options())
	}
	if p.Action.Discrete() {
		g.output("action", g.valueOf(fields[0].Choices[0], g.choose(p, x, masked)), typeInt64, 1)
		return
	}
	x = g.bounded(p, x)
	if p.Action.Parts != nil {
		x = g.decode(fields, x, masked)
	}
	g.output("action", x, typeFloat, fields.Count())
}

// choose returns the index of a discrete action.
func (g *graph) choose(p *policy.Policy, x string, masked bool) string {
	n := p.Action.Choices
	allow := func(values string) string {
		if masked {
			return g.only(maskInput, values)
		}
		return values
	}
	values := allow(g.columns(x, 0, n))
	if p.Head.Output == policy.Constrained {
		logits := allow(g.columns(x, n, n))
		gap := g.op("Sub", logits, g.node("ReduceMax", []string{logits}, axesAttribute(1)))
		least := float32(math.Log(float64(p.Head.Threshold)))
		values = g.only(g.op("Greater", gap, g.scalar(least)), values)
	}
	return g.argmax(values)
}

// only returns the values, with minus infinity for those that are not allowed.
func (g *graph) only(allowed, values string) string {
	return g.op("Where", allowed, values, g.scalar(float32(math.Inf(-1))))
}

func (g *graph) argmax(x string) string {
	return g.node("ArgMax", []string{x}, intAttribute("axis", 1))
}

// valueOf returns what the option with an index stands for.
func (g *graph) valueOf(choice space.Choice, index string) string {
	if choice.Values != nil {
		return g.op("Gather", g.integers(choice.Values...), index)
	}
	return g.op("Add", index, g.integers(choice.Start))
}

// bounded returns a continuous action, within its bounds.
func (g *graph) bounded(p *policy.Policy, x string) string {
	a := p.Action
	if p.Head.LogStdOutput {
		x = g.columns(x, 0, a.Size())
	}
	x = g.limit(x, p.Head.MeanLimit)
	if p.Head.Output == policy.TanhRescale {
		x = g.op("Tanh", x)
	}
	if p.Head.Output != policy.Clip {
		middle, half := make([]float32, a.Size()), make([]float32, a.Size())
		for i, low := range a.Low {
			middle[i], half[i] = a.High[i]/2+low/2, a.High[i]/2-low/2
		}
		x = g.op("Add", g.op("Mul", x, g.floats(half)), g.floats(middle))
	}
	return g.op("Min", g.op("Max", x, g.floats(a.Low)), g.floats(a.High))
}

// decode is [space.Fields.Decode].
func (g *graph) decode(fields space.Fields, x string, masked bool) string {
	var values []string
	toFloat := func(x string) string { return g.node("Cast", []string{x}, intAttribute("to", typeFloat)) }
	at, maskAt := 0, 0
	for _, f := range fields {
		switch {
		case f.Encoding == space.Signs:
			values = append(values, toFloat(g.op("Greater", g.columns(x, at, f.Size), g.scalar(0))))
		case f.Choices == nil && f.Whole():
			values = append(values, g.op("Round", g.columns(x, at, f.Size)))
		case f.Choices == nil:
			values = append(values, g.columns(x, at, f.Size))
		}
		first := at
		for _, choice := range f.Choices {
			scores := g.columns(x, first, choice.N)
			if masked {
				scores = g.only(g.columns(maskInput, maskAt, choice.N), scores)
			}
			values = append(values, toFloat(g.valueOf(choice, g.argmax(scores))))
			first, maskAt = first+choice.N, maskAt+choice.N
		}
		at += f.Size
	}
	return g.node("Concat", values, intAttribute("axis", 1))
}
