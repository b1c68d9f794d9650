// Package native finds, builds and loads the libraries that Forage does not link against.
//
// Building Forage needs no libtorch, libhdf5 or libmujoco. [Setup] puts them in the cache folder,
// or finds them in a user's own PyTorch install, compiles the shims under csrc against them, and
// records what it used. [Open] loads what that record names. A shim's file is named after its
// sources, flags and dependencies, so binaries of different versions can share a cache and none
// loads a stale library. Only Setup writes to the cache.
package native

import (
	"fmt"
	"sync"
	"unsafe"
)

// Part names a native library.
type Part string

// The parts. Torch and MuJoCo are our shims, and HDF5 is libhdf5 itself.
const (
	Torch  Part = "torch"
	HDF5   Part = "hdf5"
	MuJoCo Part = "mujoco"
)

var parts = []Part{Torch, HDF5, MuJoCo}

// title is the name that users know a part by.
func (p Part) title() string {
	return map[Part]string{Torch: "libtorch", HDF5: "libhdf5", MuJoCo: "MuJoCo"}[p]
}

// Library is a loaded part. It stays loaded until the process ends.
type Library struct {
	path   string
	handle unsafe.Pointer
}

// Symbol returns the address of a function or variable of the library or of one that it links.
func (l *Library) Symbol(name string) (unsafe.Pointer, error) {
	address := dlsym(l.handle, name)
	if address == nil {
		return nil, fmt.Errorf("%s has no symbol %s", l.path, name)
	}
	return address, nil
}

var loaded = struct {
	sync.Mutex
	libraries map[Part]*Library
}{libraries: map[Part]*Library{}}

// Open loads a part, once. If the part is not set up, the error says what to run.
// It is safe for concurrent use.
func Open(part Part) (*Library, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if lib := loaded.libraries[part]; lib != nil {
		return lib, nil
	}
	in, err := selected(part)
	if err != nil {
		return nil, err
	}
	lib, err := in.load(part)
	if err != nil {
		return nil, err
	}
	loaded.libraries[part] = lib
	return lib, nil
}

func (in *install) load(part Part) (*Library, error) {
	path, err := in.ready(part)
	if err != nil {
		return nil, err
	}
	for _, first := range in.Parts[part].Preload {
		if _, err := dlopen(in.cache.abs(first), true); err != nil {
			return nil, loadFailure(part, err)
		}
	}
	handle, err := dlopen(path, false)
	if err == nil && part == Torch {
		err = checkRoom()
	}
	if err != nil {
		return nil, loadFailure(part, err)
	}
	return &Library{path, handle}, nil
}

// OpenShared loads a library of the system's, by its path or name, and lends its symbols to its plugins.
func OpenShared(path string) (*Library, error) {
	handle, err := dlopen(path, true)
	if err != nil {
		return nil, err
	}
	return &Library{path, handle}, nil
}
