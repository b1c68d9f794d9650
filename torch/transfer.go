package torch

import (
	"runtime"
	"sync"

	"github.com/forage-rl/forage/torch/tensorfile"
)

// Element is a Go type that a tensor's elements can be copied from and to.
type Element interface {
	float32 | float64 | int32 | int64 | uint8 | bool
}

func dtypeOf[T Element]() DType {
	var zero T
	switch any(zero).(type) {
	case float32:
		return Float32
	case float64:
		return Float64
	case int32:
		return Int32
	case int64:
		return Int64
	case uint8:
		return Uint8
	default:
		return Bool
	}
}

// From returns a tensor, owned by s, with a copy of the values. With no shape it is a vector.
func From[T Element](s *Scope, values []T, shape ...int) Tensor {
	return s.upload(bytesOf(values), dtypeOf[T](), orVector(shape, len(values)))
}

// Floats is [From] for float32.
func (s *Scope) Floats(values []float32, shape ...int) Tensor { return From(s, values, shape...) }

// sharing holds the open sessions that pin Go memory. If one that was never closed were collected, the runtime would panic.
var sharing sync.Map

// Share is [From] without the copy where none is needed: on the CPU the tensor looks at the slice
// itself, which then stays in memory until the session closes. Neither should be changed.
func Share[T Element](s *Scope, values []T, shape ...int) Tensor {
	if s.Device() != CPU {
		return From(s, values, shape...)
	}
	sharing.Store(s.session, nil)
	return s.Make(func(s *Scope) Tensor {
		return s.over(&s.session.pins, bytesOf(values), dtypeOf[T](), orVector(shape, len(values)))
	})
}

// FromFile returns a tensor, owned by s, with a copy of one that was read from a file.
func (s *Scope) FromFile(t tensorfile.Tensor) Tensor {
	for dtype, name := range fileTypes {
		if name == t.DType {
			return s.upload(t.Data, dtype, t.Shape)
		}
	}
	return s.upload(bytesOf(t.Float64()), Float64, t.Shape)
}

// Values returns a copy of the elements in row-major order, converted to T. On a GPU it waits for them.
func Values[T Element](t Tensor) []T {
	values := newCopy[T]("Values", t.Len())
	t.download(bytesOf(values), dtypeOf[T]())
	return values
}

// Floats is [Values] for float32.
func (t Tensor) Floats() []float32 { return Values[float32](t) }

// Item returns the value of a tensor that has one element.
func (t Tensor) Item() float64 {
	if t.Len() != 1 {
		fail("Item", "the tensor has the shape %v, not one element", t.Shape())
	}
	return Values[float64](t)[0]
}

// ToFile returns a copy that can be written to a file, under a name.
func (t Tensor) ToFile(name string) tensorfile.Tensor {
	d := t.describe()
	dtype, known := fileTypes[d.dtype]
	if !known {
		fail("ToFile", "files do not hold %v", d.dtype)
	}
	data := newCopy[byte]("ToFile", elements(d.shape)*dtype.Size())
	t.download(data, d.dtype)
	return tensorfile.Tensor{Name: name, DType: dtype, Shape: d.shape, Data: data}
}

func orVector(shape []int, length int) []int {
	if len(shape) == 0 {
		return []int{length}
	}
	return shape
}

// over returns a CPU tensor that looks at Go's memory, which pins holds in place.
func (s *Scope) over(pins *runtime.Pinner, memory []byte, dtype DType, shape []int) Tensor {
	size, count := fileTypes[dtype].Size(), 1.0 // in floating point, where a product cannot wrap around
	for _, length := range shape {
		count *= float64(length)
	}
	if count*float64(size) != float64(len(memory)) {
		fail("From", "%d values do not fill the shape %v", len(memory)/size, shape)
	}
	if r := s.session.record; r != nil {
		r.refuse("it moves values between Go and a tensor")
	}
	if len(memory) == 0 {
		return s.Op("zeros", shape, dtype)
	}
	if s.session.measurement != nil {
		return s.Op("forage::over_nothing", shape, dtype)
	}
	pins.Pin(&memory[0])
	return s.Op("forage::over_memory", addressOf(memory), shape, dtype)
}

func (s *Scope) upload(memory []byte, dtype DType, shape []int) Tensor {
	var pins runtime.Pinner
	defer pins.Unpin()
	return s.Make(func(s *Scope) Tensor {
		return s.Op("_to_copy", s.over(&pins, memory, dtype, shape), nil, nil, s.Device())
	})
}

func (t Tensor) download(memory []byte, dtype DType) {
	var pins runtime.Pinner
	defer pins.Unpin()
	shape := t.Shape()
	t.scope.With(func(s *Scope) { s.over(&pins, memory, dtype, shape).Set(t) })
}
