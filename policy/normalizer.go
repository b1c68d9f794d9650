package policy

import (
	"cmp"
	"fmt"
	"slices"
)

// Normalizer computes (observation - Shift) / Scale, and limits that to ±Clip unless Clip is 0.
// With nil Shift and Scale, it does neither of those. In a policy with a [Policy.History], they have the
// length of one observation and serve each alike, or else that of the whole history.
type Normalizer struct {
	Shift []float32 `json:"-"`
	Scale []float32 `json:"-"`
	Clip  float32   `json:"clip,omitempty"`
}

func (n Normalizer) validate(size, inputs int) error {
	if n.Clip < 0 || !finite(n.Clip) {
		return fmt.Errorf("the clip is %g; use 0 for none", n.Clip)
	}
	if n.Shift == nil && n.Scale == nil {
		return nil
	}
	if i := slices.Index(n.Scale, 0); i >= 0 {
		return fmt.Errorf("scale %d is zero", i)
	}
	if len(n.Shift) == inputs {
		size = inputs
	}
	return cmp.Or(checkValues("shift", n.Shift, size), checkValues("scale", n.Scale, size))
}

// spanning returns a copy that is repeated to cover so many inputs.
func (n Normalizer) spanning(inputs int) Normalizer {
	if len(n.Shift) > 0 {
		times := inputs / len(n.Shift)
		n.Shift, n.Scale = slices.Repeat(n.Shift, times), slices.Repeat(n.Scale, times)
	}
	return n
}

// normalizer returns the first step of a network. Its input may lie anywhere, and is left as it is.
func (c *compiler) normalizer(p *Policy) step {
	n, input := p.Normalizer.spanning(p.Inputs()), c.reserve(p.Inputs())
	return func(a *Actor, seen []float32) []float32 {
		x := input.fill(a.scratch, seen)
		for i, shift := range n.Shift {
			x[i] = (x[i] - shift) / n.Scale[i]
		}
		if n.Clip > 0 {
			for i, v := range x {
				x[i] = min(max(v, -n.Clip), n.Clip)
			}
		}
		return x
	}
}

func (g *graph) normalizer(p *Policy, x string) string {
	n := p.Normalizer.spanning(p.Inputs())
	if n.Shift != nil {
		x = g.Op("Div", g.Op("Sub", x, g.Floats(n.Shift)), g.Floats(n.Scale))
	}
	return g.Limit(x, n.Clip)
}
