package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/policy/importer/internal/torchscript"
)

func isTorchScript(b *builder) bool { return b.Format == "torchscript" }

// fromTorchScript goes by the archive's code, which says all but what the caller does with the result.
func fromTorchScript(b *builder) {
	chain, err := torchscript.Follow(b.File)
	if err != nil {
		if len(b.layers) > 0 { // a frozen module has none
			err = fmt.Errorf("%w; if the layers alone act as it does, name them with --layers", err)
		}
		b.failf("its code cannot be reproduced: %w", err)
		return
	}
	if chain.Results > 1 {
		b.warnf("it returns %d values, and the first is taken for the action", chain.Results)
	}
	b.p.Observation.Size = chain.Size
	for name := range b.tensors { // what the code does not use plays no part
		b.used[name] = true
	}
	for _, step := range b.takeEnding(b.takeNormalizer(chain.Steps)) {
		b.step(step)
	}
	if needs := b.headNeeds(); len(needs) > 0 {
		b.failf("its code does not say how the result is used. It needs:\n  %s", strings.Join(needs, "\n  "))
	}
	b.ignoreActivation()
	b.plainHead()
}

// takeNormalizer makes a normaliser of the first steps, if they are one, and returns the others.
func (b *builder) takeNormalizer(steps []torchscript.Step) []torchscript.Step {
	size := b.p.Observation.Size
	s := statistics{Mean: make([]float64, size), Std: slices.Repeat([]float64{1}, size)}
	isScaling := func(step torchscript.Step) bool {
		return step.Kind == torchscript.Affine && step.Name == "" && slices.Min(step.Scale) > 0
	}
	if len(steps) == 0 || !isScaling(steps[0]) {
		return steps
	}
	for ; len(steps) > 0 && isScaling(steps[0]); steps = steps[1:] {
		for i := range size {
			s.Std[i] /= steps[0].Scale[i]
			s.Mean[i] -= steps[0].Shift[i] * s.Std[i]
		}
	}
	if len(steps) > 0 && steps[0].Kind == torchscript.Clamp {
		if limit := steps[0].High[0]; limit > 0 && allAre(steps[0].High, limit) && allAre(steps[0].Low, -limit) {
			s.Clip, steps = limit, steps[1:]
		}
	}
	b.normalize(s)
	return steps
}

func allAre[T comparable](values []T, want T) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return v != want })
}

// takeEnding settles the output where the last steps show it, and returns the steps that are left for the layers.
func (b *builder) takeEnding(steps []torchscript.Step) []torchscript.Step {
	var own policy.Output
	for ; len(steps) > 0; steps = steps[:len(steps)-1] {
		ending := map[torchscript.Kind]policy.Output{torchscript.Argmax: policy.Argmax, torchscript.Softmax: policy.Softmax}
		output := ending[steps[len(steps)-1].Kind]
		if output == "" {
			break
		}
		own = cmp.Or(own, output)
	}
	switch asked := b.options.Output; {
	case own != "" && asked != "" && !isDiscrete(asked):
		b.failf("--output %s does not suit its code, which ends in %s", asked, own)
	case own != "":
		b.options.Output = cmp.Or(asked, own)
	case !scalesItsTanh(steps) || b.options.Action.Discrete():
	case asked == policy.TanhRescale:
		b.warnf("its code scales or limits a tanh itself, so --output tanh adds no other")
		b.options.Output = policy.Clip
	case asked == "":
		b.options.Output = policy.Clip
	}
	return steps
}

func scalesItsTanh(steps []torchscript.Step) bool {
	for i, step := range slices.Backward(steps) {
		if step.Kind == torchscript.Apply {
			return step.Layer.Kind == policy.Tanh && i < len(steps)-1
		}
	}
	return false
}

func (b *builder) step(step torchscript.Step) {
	name, _ := cutLast(step.Name)
	if name == "constants" { // of a frozen module
		name = step.Name
	}
	switch {
	case step.Kind == torchscript.Apply && step.Name == "":
		b.activate(step.Layer)
	case step.Kind == torchscript.Apply:
		b.add(name, step.Layer)
	case step.Kind == torchscript.Affine:
		if b.scaleAndShift(step.Scale, step.Shift); step.Name != "" {
			b.applied = append(b.applied, name)
		}
	case step.Kind == torchscript.Clamp:
		b.clamp(step.Low, step.High)
	case step.Kind == torchscript.Pick:
		b.pick(step.Picks)
	default:
		b.failf("its code computes on from a softmax or an argmax, which is not supported")
	}
	if len(b.p.Layers) > maxLayers {
		b.failf("it has more than %d layers", maxLayers)
	}
}
