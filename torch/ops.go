package torch

func (t Tensor) op(name string, args ...any) Tensor { return t.scope.open(name).op(name, args...) }

// Add returns t + u.
func (t Tensor) Add(u Tensor) Tensor { return t.op("add.Tensor", t, u) }

// Sub returns t - u.
func (t Tensor) Sub(u Tensor) Tensor { return t.op("sub.Tensor", t, u) }

// Mul returns t u, element by element.
func (t Tensor) Mul(u Tensor) Tensor { return t.op("mul.Tensor", t, u) }

// Div returns t / u.
func (t Tensor) Div(u Tensor) Tensor { return t.op("div.Tensor", t, u) }

// AddScaled returns t + c u.
func (t Tensor) AddScaled(c float64, u Tensor) Tensor { return t.op("add.Tensor", t, u, c) }

// AddProduct returns t + c u v.
func (t Tensor) AddProduct(c float64, u, v Tensor) Tensor { return t.op("addcmul", t, u, v, c) }

// Remainder returns t modulo u, with the sign of u.
func (t Tensor) Remainder(u Tensor) Tensor { return t.op("remainder.Tensor", t, u) }

// Plus returns t + c.
func (t Tensor) Plus(c float64) Tensor { return t.op("add.Tensor", t, c) }

// Times returns c t.
func (t Tensor) Times(c float64) Tensor { return t.op("mul.Tensor", t, c) }

// Neg returns -t.
func (t Tensor) Neg() Tensor { return t.op("neg", t) }

// Abs returns |t|.
func (t Tensor) Abs() Tensor { return t.op("abs", t) }

// Sign returns -1, 0 or 1.
func (t Tensor) Sign() Tensor { return t.op("sign", t) }

// Round returns the nearest whole number. Halves go to the even one.
func (t Tensor) Round() Tensor { return t.op("round", t) }

// Square returns t².
func (t Tensor) Square() Tensor { return t.Mul(t) }

// Sqrt returns the square root.
func (t Tensor) Sqrt() Tensor { return t.op("sqrt", t) }

// Exp returns the exponential.
func (t Tensor) Exp() Tensor { return t.op("exp", t) }

// Log returns the natural logarithm.
func (t Tensor) Log() Tensor { return t.op("log", t) }

// Tanh returns the hyperbolic tangent.
func (t Tensor) Tanh() Tensor { return t.op("tanh", t) }

// Atanh returns the inverse of [Tensor.Tanh].
func (t Tensor) Atanh() Tensor { return t.op("atanh", t) }

// Erfinv returns the inverse of the error function.
func (t Tensor) Erfinv() Tensor { return t.op("erfinv", t) }

// Sigmoid returns 1 / (1 + exp(-t)).
func (t Tensor) Sigmoid() Tensor { return t.op("sigmoid", t) }

// ReLU returns max(t, 0).
func (t Tensor) ReLU() Tensor { return t.op("relu", t) }

// LeakyReLU returns t where it is positive, and slope t elsewhere.
func (t Tensor) LeakyReLU(slope float64) Tensor { return t.op("leaky_relu", t, slope) }

// ELU returns t where it is positive, and exp(t) - 1 elsewhere.
func (t Tensor) ELU() Tensor { return t.op("elu", t) }

// SiLU returns t sigmoid(t).
func (t Tensor) SiLU() Tensor { return t.op("silu", t) }

// GELU returns t Φ(t), where Φ is the standard normal distribution function.
func (t Tensor) GELU() Tensor { return t.op("gelu", t) }

// SoftShrink moves t toward 0 by at most width.
func (t Tensor) SoftShrink(width float64) Tensor { return t.op("softshrink", t, width) }

// Softplus returns log(1 + exp(t)), without overflow.
func (t Tensor) Softplus() Tensor { return t.op("softplus", t) }

// Clamp limits t to [low, high].
func (t Tensor) Clamp(low, high float64) Tensor { return t.op("clamp", t, low, high) }

// AtMost returns min(t, high).
func (t Tensor) AtMost(high float64) Tensor { return t.op("clamp_max", t, high) }

// AtLeast returns max(t, low).
func (t Tensor) AtLeast(low float64) Tensor { return t.op("clamp_min", t, low) }

// Minimum returns the smaller of t and u, element by element.
func (t Tensor) Minimum(u Tensor) Tensor { return t.op("minimum", t, u) }

// Cap is [Tensor.Minimum], but where the two are equal t gets the whole gradient, not half.
func (t Tensor) Cap(u Tensor) Tensor { return t.op("clamp_max.Tensor", t, u) }

// Maximum returns the larger of t and u, element by element.
func (t Tensor) Maximum(u Tensor) Tensor { return t.op("maximum", t, u) }

