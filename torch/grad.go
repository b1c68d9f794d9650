package torch

// Variable returns a copy of t, owned by s, with respect to which gradients can be taken.
func (s *Scope) Variable(t Tensor) Tensor {
	return s.Make(func(s *Scope) Tensor { return s.Op("forage::require_grad", t.Detach().Clone()) })
}

// Detach returns a view of t through which no gradient flows.
func (t Tensor) Detach() Tensor { return t.op("detach", t) }

// NoGrad calls f without recording operations for gradients. It opens no scope.
func (s *Scope) NoGrad(f func()) {
	n := s.open("NoGrad")
	defer func(before bool) { n.noGrad = before }(n.noGrad)
	n.noGrad = true
	f()
}

// RecordsGradients reports whether the caller is outside every [Scope.NoGrad].
func (s *Scope) RecordsGradients() bool { return !s.open("RecordsGradients").noGrad }

// Grad returns the gradient of a single number with respect to each of the tensors; zeros for one
// that it does not depend on. Only what they need is computed, nothing accumulates anywhere, and
// the record of operations is used up.
func Grad(output Tensor, inputs ...Tensor) []Tensor {
	return output.scope.Call("forage::grad", output, inputs, false)
}

// GradGraph is [Grad] with results that can be differentiated again. It leaves the record usable.
func GradGraph(output Tensor, inputs ...Tensor) []Tensor {
	return output.scope.Call("forage::grad", output, inputs, true)
}
