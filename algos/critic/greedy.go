package critic

import (
	"cmp"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/loss"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Greedy is a Q network for discrete actions that is its own actor: it has an output for each
// action, and takes the best. Its targets are double DQN's (van Hasselt et al., arXiv:1509.06461).
type Greedy struct {
	*actor.Actor
	target *actor.Actor
}

// NewGreedy returns a network owned by s, whose target starts as a copy. The config needs no head.
func NewGreedy(s *torch.Scope, run *agent.Setup, config actor.Config) (*Greedy, error) {
	config.Head.Output = cmp.Or(config.Head.Output, policy.Argmax)
	q, err := actor.New(s, run, config)
	if err != nil {
		return nil, err
	}
	return &Greedy{Actor: q, target: q.Target(s)}, nil
}

// Q returns the value of every action, [B,K], recording gradients.
func (c *Greedy) Q(obs torch.Tensor) torch.Tensor { return c.Forward(obs).Logits() }

// TDTarget returns r + γ (1 - terminated) Q̄(s', a'), [B], without gradients. The network chooses a'
// and its target values it, so that one's error is not also the other's.
func (c *Greedy) TDTarget(b replay.Batch, discount float64) torch.Tensor {
	var next torch.Tensor
	b.NextObs.Scope().NoGrad(func() { next = c.target.Forward(b.NextObs).Logits().Pick(c.Act(b.NextObs)) })
	return loss.TDTarget(b.Reward, next, b.Terminated, discount)
}

// Follow moves the target a share of the way to the network, if the update with this number ends a
// stretch of every updates. A rate of 1 copies it. Call it between steps, after each update.
func (c *Greedy) Follow(number, every int64, rate float64) {
	if (number+1)%every == 0 {
		c.target.MoveToward(c.Actor, rate)
	}
}

// LearnerState returns the state of a learner that has nothing else.
func (c *Greedy) LearnerState() agent.State {
	return agent.State{Networks: nn.Group{"actor": c.Actor, "actor_target": c.target}, Rest: nn.Group{"actor_optimizer": c.Optimizer()}}
}
