package ppo

import (
	"math"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/layers"
	"github.com/forage-rl/forage/algos/internal/rollout"
	"github.com/forage-rl/forage/algos/internal/running"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// network is the actor's or the critic's, with the normaliser of its inputs.
type network struct {
	net    *layers.Network
	inputs int

	moments running.Normalizer
	follows bool // the moments follow the rollouts

	start torch.Tensor // [R,S]: the recurrent state when the present rollout began
}

func (c *Config) newNetwork(s *torch.Scope, run *agent.Setup, inputs int, from []policy.Layer) *network {
	const minVariance = 1e-8
	n := &network{net: layers.NewNetwork(s, inputs, from), inputs: inputs, moments: running.Normalizer{Moments: running.New(s, minVariance, inputs)}}
	if run.NormalizeObservations {
		n.follows, n.moments.Clip = true, c.ObservationClip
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
func (c *Config) freshLayers(s *torch.Scope, g *torch.Generator, width int, hidden []int, outputs int, headGain float64) (all []policy.Layer) {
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
		all = append(all, policy.Layer{Kind: policy.Linear, In: width, Out: out, Weight: draw(hiddenGain, out, width)}, policy.Layer{Kind: policy.Kind(c.Activation)})
		if width = out; c.LayerNorm {
			all = append(all, policy.Layer{Kind: policy.LayerNorm, Epsilon: 1e-5})
		}
	}
	if gates, size := map[string]int{"gru": 3, "lstm": 4}[c.Recurrent], c.RecurrentSize; gates > 0 {
		all = append(all, policy.Layer{Kind: policy.Kind(c.Recurrent), In: width, Out: size, Weight: draw(1, gates*size, width), StateWeight: draw(1, gates*size, size)})
		width = size
	}
	return append(all, policy.Layer{Kind: policy.Linear, In: width, Out: outputs, Weight: draw(headGain, outputs, width)})
}

func (n *network) absorb(x, weight torch.Tensor) {
	if n.follows {
		n.moments.Absorb(x, weight)
	}
}

// replay runs the network through a whole rollout. A recurrent one also returns its state after each
// sample, writes that before each to the column, and moves its start on to the next rollout.
func (n *network) replay(x, keep, column torch.Tensor) (outputs, states torch.Tensor) {
	rows, samples := n.start.Shape()[0], keep.Len()
	outputs, states = n.net.Eval(n.moments.Apply(x), layers.Memory{State: n.start, Keep: keep.Reshape(-1, rows)})
	if states.Defined() {
		column.Set(torch.Cat(0, n.start, states.Narrow(0, 0, samples-rows)))
		n.start.Set(states.Narrow(0, samples-rows, rows))
	}
	return outputs, states
}

// lookAhead takes one more step from each of the states.
func (n *network) lookAhead(x, states torch.Tensor) torch.Tensor {
	outputs, _ := n.net.Eval(n.moments.Apply(x), layers.Memory{State: states, Keep: x.Scope().Full(1, 1, x.Shape()[0])})
	return outputs
}
