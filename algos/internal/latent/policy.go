// Package latent holds what both phases of SkiMo share: a policy over encoded states that may have
// two levels, the model that imagines such states, and their optimiser.
package latent

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/internal/layers"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
	"github.com/forage-rl/forage/torch/nn"
)

// Shape is the size of the networks.
type Shape struct {
	Hidden     []int
	LatentSize int
}

// NewMLP returns an ELU network with orthogonal weights, owned by s.
func NewMLP(s *torch.Scope, g *torch.Generator, inputs int, hidden []int, outputs int) *nn.MLP {
	net := nn.NewMLP(s, g, nn.MLPConfig{Inputs: inputs, Hidden: hidden, Outputs: outputs, Activation: nn.ELU})
	actor.Orthogonal(1, 1).Apply(s, net, g)
	return net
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
	Encoder, Prior  *nn.MLP // E, and p(z | h), which becomes the task's policy π
	LowEncoder, Low *nn.MLP // E_low and π_low
	Horizon         int     // H, the steps in a skill
}

// NewPolicy returns a fresh policy, owned by s. With a skill size of 0 it has one level.
func (c Shape) NewPolicy(s *torch.Scope, run *agent.Setup, skillSize, horizon int) (*Policy, error) {
	if len(c.Hidden) == 0 {
		return nil, errors.New("hidden needs at least one layer")
	}
	g, actionSize := run.Weights, run.Transform.Actions.Size()
	p := &Policy{Horizon: horizon, Encoder: NewMLP(s, g, run.ObsSize, c.Hidden[:1], c.LatentSize)}
	if p.Prior = NewMLP(s, g, c.LatentSize, c.Hidden, 2*cmp.Or(skillSize, actionSize)); skillSize > 0 {
		p.LowEncoder, p.Low = NewMLP(s, g, run.ObsSize, c.Hidden[:1], c.LatentSize), NewMLP(s, g, c.LatentSize+skillSize, c.Hidden, actionSize)
	}
	return p, nil
}

// encoderLayers is the length of a state encoder in a policy file: linear, ELU and linear.
const encoderLayers = 3

// PolicyFrom is the reverse of [Policy.Describe] and [Policy.Skills].
func PolicyFrom(s *torch.Scope, from *policy.Policy) (*Policy, error) {
	p, upper, fits := &Policy{Horizon: 1}, from, true
	unused := s.HostGenerator(0) // the weights that it draws are overwritten
	split := func(all []policy.Layer, between int) (encoder, rest *nn.MLP) {
		if fits = fits && len(all) >= encoderLayers+between+3; fits {
			var errEncoder, errRest error
			encoder, errEncoder = layers.MLP(s, unused, all[:encoderLayers])
			rest, errRest = layers.MLP(s, unused, all[encoderLayers+between:])
			fits = errEncoder == nil && errRest == nil
		}
		return encoder, rest
	}
	if from.Skills != nil {
		upper, p.Horizon = from.Chooser(), from.Skills.Steps
		p.LowEncoder, p.Low = split(from.Layers, 1)
	}
	if p.Encoder, p.Prior = split(upper.Layers, 0); !fits || !upper.Head.LogStdOutput {
		return nil, errors.New("init: the policy is not one of skills, skimo or tdmpc")
	}
	return p, nil
}

// Shape returns the sizes of its networks.
func (p *Policy) Shape() Shape { return Shape{p.Prior.Config().Hidden, p.Encoder.Config().Outputs} }

// SkillSize returns Z.
func (p *Policy) SkillSize() int { return p.Prior.Config().Outputs / 2 }

// NewDynamics returns a fresh D, which maps an encoded state and a skill to the state after that skill.
func (p *Policy) NewDynamics(s *torch.Scope, g *torch.Generator) *nn.MLP {
	shape := p.Shape()
	return NewMLP(s, g, shape.LatentSize+p.SkillSize(), shape.Hidden, shape.LatentSize)
}

// At returns the distribution of skills at encoded states, before its tanh.
func (p *Policy) At(h torch.Tensor) dist.Normal { return Gaussian(p.Prior.Forward(h)) }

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
	return p.perform(obs, Gaussian(p.Prior.Eval(p.Encoder.Eval(obs))).Mean.Tanh())
}

// Explore implements [agent.Actor].
func (p *Policy) Explore(obs torch.Tensor, g *torch.Generator) torch.Tensor {
	return p.perform(obs, Gaussian(p.Prior.Eval(p.Encoder.Eval(obs))).Sample(g).Tanh())
}

func (p *Policy) perform(obs, skill torch.Tensor) torch.Tensor {
	if p.Low == nil {
		return skill
	}
	return p.Low.Eval(p.LowEncoder.Eval(obs), skill).Tanh()
}

func (p *Policy) upper() []policy.Layer {
	return append(layers.Of(p.Encoder), layers.Of(p.Prior)...)
}

// Describe implements [agent.Actor].
func (p *Policy) Describe() ([]policy.Layer, policy.Head) {
	if p.Low == nil {
		return p.upper(), squashed
	}
	join := policy.Layer{Kind: policy.JoinSkill, In: p.LowEncoder.Config().Outputs, Out: p.Low.Config().Inputs}
	return slices.Concat(layers.Of(p.LowEncoder), []policy.Layer{join}, layers.Of(p.Low)), actor.Deterministic()
}

// Skills implements [agent.TwoLevel].
func (p *Policy) Skills() *policy.Skills {
	if p.Low == nil {
		return nil
	}
	return &policy.Skills{Size: p.SkillSize(), Steps: p.Horizon, Layers: p.upper(), Head: squashed}
}

// Decays returns ρ^i for the N skills of a window, as [N,1], owned by s.
func Decays(s *torch.Scope, window int, decay float64) torch.Tensor {
	weights := make([]float32, window)
	for i := range weights {
		weights[i] = float32(math.Pow(decay, float64(i)))
	}
	return s.Floats(weights, window, 1)
}

// Imagine returns ĥ_0 to ĥ_N, [N+1,B,S], from a first state, [B,S], and N skills, [N,B,Z].
func Imagine(dynamics *nn.MLP, first, skills torch.Tensor) torch.Tensor {
	states := []torch.Tensor{first}
	for _, z := range skills.Unbind(0) {
		states = append(states, dynamics.Forward(states[len(states)-1], z))
	}
	return torch.Stack(0, first, states[1:]...)
}

// Rows joins all the axes but the last, for a network.
func Rows(t torch.Tensor) torch.Tensor {
	shape := t.Shape()
	return t.Reshape(-1, shape[len(shape)-1])
}
