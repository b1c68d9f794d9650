package importer

import (
	"slices"
	"strings"

	"github.com/forage-rl/forage/policy"
)

// CleanRL saves bare state dicts, and people copy and change its scripts. So a file is taken to
// be its own only if all the names match, and the user is told what that implies.

func (b *builder) assumeCleanRL(activation string) policy.Layer {
	if b.options.Activation == "" {
		b.warnf("its names are CleanRL's, so CleanRL's activation, %s, is assumed; --activation sets another", activation)
	}
	return b.activation(activation)
}

func (b *builder) hasOnly(layers ...string) bool {
	return slices.Equal(slices.Sorted(slices.Values(b.layers)), slices.Sorted(slices.Values(layers)))
}

func isCleanRLPPO(b *builder) bool {
	return b.hasOnly("critic.0", "critic.2", "critic.4", "actor.0", "actor.2", "actor.4") && len(b.tensors) == 12 &&
		b.options.Action.Low == nil && (b.options.Output == "" || isDiscrete(b.options.Output)) ||
		b.hasOnly("critic.0", "critic.2", "critic.4", "actor_mean.0", "actor_mean.2", "actor_mean.4") && b.has("actor_logstd")
}

func fromCleanRLPPO(b *builder) {
	b.mlp(append(b.under("actor"), b.under("actor_mean")...), b.assumeCleanRL("tanh"))
	if b.p.Head.Output = policy.Softmax; b.has("actor_logstd") {
		b.p.Head.Output = policy.Clip
		b.logStd("actor_logstd")
		b.missingNormalizer = "CleanRL's continuous PPO normalises observations, and does not save the statistics"
	}
}

// cleanRLActor finds the actor of DDPG or TD3, which is saved alone or first in a tuple.
func (b *builder) cleanRLActor() (prefix string, ok bool) {
	for _, prefix := range []string{"0.", ""} {
		if b.has(prefix+"fc1.weight", prefix+"fc2.weight", prefix+"fc_mu.weight", prefix+"action_scale", prefix+"action_bias") {
			return prefix, true
		}
	}
	return "", false
}

func isCleanRLDDPG(b *builder) bool {
	_, ok := b.cleanRLActor()
	return ok
}

func fromCleanRLDDPG(b *builder) {
	actor, _ := b.cleanRLActor()
	b.mlp([]string{actor + "fc1", actor + "fc2", actor + "fc_mu"}, b.assumeCleanRL("relu"))
	b.p.Head.Output = policy.TanhRescale
	b.boundsFromScale(strings.TrimSuffix(actor, "."))
	b.requireUsed(strings.TrimSuffix(actor, "."))
}

func isCleanRLDQN(b *builder) bool {
	return b.hasOnly("network.0", "network.2", "network.4") && slices.Equal(b.tensors["network.2.weight"].Shape, []int{84, 120}) && len(b.tensors) == 6
}

func fromCleanRLDQN(b *builder) {
	b.mlp(b.under("network"), b.assumeCleanRL("relu"))
	b.p.Head.Output = policy.Argmax
}
