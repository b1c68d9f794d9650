package agent

import (
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// Setup is what a run gives its learner.
type Setup struct {
	// ObsSize is the length of an observation.
	ObsSize int
	// Transform holds the action space, and relates a batch's units to the log's.
	Transform replay.Transform
	// Horizon is the number of steps over which schedules run. Extending a run does not change it.
	Horizon int64
	// Init, if not nil, is the policy that the actor must start as.
	Init *policy.Policy
	// FrozenSteps is the number of first updates that must leave the actor as it is.
	FrozenSteps int64

	// Weights is for initial weights, which it makes the same on every device. Noise is for updates.
	Weights, Noise *torch.Generator
	// Warn tells the user something.
	Warn func(message string)

	scope      *torch.Scope
	seed       int64
	buffer     *replay.Buffer
	batches    *torch.Generator
	generators map[string]*torch.Generator
	steps      []*torch.Step
	stats      *statLog
}

func newSetup(s *torch.Scope, seed int64) *Setup {
	run := &Setup{scope: s, seed: seed, generators: map[string]*torch.Generator{}, stats: newStatLog(s)}
	run.Weights = s.HostGenerator(torch.SeedFor(seed, "weights"))
	run.Noise, run.batches = run.Generator("noise"), run.Generator("batches")
	return run
}

// Generator returns the run's generator for a purpose. Checkpoints hold it, if it is first asked
// for while the learner is made.
func (run *Setup) Generator(purpose string) *torch.Generator {
	if run.generators[purpose] == nil {
		run.generators[purpose] = run.scope.Generator(torch.SeedFor(run.seed, purpose))
	}
	return run.generators[purpose]
}

// Sample draws a batch of the training data. Call it inside a step.
func (run *Setup) Sample(n int) replay.Batch { return run.buffer.Sample(run.batches, n) }

// Stats are single numbers that a step wants logged, such as its losses. They stay on the device
// until then. One that is not finite stops the run.
type Stats map[string]torch.Tensor

// Step returns a step whose statistics are logged. See [torch.Step] for what its body may do.
func (run *Setup) Step(name string, body func(s *torch.Scope) Stats) *torch.Step {
	step := run.scope.Step(name, func(s *torch.Scope) { run.stats.record(body(s)) })
	run.steps = append(run.steps, step)
	return step
}

// Steps returns the steps that the learner has made.
func (run *Setup) Steps() []*torch.Step { return run.steps }
