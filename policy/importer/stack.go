package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/internal/suggest"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// none is the activation that does nothing.
const none policy.Kind = "none"

var activationNames = []string{"relu", "tanh", "elu", "selu", "silu", "leaky_relu", "gelu", "mish", "sigmoid", "softplus", "none"}

// parseActivation reads a name of ours or a class name of PyTorch's, with a slope after a colon.
func parseActivation(text string) (l policy.Layer, ok bool) {
	name, slope, hasSlope := strings.Cut(strings.ToLower(text), ":")
	name = cmp.Or(map[string]string{"swish": "silu", "leakyrelu": "leaky_relu", "identity": "none"}[name], name)
	if l.Kind = policy.Kind(name); l.Kind != policy.LeakyReLU {
		return l, !hasSlope && slices.Contains(activationNames, name)
	}
	value, err := strconv.ParseFloat(cmp.Or(slope, "0.01"), 32)
	l.Slope = float32(value)
	return l, err == nil
}

// activation returns the one in the options, or else own, which is the file's or its tool's.
func (b *builder) activation(own string) policy.Layer {
	ownLayer, known := parseActivation(own)
	asked, valid := parseActivation(b.options.Activation)
	switch {
	case b.options.Activation != "" && !valid:
		b.fail(suggest.Unknown("activation", b.options.Activation, activationNames))
	case valid && own != "" && (asked.Kind != ownLayer.Kind || asked.Slope != ownLayer.Slope):
		b.warnf("--activation %s overrides the tool's own, which is %s", b.options.Activation, own)
	case !valid && own == "":
		b.failf("the file does not say which activation was used; give --activation, one of %s", strings.Join(activationNames, ", "))
	case !valid && !known:
		b.failf("its activation %s is not supported; if it equals one of %s, give --activation", own, strings.Join(activationNames, ", "))
	case !valid:
		return ownLayer
	}
	return asked
}

// ignoreActivation is for a file that has its own, once the layers are built. It warns if the one in the options is not among them.
func (b *builder) ignoreActivation() {
	asked, _ := parseActivation(b.options.Activation)
	same := func(l policy.Layer) bool { return l.Kind == asked.Kind && l.Slope == asked.Slope }
	if b.options.Activation != "" && !slices.ContainsFunc(b.p.Layers, same) {
		b.warnf("--activation is not used: the file has its own")
	}
}

func (b *builder) activate(activation policy.Layer) {
	if activation.Kind != none && b.err == nil {
		b.p.Layers = append(b.p.Layers, activation)
	}
}

// layer adds a layer of whatever kind its tensors show.
func (b *builder) layer(name string) {
	switch {
	case b.has(join(name, "weight_ih_l0")):
		b.recurrent(name)
	case b.isNorm(name) && b.has(join(name, "bias")):
		b.norm(name, defaultEpsilon)
	case b.isNorm(name):
		b.failf("%s has one weight for each value and no bias, so it may be a PReLU, an RMSNorm or a LayerNorm; its kind cannot be told", name)
	default:
		b.linear(name)
	}
}

// hidden adds layers, with the activation after each linear one.
func (b *builder) hidden(names []string, activation policy.Layer) { b.stack(names, activation, true) }

// mlp is hidden with no activation after the last layer.
func (b *builder) mlp(names []string, activation policy.Layer) { b.stack(names, activation, false) }

// stack is hidden or mlp. Where a normalisation follows a linear layer, the activation may come
// before or after it. The numbering of an nn.Sequential shows which, as it skips the activation.
func (b *builder) stack(names []string, activation policy.Layer, activateLast bool) {
	owed := false
	for i, name := range names {
		if owed && (!b.isNorm(name) || b.gapBetween(names[i-1], name)) {
			b.activate(activation)
			owed = false
		}
		b.layer(name)
		owed = owed || !b.isNorm(name) && !b.has(join(name, "weight_ih_l0"))
	}
	if owed && activateLast {
		b.activate(activation)
	}
}

func (b *builder) gapBetween(first, second string) bool {
	parent1, leaf1 := cutLast(first)
	parent2, leaf2 := cutLast(second)
	index1, err1 := strconv.Atoi(leaf1)
	index2, err2 := strconv.Atoi(leaf2)
	if parent1 != parent2 || err1 != nil || err2 != nil {
		b.failf("the names do not show whether the activation comes before or after the normalisation %s; put it among the layers, as in --layers %s,%s,relu,...",
			second, first, second)
	}
	return index2 > index1+1
}

// torchClass returns the short name of a stock PyTorch module's class, and otherwise nothing:
// what another class does in its forward method is unknown.
func torchClass(module tensorfile.Value) string {
	parent, name := cutLast(module.Class())
	if !strings.HasPrefix(parent, "torch.nn.modules.") {
		return ""
	}
	return name
}

// module adds a pickled module, whose class and attributes say exactly what it does.
func (b *builder) module(name string, module tensorfile.Value) {
	number := func(attribute string, otherwise float64) float64 {
		if v, ok := module.Get(attribute).Number(); ok {
			return v
		}
		return otherwise
	}
	class := torchClass(module)
	activation, isActivation := parseActivation(class)
	approximation, _ := module.Get("approximate").Text()
	if b.visits++; b.visits > 10*maxLayers {
		b.failf("it has more than %d modules", 10*maxLayers)
	}
	switch {
	case b.err != nil, class == "Dropout", class == "Flatten":
	case class == "Sequential":
		for child, value := range module.Fields() {
			// Its other fields are flags, and containers of hooks.
			if kind := value.Class(); kind != "" && !strings.HasPrefix(kind, "builtins.") && !strings.HasPrefix(kind, "collections.") {
				b.module(join(name, child), value)
			}
		}
	case (class == "Softmax" || class == "LogSoftmax") && len(b.p.Layers) > 0:
		b.softmaxAfter = cmp.Or(b.softmaxAfter, len(b.p.Layers))
	case class == "Linear":
		b.linear(name)
	case class == "LayerNorm", class == "BatchNorm1d" && b.has(join(name, "running_mean")):
		b.norm(name, number("eps", defaultEpsilon))
	case class == "GRU", class == "LSTM":
		b.recurrent(name)
	case class == "" && b.options.Activation != "" && !b.hasTensorsUnder(name): // the user's own class of activation
		b.activate(b.activation(""))
	case !isActivation:
		b.failf("%s is a %s, which is not supported; if it equals an activation or does nothing, spell out the layers and activations in --layers",
			cmp.Or(name, "the module"), module.Class())
	case number("alpha", 1) != 1 || number("beta", 1) != 1 || approximation == "tanh":
		b.failf("%s is a %s with other settings than the defaults, which is not supported", name, class)
	default:
		activation.Slope = float32(number("negative_slope", 0))
		b.activate(activation)
	}
}

func (b *builder) hasTensorsUnder(prefix string) bool {
	return slices.ContainsFunc(b.Tensors, func(t tensorfile.Tensor) bool { return isUnder(plainName(t.Name), prefix) })
}
