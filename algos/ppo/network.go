package ppo

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/algos/rollout"
	"github.com/forage-rl/forage/algos/running"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/dist"
	"github.com/forage-rl/forage/torch/nn"
)

// network is the actor's or the critic's, with the normaliser of its inputs.
type network struct {
	net    *actor.Network
	inputs int

	moments *running.Moments
	follows bool // the moments follow the rollouts
	clip    float64

	start torch.Tensor // [R,S]: the recurrent state when the present rollout began
}

func (c *Config) newNetwork(s *torch.Scope, run *agent.Setup, inputs int, layers []policy.Layer) *network {
	const minVariance = 1e-8
	n := &network{net: actor.NewNetwork(s, inputs, layers), inputs: inputs, moments: running.New(s, minVariance, inputs)}
	if run.NormalizeObservations {
		n.follows, n.clip = true, c.ObservationClip
	}
	n.start = s.Zeros(run.Rows(), n.net.StateSize())
	return n
}

func (c *Config) newCritic(s *torch.Scope, run *agent.Setup) *network {
	inputs, hidden := rollout.View(c.CriticInput).Size(run.Task), c.CriticHidden
	if len(hidden) == 0 {
		hidden = c.Hidden
	}
	return c.newNetwork(s, run, inputs, c.freshLayers(s, run.Weights, inputs, hidden, 1, 1))
}

// freshLayers draws a network's first weights. Biases start at zero.
func (c *Config) freshLayers(s *torch.Scope, g *torch.Generator, width int, hidden []int, outputs int, headGain float64) (layers []policy.Layer) {
	draw := func(gain float64, rows, columns int) (weights []float32) {
		s.With(func(*torch.Scope) {
			if bound := gain / math.Sqrt(float64(columns)); c.Orthogonal {
				weights = nn.Orthogonal(g, gain, rows, columns).Floats()
			} else {
				weights = g.Uniform(-bound, bound, rows, columns).Floats()
			}
		})
		return weights
	}
	hiddenGain := 1.0
	if c.Orthogonal {
		hiddenGain = math.Sqrt2
	}
	for _, out := range hidden {
		layers = append(layers, policy.Layer{Kind: policy.Linear, In: width, Out: out, Weight: draw(hiddenGain, out, width)}, policy.Layer{Kind: policy.Kind(c.Activation)})
		if width = out; c.LayerNorm {
			layers = append(layers, policy.Layer{Kind: policy.LayerNorm, Epsilon: 1e-5})
		}
	}
	if gates, size := map[string]int{"gru": 3, "lstm": 4}[c.Recurrent], c.RecurrentSize; gates > 0 {
		layers = append(layers, policy.Layer{Kind: policy.Kind(c.Recurrent), In: width, Out: size, Weight: draw(1, gates*size, width), StateWeight: draw(1, gates*size, size)})
		width = size
	}
	return append(layers, policy.Layer{Kind: policy.Linear, In: width, Out: outputs, Weight: draw(headGain, outputs, width)})
}

func (n *network) absorb(x, weight torch.Tensor) {
	if n.follows {
		n.moments.Absorb(x, weight)
	}
}

func (n *network) standardize(x torch.Tensor) torch.Tensor {
	if x = n.moments.Normalize(x); n.clip > 0 {
		return x.Clamp(-n.clip, n.clip)
	}
	return x
}

// replay runs the network through a whole rollout. A recurrent one also returns its state after each
// sample, writes that before each to the column, and moves its start on to the next rollout.
func (n *network) replay(x, keep, column torch.Tensor) (outputs, states torch.Tensor) {
	rows, samples := n.start.Shape()[0], keep.Len()
	outputs, states = n.net.Eval(n.standardize(x), actor.Memory{State: n.start, Keep: keep.Reshape(-1, rows)})
	if states.Defined() {
		column.Set(torch.Cat(0, n.start, states.Narrow(0, 0, samples-rows)))
		n.start.Set(states.Narrow(0, samples-rows, rows))
	}
	return outputs, states
}

// lookAhead takes one more step from each of the states.
func (n *network) lookAhead(x, states torch.Tensor) torch.Tensor {
	outputs, _ := n.net.Eval(n.standardize(x), actor.Memory{State: states, Keep: x.Scope().Full(1, 1, x.Shape()[0])})
	return outputs
}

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
		var layers []policy.Layer
		if layers, p.head, err = actor.Adopt(run.Init, space, p.head); err != nil {
			return nil, fmt.Errorf("init: %w", err)
		}
		if !space.Discrete() && !run.Init.Stochastic() {
			p.head.LogStd = fresh
		}
		// A file does not say how many samples its normaliser has seen, so that stays as it is.
		given := run.Transform.Observations
		p.network = c.newNetwork(s, run, run.ObsSize, layers)
		if p.follows, p.clip = false, float64(given.Clip); given.Shift != nil {
			s.With(func(s *torch.Scope) {
				p.moments.Shift.Set(s.Floats(given.Shift))
				p.moments.Scale.Set(s.Floats(given.Scale))
			})
		}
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

func (p *policyNet) normalizer() policy.Normalizer {
	return policy.Normalizer{Shift: p.moments.Shift.Floats(), Scale: p.moments.Scale.Floats(), Clip: float32(p.clip)}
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
		outputs = outputs.Scope().Op("where.ScalarOther", mask, outputs, forbidden)
	}
	return dist.Categorical{Logits: outputs}
}

// atStart returns the policy at observations that each begin an episode.
func (p *policyNet) atStart(obs torch.Tensor) actor.Distribution {
	s, rows := obs.Scope(), obs.Shape()[0]
	blank := func(shape ...int) torch.Tensor { return s.Op("new_zeros", obs, shape) }
	outputs, _ := p.net.Eval(obs, actor.Memory{State: blank(rows, p.net.StateSize()), Keep: blank(1, rows)})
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
