package loss

import "github.com/forage-rl/forage/torch"

// Surrogate returns min(ρ A, clip(ρ, 1 - ε, 1 + ε) A) for each probability ratio ρ and advantage A,
// all [B]: what PPO maximises (arXiv:1707.06347, equation 7). No gradient may flow through A.
func Surrogate(ratio, advantage torch.Tensor, epsilon float64) torch.Tensor {
	torch.SameShape("Surrogate", ratio, advantage)
	// The clipped term is the smaller only where it has reached its best, A + ε|A|.
	return ratio.Mul(advantage).Cap(advantage.AddScaled(epsilon, advantage.Abs()))
}

// Errors returns each (x - y)² or, if delta is positive, Huber's loss: (x - y)² / 2 up to an error of
// delta, and linear beyond.
func Errors(x, y torch.Tensor, delta float64) torch.Tensor {
	torch.SameShape("Errors", x, y)
	if delta > 0 {
		return x.Huber(y, delta, torch.Each)
	}
	return x.SquaredError(y, torch.Each)
}

// Bounds returns Σ max(|μ| - 1, 0)² over the last axis, which keeps a Gaussian's means from drifting
// to where all its actions are clipped.
func Bounds(mean torch.Tensor) torch.Tensor {
	return mean.SoftShrink(1).Square().Sum(-1)
}
