package hdf5

import (
	"fmt"
	"unsafe"
)

// Create makes an empty file, replacing any that is there. The file is whole once Close succeeds.
func Create(path string) (*File, error) {
	const truncate = 2
	f := &File{}
	err := f.do(func(s *session) {
		access := s.withoutLocks()
		// Without this buffer a full disk fails the write itself, and not the later closing,
		// from which the library does not recover.
		s.call("H5Pset_sieve_buf_size", access, 0)
		f.handle = s.keep(s.open("H5Fcreate", uintptr(text(path)), truncate, 0, access))
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Write stores values, in row-major order, as a new dataset, and makes the groups on its path.
// Booleans are stored as h5py stores them.
func Write[T bool | int64 | float32 | float64](f *File, path string, values []T, shape ...int) error {
	if product(shape) != len(values) {
		return fmt.Errorf("%s: %d values do not fill the shape %v", path, len(values), shape)
	}
	return f.at(path, func(s *session) {
		var stored id
		switch any(values).(type) {
		case []bool:
			stored = s.open("H5Tenum_create", constant("H5T_NATIVE_INT8"))
			for value, name := range []string{"FALSE", "TRUE"} {
				s.call("H5Tenum_insert", stored, uintptr(text(name)), uintptr(first([]int8{int8(value)})))
			}
		case []int64:
			stored = constant("H5T_NATIVE_INT64")
		case []float32:
			stored = constant("H5T_NATIVE_FLOAT")
		case []float64:
			stored = constant("H5T_NATIVE_DOUBLE")
		}
		links := s.open("H5Pcreate", constant("H5P_CLS_LINK_CREATE_ID"))
		s.call("H5Pset_create_intermediate_group", links, 1)
		// With no times in it, the same data always gives the same file.
		properties := s.open("H5Pcreate", constant("H5P_CLS_DATASET_CREATE_ID"))
		s.call("H5Pset_obj_track_times", properties, 0)
		dataset := s.open("H5Dcreate2", f.handle, uintptr(text(path)), stored, s.space(shape), links, properties, 0)
		if len(values) > 0 {
			s.call("H5Dwrite", dataset, stored, 0, 0, 0, uintptr(first(values)))
		}
	})
}

// SetInt gives an object a new attribute that is one integer.
func (f *File) SetInt(path, attribute string, value int64) error {
	return f.at(path, func(s *session) {
		f.set(s, path, attribute, constant("H5T_NATIVE_INT64"), unsafe.Pointer(&value))
	})
}

// SetText gives an object a new attribute that is one string.
func (f *File) SetText(path, attribute, value string) error {
	return f.at(path, func(s *session) {
		const variable, utf8 = ^uintptr(0), 1
		stored := s.open("H5Tcopy", constant("H5T_C_S1"))
		s.call("H5Tset_size", stored, variable)
		s.call("H5Tset_cset", stored, utf8)
		address := text(value)
		f.set(s, path, attribute, stored, unsafe.Pointer(&address))
	})
}

func (f *File) set(s *session, path, attribute string, stored id, value unsafe.Pointer) {
	a := s.open("H5Acreate2", s.object(f.handle, path), uintptr(text(attribute)), stored, s.space(nil), 0, 0)
	s.call("H5Awrite", a, stored, uintptr(value))
}
