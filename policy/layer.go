package policy

import (
	"cmp"
	"fmt"
)

// Kind is what a layer does. Each behaves like the PyTorch module of that name.
type Kind string

// Layers with weights.
const (
	Linear    Kind = "linear"
	LayerNorm Kind = "layer_norm"
	GRU       Kind = "gru"
	LSTM      Kind = "lstm"
)

// JoinSkill adds the present skill to its In values, which makes Out. See [Skills].
const JoinSkill Kind = "join_skill"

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
}

// gates has the kinds that multiply by a matrix, and how many blocks of Out rows it has.
var gates = map[Kind]int{Linear: 1, GRU: 3, LSTM: 4}

// StateSize returns how many numbers the layer carries from step to step:
// its output for a GRU, its output and then its cell for an LSTM, and otherwise none.
func (l Layer) StateSize() int {
	switch l.Kind {
	case GRU:
		return l.Out
	case LSTM:
		return 2 * l.Out
	default:
		return 0
	}
}

func (l Layer) width(in int) int { return cmp.Or(l.Out, in) }

func (l Layer) validate(width int) error {
	rows, in, out, state := gates[l.Kind]*l.Out, l.In, l.Out, 0
	switch {
	case gates[l.Kind] > 0:
		if in != width || out < 1 || out > maxWidth {
			return fmt.Errorf("it maps %d values to %d, but is given %d", in, out, width)
		}
		if l.StateSize() > 0 {
			state = rows
		}
		return cmp.Or(
			checkValues("weight", l.Weight, rows*in), checkOptional("bias", l.Bias, rows),
			checkValues("state weight", l.StateWeight, state*out), checkOptional("state bias", l.StateBias, state))
	case l.Kind == JoinSkill:
		if in != width || out <= in || out > maxWidth {
			return fmt.Errorf("it widens %d values to %d, but is given %d", in, out, width)
		}
		return cmp.Or(checkValues("weight", l.Weight, 0), checkValues("bias", l.Bias, 0))
	case l.Kind != LayerNorm && activations[l.Kind] == nil:
		return fmt.Errorf("the kind %q is unknown; a newer Forage may have it", l.Kind)
	case in != 0 || out != 0:
		return fmt.Errorf("it keeps the width, so In and Out must be 0, not %d and %d", in, out)
	case l.Kind != LayerNorm:
		return cmp.Or(checkValues("slope", []float32{l.Slope}, 1), checkValues("weight", l.Weight, 0), checkValues("bias", l.Bias, 0))
	case l.Epsilon <= 0 || !finite(l.Epsilon):
		return fmt.Errorf("epsilon is %g, and must be positive", l.Epsilon)
	default:
		return cmp.Or(checkOptional("weight", l.Weight, width), checkOptional("bias", l.Bias, width))
	}
}
