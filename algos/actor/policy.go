package actor

import (
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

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

// Policy is a network and the head that reads its outputs, as actions in the units of a batch. It is an [agent.Actor].
type Policy struct {
	Net *network.Network
	// Head lacks its LogStd, which is the next field.
	Head policy.Head
	// LogStd is defined only for a standard deviation that ignores the observation.
	LogStd nn.Parameter
}

// NewPolicy puts a head on a network. The scope s owns its standard deviation.
func NewPolicy(s *torch.Scope, net *network.Network, head policy.Head) *Policy {
	p := &Policy{Net: net, Head: head}
	if head.LogStd != nil {
		p.LogStd.Tensor = s.Make(func(s *torch.Scope) torch.Tensor { return s.Variable(s.Floats(head.LogStd)) })
		p.Head.LogStd = nil
	}
	return p
}

// Forward returns the policy at a batch of observations, recording gradients.
func (p *Policy) Forward(obs torch.Tensor) Distribution { return p.Read(p.Net.Forward(obs)) }

// Read applies the head to outputs of the network.
func (p *Policy) Read(outputs torch.Tensor) Distribution {
	return NewDistribution(&p.Head, outputs, p.LogStd.Tensor)
}

// Act implements [agent.Actor]. It records no gradients.
func (p *Policy) Act(obs torch.Tensor) torch.Tensor { return p.Read(p.Net.Eval(obs)).Mode() }

// Explore implements [agent.Actor]. It records no gradients.
func (p *Policy) Explore(obs torch.Tensor, g *torch.Generator) (action torch.Tensor) {
	if p.Head.Output != policy.Softmax && !p.LogStd.Defined() && !p.Head.LogStdOutput {
		return p.Act(obs)
	}
	obs.Scope().NoGrad(func() { action, _ = p.Forward(obs).Sample(g) })
	return action
}

// ChoiceLogProb implements [agent.Likelihood].
func (p *Policy) ChoiceLogProb(obs, action torch.Tensor) torch.Tensor {
	if p.Head.Output != policy.Softmax {
		return torch.Tensor{}
	}
	return p.Forward(obs).LogProb(action)
}

// Describe implements [agent.Actor].
func (p *Policy) Describe() ([]policy.Layer, policy.Head) {
	head := p.Head
	if p.LogStd.Defined() {
		head.LogStd = p.LogStd.Floats()
	}
	return p.Net.Layers(), head
}

// Target returns a copy owned by s.
func (p *Policy) Target(s *torch.Scope) *Policy {
	target := &Policy{Net: p.Net.Clone(s), Head: p.Head}
	if p.LogStd.Defined() {
		target.LogStd.Tensor = s.Variable(p.LogStd.Tensor)
	}
	return target
}

func (p *Policy) parts() nn.Group {
	parts := nn.Group{"": p.Net}
	if p.LogStd.Defined() {
		parts["log_std"] = p.LogStd
	}
	return parts
}

// State implements [nn.Stateful].
func (p *Policy) State() nn.StateDict { return p.parts().State() }

// Parameters implements [nn.Module].
func (p *Policy) Parameters() []torch.Tensor { return p.parts().Parameters() }
