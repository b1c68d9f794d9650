// Package running keeps the mean and variance of a stream, to standardise observations and values
// whose scale is not known in advance.
//
// Only [Moments.Absorb] changes the statistics, so acting and evaluating never do. They are tensors,
// which a checkpoint holds and a captured step sees change.
package running

import (
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Moments describes all the samples absorbed so far. Before the first, it standardises nothing.
type Moments struct {
	// Shift and Scale are the mean and the deviation, in float32.
	Shift, Scale torch.Tensor

	count, mean, variance torch.Tensor // in float64, where a batch still counts after a billion samples
	minVariance           float64
}

// New returns the moments, owned by s, of samples with a shape; with none, of single numbers. Scale
// is at least the root of minVariance, which must be positive.
func New(s *torch.Scope, minVariance float64, shape ...int) *Moments {
	zeros := func(shape ...int) torch.Tensor {
		return s.Make(func(s *torch.Scope) torch.Tensor { return s.Zeros(shape...).To(torch.Float64) })
	}
	return &Moments{
		Shift: s.Zeros(shape...), Scale: s.Full(1, shape...),
		count: zeros(), mean: zeros(shape...), variance: zeros(shape...), minVariance: minVariance,
	}
}

// Absorb takes in a batch with a sample in each row. The weights, [B], say how often each counts,
// and may not all be zero. It merges two sets of moments as Chan, Golub and LeVeque do.
// With [torch.Peers], every process takes in the batches of all.
func (m *Moments) Absorb(batch, weights torch.Tensor) {
	mean, variance := Of(batch.To(torch.Float64), weights.To(torch.Float64))
	torch.SameShape("Absorb", m.mean, mean)
	added := weights.To(torch.Float64).Sum()
	if batch.Scope().PeerCount() > 1 {
		all := added.SumOverPeers()
		share := added.Div(all)
		pooled := mean.Mul(share).SumOverPeers()
		added, mean, variance = all, pooled, variance.Add(mean.Sub(pooled).Square()).Mul(share).SumOverPeers()
	}
	m.count.Set(m.count.Add(added))
	share, gap := added.Div(m.count), mean.Sub(m.mean)
	m.mean.Set(m.mean.AddProduct(1, share, gap))
	m.variance.Set(m.variance.AddProduct(1, share, gap.Square()).Mul(share.Neg().Plus(1)).AddProduct(1, share, variance))

	m.Shift.Set(m.mean)
	m.Scale.Set(m.variance.AtLeast(m.minVariance).Sqrt())
}

// Of returns the weighted mean and population variance of one batch's rows, [B] or [B,K].
func Of(batch, weights torch.Tensor) (mean, variance torch.Tensor) {
	shares := weights.Div(weights.Sum())
	mean = shares.MatMul(batch)
	return mean, shares.MatMul(batch.Sub(mean).Square())
}

// Normalize returns (x - mean) / deviation.
func (m *Moments) Normalize(x torch.Tensor) torch.Tensor { return x.Sub(m.Shift).Div(m.Scale) }

// Denormalize undoes [Moments.Normalize].
func (m *Moments) Denormalize(x torch.Tensor) torch.Tensor { return m.Shift.AddProduct(1, x, m.Scale) }

// State implements [nn.Stateful].
func (m *Moments) State() nn.StateDict {
	return nn.StateDict{"shift": m.Shift, "scale": m.Scale, "count": m.count, "mean": m.mean, "variance": m.variance}
}

// Normalizer standardises observations by running moments, as a policy file then will.
type Normalizer struct {
	*Moments
	// Clip, unless 0, limits the standardised values.
	Clip float64
}

// Apply standardises and clips.
func (n Normalizer) Apply(obs torch.Tensor) torch.Tensor {
	if obs = n.Normalize(obs); n.Clip > 0 {
		return obs.Clamp(-n.Clip, n.Clip)
	}
	return obs
}

// Describe returns a copy, for a policy file.
func (n Normalizer) Describe() policy.Normalizer {
	return policy.Normalizer{Shift: n.Shift.Floats(), Scale: n.Scale.Floats(), Clip: float32(n.Clip)}
}

// Adopt is the reverse. A file does not say how many samples it has seen, so nothing should be absorbed afterwards.
func (n *Normalizer) Adopt(s *torch.Scope, from policy.Normalizer) {
	if n.Clip = float64(from.Clip); from.Shift != nil {
		s.With(func(s *torch.Scope) {
			n.Shift.Set(s.Floats(from.Shift))
			n.Scale.Set(s.Floats(from.Scale))
		})
	}
}
