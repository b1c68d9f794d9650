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

// GreedyConfig describes a new [Greedy].
type GreedyConfig struct {
	// Actor describes the network. It needs no head.
	Actor    actor.Config
	Discount float64
	// After every TargetEvery updates, the target moves the share TargetRate of the way to the network.
	TargetEvery int64
	TargetRate  float64
}

// Greedy is a learner with a Q network for discrete actions that is its own actor: it has an output for
// each action, and takes the best. Its targets are double DQN's (van Hasselt et al., arXiv:1509.06461).
type Greedy struct {
	// Policy is the network. Its logits are the values.
	Policy *actor.Actor

	cfg    GreedyConfig
	target *actor.Policy
	learn  *torch.Step
}

// NewGreedy returns a learner owned by s, whose target starts as a copy. Its update is a step with
// that name and body, which must minimise a loss with the Policy.
func NewGreedy(s *torch.Scope, run *agent.Setup, config GreedyConfig, name string, update func(*Greedy) agent.Stats) (*Greedy, error) {
	config.Actor.Head.Output = cmp.Or(config.Actor.Head.Output, policy.Argmax)
	q, err := actor.New(s, run, config.Actor)
	if err != nil {
		return nil, err
	}
	c := &Greedy{Policy: q, cfg: config, target: q.Target(s)}
	c.learn = run.Step(name, func(*torch.Scope) agent.Stats { return update(c) })
	return c, nil
}

// Q returns the value of every action, [B,K], recording gradients.
func (c *Greedy) Q(obs torch.Tensor) torch.Tensor { return c.Policy.Forward(obs).Logits() }

// TDTarget returns r + γ (1 - terminated) Q̄(s', a'), [B], without gradients. The network chooses a'
// among those that the task allows, and its target values it, so that one's error is not also the other's.
func (c *Greedy) TDTarget(b replay.Batch) torch.Tensor {
	var next torch.Tensor
	b.NextObs.Scope().NoGrad(func() {
		choice := c.Policy.Forward(b.NextObs).Masked(b.NextMask).Mode()
		next = c.target.Forward(b.NextObs).Logits().Pick(choice)
	})
	return loss.TDTarget(b.Reward, next, b.Terminated, c.cfg.Discount)
}

// Update implements [agent.Learner].
func (c *Greedy) Update(number int64) {
	c.Policy.Schedule(number)
	c.learn.Run()
	if (number+1)%c.cfg.TargetEvery == 0 {
		nn.MoveToward(c.target, c.Policy, c.cfg.TargetRate)
	}
}

// Values implements [agent.Valuer].
func (c *Greedy) Values(b replay.Batch, _ *torch.Generator) (q, target torch.Tensor) {
	return c.Q(b.Obs).Pick(b.Action), c.TDTarget(b)
}

func (c *Greedy) Discount() float64  { return c.cfg.Discount }
func (c *Greedy) Actor() agent.Actor { return c.Policy }

func (c *Greedy) State() agent.State {
	return agent.State{Networks: nn.Group{"actor": c.Policy, "actor_target": c.target}, Rest: nn.Group{"actor_optimizer": c.Policy.Optimizer()}}
}
