// Package critic holds the ensemble of action-value networks that algorithms share.
package critic

import (
	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

// Config describes a new critic.
type Config struct {
	Hidden    []int
	Members   int
	LayerNorm bool
	Rate      float64 // Adam's
}

// Critic is E networks Q(s, a) for continuous actions, with their targets and their optimiser.
// Net and Target take observations and actions, and give [E,B].
type Critic struct {
	Net, Target *nn.MLP
	Optimizer   *optim.Adam
}

// New returns a critic owned by s, whose target starts as a copy.
func New(s *torch.Scope, run *agent.Setup, config Config) *Critic {
	net := nn.NewMLP(s, run.Weights, nn.MLPConfig{
		Inputs: run.ObsSize + run.Transform.Actions.Size(), Hidden: config.Hidden, Members: config.Members, LayerNorm: config.LayerNorm,
	})
	return &Critic{Net: net, Target: net.Clone(s), Optimizer: optim.NewAdam(s, optim.AdamConfig{Rate: config.Rate}, net)}
}

// MinTarget returns the most cautious target network's value of each action, [B], without gradients.
func (c *Critic) MinTarget(obs, action torch.Tensor) torch.Tensor {
	return c.Target.Eval(obs, action).Min(0)
}

// Regress takes one step of every member toward the values y, [B], and returns the summed squared errors.
func (c *Critic) Regress(obs, action, y torch.Tensor) torch.Tensor {
	criticLoss := loss.EnsembleMSE(c.Net.Forward(obs, action), y)
	c.Optimizer.Minimize(criticLoss)
	return criticLoss
}

// MoveTarget moves the targets a share of the way to the networks.
func (c *Critic) MoveTarget(rate float64) { c.Target.MoveToward(c.Net, rate) }
