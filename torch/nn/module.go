// Package nn holds networks, and saves and loads their weights under PyTorch's names.
//
// An [MLP] keeps all its weights in one flat tensor, so that an optimiser or a target update is a
// single pass over memory. [Stateful] shows the same memory piece by piece, as a state dict.
//
// Other networks are put together from blocks, such as [Linear], [LayerNorm] and [Dropout] in a
// [Sequential]. Whatever is random draws from the [torch.Generator] that it was given.
package nn

import (
	"fmt"
	"maps"
	"slices"

	"github.com/forage-rl/forage/internal/suggest"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// StateDict holds tensors by name. They are views, in the innermost scope: writing to one changes its owner.
type StateDict map[string]torch.Tensor

// Stateful is anything whose whole state is some tensors, such as a network or an optimiser.
type Stateful interface {
	State() StateDict
}

// Module has weights that an optimiser can train.
type Module interface {
	Stateful
	Parameters() []torch.Tensor
}

// MoveToward moves every weight of a target a share of the way to that of a source with the same shape. A rate of 1 copies them.
func MoveToward(target, source Module, rate float64) {
	from := source.Parameters()
	for i, weights := range target.Parameters() {
		weights.MoveToward(from[i], rate)
	}
}

// State makes a StateDict [Stateful] itself, for tensors that belong to no module.
func (d StateDict) State() StateDict { return d }

// Names returns the names, sorted.
func (d StateDict) Names() []string { return slices.Sorted(maps.Keys(d)) }

// Group joins parts under names: the "0.bias" of its "actor" is "actor.0.bias".
type Group map[string]Stateful

// State implements [Stateful].
func (g Group) State() StateDict {
	all := StateDict{}
	for prefix, part := range g {
		for name, t := range part.State() {
			if name != "" && prefix != "" {
				name = "." + name
			}
			all[prefix+name] = t
		}
	}
	return all
}

// Parameters returns those of the parts that are modules, in the order of their names.
func (g Group) Parameters() (all []torch.Tensor) {
	for _, name := range slices.Sorted(maps.Keys(g)) {
		if m, trainable := g[name].(Module); trainable {
			all = append(all, m.Parameters()...)
		}
	}
	return all
}

// Parameter is a trainable tensor on its own. In a [Group] it has just the name that it is given there.
type Parameter struct{ torch.Tensor }

// NewParameter returns a parameter, owned by s, filled with one value.
func NewParameter(s *torch.Scope, value float64, shape ...int) Parameter {
	return Parameter{s.Make(func(s *torch.Scope) torch.Tensor { return s.Variable(s.Full(value, shape...)) })}
}

// uniformParameter returns a parameter, owned by s, drawn from within ±bound.
func uniformParameter(s *torch.Scope, g *torch.Generator, bound float64, shape ...int) Parameter {
	return Parameter{s.Make(func(s *torch.Scope) torch.Tensor { return s.Variable(g.Uniform(-bound, bound, shape...)) })}
}

// Parameters implements [Module].
func (p Parameter) Parameters() []torch.Tensor { return []torch.Tensor{p.Tensor} }

// State implements [Stateful].
func (p Parameter) State() StateDict { return StateDict{"": p.Detach()} }

// Save returns copies of the tensors, sorted by name, for package tensorfile to write.
func Save(s *torch.Scope, from Stateful) (tensors []tensorfile.Tensor) {
	s.With(func(*torch.Scope) {
		state := from.State()
		for _, name := range state.Names() {
			tensors = append(tensors, state[name].ToFile(name))
		}
	})
	return tensors
}

// Load overwrites the state with tensors from a file, converting their types. It is strict: a name
// that is missing, repeated or unexpected, or a wrong shape, is an error, and nothing is changed.
func Load(s *torch.Scope, into Stateful, tensors []tensorfile.Tensor) (err error) {
	s.With(func(s *torch.Scope) {
		state := into.State()
		if err = fits(state, tensors); err != nil {
			return
		}
		for _, t := range tensors {
			s.With(func(s *torch.Scope) { state[t.Name].Set(s.FromFile(t)) })
		}
	})
	return err
}

func fits(state StateDict, tensors []tensorfile.Tensor) error {
	seen := map[string]bool{}
	for _, t := range tensors {
		want, known := state[t.Name]
		switch {
		case !known:
			return suggest.Unknown("tensor", t.Name, state.Names())
		case seen[t.Name]:
			return fmt.Errorf("the tensor %q is given twice", t.Name)
		case !slices.Equal(t.Shape, want.Shape()):
			return fmt.Errorf("the tensor %q has the shape %v, but %v is needed", t.Name, t.Shape, want.Shape())
		case t.DType.Size() == 0 || len(t.Data) != t.Len()*t.DType.Size():
			return fmt.Errorf("the tensor %q has %d bytes, which is not a %s%v", t.Name, len(t.Data), t.DType, t.Shape)
		}
		seen[t.Name] = true
	}
	for _, name := range state.Names() {
		if !seen[name] {
			return fmt.Errorf("the tensor %q is missing", name)
		}
	}
	return nil
}