// Below returns the bools t < c.
func (t Tensor) Below(c float64) Tensor { return t.op("lt.Scalar", t, c) }

// Above returns the bools t > c.
func (t Tensor) Above(c float64) Tensor { return t.op("gt.Scalar", t, c) }

// Equal returns the bools t == u.
func (t Tensor) Equal(u Tensor) Tensor { return t.op("eq.Tensor", t, u) }

// NotEqual returns the bools t != u.
func (t Tensor) NotEqual(u Tensor) Tensor { return t.op("ne.Tensor", t, u) }

// Not returns the bools that are true where t is false or 0.
func (t Tensor) Not() Tensor { return t.op("logical_not", t) }

// Where returns t where the bools of condition are true, and otherwise where they are not.
func (t Tensor) Where(condition, otherwise Tensor) Tensor {
	return t.op("where.self", condition, t, otherwise)
}

// Masked returns t where the bools of allowed are true, and the value where they are not.
func (t Tensor) Masked(allowed Tensor, value float64) Tensor {
	return t.op("where.ScalarOther", allowed, t, value)
}

// Finite returns t with 0 in place of each NaN and infinity.
func (t Tensor) Finite() Tensor { return t.op("nan_to_num", t, 0.0, 0.0, 0.0) }

// MatMul returns the matrix product, over the last two dimensions.
func (t Tensor) MatMul(u Tensor) Tensor { return t.op("matmul", t, u) }

// Sum adds along the dimensions, which it drops. With none given it adds everything.
// Here and elsewhere, a negative dimension counts from the last.
func (t Tensor) Sum(dims ...int) Tensor {
	if len(dims) == 0 {
		return t.op("sum", t)
	}
	return t.op("sum.dim_IntList", t, dims)
}

// Mean averages along the dimensions, or everything.
func (t Tensor) Mean(dims ...int) Tensor {
	if len(dims) == 0 {
		return t.op("mean", t)
	}
	return t.op("mean.dim", t, dims)
}

// Std returns the sample standard deviation, which divides by n - 1, along a dimension.
func (t Tensor) Std(dim int) Tensor { return t.op("std.dim", t, dim) }

// Norm returns the Euclidean length along the dimensions, or of everything.
func (t Tensor) Norm(dims ...int) Tensor {
	if len(dims) == 0 {
		return t.op("linalg_vector_norm", t)
	}
	return t.op("linalg_vector_norm", t, 2.0, dims)
}

// CumSum returns the running sums along a dimension.
func (t Tensor) CumSum(dim int) Tensor { return t.op("cumsum", t, dim) }

// Min returns the least value along the dimensions, or of everything.
func (t Tensor) Min(dims ...int) Tensor { return t.op("amin", t, dims) }

// Max returns the greatest value along the dimensions, or of everything.
func (t Tensor) Max(dims ...int) Tensor { return t.op("amax", t, dims) }

// ArgMax returns the int64 index of the greatest value along a dimension.
func (t Tensor) ArgMax(dim int) Tensor { return t.op("argmax", t, dim) }

// ArgMin returns the int64 index of the least value along a dimension.
func (t Tensor) ArgMin(dim int) Tensor { return t.op("argmin", t, dim) }

// TopK returns the k greatest values along a dimension, greatest first, and their int64 indices.
func (t Tensor) TopK(k, dim int) (values, indices Tensor) {
	both := t.scope.Call("topk", t, k, dim)
	return both[0], both[1]
}

// LogSumExp returns log Σ exp(t) along a dimension, without overflow.
func (t Tensor) LogSumExp(dim int) Tensor { return t.op("logsumexp", t, dim) }

// Softmax turns scores into probabilities along a dimension.
func (t Tensor) Softmax(dim int) Tensor { return t.op("softmax.int", t, dim) }

// LogSoftmax returns the logarithm of [Tensor.Softmax], without underflow.
func (t Tensor) LogSoftmax(dim int) Tensor { return t.op("log_softmax.int", t, dim) }

// LayerNorm standardises along the last dimension, with epsilon added to the variance, and then
// multiplies by gain and adds offset. Either may be the zero Tensor.
func (t Tensor) LayerNorm(gain, offset Tensor, epsilon float64) Tensor {
	shape := t.Shape()
	return t.op("layer_norm", t, shape[max(len(shape)-1, 0):], gain, offset, epsilon)
}

// Reduction is what a loss does with the errors of its elements.
type Reduction int

// The reductions, numbered as in libtorch.
const (
	Each     Reduction = 0 // returns them all
	Averaged Reduction = 1 // returns their mean
)

