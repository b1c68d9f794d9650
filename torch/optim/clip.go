package optim

import "github.com/forage-rl/forage/torch"

// ClipNorm scales gradients down together until their joint length is at most limit, as
// torch.nn.utils.clip_grad_norm_ does. It also returns their length before. Both stay on the device,
// so it may be part of a [torch.Step].
func ClipNorm(gradients []torch.Tensor, limit float64) (clipped []torch.Tensor, norm torch.Tensor) {
	s := gradients[0].Scope()
	norm = gradients[0].Norm()
	for _, g := range gradients[1:] {
		norm = s.Op("hypot", norm, g.Norm())
	}
	excess := norm.Plus(1e-6).Times(1 / limit).AtLeast(1)
	clipped = make([]torch.Tensor, len(gradients))
	for i, g := range gradients {
		clipped[i] = g.Div(excess)
	}
	return clipped, norm
}
