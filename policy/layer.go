package policy

import (
	"cmp"
	"fmt"
	"math"

	"github.com/forage-rl/forage/policy/internal/kernel"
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

// activations work in place on x, and may use spare. Both are padded for the kernels.
var activations = map[Kind]func(x, spare []float32, slope float32){
	ReLU: func(x, _ []float32, _ float32) {
		for i, v := range x {
			x[i] = positive(v)
		}
	},
	LeakyReLU: func(x, _ []float32, slope float32) {
		for i, v := range x {
			x[i] = positive(v) - slope*positive(-v)
		}
	},
	Tanh:    func(x, spare []float32, _ float32) { tanh(x, spare) },
	Sigmoid: func(x, spare []float32, _ float32) { sigmoid(x, spare) },
	ELU: func(x, spare []float32, _ float32) {
		for i, e := range kernel.Expm1(spare, x, 1) {
			x[i] = positive(x[i]) - positive(-e)
		}
	},
	SELU: func(x, spare []float32, _ float32) {
		const gain, alpha = 1.0507009873554805, 1.6732632423543772 // arXiv:1706.02515
		for i, e := range kernel.Expm1(spare, x, 1) {
			x[i] = gain * (positive(x[i]) - alpha*positive(-e))
		}
	},
	SiLU: func(x, spare []float32, _ float32) {
		for i, e := range kernel.Expm1(spare, x, -1) {
			x[i] /= e + 2
		}
	},
	GELU:     pointwise(func(v float64) float64 { return v / 2 * math.Erfc(-v/math.Sqrt2) }),
	Mish:     pointwise(func(v float64) float64 { return v * math.Tanh(softplus(v)) }),
	Softplus: pointwise(softplus),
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

func softplus(v float64) float64 { return max(v, 0) + math.Log1p(math.Exp(-math.Abs(v))) }

func pointwise(f func(float64) float64) func(x, _ []float32, _ float32) {
	return func(x, _ []float32, _ float32) {
		for i, v := range x {
			x[i] = float32(f(float64(v)))
		}
	}
}

func layerNorm(x, gain, bias []float32, epsilon float32) {
	var mean, variance float64
	for _, v := range x {
		mean += float64(v)
	}
	mean /= float64(len(x))
	for _, v := range x {
		variance += (float64(v) - mean) * (float64(v) - mean)
	}
	scale := 1 / math.Sqrt(variance/float64(len(x))+float64(epsilon))
	for i, v := range x {
		x[i] = float32((float64(v) - mean) * scale)
	}
	for i, g := range gain {
		x[i] *= g
	}
	add(x, bias)
}

// gru advances the state h. The gates' inputs are fromInput and fromState, which it overwrites.
func gru(h, fromInput, fromState, spare []float32) {
	n := len(h)
	add(fromInput, fromState[:2*n])
	sigmoid(fromInput[:2*n], spare)
	reset, update, candidate := fromInput[:n], fromInput[n:2*n], fromInput[2*n:]
	for i, r := range reset {
		candidate[i] += r * fromState[2*n+i]
	}
	tanh(candidate, spare)
	for i, z := range update {
		h[i] = (1-z)*candidate[i] + z*h[i]
	}
}

// lstm is gru for a state that is the output followed by the cell.
func lstm(state, fromInput, fromState, spare []float32) {
	n := len(state) / 2
	add(fromInput, fromState)
	input, forget, candidate, output := fromInput[:n], fromInput[n:2*n], fromInput[2*n:3*n], fromInput[3*n:]
	sigmoid(fromInput[:2*n], spare)
	tanh(candidate, spare)
	sigmoid(output, spare)
	h, cell := state[:n], state[n:]
	for i := range cell {
		cell[i] = forget[i]*cell[i] + input[i]*candidate[i]
	}
	copy(candidate, cell)
	tanh(candidate, spare)
	for i := range h {
		h[i] = output[i] * candidate[i]
	}
}

func add(x, y []float32) {
	for i, v := range y {
		x[i] += v
	}
}