// SquaredError returns (t - u)².
func (t Tensor) SquaredError(u Tensor, r Reduction) Tensor { return t.op("mse_loss", t, u, int(r)) }

// Huber returns (t - u)² / 2 up to an error of delta, and goes on in a straight line beyond.
func (t Tensor) Huber(u Tensor, delta float64, r Reduction) Tensor {
	return t.op("huber_loss", t, u, int(r), delta)
}

// BinaryCrossEntropy returns the negative log-likelihood of labels from 0 to 1, under the logits t.
func (t Tensor) BinaryCrossEntropy(labels Tensor, r Reduction) Tensor {
	return t.op("binary_cross_entropy_with_logits", t, labels, nil, nil, int(r))
}

// Reshape returns the same elements in another shape. One length may be -1, for what is left.
func (t Tensor) Reshape(shape ...int) Tensor { return t.op("reshape", t, shape) }

// Expand repeats dimensions of length 1, and adds new ones in front, without copying. -1 keeps a length.
func (t Tensor) Expand(shape ...int) Tensor { return t.op("expand", t, shape) }

// Unsqueeze adds a dimension of length 1.
func (t Tensor) Unsqueeze(dim int) Tensor { return t.op("unsqueeze", t, dim) }

// Squeeze drops a dimension of length 1.
func (t Tensor) Squeeze(dim int) Tensor { return t.op("squeeze.dim", t, dim) }

// Transpose swaps two dimensions.
func (t Tensor) Transpose(a, b int) Tensor { return t.op("transpose.int", t, a, b) }

// Select returns a view of one position along a dimension, which it drops.
func (t Tensor) Select(dim, index int) Tensor { return t.op("select.int", t, dim, index) }

// Unbind returns [Tensor.Select] of every position along a dimension.
func (t Tensor) Unbind(dim int) []Tensor { return t.scope.Call("unbind.int", t, dim) }

// Narrow returns a view of length positions along a dimension.
func (t Tensor) Narrow(dim, start, length int) Tensor { return t.op("narrow", t, dim, start, length) }

// IndexSelect returns the positions along a dimension that a vector of integer indices names.
func (t Tensor) IndexSelect(dim int, indices Tensor) Tensor {
	return t.op("index_select", t, dim, indices)
}

// Rows returns the rows at a vector of integer indices.
func (t Tensor) Rows(indices Tensor) Tensor { return t.IndexSelect(0, indices) }

// Gather returns an element for each int64 index, which takes the place of its own position along dim.
func (t Tensor) Gather(dim int, indices Tensor) Tensor { return t.op("gather", t, dim, indices) }

// Pick returns one element of the last dimension for each int64 index: [B,K] and [B] give [B].
func (t Tensor) Pick(indices Tensor) Tensor {
	return t.Gather(-1, indices.Unsqueeze(-1)).Squeeze(-1)
}

// Cat joins tensors along a dimension that they have.
func Cat(dim int, first Tensor, rest ...Tensor) Tensor {
	return first.op("cat", append([]Tensor{first}, rest...), dim)
}

// Stack joins tensors along a new dimension.
func Stack(dim int, first Tensor, rest ...Tensor) Tensor {
	return first.op("stack", append([]Tensor{first}, rest...), dim)
}

// To converts the elements to another type.
func (t Tensor) To(dtype DType) Tensor { return t.op("to.dtype", t, dtype) }

// Clone returns a copy with memory of its own. Gradients flow through it.
func (t Tensor) Clone() Tensor { return t.op("clone", t) }

// ZerosLike returns zeros of t's shape and type.
func (t Tensor) ZerosLike() Tensor { return t.op("zeros_like", t) }

// OnesLike returns ones of t's shape and type.
func (t Tensor) OnesLike() Tensor { return t.op("ones_like", t) }

// Set overwrites t with the values of u, which it broadcasts and converts. It records no gradient.
func (t Tensor) Set(u Tensor) { t.scope.NoGrad(func() { t.op("copy_", t, u) }) }

// SetRows overwrites the rows of t at a vector of int64 indices. It records no gradient.
func (t Tensor) SetRows(indices, rows Tensor) {
	t.scope.NoGrad(func() { t.op("index_copy_", t, 0, indices, rows) })
}

// Fill overwrites every element of t. It records no gradient.
func (t Tensor) Fill(value float64) { t.scope.NoGrad(func() { t.op("fill_.Scalar", t, value) }) }

// MoveToward adds rate (u - t) to t in place, as a target network follows its source. It records no gradient.
func (t Tensor) MoveToward(u Tensor, rate float64) {
	t.scope.open("MoveToward").invoke("forage::move_toward", []any{t, u, rate})
}
