package hdf5

// #include <stddef.h>
import "C"

import "unsafe"

// The library calls these from inside a session, so its lock is held.

//export forageHDF5Collect
func forageHDF5Collect(s *C.char) { lib.collected = append(lib.collected, C.GoString(s)) }

// forageHDF5Unpack is the reading half of h5py's lzf filter. It replaces the chunk in *buffer
// and returns the new length, or zero for damaged data.
//
//export forageHDF5Unpack
func forageHDF5Unpack(flags C.uint, settings C.size_t, values *C.uint, length C.size_t, capacity *C.size_t, buffer *unsafe.Pointer) C.size_t {
	const reading = 0x100
	if flags&reading == 0 {
		return 0
	}
	chunk, ok := unpackLZF(unsafe.Slice((*byte)(*buffer), length))
	// The third setting is the size of a chunk. The library would read past the end of a short one.
	if !ok || len(chunk) == 0 || settings > 2 && len(chunk) < int(unsafe.Slice(values, settings)[2]) {
		return 0
	}
	address := invoke("H5resize_memory", uintptr(*buffer), uintptr(len(chunk)))
	if address == 0 || address == -1 {
		return 0
	}
	*(*int)(unsafe.Pointer(buffer)), *capacity = address, C.size_t(len(chunk))
	return C.size_t(copy(unsafe.Slice((*byte)(*buffer), len(chunk)), chunk))
}
