// Package critic holds the action-value networks that algorithms share: [Critic], an ensemble that
// judges a separate policy, and [Greedy], which acts by itself.
package critic

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

// Config describes a new critic. The run's keys decide the rest of its hidden layers.
type Config struct {
	Hidden    []int
	Members   int
	LayerNorm bool         // even if the run's other networks have none
	Rate      float64      // Adam's
	Init      network.Init // if set, it redraws the first weights
}

// Critic is E networks Q(s, a), with their targets and their optimiser. For continuous actions, Net
// and Target take observations and actions, and give [E,B]. For discrete ones they take observations
// alone, and give [E,B,K].
type Critic struct {
	Net, Target *nn.MLP
	Optimizer   *optim.Adam
}

// New returns a critic owned by s, whose target starts as a copy.
func New(s *torch.Scope, run *agent.Setup, config Config) *Critic {
	actions := run.Transform.Actions
	shape := network.Shape(run, run.ObsSize, config.Hidden, actions.Choices)
	shape.Members, shape.LayerNorm = config.Members, shape.LayerNorm || config.LayerNorm
	if !actions.Discrete() {
		shape.Inputs += actions.Size()
	}
	net := nn.NewMLP(s, run.Weights, shape)
	config.Init.Apply(s, net, run.Weights)
	return &Critic{Net: net, Target: net.Clone(s), Optimizer: network.NewAdam(s, run, config.Rate, net)}
}

func values(net *nn.MLP, obs, action torch.Tensor) torch.Tensor {
	if shape := net.Config(); shape.Outputs > 0 {
		return net.Forward(obs).Pick(action.Expand(shape.Members, -1))
	}
	return net.Forward(obs, action)
}

// Q returns each member's value of each action, [E,B], recording gradients.
func (c *Critic) Q(obs, action torch.Tensor) torch.Tensor { return values(c.Net, obs, action) }

// TargetQ returns each target network's value of each action, [E,B], without gradients.
func (c *Critic) TargetQ(obs, action torch.Tensor) (q torch.Tensor) {
	obs.Scope().NoGrad(func() { q = values(c.Target, obs, action) })
	return q
}

// MinTarget returns the most cautious target network's value of each action, [B], without gradients.
func (c *Critic) MinTarget(obs, action torch.Tensor) torch.Tensor {
	return c.TargetQ(obs, action).Min(0)
}

// Regress takes one step of every member toward the values y, [B], and returns the summed squared errors.
func (c *Critic) Regress(obs, action, y torch.Tensor) torch.Tensor {
	criticLoss := loss.EnsembleMSE(c.Q(obs, action), y)
	c.Optimizer.Minimize(criticLoss)
	return criticLoss
}

// MoveTarget moves the targets a share of the way to the networks.
func (c *Critic) MoveTarget(rate float64) { c.Target.MoveToward(c.Net, rate) }

// LearnerState returns the state of a learner that has this critic and a policy, to which the caller may add.
func (c *Critic) LearnerState(policy *actor.Actor) agent.State {
	return agent.State{
		Networks: nn.Group{"actor": policy, "critic": c.Net, "critic_target": c.Target},
		Rest:     nn.Group{"actor_optimizer": policy.Optimizer(), "critic_optimizer": c.Optimizer},
	}
}
