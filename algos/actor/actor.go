// Package actor holds the policy network that algorithms share, with its optimiser.
//
// It also turns its live weights into a policy file and back. With init=, an
// actor takes the architecture and the head of that policy, whatever the algorithm would have
// chosen, so algorithms ask an actor for actions and densities and never look at its layers.
package actor

import (
	"fmt"
	"math"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

// Config describes a new actor.
type Config struct {
	Hidden     []int
	Activation nn.Activation
	// Head is ignored for discrete actions, which get a softmax, unless it is one that takes the best value.
	Head policy.Head
	// Rate is Adam's. With Cosine it decays to zero along half a cosine, by [agent.Setup.Progress].
	Rate   float64
	Cosine bool
	// Init, if set, redraws the weights of a fresh network.
	Init Init
}

// Deterministic returns the head of a policy with no noise: the tanh of the last layer.
func Deterministic() policy.Head { return policy.Head{Output: policy.TanhRescale} }

// Gaussian returns the head of a Gaussian around the tanh of the last layer. Its deviation starts
// at 1 and is the same for every observation.
func Gaussian(actionSize int) policy.Head {
	return policy.Head{Output: policy.TanhRescale, NoiseAfterTanh: true, LogStd: make([]float32, actionSize), MinLogStd: -20, MaxLogStd: 2}
}

// Squashed returns the head of soft actor-critic: the tanh of a Gaussian whose mean and log
// deviation both come from the last layer.
func Squashed(minLogStd, maxLogStd float32) policy.Head {
	return policy.Head{Output: policy.TanhRescale, LogStdOutput: true, MinLogStd: minLogStd, MaxLogStd: maxLogStd}
}

// Actor maps observations to actions in the units of a batch.
type Actor struct {
	Net *nn.MLP

	head   policy.Head  // without its LogStd, which is the next field
	logStd nn.Parameter // only for a deviation that ignores the observation
	space  policy.ActionSpace

	config    Config
	run       *agent.Setup
	optimizer *optim.Adam
	rate      float64 // as last set
}

// New returns an actor owned by s: the run's initial policy if it has one, and otherwise a fresh one.
func New(s *torch.Scope, run *agent.Setup, config Config) (*Actor, error) {
	a := &Actor{head: config.Head, space: run.Transform.Actions, config: config, run: run, rate: -1}
	if a.space.Discrete() && !a.greedy() {
		a.head = policy.Head{Output: policy.Softmax}
	}
	if run.Init == nil {
		a.Net = nn.NewMLP(s, run.Weights, nn.MLPConfig{Inputs: run.ObsSize, Hidden: config.Hidden, Outputs: outputsOf(a.head, a.space), Activation: config.Activation})
		config.Init.Apply(s, a.Net, run.Weights)
	} else if err := a.adopt(s, run.Init); err != nil {
		return nil, fmt.Errorf("init: %w", err)
	}
	if a.head.LogStd != nil {
		a.logStd = nn.NewParameter(s, 0, len(a.head.LogStd))
		s.With(func(s *torch.Scope) { a.logStd.Set(s.Floats(a.head.LogStd)) })
		a.head.LogStd = nil
	}
	a.optimizer = optim.NewAdam(s, optim.AdamConfig{Rate: config.Rate}, a)
	return a, nil
}

func (a *Actor) greedy() bool {
	return a.head.Output == policy.Argmax || a.head.Output == policy.Constrained
}

// outputsOf returns the width of the last layer.
func outputsOf(head policy.Head, space policy.ActionSpace) int {
	if head.LogStdOutput {
		return 2 * space.Size()
	}
	if head.Output == policy.Constrained {
		return 2 * space.Choices
	}
	return max(space.Choices, space.Size())
}

func (a *Actor) parts() nn.Group {
	parts := nn.Group{"": a.Net}
	if a.logStd.Defined() {
		parts["log_std"] = a.logStd
	}
	return parts
}

// State implements [nn.Stateful].
func (a *Actor) State() nn.StateDict { return a.parts().State() }

// Parameters implements [nn.Module].
func (a *Actor) Parameters() []torch.Tensor { return a.parts().Parameters() }

// Optimizer returns the actor's optimiser, for the learner's state.
func (a *Actor) Optimizer() *optim.Adam { return a.optimizer }

// Schedule sets the rate for the update with this number: zero while the actor is frozen. Call it
// between steps, before each update.
func (a *Actor) Schedule(number int64) {
	rate := a.config.Rate
	switch {
	case number < a.run.FrozenSteps:
		rate = 0
	case a.config.Cosine:
		rate *= (1 + math.Cos(math.Pi*a.run.Progress(a.run.Scheduled(number)))) / 2
	}
	if rate != a.rate {
		a.rate = rate
		a.optimizer.SetRate(rate)
	}
}

// Minimize takes one step down the gradient of a loss.
func (a *Actor) Minimize(loss torch.Tensor) { a.optimizer.Minimize(loss) }

// Target returns a copy, owned by s, that has no optimiser.
func (a *Actor) Target(s *torch.Scope) *Actor {
	target := &Actor{Net: a.Net.Clone(s), head: a.head, space: a.space}
	if a.logStd.Defined() {
		target.logStd = nn.Parameter{Tensor: s.Variable(a.logStd.Tensor)}
	}
	return target
}

// MoveToward moves every weight a share of the way to the source's.
func (a *Actor) MoveToward(source *Actor, rate float64) {
	a.Net.MoveToward(source.Net, rate)
	if a.logStd.Defined() {
		a.logStd.MoveToward(source.logStd.Tensor, rate)
	}
}

// Act implements [agent.Actor]. It records no gradients.
func (a *Actor) Act(obs torch.Tensor) (action torch.Tensor) {
	obs.Scope().NoGrad(func() { action = a.Forward(obs).Mode() })
	return action
}

// Explore implements [agent.Actor]. It records no gradients.
func (a *Actor) Explore(obs torch.Tensor, g *torch.Generator) (action torch.Tensor) {
	if a.head.Output != policy.Softmax && !a.logStd.Defined() && !a.head.LogStdOutput {
		return a.Act(obs)
	}
	obs.Scope().NoGrad(func() { action, _ = a.Forward(obs).Sample(g) })
	return action
}

// ChoiceLogProb implements [agent.Likelihood].
func (a *Actor) ChoiceLogProb(obs, action torch.Tensor) torch.Tensor {
	if a.head.Output != policy.Softmax {
		return torch.Tensor{}
	}
	return a.Forward(obs).LogProb(action)
}

// Forward returns the policy at a batch of observations, recording gradients.
func (a *Actor) Forward(obs torch.Tensor) Distribution {
	return NewDistribution(&a.head, a.Net.Forward(obs), a.logStd.Tensor)
}
