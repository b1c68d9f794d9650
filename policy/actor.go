package policy

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/forage-rl/forage/policy/internal/kernel"
	"github.com/forage-rl/forage/space"
)

// Actor runs a policy, one observation at a time, without allocating. It has its own scratch
// memory and recurrent state, so one goroutine at a time may use it; [Actor.Clone] makes more.
type Actor struct {
	*program
	x, y, spare []float32
	state       []float32
	action      []float32 // as the head gives it
	values      []float32 // what that stands for

	chooser *Actor // of a two-level policy
	skill   []float32
	left    int // its steps
}

// program is the part of an actor that never changes, and that its clones share.
type program struct {
	size         int
	space        ActionSpace
	fields       space.Fields // of an action
	ignoresMasks bool
	normalizer   Normalizer
	head         Head
	steps        []step
	widest       int
	stateSize    int
	skillSteps   int
}

// step runs a layer on x, which is in a.x, and leaves its result there.
type step func(a *Actor, x []float32) []float32

// NewActor checks the policy and prepares it for acting. The actor has a copy of all that it
// needs, so later changes to p do not reach it.
func (p *Policy) NewActor() (*Actor, error) {
	if err := cmp.Or(p.Single(), p.Validate()); err != nil {
		return nil, err
	}
	prog := &program{
		size:         p.Observation.Size,
		space:        ActionSpace{Choices: p.Action.Choices, Low: slices.Clone(p.Action.Low), High: slices.Clone(p.Action.High)},
		fields:       slices.Clone(p.Action.Fields()),
		ignoresMasks: p.IgnoresMasks,
		normalizer:   Normalizer{slices.Clone(p.Normalizer.Shift), slices.Clone(p.Normalizer.Scale), p.Normalizer.Clip},
		head:         p.Head,
		widest:       p.Observation.Size,
	}
	prog.space.Parts = slices.Clone(p.Action.Parts)
	prog.head.LogStd = slices.Clone(p.Head.LogStd)
	for _, l := range p.Layers {
		prog.steps = append(prog.steps, l.compile(prog.stateSize))
		prog.widest = max(prog.widest, l.Out, gates[l.Kind]*l.Out)
		prog.stateSize += l.StateSize()
	}
	first := &Actor{program: prog}
	if p.Skills != nil {
		chooser, err := p.Chooser().NewActor()
		if err != nil {
			return nil, err
		}
		first.chooser, prog.skillSteps = chooser, p.Skills.Steps
	}
	return first.Clone(), nil
}

// compile returns the step for a layer whose state, if it has any, starts at offset.
func (l Layer) compile(offset int) step {
	if activation := activations[l.Kind]; activation != nil {
		slope := l.Slope
		return func(a *Actor, x []float32) []float32 {
			activation(x, a.spare, slope)
			return x
		}
	}
	if l.Kind == JoinSkill {
		return func(a *Actor, x []float32) []float32 { return append(x, a.skill...) }
	}
	if l.Kind == LayerNorm {
		gain, bias, epsilon := slices.Clone(l.Weight), slices.Clone(l.Bias), l.Epsilon
		return func(_ *Actor, x []float32) []float32 {
			layerNorm(x, gain, bias, epsilon)
			return x
		}
	}
	rows, out, end := gates[l.Kind]*l.Out, l.Out, offset+l.StateSize()
	input := kernel.NewAffine(l.Weight, l.Bias, l.In, rows)
	if l.Kind == Linear {
		return func(a *Actor, x []float32) []float32 {
			a.x, a.y = a.y, a.x
			return input.Apply(a.x, x)
		}
	}
	recurrent, advance := kernel.NewAffine(l.StateWeight, l.StateBias, out, rows), gru
	if l.Kind == LSTM {
		advance = lstm
	}
	return func(a *Actor, x []float32) []float32 {
		state, fromInput := a.state[offset:end], input.Apply(a.y, x)
		advance(state, fromInput, recurrent.Apply(a.x, state), a.spare)
		return append(a.x[:0], state[:out]...)
	}
}

// Clone returns an actor at the start of an episode that shares a's weights, and so is cheap.
// It may be called while a is in use.
func (a *Actor) Clone() *Actor {
	// The kernels also round up gates that start in the middle of a buffer.
	n := kernel.Padded(a.widest + 8)
	clone := &Actor{
		program: a.program,
		x:       make([]float32, n), y: make([]float32, n), spare: make([]float32, n),
		state:  make([]float32, a.stateSize),
		action: make([]float32, a.space.Size()),
		values: make([]float32, a.fields.Count()),
	}
	if a.chooser != nil {
		clone.chooser, clone.skill = a.chooser.Clone(), make([]float32, a.chooser.space.Size())
	}
	return clone
}

// Reset makes a recurrent policy forget. Call it at the start of each episode.
func (a *Actor) Reset() {
	clear(a.state)
	clear(a.skill)
	if a.left = 0; a.chooser != nil {
		a.chooser.Reset()
	}
}

// Act returns the deterministic action: the mean, or what the best choice stands for, as a single number.
// The next call overwrites the result. An observation of the wrong length, or one that is not
// finite, is an error and leaves the recurrent state as it was.
func (a *Actor) Act(observation []float32) ([]float32, error) { return a.Sample(observation, nil) }

// Sample is [Actor.Act] with the policy's own randomness, drawn from rng. It gives the
// deterministic action if rng is nil or the policy is not [Policy.Stochastic].
func (a *Actor) Sample(observation []float32, rng *rand.Rand) ([]float32, error) {
	return a.SampleMasked(observation, nil, rng)
}

// forward returns the last layer's values.
func (a *Actor) forward(observation []float32, rng *rand.Rand) ([]float32, error) {
	if err := checkValues("observation", observation, a.size); err != nil {
		return nil, err
	}
	if err := a.renewSkill(observation, rng); err != nil {
		return nil, err
	}
	x := append(a.x[:0], observation...)
	for i, shift := range a.normalizer.Shift {
		x[i] = (x[i] - shift) / a.normalizer.Scale[i]
	}
	if clip := a.normalizer.Clip; clip > 0 {
		for i, v := range x {
			x[i] = min(max(v, -clip), clip)
		}
	}
	for _, step := range a.steps {
		x = step(a, x)
	}
	for _, v := range x {
		if !finite(v) {
			return nil, fmt.Errorf("the network gave %v: the observation or the weights are too large", v)
		}
	}
	return x, nil
}
