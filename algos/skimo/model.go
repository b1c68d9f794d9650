package skimo

import (
	"github.com/forage-rl/forage/algos/internal/latent"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// scorer gives a number for a state and a skill, from each of its members: R has one, and Q two.
// Its first layer ends in LayerNorm and tanh, and the others are like the policy's.
type scorer struct {
	first, rest  *nn.MLP
	gain, offset nn.Parameter
}

func newScorer(s *torch.Scope, g *torch.Generator, p *latent.Policy, members, stateSize int) *scorer {
	const lastGain = 0.01
	hidden := p.Shape().Hidden
	rest := p.Like(hidden[0], hidden[1:], 0)
	rest.Members = members
	c := &scorer{
		first: nn.NewMLP(s, g, nn.MLPConfig{Members: members, Inputs: stateSize + p.SkillSize(), Outputs: hidden[0]}),
		rest:  nn.NewMLP(s, g, rest),
		gain:  nn.NewParameter(s, 1, members, 1, hidden[0]), offset: nn.NewParameter(s, 0, members, 1, hidden[0]),
	}
	network.Orthogonal(1, 1).Apply(s, c.first, g)
	network.Orthogonal(1, lastGain).Apply(s, c.rest, g)
	return c
}

// forward maps rows to [members,B].
func (c *scorer) forward(h, z torch.Tensor) torch.Tensor {
	x := c.first.Forward(h, z)
	x = x.LayerNorm(torch.Tensor{}, torch.Tensor{}, nn.LayerNormEpsilon)
	return c.rest.Forward(c.offset.AddProduct(1, x, c.gain.Tensor).Tanh())
}

func (c *scorer) parts() nn.Group {
	return nn.Group{"first": c.first, "rest": c.rest, "gain": c.gain, "offset": c.offset}
}

func (c *scorer) clone(s *torch.Scope) *scorer {
	return &scorer{c.first.Clone(s), c.rest.Clone(s), nn.Parameter{Tensor: s.Variable(c.gain.Tensor)}, nn.Parameter{Tensor: s.Variable(c.offset.Tensor)}}
}

// pairs are the states of some windows, imagined and then encoded, each with its skill, so that one call scores both.
type pairs struct {
	states, skills torch.Tensor // [2·N·B,·]
	window, batch  int
}

func pair(imagined, encoded, skills torch.Tensor) pairs {
	shape := skills.Shape()
	return pairs{latent.Rows(torch.Cat(0, imagined, encoded)), latent.Rows(torch.Cat(0, skills, skills)), shape[0], shape[1]}
}

// squaredErrors are a scorer's at ĥ and at h, summed over its members: [N,B].
type squaredErrors struct{ imagined, encoded torch.Tensor }

func (p pairs) errors(c *scorer, want torch.Tensor) squaredErrors {
	scores := c.forward(p.states, p.skills).Reshape(-1, 2, p.window, p.batch)
	both := scores.Sub(want.Reshape(p.window, p.batch)).Square().Sum(0)
	return squaredErrors{imagined: both.Select(0, 0), encoded: both.Select(0, 1)}
}

// model is what a planner needs: E and π, D, R and Q.
type model struct {
	*latent.Policy
	dynamics       *nn.MLP
	reward, critic *scorer
}

func newModel(s *torch.Scope, g *torch.Generator, p *latent.Policy) model {
	size := p.Shape().LatentSize
	return model{Policy: p, dynamics: p.NewDynamics(s, g), reward: newScorer(s, g, p, 1, size), critic: newScorer(s, g, p, 2, size)}
}

func (m model) parts() nn.Group {
	return nn.Group{"dynamics": m.dynamics, "reward": m.reward.parts(), "critic": m.critic.parts()}
}

// sample draws from π at encoded states.
func (m model) sample(h torch.Tensor, g *torch.Generator) torch.Tensor {
	return m.At(h).Sample(g).Tanh()
}
