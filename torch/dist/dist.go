// Package dist holds the distributions that policies draw their actions from.
//
// The last axis of a tensor is one event, such as the values of one action: LogProb and Entropy
// sum over it. Samples come from a generator that is passed in, and those of the continuous
// distributions are reparameterised, so gradients flow through them.
package dist

import (
	"math"

	"github.com/forage-rl/forage/torch"
)

// halfLogTwoPi is the logarithm of the standard normal's normaliser.
var halfLogTwoPi = math.Log(2*math.Pi) / 2

// Normal is a Gaussian with independent values. LogStd has the shape of Mean, or of its last axis.
type Normal struct{ Mean, LogStd torch.Tensor }

// Sample draws an event for each row of Mean.
func (d Normal) Sample(g *torch.Generator) torch.Tensor {
	return d.Mean.AddProduct(1, d.LogStd.Exp(), g.Normal(d.Mean.Shape()...))
}

// LogProb returns the log density of each event in x.
func (d Normal) LogProb(x torch.Tensor) torch.Tensor {
	return logProbOfNoise(x.Sub(d.Mean).Div(d.LogStd.Exp()), d.LogStd)
}

// logProbOfNoise is the log density at z deviations from the mean.
func logProbOfNoise(z, logStd torch.Tensor) torch.Tensor {
	return logStd.Plus(halfLogTwoPi).Neg().AddProduct(-0.5, z, z).Sum(-1)
}

// Entropy returns the entropy for each row of Mean.
func (d Normal) Entropy() torch.Tensor {
	return d.LogStd.Plus(0.5 + halfLogTwoPi).Expand(d.Mean.Shape()...).Sum(-1)
}

// KL returns the divergence of d from another Gaussian, for each row. It is also that of their [TanhNormal]s.
func (d Normal) KL(from Normal) torch.Tensor {
	logRatio, gap := d.LogStd.Sub(from.LogStd), d.Mean.Sub(from.Mean).Div(from.LogStd.Exp())
	return logRatio.Times(2).Exp().Add(gap.Square()).Plus(-1).Times(0.5).Sub(logRatio).Sum(-1)
}

// TanhNormal is the tanh of a [Normal], as in soft actor-critic (arXiv:1801.01290, appendix C).
type TanhNormal Normal

// Sample draws an event for each row of Mean, and gives its log density.
func (d TanhNormal) Sample(g *torch.Generator) (x, logProb torch.Tensor) {
	z := g.Normal(d.Mean.Shape()...)
	u := d.Mean.AddProduct(1, d.LogStd.Exp(), z)
	return u.Tanh(), logProbOfNoise(z, d.LogStd).Sub(logSlope(u))
}

// LogProb returns the log density of each event in x. Values of ±1, where the density has no
// finite logarithm, are moved inward by 1e-5.
func (d TanhNormal) LogProb(x torch.Tensor) torch.Tensor {
	const limit = 1 - 1e-5
	return d.LogProbOfRaw(x.Clamp(-limit, limit).Atanh())
}

// LogProbOfRaw returns the log density of the events tanh(u).
func (d TanhNormal) LogProbOfRaw(u torch.Tensor) torch.Tensor {
	return Normal(d).LogProb(u).Sub(logSlope(u))
}

// logSlope is Σ log(1 - tanh² u), in a form that stays finite where tanh u rounds to 1.
func logSlope(u torch.Tensor) torch.Tensor {
	return u.Add(u.Times(-2).Softplus()).Plus(-math.Ln2).Sum(-1).Times(-2)
}

// Categorical is a choice along the last axis, with probabilities softmax(Logits). Its events are int64 indices.
type Categorical struct{ Logits torch.Tensor }

// Sample draws an index for each row. It takes the largest logit after adding Gumbel noise, which
// a captured step can do, unlike ATen's multinomial with its checks on the host.
func (d Categorical) Sample(g *torch.Generator) torch.Tensor {
	gumbel := g.Uniform(1e-20, 1, d.Logits.Shape()...).Log().Neg().Log().Neg()
	return d.Logits.Add(gumbel).ArgMax(-1)
}

// LogProb returns the log probability of each index.
func (d Categorical) LogProb(index torch.Tensor) torch.Tensor {
	return d.Logits.LogSoftmax(-1).Pick(index)
}

// Entropy returns the entropy of each row. A choice with a logit of -Inf adds nothing.
func (d Categorical) Entropy() torch.Tensor {
	logP := d.Logits.LogSoftmax(-1).AtLeast(-math.MaxFloat32)
	return logP.Exp().Mul(logP).Sum(-1).Neg()
}
