package ppo

import (
	"fmt"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/internal/layers"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
	"github.com/forage-rl/forage/torch/nn"
)

// policyNet is the actor.
type policyNet struct {
	*network
	head   policy.Head  // without its LogStd, which is the next field
	logStd nn.Parameter // only for a deviation that ignores the observation
}

// newPolicy returns the run's initial policy if it has one, and otherwise a fresh one.
func (c *Config) newPolicy(s *torch.Scope, run *agent.Setup) (_ *policyNet, err error) {
	space, p := run.Transform.Actions, &policyNet{head: policy.Head{Output: policy.Softmax}}
	fresh := slices.Repeat([]float32{float32(c.LogStd)}, space.Size())
	if !space.Discrete() {
		p.head = policy.Head{Output: policy.RescaleClip, LogStd: fresh}
	}
	if run.Init == nil {
		p.network = c.newNetwork(s, run, run.ObsSize, c.freshLayers(s, run.Weights, run.ObsSize, c.Hidden, max(space.Choices, space.Size()), c.HeadGain))
	} else {
		var adopted []policy.Layer
		if adopted, p.head, err = actor.Adopt(run.Init, space, p.head); err != nil {
			return nil, fmt.Errorf("init: %w", err)
		}
		if !space.Discrete() && !run.Init.Stochastic() {
			p.head.LogStd = fresh
		}
		p.network = c.newNetwork(s, run, run.ObsSize, adopted)
		p.follows = false
		p.moments.Adopt(s, run.Transform.Observations)
	}
	if p.head.LogStd != nil {
		p.logStd = nn.Parameter{Tensor: s.Make(func(s *torch.Scope) torch.Tensor { return s.Variable(s.Floats(p.head.LogStd)) })}
		p.head.LogStd = nil
	}
	return p, nil
}

// weights returns the network and, if asked, the deviation.
func (p *policyNet) weights(withStd bool) nn.Group {
	parts := nn.Group{"": p.net}
	if withStd && p.logStd.Defined() {
		parts["log_std"] = p.logStd
	}
	return parts
}

// distribution is a [dist.Categorical] or a [dist.Normal].
type distribution interface {
	Sample(g *torch.Generator) torch.Tensor
	LogProb(x torch.Tensor) torch.Tensor
	Entropy() torch.Tensor
}

// forbidden is the logit of a masked choice. Unlike -Inf, it leaves gradients finite.
const forbidden = -1e30

// distribution returns that of the actions as they are drawn. A clip or a tanh comes afterwards, and
// so is part of the environment as far as probability ratios go.
func (p *policyNet) distribution(outputs, mask torch.Tensor) distribution {
	switch {
	case p.head.Output != policy.Softmax:
		return actor.NewDistribution(&p.head, outputs, p.logStd.Tensor).Normal()
	case mask.Defined():
		outputs = outputs.Masked(mask, forbidden)
	}
	return dist.Categorical{Logits: outputs}
}

// atStart returns the policy at observations that each begin an episode.
func (p *policyNet) atStart(obs torch.Tensor) actor.Distribution {
	rows, zero := obs.Shape()[0], obs.Narrow(1, 0, 1).ZerosLike()
	outputs, _ := p.net.Eval(obs, layers.Memory{State: zero.Expand(rows, p.net.StateSize()), Keep: zero.Reshape(1, rows)})
	return actor.NewDistribution(&p.head, outputs, p.logStd.Tensor)
}

// Act implements [agent.Actor]. A recurrent policy acts as at the start of an episode.
func (p *policyNet) Act(obs torch.Tensor) torch.Tensor { return p.atStart(obs).Mode() }

// Explore implements [agent.Actor].
func (p *policyNet) Explore(obs torch.Tensor, g *torch.Generator) torch.Tensor {
	action, _ := p.atStart(obs).Sample(g)
	return action.Detach()
}

// Describe implements [agent.Actor].
func (p *policyNet) Describe() ([]policy.Layer, policy.Head) {
	head := p.head
	if p.logStd.Defined() {
		head.LogStd = p.logStd.Floats()
	}
	return p.net.Layers(), head
}
