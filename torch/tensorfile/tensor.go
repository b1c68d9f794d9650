// Package tensorfile reads and writes files of named tensors in pure Go, with no libtorch.
//
// A [Tensor] is only a name, a type, a shape and bytes. Safetensors is the format that Forage
// stores things in: a JSON header, then the bytes, and nothing that could run. The writer
// gives the same bytes for the same tensors, so a file's hash identifies its contents.
//
// [Open] also reads what PyTorch saves: state dicts, nested checkpoints, whole modules and
// TorchScript, from any device. Those files are pickles, which can name any function to call.
// Here nothing is called: a call becomes an inert [Value] that holds its arguments, so a file
// from anywhere is safe to open, and needs none of the classes that wrote it.
package tensorfile

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/forage-rl/forage/internal/minifloat"
)

// DType is an element type, under PyTorch's name for it.
type DType string

// The element types. Files may also hold uint16, uint32, uint64, float8_e4m3fn and float8_e5m2.
const (
	Float32  DType = "float32"
	Float64  DType = "float64"
	Float16  DType = "float16"
	BFloat16 DType = "bfloat16"
	Int64    DType = "int64"
	Int32    DType = "int32"
	Int16    DType = "int16"
	Int8     DType = "int8"
	Uint8    DType = "uint8"
	Bool     DType = "bool"
)

var le = binary.LittleEndian

// dtypes has each type's size, its name in safetensors, and how to read one element.
var dtypes = map[DType]struct {
	size  int
	code  string
	value func(b []byte) float64
}{
	Float32:         {4, "F32", func(b []byte) float64 { return float64(math.Float32frombits(le.Uint32(b))) }},
	Float64:         {8, "F64", func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) }},
	Float16:         {2, "F16", func(b []byte) float64 { return minifloat.Half(le.Uint16(b)) }},
	BFloat16:        {2, "BF16", func(b []byte) float64 { return float64(math.Float32frombits(uint32(le.Uint16(b)) << 16)) }},
	Int64:           {8, "I64", func(b []byte) float64 { return float64(int64(le.Uint64(b))) }},
	Int32:           {4, "I32", func(b []byte) float64 { return float64(int32(le.Uint32(b))) }},
	Int16:           {2, "I16", func(b []byte) float64 { return float64(int16(le.Uint16(b))) }},
	Int8:            {1, "I8", func(b []byte) float64 { return float64(int8(b[0])) }},
	Uint8:           {1, "U8", func(b []byte) float64 { return float64(b[0]) }},
	Bool:            {1, "BOOL", func(b []byte) float64 { return float64(min(b[0], 1)) }},
	"uint16":        {2, "U16", func(b []byte) float64 { return float64(le.Uint16(b)) }},
	"uint32":        {4, "U32", func(b []byte) float64 { return float64(le.Uint32(b)) }},
	"uint64":        {8, "U64", func(b []byte) float64 { return float64(le.Uint64(b)) }},
	"float8_e5m2":   {1, "F8_E5M2", func(b []byte) float64 { return minifloat.Half(uint16(b[0]) << 8) }},
	"float8_e4m3fn": {1, "F8_E4M3", func(b []byte) float64 { return minifloat.E4M3(b[0]) }},
}

// Size returns the bytes in one element, or 0 for an unknown type.
func (d DType) Size() int { return dtypes[d].size }

// Tensor is an array in a file. Data is contiguous, row-major and little-endian.
// An empty Shape is a scalar.
type Tensor struct {
	Name  string
	DType DType
	Shape []int
	Data  []byte
}

// FromFloat32 returns a tensor that holds a copy of values. With no shape it is a vector.
func FromFloat32(name string, values []float32, shape ...int) Tensor {
	if len(shape) == 0 {
		shape = []int{len(values)}
	}
	data := make([]byte, 4*len(values))
	for i, v := range values {
		le.PutUint32(data[4*i:], math.Float32bits(v))
	}
	return Tensor{Name: name, DType: Float32, Shape: shape, Data: data}
}

// Len returns the number of elements that the shape has.
func (t Tensor) Len() int {
	n := 1
	for _, size := range t.Shape {
		n *= size
	}
	return n
}

// Float32 returns a copy of the elements, converted from whatever type they have.
func (t Tensor) Float32() []float32 { return convert[float32](t) }

// Float64 returns a copy of the elements, converted from whatever type they have.
func (t Tensor) Float64() []float64 { return convert[float64](t) }

// Sum adds the elements in float64.
func (t Tensor) Sum() float64 {
	d, sum := dtypes[t.DType], 0.0
	for i := range t.Len() {
		sum += d.value(t.Data[i*d.size:])
	}
	return sum
}

func convert[T float32 | float64](t Tensor) []T {
	d, values := dtypes[t.DType], make([]T, t.Len())
	for i := range values {
		values[i] = T(d.value(t.Data[i*d.size:]))
	}
	return values
}

// byteSize returns the length that Data must have. Shapes come from files, so it checks for overflow.
func (t Tensor) byteSize() (int, error) {
	n := t.DType.Size()
	if n == 0 {
		return 0, fmt.Errorf("the type %q is not supported", t.DType)
	}
	for _, size := range t.Shape {
		if size < 0 || size > 0 && n > math.MaxInt/2/size {
			return 0, fmt.Errorf("the shape %v is impossible", t.Shape)
		}
		n *= size
	}
	return n, nil
}

// check says whether Data has the length that the type and shape call for.
func (t Tensor) check() error {
	n, err := t.byteSize()
	if err == nil && n != len(t.Data) {
		err = fmt.Errorf("it has %d bytes, but %s %v takes %d", len(t.Data), t.DType, t.Shape, n)
	}
	return err
}

// named puts the tensor's name before an error about it.
func (t Tensor) named(err error) error { return fmt.Errorf("tensor %q: %w", t.Name, err) }
