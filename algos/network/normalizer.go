package network

import (
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Normalizer standardises by the mean and variance of all the samples absorbed so far. Before the first, it
// standardises nothing. Only [Normalizer.Absorb] changes the statistics, so acting and evaluating never do.
// They are tensors, which a checkpoint holds and a recorded step sees change.
type Normalizer struct {
	// Shift and Scale are the mean and the standard deviation, in float32.
	Shift, Scale torch.Tensor
	// Clip, unless 0, limits the standardised values.
	Clip float64

	count, mean, variance torch.Tensor // in float64, where a batch still counts after a billion samples
	minVariance           float64
}

// NewNormalizer returns one, owned by s, for samples with a shape; with none, for single numbers. Scale
// is at least the root of minVariance, which must be positive.
func NewNormalizer(s *torch.Scope, minVariance float64, shape ...int) *Normalizer {
	zeros := func(shape ...int) torch.Tensor {
		return s.Make(func(s *torch.Scope) torch.Tensor { return s.Zeros(shape...).To(torch.Float64) })
	}
	return &Normalizer{
		Shift: s.Zeros(shape...), Scale: s.Full(1, shape...),
		count: zeros(), mean: zeros(shape...), variance: zeros(shape...), minVariance: minVariance,
	}
}

// Absorb takes in a batch with a sample in each row. The weights, [B], say how often each counts,
// and may not all be zero. It merges two sets of moments as Chan, Golub and LeVeque do.
// With [torch.Peers], every process takes in the batches of all.
func (n *Normalizer) Absorb(batch, weights torch.Tensor) {
	mean, variance := Moments(batch.To(torch.Float64), weights.To(torch.Float64))
	torch.SameShape("Absorb", n.mean, mean)
	added := weights.To(torch.Float64).Sum()
	if batch.Scope().PeerCount() > 1 {
		all := added.SumOverPeers()
		share := added.Div(all)
		pooled := mean.Mul(share).SumOverPeers()
		added, mean, variance = all, pooled, variance.Add(mean.Sub(pooled).Square()).Mul(share).SumOverPeers()
	}
	n.count.Set(n.count.Add(added))
	share, gap := added.Div(n.count), mean.Sub(n.mean)
	n.mean.Set(n.mean.AddProduct(1, share, gap))
	n.variance.Set(n.variance.AddProduct(1, share, gap.Square()).Mul(share.Neg().Plus(1)).AddProduct(1, share, variance))

	n.Shift.Set(n.mean)
	n.Scale.Set(n.variance.AtLeast(n.minVariance).Sqrt())
}

// Moments returns the weighted mean and population variance of one batch's rows, [B] or [B,K].
func Moments(batch, weights torch.Tensor) (mean, variance torch.Tensor) {
	shares := weights.Div(weights.Sum())
	mean = shares.MatMul(batch)
	return mean, shares.MatMul(batch.Sub(mean).Square())
}

// Forget makes the next batch the first.
func (n *Normalizer) Forget() {
	n.count.Fill(0)
	n.mean.Fill(0)
	n.variance.Fill(0)
}

// Apply returns (x - Shift) / Scale, clipped.
func (n *Normalizer) Apply(x torch.Tensor) torch.Tensor {
	x = x.Sub(n.Shift).Div(n.Scale)
	if n.Clip > 0 {
		return x.Clamp(-n.Clip, n.Clip)
	}
	return x
}

// Undo is the reverse of [Normalizer.Apply], but for the clip.
func (n *Normalizer) Undo(x torch.Tensor) torch.Tensor { return n.Shift.AddProduct(1, x, n.Scale) }

// State implements [nn.Stateful].
func (n *Normalizer) State() nn.StateDict {
	return nn.StateDict{"shift": n.Shift, "scale": n.Scale, "count": n.count, "mean": n.mean, "variance": n.variance}
}

// Describe returns a copy, for a policy file.
func (n *Normalizer) Describe() policy.Normalizer {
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
