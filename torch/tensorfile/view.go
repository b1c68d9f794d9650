package tensorfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// view is a tensor as PyTorch and NumPy describe it: element i, j, … lies at
// offset + i·stride[0] + j·stride[1] + …, counted in elements.
type view struct {
	dtype         DType
	data          []byte
	offset        int
	shape, stride []int
	bigEndian     bool
}

const maxDims = 64

// isTensor reports whether v is a call that rebuilds a tensor, even one that cannot be read.
func (v Value) isTensor() bool {
	class := v.object().Class
	return strings.HasPrefix(class, "torch._utils._rebuild_") || strings.HasPrefix(class, "torch._tensor._rebuild_") ||
		strings.HasPrefix(class, "torch.tensor._rebuild_") || class == "torch.nn.parameter.Parameter"
}

// tensorView sees through parameters and subclasses to the view of a storage.
func (r *reader) tensorView(v Value) (view, error) {
	function, args := v.object().Class, v.object().Args
	for range 8 {
		switch name := function[strings.LastIndex(function, ".")+1:]; name {
		case "_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_tensor_v3":
			return r.storageView(name, args)
		case "_rebuild_parameter", "_rebuild_parameter_with_state", "_rebuild_device_tensor_from_cpu_tensor", "Parameter":
			function, args = at(args, 0).object().Class, at(args, 0).object().Args
		case "_rebuild_from_type", "_rebuild_from_type_v2":
			function, args = at(args, 0).Class(), at(args, 2).items()
		case "_rebuild_device_tensor_from_numpy":
			return arrayView(at(args, 0))
		case "_rebuild_sparse_tensor", "_rebuild_sparse_csr_tensor":
			return view{}, errors.New("sparse tensors are not supported; call to_dense() before saving")
		case "_rebuild_meta_tensor_no_storage":
			return view{}, errors.New("it was on the meta device, and so has no values")
		default:
			return view{}, fmt.Errorf("tensors made by %q are not supported", function)
		}
	}
	return view{}, errors.New("it wraps itself in a cycle")
}

// storageView reads (storage, offset, shape, stride, requires_grad, hooks, [dtype], [flags]).
func (r *reader) storageView(function string, args []any) (view, error) {
	s, err := r.storageOf(at(args, 0))
	if err != nil {
		return view{}, err
	}
	offset, okOffset := at(args, 1).size()
	shape, okShape := at(args, 2).sizes()
	stride, okStride := at(args, 3).sizes()
	if !okOffset || !okShape || !okStride || len(shape) != len(stride) {
		return view{}, errors.New("its offset, shape or strides are impossible")
	}
	dtype, flags := s.dtype, at(args, 6)
	if function == "_rebuild_tensor_v3" {
		dtype, flags = DType(strings.TrimPrefix(at(args, 6).Class(), "torch.")), at(args, 7)
	}
	if negated, _ := flags.Get("neg").Number(); negated != 0 {
		return view{}, errors.New("it is a negated view; call resolve_neg() before saving")
	}
	return view{dtype, s.data, offset, shape, stride, s.bigEndian}, nil
}

var numpyTypes = map[string]DType{
	"f2": Float16, "f4": Float32, "f8": Float64, "i1": Int8, "i2": Int16, "i4": Int32, "i8": Int64,
	"u1": Uint8, "u2": "uint16", "u4": "uint32", "u8": "uint64", "b1": Bool,
}

var errNoArray = errors.New("it is not a NumPy array of numbers")

// arrayView reads a NumPy array or scalar.
func arrayView(v Value) (view, error) {
	var dtype, data Value
	shape, ok, fortran := []int{}, true, false
	switch state := (Value{v.object().State}); strings.Replace(v.object().Class, "._core.", ".core.", 1) {
	case "numpy.core.multiarray.scalar":
		dtype, data = v.arg(0), v.arg(1)
	case "numpy.core.multiarray._reconstruct":
		dtype, data, fortran = state.item(2), state.item(4), state.item(3).v == true
		shape, ok = state.item(1).sizes()
	case "numpy.core.numeric._frombuffer":
		dtype, data, fortran = v.arg(1), v.arg(0), v.arg(3).v == "F"
		shape, ok = v.arg(2).sizes()
		ok = ok && !v.arg(4).Exists() // which would permute the axes
	}
	code, _ := dtype.arg(0).Text()
	if !ok || numpyTypes[code] == "" {
		return view{}, errNoArray
	}
	a := view{dtype: numpyTypes[code], shape: shape, stride: rowMajor(shape), bigEndian: Value{dtype.object().State}.item(1).v == ">"}
	a.data, _ = data.Bytes()
	if fortran {
		reversed := slices.Clone(shape)
		slices.Reverse(reversed)
		a.stride = rowMajor(reversed)
		slices.Reverse(a.stride)
	}
	return a, Tensor{DType: a.dtype, Shape: shape, Data: a.data}.check()
}

func rowMajor(shape []int) []int {
	stride, step := make([]int, len(shape)), 1
	for i, size := range slices.Backward(shape) {
		stride[i], step = step, step*size
	}
	return stride
}

// byteSize checks that the view lies inside its storage, and returns the size of its elements.
func (v view) byteSize() (int, error) {
	size, err := Tensor{DType: v.dtype, Shape: v.shape}.byteSize()
	if err != nil || size == 0 {
		return 0, err
	}
	count := len(v.data) / v.dtype.Size()
	room := count - 1 - v.offset
	for i, n := range v.shape {
		if n > 1 && v.stride[i] > room/(n-1) {
			room = -1
			break
		}
		room -= (n - 1) * v.stride[i]
	}
	if room < 0 {
		return 0, fmt.Errorf("it reaches past its storage of %d elements, with offset %d, shape %v and strides %v", count, v.offset, v.shape, v.stride)
	}
	return size, nil
}

// tensor returns the elements of a view that has passed byteSize, copying them only if it must.
func (v view) tensor() Tensor {
	t := Tensor{DType: v.dtype, Shape: v.shape, Data: []byte{}}
	width, n := v.dtype.Size(), t.Len()
	if n == 0 {
		return t
	}
	data := v.data[v.offset*width:]
	if !v.bigEndian && slices.Equal(v.stride, rowMajor(v.shape)) {
		t.Data = data[: n*width : n*width]
		return t
	}
	var shape, stride []int // axes of one element would only slow the count below
	for i, size := range v.shape {
		if size > 1 {
			shape, stride = append(shape, size), append(stride, v.stride[i])
		}
	}
	t.Data = make([]byte, n*width)
	index, from := make([]int, len(shape)), 0
	for element := range slices.Chunk(t.Data, width) {
		copy(element, data[from*width:])
		if v.bigEndian {
			slices.Reverse(element)
		}
		for axis := len(index) - 1; axis >= 0; axis-- {
			index[axis], from = index[axis]+1, from+stride[axis]
			if index[axis] < shape[axis] {
				break
			}
			index[axis], from = 0, from-shape[axis]*stride[axis]
		}
	}
	return t
}
