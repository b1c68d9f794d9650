package importer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/forage-rl/forage/policy"
)

func isDiscrete(output policy.Output) bool {
	return output == policy.Argmax || output == policy.Softmax || output == policy.Constrained
}

func (b *builder) overrideOutput() {
	own, asked := b.p.Head.Output, b.options.Output
	switch {
	case asked == "" || asked == own || asked == policy.Argmax && own == policy.Softmax:
	case asked == policy.Clip && own == policy.RescaleClip: // both are clipping, and the tool knows in which units
	case isDiscrete(asked) != isDiscrete(own):
		b.failf("--output %s does not suit this policy, whose output is %s", asked, own)
	default:
		b.warnf("--output %s overrides the tool's own, which is %s", asked, own)
		b.p.Head.Output, b.p.Head.NoiseAfterTanh = asked, false
	}
}

// actionSize returns the number of choices or of continuous values.
func (b *builder) actionSize() int {
	if b.p.Head.LogStdOutput || b.p.Head.Output == policy.Constrained {
		return b.p.Outputs() / 2
	}
	return b.p.Outputs()
}

// setActionSpace takes bounds from the options, else the file, else the environment.
func (b *builder) setActionSpace() {
	p, env, size := &b.p, b.options.Action, b.actionSize()
	own := policy.ActionSpace{Low: make([]float32, size)}
	if isDiscrete(p.Head.Output) {
		own = policy.ActionSpace{Choices: size}
	}
	if env.Size() > 0 && (env.Choices != own.Choices || len(env.Low) != len(own.Low)) {
		b.failf("the policy gives %s, but the environment takes %s", describe(own), describe(env))
		return
	}
	given := b.options.Low != nil || b.options.High != nil
	switch {
	case own.Discrete() && given:
		b.failf("--low and --high do not suit a policy that gives %s", describe(own))
	case own.Discrete():
		p.Action.Choices = size
	case b.boundsSettled:
	case given:
		low, high := b.bound("--low", b.options.Low, size), b.bound("--high", b.options.High, size)
		if p.Action.Low != nil && !sameBounds(p.Action, low, high) {
			b.warnf("--low and --high override the file's bounds, %v to %v", p.Action.Low, p.Action.High)
		}
		p.Action.Low, p.Action.High = low, high
	case p.Action.Low == nil && env.Low == nil:
		b.fail(errors.New("the file does not hold the actions' bounds; give " + boundsOptions))
	case p.Action.Low == nil:
		p.Action.Low, p.Action.High = slices.Clone(env.Low), slices.Clone(env.High)
	case env.Low != nil && !sameBounds(p.Action, env.Low, env.High):
		b.warnf("the file's action bounds, %v to %v, are kept, though the environment's are %v to %v; --low and --high override them",
			p.Action.Low, p.Action.High, env.Low, env.High)
	}
}

const boundsOptions = "--env ID, or --low and --high"

func sameBounds(space policy.ActionSpace, low, high []float32) bool {
	return slices.Equal(space.Low, low) && slices.Equal(space.High, high)
}

func (b *builder) bound(flag string, values []float32, size int) []float32 {
	if len(values) == 1 {
		return slices.Repeat(values, size)
	}
	if len(values) != size {
		b.failf("%s has %d numbers; give one, or one for each of the %d action values", flag, len(values), size)
	}
	return slices.Clone(values)
}

func describe(space policy.ActionSpace) string {
	if space.Discrete() {
		return fmt.Sprintf("one of %d choices", space.Choices)
	}
	return fmt.Sprintf("a continuous action of size %d", space.Size())
}

// givenActionSize returns the size of a continuous action if the options show it, and otherwise 0.
func (b *builder) givenActionSize() int {
	o := b.options
	if size := max(len(o.Low), len(o.High)); len(o.Action.Low) == 0 && size > 1 {
		return size
	}
	return len(o.Action.Low)
}

// givenBounds returns the task's bounds, if the options have any that suit the policy.
func (b *builder) givenBounds() (low, high []float32) {
	o, size := b.options, b.actionSize()
	if low, high = o.Action.Low, o.Action.High; o.Low != nil || o.High != nil {
		low, high = b.bound("--low", o.Low, size), b.bound("--high", o.High, size)
	}
	if b.err != nil || size == 0 || len(low) != size || len(high) != size {
		return nil, nil
	}
	return low, high
}

// squashWithin is for a source that acts with limit × tanh whatever the task's bounds, and leaves the clipping to the task.
func (b *builder) squashWithin(limit float32) {
	low, high := b.givenBounds()
	size := b.actionSize()
	if low != nil && (!allAre(low, -limit) || !allAre(high, limit)) {
		b.warnf("it acts within ±%g, though the bounds are %v to %v; --output tanh stretches it to them", limit, low, high)
	}
	if low == nil || slices.Max(low) <= -limit && slices.Min(high) >= limit {
		b.p.Action.Low, b.p.Action.High = slices.Repeat([]float32{-limit}, size), slices.Repeat([]float32{limit}, size)
		b.boundsSettled = low != nil
		return
	}
	if b.p.Head.LogStdOutput {
		b.keepMeans()
	}
	if b.p.Stochastic() {
		b.warnf("its noise is not imported, so sampling gives the deterministic action")
	}
	b.activate(policy.Layer{Kind: policy.Tanh})
	b.scaleAndShift(slices.Repeat([]float64{float64(limit)}, size), make([]float64, size))
	b.p.Head = policy.Head{Output: policy.Clip}
}

// boundsFromScale reads the buffers action_scale and action_bias. With several environments, they have a row for each.
func (b *builder) boundsFromScale(module string) {
	scale, bias := b.values(join(module, "action_scale")), b.values(join(module, "action_bias"))
	if size := b.actionSize(); len(scale) == 1 && len(bias) == 1 {
		scale, bias = slices.Repeat(scale, size), slices.Repeat(bias, size)
	}
	for i := range min(b.actionSize(), len(scale), len(bias)) {
		b.p.Action.Low, b.p.Action.High = append(b.p.Action.Low, bias[i]-scale[i]), append(b.p.Action.High, bias[i]+scale[i])
	}
}

// setMasking makes a policy that chooses ignore masks, unless its source obeyed them.
func (b *builder) setMasking() {
	chooses := b.p.Action.Discrete() || b.p.Action.Parts.Options() > 0
	if b.options.Masked && !chooses {
		b.failf("--masked does not suit a policy that gives %s", describe(b.p.Action))
	}
	b.p.IgnoresMasks = chooses && !b.masked && !b.options.Masked
}
