package checkpoint

import (
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
)

// hostValue is one entry of [State].Host.
type hostValue struct {
	name  string
	value any
}

// slice returns the value's slice, if it is one or points to one.
func (h hostValue) slice() (reflect.Value, bool) {
	v := reflect.Indirect(reflect.ValueOf(h.value))
	return v, v.Kind() == reflect.Slice
}

// fixed returns the value as encoding/binary takes it.
func (h hostValue) fixed() any {
	if v, isSlice := h.slice(); isSlice {
		return v.Interface()
	}
	if n, isInt := h.value.(*int); isInt {
		return new(int64(*n))
	}
	return h.value
}

func (h hostValue) size() (int, error) {
	size, kind := binary.Size(h.fixed()), reflect.ValueOf(h.value).Kind()
	if size < 0 || kind != reflect.Slice && kind != reflect.Pointer {
		return 0, fmt.Errorf("the learner's state %q is a %T, which a checkpoint cannot hold; see agent.State", h.name, h.value)
	}
	return size, nil
}

// write goes piece by piece, so that a large buffer is never in memory twice.
func (h hostValue) write(w io.Writer) error {
	const piece = 1 << 16
	v, isSlice := h.slice()
	if !isSlice {
		return binary.Write(w, binary.LittleEndian, h.fixed())
	}
	for at := 0; at < v.Len(); at += piece {
		if err := binary.Write(w, binary.LittleEndian, v.Slice(at, min(at+piece, v.Len())).Interface()); err != nil {
			return err
		}
	}
	return nil
}

func (h hostValue) read(data []byte) error {
	if v, isSlice := h.slice(); isSlice && v.CanSet() {
		n := len(data) / max(1, binary.Size(reflect.Zero(v.Type().Elem()).Interface()))
		v.Grow(max(0, n-v.Len()))
		v.SetLen(n)
	}
	size, err := h.size()
	if err != nil {
		return err
	}
	if size != len(data) {
		return fmt.Errorf("%q has %d bytes, but %d are needed", h.name, len(data), size)
	}
	into := h.fixed()
	if _, err := binary.Decode(data, binary.LittleEndian, into); err != nil {
		return err
	}
	if n, isInt := h.value.(*int); isInt {
		*n = int(*into.(*int64))
	}
	return nil
}
