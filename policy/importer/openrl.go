package importer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/policy"
)

func isOpenRL(b *builder) bool { return strings.HasPrefix(b.Root.Class(), "openrl.") }

// fromOpenRL reads module.pt, whose networks are whole modules and so name their own activations.
func fromOpenRL(b *builder) {
	models := []string{"models.policy", "models.model", "models.actor", "models.q_net", "models.vdn_net"}
	i := slices.IndexFunc(models, func(name string) bool { return len(b.under(name)) > 0 })
	if i < 0 {
		b.failf("it has none of the networks %s", strings.Join(models, ", "))
		return
	}
	net := models[i] + "."
	// present adds a submodule if it is there.
	present := func(name string) bool {
		module := b.Root.Get(strings.Split(net+name, ".")...)
		if module.Exists() {
			b.module(net+name, module)
		}
		return module.Exists()
	}
	for _, base := range []string{"base", "obs_prep"} { // the second where the critic shares the network
		present(base + ".feature_norm")
		present(base + ".mlp.fc1")
		for i := 0; b.err == nil && present(base+".mlp.fc2."+strconv.Itoa(i)); i++ {
		}
		present(base + ".mlp.fc3")
		for _, template := range b.under(net + base + ".mlp.fc_h") { // fc2 was copied from it
			b.used[template+".weight"], b.used[template+".bias"] = true, true
		}
	}
	for _, name := range []string{"common.fc1", "common.fc3", "rnn.rnn", "rnn.norm"} {
		present(name)
	}

	discrete, head := b.gymActions(b.Root.Get("act_space")) > 0, &b.p.Head
	switch {
	case b.hasSeveralChoices():
		b.failf("its actions are multi-discrete or multi-binary, which is not supported")
	case present("act.action_out.linear"):
		head.Output = policy.Softmax
	case present("act.action_out.fc_mean"):
		head.Output = policy.Clip
		b.logStd(net + "act.action_out.logstd._bias")
	case present("q_out"):
		head.Output = policy.Argmax
	case !b.isLayer(net + "actor_out"):
		b.failf("its network %s has no action layer that is supported", models[i])
	case discrete: // DDPG
		b.activate(policy.Layer{Kind: policy.ReLU})
		present("actor_out")
		head.Output = policy.Argmax
	case strings.HasSuffix(b.Root.Class(), "SACModule"): // which does not squash
		present("actor_out")
		*head = policy.Head{Output: policy.Clip, LogStdOutput: true, MinLogStd: sacMinLogStd, MaxLogStd: sacMaxLogStd}
	default: // DDPG
		present("actor_out")
		head.Output = policy.TanhRescale
	}
	b.requireUsed(net+"base", net+"obs_prep", net+"common", net+"mlp", net+"rnn", net+"act")
	b.masked = head.Output == policy.Softmax || models[i] == "models.vdn_net" // its DQN and DDPG pass masks over
	b.ignoreActivation()
}
