// Package latent holds what both phases of SkiMo share: a policy over encoded states that may have
// two levels, the model that imagines such states, and their optimiser.
package latent

import (
	"cmp"
	"errors"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
	"github.com/forage-rl/forage/torch/nn"
)

// Both phases move their targets in every TargetEvery-th update, and count no divergence as more than MaxKL.
const (
	TargetEvery = 2
	MaxKL       = 100
)

// Shape is the size of the networks.
type Shape struct {
	Hidden     []int
	LatentSize int
}

var squashed = policy.Head{Output: policy.TanhRescale, LogStdOutput: true, MeanLimit: 5, MinLogStd: -10, MaxLogStd: 2}

// Gaussian reads a last layer as the distribution of a skill, before its tanh.
func Gaussian(outputs torch.Tensor) dist.Normal {
	return actor.NewDistribution(&squashed, outputs, torch.Tensor{}).Normal()
}

// Standard returns N(0, I), for skills of a size.
func Standard(s *torch.Scope, size int) dist.Normal {
	return dist.Normal{Mean: s.Zeros(size), LogStd: s.Zeros(size)}
}

// Policy chooses a skill from an encoded state, and carries it out. Without a lower level, a skill is an action.
type Policy struct {
	Encoder, LowEncoder *network.Network // E and E_low
	Prior, Low          *actor.Policy    // p(z | h), which becomes the task's policy π; and π_low
	ObsSize             int
	Horizon             int // H, the steps in a skill

	prior nn.MLPConfig // its shape, whose kind of hidden layers all further networks have
}

// NewPolicy returns a fresh policy, owned by s. With a skill size of 0 it has one level.
func (c Shape) NewPolicy(s *torch.Scope, run *agent.Setup, skillSize, horizon int) (*Policy, error) {
	if len(c.Hidden) == 0 {
		return nil, errors.New("hidden needs at least one layer")
	}
	actionSize := run.Transform.Actions.Size()
	p := &Policy{ObsSize: run.ObsSize, Horizon: horizon, prior: network.Shape(run, c.LatentSize, c.Hidden, 2*cmp.Or(skillSize, actionSize))}
	fresh := func(inputs int, hidden []int, outputs int) *network.Network {
		return network.FromMLP(p.NewMLP(s, run.Weights, inputs, hidden, outputs))
	}
	p.Encoder = fresh(run.ObsSize, c.Hidden[:1], c.LatentSize)
	p.Prior = actor.NewPolicy(s, fresh(c.LatentSize, c.Hidden, p.prior.Outputs), squashed)
	if skillSize > 0 {
		p.LowEncoder = fresh(run.ObsSize, c.Hidden[:1], c.LatentSize)
		p.Low = actor.NewPolicy(s, fresh(c.LatentSize+skillSize, c.Hidden, actionSize), actor.Deterministic())
	}
	return p, network.Check(run, c.Hidden)
}

var errForeign = errors.New("init: the policy is not one of skills, skimo or tdmpc")

// PolicyFrom is the reverse of [Policy.Describe] and [Policy.Skills]. Dropout may be nil.
func PolicyFrom(s *torch.Scope, from *policy.Policy, dropout *nn.Dropout) (_ *Policy, err error) {
	p, upper := &Policy{ObsSize: from.Observation.Size, Horizon: 1}, from
	if from.Skills != nil {
		upper, p.Horizon = from.Chooser(), from.Skills.Steps
		if p.LowEncoder, p.Low, _, err = level(s, from.Layers, actor.Deterministic(), dropout); err != nil {
			return nil, err
		}
	}
	if !upper.Head.LogStdOutput {
		return nil, errForeign
	}
	p.Encoder, p.Prior, p.prior, err = level(s, upper.Layers, squashed, dropout)
	return p, err
}

