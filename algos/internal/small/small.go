// Package small holds settings that several algorithms share for the checks of package suite.
package small

// Model returns an offline model-based algorithm's Small, which ends with its own.
func Model(own ...string) []string {
	return append([]string{
		"model.members=3", "model.elites=2", "model.hidden=[32,32]", "model.batch_size=128", "model.learning_rate=5e-3", "model.max_epochs=1",
		"rollout.every=4", "rollout.count=50", "rollout.length=2", "rollout.keep=2", "actor_learning_rate=3e-3", "entropy.temperature=0.02",
	}, own...)
}

// ModelLearning returns its SmallLearning.
func ModelLearning() []string {
	return []string{"model.max_epochs=10", "rollout.every=100", "rollout.count=1000"}
}
