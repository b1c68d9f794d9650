// Package loss holds the small, pure losses and targets that algorithms share.
//
// In the shapes, B is the batch and E the members of an ensemble. A loss refuses shapes that would
// broadcast, such as [B] against [B,1].
package loss

import "github.com/forage-rl/forage/torch"

// TDTarget returns r + γ (1 - terminated) next, all [B]. No gradient flows through it if none flows
// through next. A time limit is not an ending, so it has no part here.
func TDTarget(reward, next, terminated torch.Tensor, discount float64) torch.Tensor {
	torch.SameShape("TDTarget", reward, next, terminated)
	return reward.AddScaled(discount, next.AddProduct(-1, terminated, next))
}

// MSE returns the mean of (x - y)² over all elements.
func MSE(x, y torch.Tensor) torch.Tensor {
	torch.SameShape("MSE", x, y)
	return x.SquaredError(y, torch.Averaged)
}

// EnsembleMSE returns each member's mean squared error from one target, summed over the members:
// q is [E,B] and target [B].
func EnsembleMSE(q, target torch.Tensor) torch.Tensor {
	shape := q.Shape()
	return MSE(q, target.Unsqueeze(0).Expand(shape[0], -1)).Times(float64(shape[0]))
}

// RelativeMean returns mean q / max(mean |q|, least), with no gradient through the divisor (TD3+BC,
// arXiv:2106.06860, equation 5). A cloning term beside it then needs no tuning to the size of q.
func RelativeMean(q torch.Tensor, least float64) torch.Tensor {
	return q.Mean().Div(q.Detach().Abs().Mean().AtLeast(least))
}

// Expectile returns |τ - 1[u < 0]| u² for each error u (IQL, arXiv:2110.06169, equation 5).
func Expectile(u torch.Tensor, tau float64) torch.Tensor {
	// The leaky ReLU multiplies negative errors by (1 - τ) / τ, and leaves the others.
	return u.Mul(u.LeakyReLU((1 - tau) / tau)).Times(tau)
}

// ExpWeight returns min(exp(β advantage), limit), the weight of an action in advantage-weighted
// regression. No gradient flows through it.
func ExpWeight(advantage torch.Tensor, beta, limit float64) torch.Tensor {
	return advantage.Detach().Times(beta).Exp().AtMost(limit)
}

// Huber returns the mean over all elements of ½ (x - y)² where they differ by less than 1, and of
// |x - y| - ½ elsewhere.
func Huber(x, y torch.Tensor) torch.Tensor {
	torch.SameShape("Huber", x, y)
	return x.Huber(y, 1, torch.Averaged)
}
