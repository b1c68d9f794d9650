// Package agent trains one run: it loads and audits the data, builds a learner, and drives the one
// training loop with its logs, evaluations and checkpoints.
//
// An [Algorithm] supplies only settings, networks and an update. From those the agent gives it the
// rest: a run folder, exact resume, a GPU, validation and a policy file. The same [Config] on the
// same folder continues a run, and ends with the bits of an unbroken one.
//
// To train, call [Make], or [Configure] and [New], and then [Agent.Train]. A [Callback] watches the run
// and may end it. To write an algorithm, start from [LearnerConfig] and [Learner]: the run gives
// a learner a [Setup], and the learner gives back a [State], with any [Hooks].
// [Evaluate] and [Record] play a policy, and need no agent.
package agent
