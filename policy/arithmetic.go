package policy

import (
	"math"

	"github.com/forage-rl/forage/policy/internal/kernel"
)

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
