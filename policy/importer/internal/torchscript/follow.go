// Package torchscript works out what a TorchScript module does to one observation.
//
// It follows the archive's code with a symbol in place of the observation, and notes each operation
// on it as a [Step]. Only the operations in this package's tables have any meaning, and they touch
// nothing but its own memory. Any other gives an unknown value, which is an error only if the
// result depends on it, so a critic beside the actor may do as it likes.
package torchscript

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// Kind is what a step does to the vector of values.
type Kind int

// The kinds of step.
const (
	Apply     Kind = iota // runs Layer
	Affine                // multiplies by Scale and adds Shift
	Clamp                 // limits to Low and High, which may be infinite
	Pick                  // keeps the values at Picks
	Softmax               // turns logits into probabilities or their logarithms
	Argmax                // gives the place of the largest
	logSumExp             // means something only when it is subtracted from its input
)

// Step is one operation. Its slices have an entry for each value.
type Step struct {
	Kind         Kind
	Layer        policy.Layer
	Name         string // of a layer's weight
	Scale, Shift []float64
	Low, High    []float64
	Picks        []int

	previous *Step
}

// Chain is a module's forward method, with the module in evaluation mode.
type Chain struct {
	Size    int // of the observation
	Steps   []Step
	Results int // how many values the method returns; the steps are the first one's
}

// maxSizes is how many sizes of observation are tried.
const maxSizes = 16

// Follow returns the chain of a file in the format "torchscript".
func Follow(file *tensorfile.File) (Chain, error) {
	// The code does not give the observation's size, but it is a side of some matrix.
	var sizes []int
	for _, side := range []int{1, 0} {
		for _, t := range file.Tensors {
			if len(t.Shape) == 2 && t.Len() > 0 && len(sizes) < maxSizes && !slices.Contains(sizes, t.Shape[side]) {
				sizes = append(sizes, t.Shape[side])
			}
		}
	}
	problem, furthest := errors.New("it has no linear layer"), -1
	for _, size := range sizes {
		m := newMachine(file)
		chain, err := m.follow(size)
		if err == nil {
			return chain, nil
		}
		if m.steps > furthest {
			problem, furthest = err, m.steps
		}
	}
	return Chain{}, problem
}

func (m *machine) follow(size int) (Chain, error) {
	root := &module{value: m.file.Root}
	forward := m.method(root, "forward")
	switch {
	case forward == nil:
		return Chain{}, cmp.Or(m.err, errors.New("it has no forward method"))
	case m.hasHooks(root):
		return Chain{}, errors.New("it has forward hooks")
	}
	result := m.run(forward, []value{root, newSignal(&Step{}, 1, size)})
	results, isTuple := result.([]value)
	if !isTuple || len(results) == 0 {
		results = []value{result}
	}
	first, isTensor := current(results[0]).(*tensor)
	switch reason, isUnknown := current(results[0]).(unknown); {
	case m.err != nil:
		return Chain{}, m.err
	case isUnknown:
		return Chain{}, errors.New(string(reason))
	case !isTensor || first.last == nil:
		return Chain{}, errors.New("it returns no tensor that depends on the observation")
	case m.unsavedStates > 0:
		return Chain{}, errors.New("it does not keep a recurrent layer's state for the next step")
	case first.len() == 1 && first.last.Kind != Argmax && slices.ContainsFunc(results[1:], isWide):
		return Chain{}, fmt.Errorf("it returns %d values, and the first may be a critic's", len(results))
	}
	chain := Chain{Size: size, Results: len(results)}
	for step := first.last; step.previous != nil; step = step.previous {
		if step.Kind == logSumExp {
			return Chain{}, errors.New("it uses torch.logsumexp")
		}
		chain.Steps = append(chain.Steps, *step)
	}
	slices.Reverse(chain.Steps)
	return chain, nil
}

func isWide(v value) bool {
	t, isTensor := v.(*tensor)
	return isTensor && t.len() > 1
}
