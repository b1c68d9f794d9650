package importer

import (
	"slices"
	"strings"
)

// skrl's networks are the user's own code, so all but their place in the file and the normaliser goes as for plain weights.

// Version 1 gives the policy what it calls states. Version 2 calls those observations, and keeps states for the critic.
var skrlScalers = []string{"observation_preprocessor", "state_preprocessor"}

func (b *builder) skrlNetwork() string {
	scaled := slices.ContainsFunc(skrlScalers, func(name string) bool { return b.has(name + ".running_variance") })
	for _, name := range []string{"policy", "q_network"} {
		layers := b.under(name)
		generated := len(layers) > 0 && strings.Contains(layers[0], "_container.")
		if len(layers) > 0 && (scaled || generated || b.has(name+".log_std_parameter")) {
			return name
		}
	}
	return ""
}

func isSKRL(b *builder) bool { return b.skrlNetwork() != "" }

func fromSKRL(b *builder) {
	network, o := b.skrlNetwork(), &b.options
	if logStd := network + ".log_std_parameter"; o.LogStd == "" && b.has(logStd) {
		o.LogStd = logStd
	}
	// A model that the policy shares with the critic also has the critic's last layer.
	layers := slices.DeleteFunc(b.under(network), func(name string) bool { return name == o.LogStd || otherNetwork.MatchString(name) })
	if len(o.Layers) == 0 && b.chains(layers) {
		o.Layers = layers
	}
	fromPlain(b)
	if b.p.Head.LogStd != nil {
		b.p.Head.MinLogStd, b.p.Head.MaxLogStd = sacMinLogStd, sacMaxLogStd
	}
	for _, name := range skrlScalers {
		if mean := name + ".running_mean"; b.has(mean) && b.tensors[mean].Len() == b.inputSize() {
			b.normalizeBy(mean)
			break
		}
	}
}
