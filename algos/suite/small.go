package suite

import (
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
)

// common holds settings for whichever of these keys an algorithm has.
var common = []string{"hidden=[32,32]", "batch_size=64", "learning_rate=3e-3", "discount=0.8", "target_rate=0.05", "num_envs=2", "learning_starts=4"}

// small holds what Forage's own algorithms need beyond that. Other algorithms have [Case].Settings and Learning.
var small = []struct{ algorithms, settings, learning string }{
	{"sac", "entropy.temperature=0.1", ""},
	{"sacn edac", "critics=4 entropy.temperature=0.02", ""},
	{"edac", "eta=0.1", ""},
	{"awac", "lambda=0.3333", ""},
	{"cql calql calql-online", "samples=2 weight=0.3 actor_learning_rate=3e-3 entropy.temperature=0.02", ""},
	{"dt", "hidden=[16] context=2 dropout=0", "steps=300 learning_rate=0.01"},
	{"flowbc", "chunk=2", ""},
	{"rlpd", "critics=3 updates_per_step=2 policy_delay=2 entropy.temperature=0.1", ""},
	{"iql-online fql-online", "", "steps=1500"},
	{"ddpg", "", "learning_starts=600 actor_learning_rate=5e-4 exploration_noise=0.3 steps=1400"},
	{"td3", "", "learning_starts=300 actor_learning_rate=1e-3 exploration_noise=0.3 steps=1400"},
	{"drq", "train_every=1 updates_per_step=1", "learning_starts=300 actor_learning_rate=1e-3 noise.steps=600 noise.end=0.3 steps=1400"},
	{"dqn", "target_every=2 train_every=1 updates_per_step=1 epsilon.end=0.3", ""},
	{
		"ppo mappo",
		"rollout_steps=2 epochs=2 batch_size=2 sequence_length=2 recurrent_size=8",
		"steps=6000 num_envs=8 rollout_steps=32 epochs=6 batch_size=128",
	},
	{
		"mopo combo mobile",
		`model.members=3 model.elites=2 model.hidden=[32,32] model.batch_size=128 model.learning_rate=5e-3 model.max_epochs=1
		rollout.every=4 rollout.count=50 rollout.length=2 rollout.keep=2 actor_learning_rate=3e-3 entropy.temperature=0.02`,
		"model.max_epochs=10 rollout.every=25 rollout.count=1000",
	},
	{"mopo", "penalty=0.5", ""},
	{"combo", "samples=2 weight=0.1", ""},
	{"mobile", "samples=2 penalty=0.5", ""},
	{
		"mbpo",
		`model.members=3 model.elites=2 model.hidden=[16] model.batch_size=16 model.learning_rate=5e-3 model.max_epochs=1
		rollout.every=8 rollout.count=50 rollout.keep=2 updates_per_step=1 entropy.temperature=0.1`,
		"learning_starts=200 updates_per_step=2 model.hidden=[32,32] model.batch_size=64 model.max_epochs=6 rollout.every=100 rollout.count=2000",
	},
	{
		"her mapgo",
		`num_envs=1 round=step updates=2 episodes=2 hgg=true hgg.pool=5 fgi.length=2 umpo.branches=20 umpo.episodes=50 umpo.length=2
		model.members=3 model.elites=2 model.hidden=[16] model.batch_size=16 model.max_epochs=1 model.every=2`,
		"steps=1200 learning_starts=300 hgg=false action_penalty=0.1 model.max_epochs=10 model.every=50 umpo.episodes=2000",
	},
	{"skills", "latent_size=8 skill_size=2 skill_horizon=2 window=2", "regularization=0.1"},
	{
		"skimo tdmpc",
		"latent_size=8 window=2 every_steps=2 updates=2 plan.iterations=2 plan.samples=16 plan.guided=4 plan.elites=4 plan.schedule=16",
		"learning_starts=200",
	},
	{"tdmpc", "prior.weight=0.01", "updates=3"},
	{"maddpg rem", "actor_rate_share=1", "steps=1500 output_penalty=0.01 discount=0.3"},
	{
		"maddpg-online rem-online",
		"actor_rate_share=1",
		"steps=3500 learning_starts=3000 updates_per_step=4 output_penalty=0.03 discount=0.3 hidden=[64,64] learning_rate=1e-3",
	},
}

// Small returns the settings that make one of Forage's own algorithms quick, such as a small world model,
// and those that follow them where it must also learn.
func Small(algorithm string) (settings, learning []string) {
	for _, row := range small {
		if slices.Contains(strings.Fields(row.algorithms), algorithm) {
			settings = append(settings, strings.Fields(row.settings)...)
			learning = append(learning, strings.Fields(row.learning)...)
		}
	}
	return settings, learning
}

// learning is a trial that is long enough to learn the task.
func (c Case) learning(after func(a *agent.Agent) error) trial {
	_, own := Small(c.Algorithm.Name)
	return trial{steps: longRun, settings: append(own, c.Learning...), after: after}
}
