package actor

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/algos/internal/layers"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// Describe implements [agent.Actor].
func (a *Actor) Describe() ([]policy.Layer, policy.Head) {
	head := a.head
	if a.logStd.Defined() {
		head.LogStd = a.logStd.Floats()
	}
	return layers.Of(a.Net), head
}

// Adopt returns the layers and the head of a policy in a learner's units, to stand in for a fresh
// network with the wanted head. That decides only whether there is noise: a deviation that it has no
// use for is dropped, and one that the policy lacks starts at 1.
func Adopt(p *policy.Policy, space policy.ActionSpace, wanted policy.Head) ([]policy.Layer, policy.Head, error) {
	own, head := slices.Clone(p.Layers), wanted
	last := &own[len(own)-1]
	if last.Kind != policy.Linear {
		return nil, head, fmt.Errorf("its last layer is %s, but only a policy that ends in a linear one can be trained", last.Kind)
	}
	last.Weight, last.Bias = slices.Clone(last.Weight), append(make([]float32, 0, last.Out), last.Bias...)[:last.Out]
	if !space.Discrete() {
		head = p.Head
		head.LogStd = slices.Clone(head.LogStd)
		if head.Output == policy.Clip {
			toUnitActions(last, &head, space)
		}
		switch {
		case wanted.LogStd == nil && !wanted.LogStdOutput:
			head = policy.Head{Output: head.Output, MeanLimit: head.MeanLimit}
		case !p.Stochastic():
			fresh := Gaussian(space.Size())
			fresh.Output, fresh.MeanLimit, fresh.NoiseAfterTanh = head.Output, head.MeanLimit, head.Output == policy.TanhRescale
			head = fresh
		}
	}
	last.Out = outputsOf(head, space)
	// Outputs that the policy lacks start at zero: a constrained head then allows every choice.
	resize := func(values []float32, n int) []float32 { return slices.Concat(values, make([]float32, n))[:n] }
	last.Weight, last.Bias = resize(last.Weight, last.Out*last.In), resize(last.Bias, last.Out)
	return own, head, nil
}

// adopt makes the actor's network and head those of a policy.
func (a *Actor) adopt(s *torch.Scope, p *policy.Policy) error {
	own, head, err := Adopt(p, a.space, a.head)
	if a.head = head; err == nil {
		a.Net, err = layers.MLP(s, a.run.Weights, own)
	}
	return err
}

// toUnitActions rewrites a last layer that gives actions in their own units to give them in [-1, 1].
func toUnitActions(last *policy.Layer, head *policy.Head, space policy.ActionSpace) {
	head.Output = policy.RescaleClip
	middle, half := replay.Middle(space)
	for i := range middle {
		for j := range last.In {
			last.Weight[i*last.In+j] /= half[i]
		}
		last.Bias[i] = (last.Bias[i] - middle[i]) / half[i]
		logHalf := float32(math.Log(float64(half[i])))
		if head.LogStdOutput {
			last.Bias[len(middle)+i] -= logHalf
		} else if head.LogStd != nil {
			head.LogStd[i] -= logHalf
		}
	}
}
