package importer

import "github.com/forage-rl/forage/policy"

const rlGamesNetwork = "model.a2c_network."

func isRLGames(b *builder) bool {
	return b.isLayer(rlGamesNetwork+"mu") || len(b.under(rlGamesNetwork+"logits")) > 0
}

// fromRLGames is its PPO. The activation is only in the run's YAML, as network.mlp.activation.
func fromRLGames(b *builder) {
	const net = rlGamesNetwork
	b.hidden(b.under(net+"actor_mlp"), b.activation(""))
	switch {
	case b.isLayer(net + "mu"):
		b.linear(net + "mu")
		b.logStd(net + "sigma")
		b.p.Head.Output = policy.RescaleClip
		b.warnf("rl_games' usual settings are assumed: no mu_activation, and clip_actions, which stretches [-1, 1] to the bounds")
	case b.isLayer(net + "logits"):
		b.linear(net + "logits")
		b.p.Head.Output = policy.Softmax
	default:
		b.failf("its actions are multi-discrete, which is not supported")
	}
	// Where a recurrent layer sits, and what it is joined with, is also only in the YAML.
	b.requireUsed(net+"actor_cnn", net+"actor_mlp", net+"rnn", net+"a_rnn")
	b.rlGamesNormalizer()
}

func isRLGamesSAC(b *builder) bool {
	return b.isLayer("actor.trunk.0") && b.isLayer("critic.Q1.0") && b.isLayer("critic_target.Q1.0")
}

// fromRLGamesSAC drops the noise, as the limits of its log deviations are only in the YAML.
func fromRLGamesSAC(b *builder) {
	b.mlp(b.under("actor.trunk"), b.activation(""))
	b.keepMeans()
	b.warnf("its noise is not imported, so sampling gives the deterministic action")
	b.requireUsed("actor")
	b.rlGamesNormalizer()
	low, high := b.givenBounds()
	switch b.p.Head.Output = policy.TanhRescale; b.options.Output {
	case policy.Clip, policy.RescaleClip:
		b.activate(policy.Layer{Kind: policy.Tanh})
		b.p.Head.Output = b.options.Output
	case "":
		if !allAre(low, -1) || !allAre(high, 1) {
			b.failf("the file does not say how its tanh reached the bounds; give --output clip if it was clipped to them, as in training " +
				"before version 1.6.5 and by that version's player, or --output tanh if it was stretched, as in training since")
		}
	}
}

func (b *builder) rlGamesNormalizer() {
	const current, older = "model.running_mean_std", "running_mean_std" // the second is also SAC's
	b.normalizeBy(current+".running_mean", older+".running_mean")
	if b.complete = true; b.p.Normalizer.Shift == nil {
		b.requireUsed(current, older)
	}
}
