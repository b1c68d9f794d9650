// Package importer makes a policy from another tool's checkpoint, without running any of it.
//
// A checkpoint holds weights, but seldom says how to use them: the activation, the squashing and
// the bounds are in the code that wrote it. [Import] knows that code for Stable-Baselines3,
// rl_games, CleanRL, d3rlpy, CORL and OpenRL, and tells them apart by content. For anything else
// it lists the layers that it found and asks for the rest. What it infers, it reports through
// [Options.Warn]; a network with parts that it cannot run is refused, never run without them.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/policy"
)

// Options supply what a file does not say. Errors name them by their flags in `forage import`.
type Options struct {
	// Layers names the layers to apply in order, without ".weight". A prefix stands for all the
	// layers under it. If activations are named among them, no others are added.
	Layers []string
	// Activation is applied between layers: "relu", "tanh", "leaky_relu:0.2", "none" and so on.
	Activation string
	// Output is how the last layer's values become an action.
	Output policy.Output
	// LogStd names the vector or layer of log deviations. "half" is the last layer's second half.
	LogStd string
	// Normalize is the path of a file with the observations' statistics.
	Normalize string
	// Action is the action space of the environment, if one is known.
	Action policy.ActionSpace
	// Low and High are bounds that override all others. One number stands for every value.
	Low, High []float32
	// Warn is told of each inference and doubt. It may be nil.
	Warn func(message string)
}

// tool is a program whose checkpoints are known.
type tool struct {
	name      string
	recognise func(*builder) bool
	build     func(*builder)
}

var tools = []tool{
	{"Forage", isExport, fromExport},
	{"Stable-Baselines3", isSB3, fromSB3},
	{"d3rlpy", isD3, fromD3},
	{"OpenRL", isOpenRL, fromOpenRL},
	{"rl_games", isRLGames, fromRLGames},
	{"rl_games SAC", isRLGamesSAC, fromRLGamesSAC},
	{"CleanRL PPO", isCleanRLPPO, fromCleanRLPPO},
	{"CleanRL DDPG or TD3", isCleanRLDDPG, fromCleanRLDDPG},
	{"CleanRL DQN", isCleanRLDQN, fromCleanRLDQN},
	{"CORL", isCORL, fromCORL},
}

// Import reads a checkpoint and returns its policy, whose Origin names the tool and the layers.
func Import(path string, options Options) (*policy.Policy, error) {
	checkpoint, err := Open(path)
	if err != nil {
		return nil, err
	}
	b, source := convert(checkpoint, options)
	if b.err != nil {
		return nil, fmt.Errorf("%s: %w", path, b.err)
	}
	for _, message := range b.warnings {
		if options.Warn != nil {
			options.Warn(message)
		}
	}
	b.p.Origin = fmt.Sprintf("%s (%s): %s", filepath.Base(path), source, strings.Join(b.applied, ", "))
	return &b.p, nil
}

// convert follows the tool that wrote the file, unless the options name other layers than it uses.
func convert(checkpoint *Checkpoint, options Options) (b *builder, source string) {
	b = newBuilder(checkpoint, options)
	if checkpoint.Metadata["forage.policy"] != "" {
		b.failf("it is a Forage policy already, and needs no import")
		return b, ""
	}
	if i := slices.IndexFunc(tools, func(t tool) bool { return t.recognise(b) }); i >= 0 {
		tools[i].build(b)
		if len(options.Layers) == 0 || b.err == nil && slices.Equal(b.applied, b.expand(options.Layers)) {
			if options.LogStd != "" {
				b.warnf("--log-std is not used: the noise is that of %s", tools[i].name)
			}
			b.finish()
			if b.err != nil {
				b.err = fmt.Errorf("read as %s: %w", tools[i].name, b.err)
			}
			return b, tools[i].name
		}
		b = newBuilder(checkpoint, options)
		b.warnf("--layers overrides what is known of %s, so the file's own bounds, normaliser and noise are not used", tools[i].name)
	}
	fromPlain(b)
	b.finish()
	return b, "plain weights"
}

// finish applies the options that are the same for every tool, and checks the result.
func (b *builder) finish() {
	if b.err != nil {
		return
	}
	p := &b.p
	if i := slices.IndexFunc(p.Layers, func(l policy.Layer) bool { return l.In > 0 }); i >= 0 && p.Observation.Size == 0 {
		p.Observation.Size = p.Layers[i].In
	}
	b.overrideOutput()
	b.setActionSpace()
	b.setNormalizer()
	if b.err == nil {
		b.err = p.Validate()
	}
}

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

func (b *builder) setNormalizer() {
	switch {
	case b.err != nil:
	case b.options.Normalize != "" && b.p.Normalizer.Shift != nil:
		b.failf("it has a normaliser of its own; leave out --normalize")
	case b.options.Normalize != "":
		b.readNormalizer(b.options.Normalize)
	case b.p.Normalizer.Shift == nil:
		if doubt := cmp.Or(b.statisticsNearby(), b.normalizerDoubt); doubt != "" {
			b.warnf("a normaliser seems to be missing, and the policy may act badly without it: %s; give --normalize FILE", doubt)
		}
	}
}
