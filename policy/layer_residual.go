package policy

import (
	"cmp"
	"fmt"
)

// Residual adds to its input what its own Layers make of it. They must end at the width that they begin with.
const Residual Kind = "residual"

func init() { kinds[Residual] = residual{} }

type residual struct{}

func (residual) check(l Layer, width int) error {
	if err := cmp.Or(l.checkKeepsWidth(), l.checkContents(contents{layers: true}), checkLayers(l.Layers, width)); err != nil {
		return err
	}
	if out := widthAfter(l.Layers, width); out != width {
		return fmt.Errorf("its layers give %d values, which cannot be added to the %d that it is given", out, width)
	}
	return nil
}

func (residual) compile(c *compiler, l Layer, width int) step {
	input, inner := c.reserve(width), c.layers(l.Layers, width)
	return func(a *Actor, x []float32) []float32 {
		add(x, inner(a, input.fill(a.scratch, x)))
		return x
	}
}

func (residual) onnx(g *graph, l Layer, width int, x string) string {
	return g.Op("Add", x, g.layers(l.Layers, width, x))
}

func (residual) torch(Layer, int) TorchModule { return torchModule("Residual") }

func add(x, y []float32) {
	for i, v := range y {
		x[i] += v
	}
}
