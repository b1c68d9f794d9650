package policy

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
)

// Kind is what a layer does. Where PyTorch has a module of that name, it behaves like that.
type Kind string

// Layer is one stage of the network. An activation needs only its Kind.
type Layer struct {
	Kind Kind `json:"kind"`
	// In and Out are the widths of a Linear, GRU, LSTM or JoinSkill layer. Other layers keep the width.
	In  int `json:"in,omitempty"`
	Out int `json:"out,omitempty"`
	// Weight is Out×In and row-major, with the gates of a GRU or LSTM stacked in PyTorch's order.
	// For LayerNorm it is the gain, and may be nil. Any bias may be nil.
	Weight []float32 `json:"-"`
	Bias   []float32 `json:"-"`
	// StateWeight and StateBias apply to the previous output of a GRU or LSTM.
	StateWeight []float32 `json:"-"`
	StateBias   []float32 `json:"-"`
	// Epsilon is added to the variance in LayerNorm. PyTorch's default is 1e-5.
	Epsilon float32 `json:"epsilon,omitempty"`
	// Slope is that of LeakyReLU below zero. PyTorch's default is 0.01.
	Slope float32 `json:"slope,omitempty"`
	// Layers are those inside a Residual layer.
	Layers []Layer `json:"layers,omitempty"`
}

// A definition is all that there is to one [Kind]. Each method takes a layer and the width of its input,
// and all but check may rely on its being valid.
type definition interface {
	check(l Layer, width int) error
	// compile returns the layer's step in Go, which shares no memory with l.
	compile(c *compiler, l Layer, width int) step
	// onnx adds the layer's nodes after the value x, and returns the name of their result.
	onnx(g *graph, l Layer, width int, x string) string
	torch(l Layer, width int) TorchModule
}

// kinds is filled by the files that define them.
var kinds = map[Kind]definition{}

// width returns that of the layer's output.
func (l Layer) width(in int) int { return cmp.Or(l.Out, in) }

func widthAfter(layers []Layer, width int) int {
	for _, l := range layers {
		width = l.width(width)
	}
	return width
}

func checkLayers(layers []Layer, width int) error {
	for i, l := range layers {
		kind, known := kinds[l.Kind]
		if !known {
			return fmt.Errorf("layer %d: the kind %.40q is unknown; a newer Forage may have it", i, l.Kind)
		}
		if err := kind.check(l, width); err != nil {
			return fmt.Errorf("layer %d (%s): %w", i, l.Kind, err)
		}
		width = l.width(width)
	}
	return nil
}

func (l Layer) checkKeepsWidth() error {
	if l.In != 0 || l.Out != 0 {
		return fmt.Errorf("it keeps the width, so In and Out must be 0, not %d and %d", l.In, l.Out)
	}
	return nil
}

func (l Layer) checkMaps(width int) error {
	if l.In != width || l.Out < 1 || l.Out > maxWidth {
		return fmt.Errorf("it maps %d values to %d, but is given %d", l.In, l.Out, width)
	}
	return nil
}

// contents says how long each of a layer's tensors is, and whether it has layers of its own.
type contents struct {
	weight, bias, stateWeight, stateBias int
	layers                               bool
}

// checkContents lets biases be left out.
func (l Layer) checkContents(want contents) error {
	if len(l.Layers) > 0 && !want.layers {
		return errors.New("it cannot have layers inside it")
	}
	return cmp.Or(
		checkValues("weight", l.Weight, want.weight), checkOptional("bias", l.Bias, want.bias),
		checkValues("state weight", l.StateWeight, want.stateWeight), checkOptional("state bias", l.StateBias, want.stateBias))
}

// placed is a layer with its place in a network.
type placed struct {
	*Layer
	name   string // as "layers.2.layers.0"
	inputs int
	depth  int // the number of layers around it
}

// walk yields some layers in order, each before those inside it. Their names start with prefix.
func walk(prefix string, layers []Layer, width int) iter.Seq[placed] {
	return func(yield func(placed) bool) {
		for i, inputs := 0, width; i < len(layers); i++ {
			l := placed{Layer: &layers[i], name: fmt.Sprint(prefix, "layers.", i), inputs: inputs}
			if !yield(l) {
				return
			}
			for inner := range walk(l.name+".", l.Layers, inputs) {
				if inner.depth++; !yield(inner) {
					return
				}
			}
			inputs = l.width(inputs)
		}
	}
}

// allLayers yields those of one seat's network, and then those of its upper level.
func (p *Policy) allLayers() iter.Seq[placed] {
	return func(yield func(placed) bool) {
		for l := range walk("", p.Layers, p.Inputs()) {
			if !yield(l) {
				return
			}
		}
		if p.Skills != nil {
			walk(skillsPrefix, p.Skills.Layers, p.Inputs())(yield)
		}
	}
}
