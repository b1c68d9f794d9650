package loss

import "github.com/forage-rl/forage/torch"

// Surrogate returns min(ρ A, clip(ρ, 1 - ε, 1 + ε) A) for each probability ratio ρ and advantage A,
// all [B]: what PPO maximises (arXiv:1707.06347, equation 7). No gradient may flow through A.
func Surrogate(ratio, advantage torch.Tensor, epsilon float64) torch.Tensor {
	torch.SameShape("Surrogate", ratio, advantage)
	// The clipped term is the smaller only where it has reached its best, A + ε|A|.
	return ratio.Scope().Op("clamp_max.Tensor", ratio.Mul(advantage), advantage.AddScaled(epsilon, advantage.Abs()))
}

// Errors returns each (x - y)² or, if delta is positive, Huber's loss: (x - y)² / 2 up to an error of
// delta, and linear beyond.
func Errors(x, y torch.Tensor, delta float64) torch.Tensor {
	const unreduced = 0
	torch.SameShape("Errors", x, y)
	if delta > 0 {
		return x.Scope().Op("huber_loss", x, y, unreduced, delta)
	}
	return x.Scope().Op("mse_loss", x, y, unreduced)
}

// Bounds returns Σ max(|μ| - 1, 0)² over the last axis, which keeps a Gaussian's means from drifting
// to where all its actions are clipped.
func Bounds(mean torch.Tensor) torch.Tensor {
	return mean.Scope().Op("softshrink", mean, 1.0).Square().Sum(-1)
}
