package importer

import (
	"math"
	"slices"

	"github.com/forage-rl/forage/policy"
)

// rslLayout is where a version of rsl_rl keeps the parts of a policy.
type rslLayout struct{ mlp, memory, normalizer, std, logStd string }

// Version 2 keeps the normaliser beside the model, and version 3 inside it.
const (
	rslModel           = "model_state_dict."
	rslOuterNormalizer = "obs_norm_state_dict"
)

var rslLayouts = []rslLayout{
	{rslModel + "student", rslModel + "memory_s", rslModel + "student_obs_normalizer", rslModel + "std", rslModel + "log_std"},
	{rslModel + "actor", rslModel + "memory_a", rslModel + "actor_obs_normalizer", rslModel + "std", rslModel + "log_std"},
	rslSeparate("student_state_dict."),
	rslSeparate("actor_state_dict."),
}

// rslSeparate is the layout of the later versions, which save each model by itself.
func rslSeparate(model string) rslLayout {
	return rslLayout{model + "mlp", model + "rnn", model + "obs_normalizer", model + "distribution.std_param", model + "distribution.log_std_param"}
}

// rslLayout needs more than the actor's name, which many other programs use too.
func (b *builder) rslLayout() (layout rslLayout, found bool) {
	i := slices.IndexFunc(rslLayouts, func(l rslLayout) bool {
		normalised := b.has(l.normalizer+"._std") || b.has(rslOuterNormalizer+"._std")
		return b.isLayer(l.mlp+".0") && (normalised || b.savedByRSLRunner())
	})
	return rslLayouts[max(i, 0)], i >= 0
}

func (b *builder) savedByRSLRunner() bool {
	keys := map[string]bool{}
	for key := range b.Root.Fields() {
		keys[key] = true
	}
	return keys["iter"] && keys["infos"]
}

func isRSL(b *builder) bool {
	_, found := b.rslLayout()
	return found
}

// fromRSL needs the activation, which is only in the run's configuration. The environment does the clipping.
func fromRSL(b *builder) {
	l, _ := b.rslLayout()
	if b.isLayer(l.memory + ".rnn") {
		b.recurrent(l.memory + ".rnn")
	}
	b.mlp(b.under(l.mlp), b.activation(""))
	b.p.Head.Output = policy.Clip
	b.normalizeBy(l.normalizer+"._mean", rslOuterNormalizer+"._mean")
	b.rslNoise(l)
	model, _ := cutLast(l.mlp)
	b.requireUsedOrOf(model, "critic", "memory_c", "teacher", "memory_t")
}

func (b *builder) rslNoise(l rslLayout) {
	switch width, size := b.p.Outputs(), b.givenActionSize(); {
	case b.has(l.logStd):
		b.logStd(l.logStd)
	case b.has(l.std):
		for _, std := range b.values(l.std) { // training can take it below zero, where only its size matters
			b.p.Head.LogStd = append(b.p.Head.LogStd, float32(math.Log(max(math.Abs(float64(std)), math.SmallestNonzeroFloat32))))
		}
	case !isUnder(l.mlp, rslModel+"actor") && !isUnder(l.mlp, rslModel+"student"):
		b.failf("its distribution is not a plain Gaussian, and the file does not say which it is; import the TorchScript file that it exports")
	case width == 2*size || size == 0 && width%2 == 0 && b.savedByRSLRunner():
		b.keepMeans()
		b.warnf("its state-dependent noise is not imported, so sampling gives the deterministic action")
	}
}
