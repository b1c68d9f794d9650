// Package number decodes the packed numbers of HDF5 and NumPy files.
package number

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/forage-rl/forage/internal/minifloat"
)

// A Kind is a family of numbers. Its value is NumPy's letter for the family.
type Kind byte

// The kinds of numbers.
const (
	Bool  Kind = 'b'
	Int   Kind = 'i'
	Uint  Kind = 'u'
	Float Kind = 'f'
)

// A Type says how one number is stored.
type Type struct {
	Kind      Kind
	Size      int // in bytes
	BigEndian bool
}

var hostIsBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// Native returns the type that this machine uses for such numbers.
func Native(kind Kind, size int) Type { return Type{kind, size, hostIsBigEndian} }

// Valid reports whether [Decode] can read the type.
func (t Type) Valid() bool {
	switch t.Kind {
	case Bool:
		return t.Size == 1
	case Int, Uint:
		return t.Size == 1 || t.Size == 2 || t.Size == 4 || t.Size == 8
	case Float:
		return t.Size == 2 || t.Size == 4 || t.Size == 8
	}
	return false
}

// String returns NumPy's name for the type, such as "float32".
func (t Type) String() string {
	if t.Kind == Bool {
		return "bool"
	}
	return fmt.Sprint(map[Kind]string{Int: "int", Uint: "uint", Float: "float"}[t.Kind], 8*t.Size)
}

// Bytes returns the memory of values, without copying it.
func Bytes[T bool | int64 | float32 | float64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

var buffers = sync.Pool{New: func() any { return new([]float64) }}

// Buffer lends n bytes that are aligned for any number. Without reuse, reading a file of many
// small arrays would leave as much garbage as data.
func Buffer(n int) (raw []byte, release func()) {
	buffer := buffers.Get().(*[]float64)
	if 8*len(*buffer) < n {
		*buffer = make([]float64, (n+7)/8)
	}
	return Bytes(*buffer)[:n], func() { buffers.Put(buffer) }
}

// Decode fills dst with the first numbers of raw, and returns the sum of those numbers as they
// were stored, before any rounding. It needs raw to be aligned, and may overwrite it.
func Decode[T float32 | float64](dst []T, raw []byte, t Type) (sum float64) {
	raw = raw[:len(dst)*t.Size]
	if t.Size > 1 && t.BigEndian != hostIsBigEndian {
		for value := range slices.Chunk(raw, t.Size) {
			slices.Reverse(value)
		}
	}
	switch Native(t.Kind, t.Size) {
	case Native(Float, 4):
		return convert[float32](dst, raw)
	case Native(Float, 8):
		return convert[float64](dst, raw)
	case Native(Bool, 1), Native(Uint, 1):
		return convert[uint8](dst, raw)
	case Native(Uint, 2):
		return convert[uint16](dst, raw)
	case Native(Uint, 4):
		return convert[uint32](dst, raw)
	case Native(Uint, 8):
		return convert[uint64](dst, raw)
	case Native(Int, 1):
		return convert[int8](dst, raw)
	case Native(Int, 2):
		return convert[int16](dst, raw)
	case Native(Int, 4):
		return convert[int32](dst, raw)
	case Native(Int, 8):
		return convert[int64](dst, raw)
	case Native(Float, 2):
		for i := range dst {
			value := minifloat.Half(binary.NativeEndian.Uint16(raw[2*i:]))
			dst[i], sum = T(value), sum+value
		}
		return sum
	}
	panic(fmt.Sprintf("number: cannot decode %#v", t))
}

type stored interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func convert[S stored, T float32 | float64](dst []T, raw []byte) float64 {
	src := unsafe.Slice((*S)(unsafe.Pointer(unsafe.SliceData(raw))), len(dst))
	// Four sums, so that no addition waits for the one before it.
	var a, b, c, d float64
	for ; len(src) >= 4 && len(dst) >= 4; src, dst = src[4:], dst[4:] {
		p, q, r, s := src[0], src[1], src[2], src[3]
		dst[0], dst[1], dst[2], dst[3] = T(p), T(q), T(r), T(s)
		a, b, c, d = a+float64(p), b+float64(q), c+float64(r), d+float64(s)
	}
	for i, value := range src {
		dst[i], a = T(value), a+float64(value)
	}
	return (a + b) + (c + d)
}
