package torch

import (
	"fmt"
	"slices"

	"github.com/forage-rl/forage/torch/tensorfile"
)

// Tensor is a handle to an array that a [Scope] owns. Copying the handle does not copy the array.
// The zero Tensor stands for no tensor.
type Tensor struct {
	handle int64
	scope  *Scope
}

// DType is the type of a tensor's elements.
type DType int

// The element types, numbered as in libtorch.
const (
	Uint8    DType = 0
	Int8     DType = 1
	Int16    DType = 2
	Int32    DType = 3
	Int64    DType = 4
	Float16  DType = 5
	Float32  DType = 6
	Float64  DType = 7
	Bool     DType = 11
	BFloat16 DType = 15
)

var fileTypes = map[DType]tensorfile.DType{
	Uint8: tensorfile.Uint8, Int8: tensorfile.Int8, Int16: tensorfile.Int16, Int32: tensorfile.Int32, Int64: tensorfile.Int64,
	Float16: tensorfile.Float16, Float32: tensorfile.Float32, Float64: tensorfile.Float64, Bool: tensorfile.Bool, BFloat16: tensorfile.BFloat16,
}

// String returns PyTorch's name for the type.
func (d DType) String() string {
	if name, known := fileTypes[d]; known {
		return string(name)
	}
	return fmt.Sprintf("dtype(%d)", int(d))
}

// Size returns the bytes of one element.
func (d DType) Size() int { return fileTypes[d].Size() }

// Defined reports whether t is other than the zero Tensor.
func (t Tensor) Defined() bool { return t.scope != nil }

// Scope returns the scope that owns t.
func (t Tensor) Scope() *Scope { return t.scope }

type description struct {
	dtype   DType
	onCPU   bool
	address int64
	shape   []int
}

func (t Tensor) describe() description {
	words := t.scope.open("Shape").send("forage::describe", []any{t})
	d := description{DType(words[1]), words[3] != 0, words[5], make([]int, len(words)/2-3)}
	for i := range d.shape {
		d.shape[i] = int(words[7+2*i])
	}
	return d
}

// Shape returns the length of each dimension.
func (t Tensor) Shape() []int { return t.describe().shape }

// DType returns the type of the elements.
func (t Tensor) DType() DType { return t.describe().dtype }

// Len returns the number of elements.
func (t Tensor) Len() int { return elements(t.Shape()) }

func elements(shape []int) int {
	count := 1
	for _, length := range shape {
		count *= length
	}
	return count
}

// SameShape panics unless all the tensors have one shape. A loss calls it, under its own name,
// where broadcasting [B] against [B,1] would be a silent mistake.
func SameShape(op string, first Tensor, others ...Tensor) {
	want := first.Shape()
	for _, t := range others {
		if shape := t.Shape(); !slices.Equal(shape, want) {
			fail(op, "the shapes %v and %v differ", want, shape)
		}
	}
}

// String gives the type, the shape and the first values, such as "float32[2 2] [1 2 3 4]".
func (t Tensor) String() string {
	const shown = 16
	if !t.Defined() || t.scope.ended {
		return "no tensor"
	}
	d, more := t.describe(), ""
	if elements(d.shape) > shown {
		t, more = t.Reshape(-1).Narrow(0, 0, shown), "…"
	}
	if d.dtype == Float32 {
		return fmt.Sprintf("%v%v %v%s", d.dtype, d.shape, t.Floats(), more)
	}
	return fmt.Sprintf("%v%v %v%s", d.dtype, d.shape, Values[float64](t), more)
}

// Full returns a float32 tensor filled with one value. With no shape it is a single number.
func (s *Scope) Full(value float64, shape ...int) Tensor {
	return s.open("Full").opIn(s, "full", shape, value, Float32, nil, s.Device())
}

// Zeros returns a float32 tensor of zeros.
func (s *Scope) Zeros(shape ...int) Tensor { return s.Full(0, shape...) }

// Int returns a single int64, such as a counter that a [Step] reads.
func (s *Scope) Int(value int64) Tensor {
	return s.open("Int").opIn(s, "scalar_tensor", value, Int64, nil, s.Device())
}

// Eye returns the float32 identity matrix, [n,n].
func (s *Scope) Eye(n int) Tensor { return s.open("Eye").opIn(s, "eye", n, Float32, nil, s.Device()) }

// Arange returns the int64 numbers from 0 up to, but not including, n.
func (s *Scope) Arange(n int) Tensor {
	return s.open("Arange").opIn(s, "arange", n, Int64, nil, s.Device())
}
