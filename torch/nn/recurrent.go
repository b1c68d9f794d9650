package nn

import (
	"fmt"
	"math"

	"github.com/forage-rl/forage/torch"
)

// Cell is the kind of a [Recurrent] layer.
type Cell string

// The cells. Each behaves like PyTorch's.
const (
	GRU  Cell = "gru"
	LSTM Cell = "lstm"
)

// Recurrent is one layer of a GRU or an LSTM. Its state is a single tensor: the last output, followed
// in an LSTM by the cell.
type Recurrent struct {
	// Weight and Bias apply to the input, and the other two to the last output. Each stacks the gates in PyTorch's order.
	Weight, Bias, StateWeight, StateBias Parameter

	cell Cell
	size int
}

// NewRecurrent returns a layer owned by s. As in PyTorch, weights and biases start uniform within ±1/√size.
func NewRecurrent(s *torch.Scope, g *torch.Generator, cell Cell, inputs, size int) *Recurrent {
	rows := size * map[Cell]int{GRU: 3, LSTM: 4}[cell]
	if rows < 1 || inputs < 1 {
		panic(&torch.Error{Op: "NewRecurrent", Cause: fmt.Sprintf("cannot make a %q from %d inputs to %d outputs", cell, inputs, size)})
	}
	bound := 1 / math.Sqrt(float64(size))
	uniform := func(shape ...int) Parameter { return uniformParameter(s, g, bound, shape...) }
	return &Recurrent{Weight: uniform(rows, inputs), StateWeight: uniform(rows, size), Bias: uniform(rows), StateBias: uniform(rows), cell: cell, size: size}
}

// StateSize returns how many numbers the layer carries from step to step.
func (r *Recurrent) StateSize() int {
	if r.cell == LSTM {
		return 2 * r.size
	}
	return r.size
}

// Forward runs B sequences of T steps, recording gradients: x is [T,B,inputs], and state [B,S] is
// the one before the first step. Each step first multiplies the state by its row of keep, [T,B], so a
// 0 there starts an episode, and no gradient crosses it. It returns the outputs, [T,B,size], and the
// states after each step, [T,B,S].
func (r *Recurrent) Forward(x, state, keep torch.Tensor) (outputs, states torch.Tensor) {
	s := x.Scope()
	keep = keep.Unsqueeze(-1)
	torch.SameShape("Recurrent", x.Narrow(-1, 0, 1), keep)
	h, c := state, torch.Tensor{}
	if r.cell == LSTM {
		h, c = state.Narrow(1, 0, r.size), state.Narrow(1, r.size, r.size)
	}
	inputs, keeps := x.Unbind(0), keep.Unbind(0)
	hs, cs := make([]torch.Tensor, len(inputs)), make([]torch.Tensor, len(inputs))
	for t, input := range inputs {
		if r.cell == LSTM {
			both := s.Call("lstm_cell", input, []torch.Tensor{h.Mul(keeps[t]), c.Mul(keeps[t])}, r.Weight.Tensor, r.StateWeight.Tensor, r.Bias.Tensor, r.StateBias.Tensor)
			h, c = both[0], both[1]
		} else {
			h = s.Op("gru_cell", input, h.Mul(keeps[t]), r.Weight.Tensor, r.StateWeight.Tensor, r.Bias.Tensor, r.StateBias.Tensor)
		}
		hs[t], cs[t] = h, c
	}
	outputs = torch.Stack(0, hs[0], hs[1:]...)
	if r.cell == LSTM {
		return outputs, torch.Cat(-1, outputs, torch.Stack(0, cs[0], cs[1:]...))
	}
	return outputs, outputs
}

func (r *Recurrent) parts() Group {
	return Group{"weight_ih_l0": r.Weight, "weight_hh_l0": r.StateWeight, "bias_ih_l0": r.Bias, "bias_hh_l0": r.StateBias}
}

// Parameters implements [Module].
func (r *Recurrent) Parameters() []torch.Tensor { return r.parts().Parameters() }

// State implements [Stateful], with the names of a torch.nn.GRU or LSTM: "weight_ih_l0" and so on.
func (r *Recurrent) State() StateDict { return r.parts().State() }