// level reads one of a policy's two: a state encoder, which ends at the second linear layer, and then an MLP, whose shape it returns too.
func level(s *torch.Scope, layers []policy.Layer, head policy.Head, dropout *nn.Dropout) (*network.Network, *actor.Policy, nn.MLPConfig, error) {
	length := 2 + slices.IndexFunc(layers[1:], func(l policy.Layer) bool { return l.Kind == policy.Linear })
	rest := slices.DeleteFunc(slices.Clone(layers[length:]), func(l policy.Layer) bool { return l.Kind == policy.JoinSkill })
	first, isEncoder := network.ShapeOf(layers[:length])
	shape, isMLP := network.ShapeOf(rest)
	if !isEncoder || !isMLP || len(shape.Hidden) == 0 {
		return nil, nil, shape, errForeign
	}
	shape.Dropout = dropout
	encoder, errEncoder := network.FromLayers(s, first.Inputs, layers[:length], dropout)
	net, errNet := network.FromLayers(s, shape.Inputs, rest, dropout)
	return encoder, actor.NewPolicy(s, net, head), shape, errors.Join(errEncoder, errNet)
}

// Shape returns the sizes of its networks.
func (p *Policy) Shape() Shape { return Shape{Hidden: p.prior.Hidden, LatentSize: p.prior.Inputs} }

// SkillSize returns Z.
func (p *Policy) SkillSize() int { return p.prior.Outputs / 2 }

// Like returns the shape of an MLP with these sizes, and the policy's own kind of hidden layers.
func (p *Policy) Like(inputs int, hidden []int, outputs int) nn.MLPConfig {
	shape := p.prior
	shape.Inputs, shape.Hidden, shape.Outputs = inputs, hidden, outputs
	return shape
}

// NewMLP returns such an MLP with orthogonal weights, owned by s.
func (p *Policy) NewMLP(s *torch.Scope, g *torch.Generator, inputs int, hidden []int, outputs int) *nn.MLP {
	net := nn.NewMLP(s, g, p.Like(inputs, hidden, outputs))
	network.Orthogonal(1, 1).Apply(s, net, g)
	return net
}

// NewDynamics returns a fresh D, which maps an encoded state and a skill to the state after that skill.
func (p *Policy) NewDynamics(s *torch.Scope, g *torch.Generator) *nn.MLP {
	shape := p.Shape()
	return p.NewMLP(s, g, shape.LatentSize+p.SkillSize(), shape.Hidden, shape.LatentSize)
}

// At returns the distribution of skills at encoded states, before its tanh.
func (p *Policy) At(h torch.Tensor) dist.Normal { return p.Prior.Forward(h).Normal() }

// Perform returns the actions that carry out skills at states that E_low has encoded.
func (p *Policy) Perform(e, skills torch.Tensor) torch.Tensor {
	return p.Low.Read(p.Low.Net.Forward(e, skills)).Mode()
}

// Parts returns the networks by name.
func (p *Policy) Parts() nn.Group {
	parts := nn.Group{"encoder": p.Encoder, "prior": p.Prior}
	if p.Low != nil {
		parts["low_encoder"], parts["low"] = p.LowEncoder, p.Low
	}
	return parts
}

// Act implements [agent.Actor]: the first action of the likeliest skill.
func (p *Policy) Act(obs torch.Tensor) torch.Tensor {
	return p.firstAction(obs, p.Prior.Act(p.Encoder.Eval(obs)))
}

// Explore implements [agent.Actor].
func (p *Policy) Explore(obs torch.Tensor, g *torch.Generator) torch.Tensor {
	return p.firstAction(obs, p.Prior.Explore(p.Encoder.Eval(obs), g))
}

func (p *Policy) firstAction(obs, skill torch.Tensor) (action torch.Tensor) {
	if p.Low == nil {
		return skill
	}
	obs.Scope().NoGrad(func() { action = p.Perform(p.LowEncoder.Forward(obs), skill) })
	return action
}

func (p *Policy) upper() []policy.Layer { return append(p.Encoder.Layers(), p.Prior.Net.Layers()...) }

// Describe implements [agent.Actor].
func (p *Policy) Describe() ([]policy.Layer, policy.Head) {
	if p.Low == nil {
		return p.upper(), squashed
	}
	low, head := p.Low.Describe()
	join := policy.Layer{Kind: policy.JoinSkill, In: low[0].In - p.SkillSize(), Out: low[0].In}
	return slices.Concat(p.LowEncoder.Layers(), []policy.Layer{join}, low), head
}

// Skills implements [agent.TwoLevel].
func (p *Policy) Skills() *policy.Skills {
	if p.Low == nil {
		return nil
	}
	return &policy.Skills{Size: p.SkillSize(), Steps: p.Horizon, Layers: p.upper(), Head: squashed}
}
