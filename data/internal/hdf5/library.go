// Package hdf5 reads and writes the part of HDF5 that datasets use: groups, arrays of numbers
// and a few attributes.
//
// It loads libhdf5, any version from 1.10, on first use, so building needs neither the library
// nor its headers. Objects are named by their path in the file, such as "infos/qpos". The
// library is not thread-safe, so all calls take turns; any goroutine may make them.
//
// Where data is missing, libhdf5 quietly gives zeros. [File.Array] refuses such an array: one
// with unwritten chunks, or a virtual one whose sources are gone or do not cover it. Read a
// file that may be damaged inside a [Guard].
package hdf5

/*
#include <stddef.h>
#include <stdint.h>

// Every libhdf5 function that we call takes at most eight integers or pointers. Those all travel
// in registers, so one prototype serves for all, and no header is needed.
typedef intptr_t word;
static word forage_hdf5_call(void *f, word a, word b, word c, word d, word e, word g, word h, word i) {
	return ((word (*)(word, word, word, word, word, word, word, word))f)(a, b, c, d, e, g, h, i);
}

// The layouts of H5E_error2_t and H5Z_class2_t.
typedef struct {
	int64_t class, major, minor;
	unsigned line;
	char *function, *file, *description;
} forage_hdf5_error;
typedef struct {
	int version, id;
	unsigned encoder, decoder;
	const char *name;
	void *can_apply, *set_local, *filter;
} forage_hdf5_filter;

extern void forageHDF5Collect(char *);
extern size_t forageHDF5Unpack(unsigned, size_t, unsigned *, size_t, size_t *, void **);

static int on_error(unsigned depth, forage_hdf5_error *e, void *unused) {
	forageHDF5Collect(e->description);
	return 0;
}
static int on_link(int64_t group, char *name, void *info, void *unused) {
	forageHDF5Collect(name);
	return 0;
}
static void *forage_hdf5_on_error(void) { return on_error; }
static void *forage_hdf5_on_link(void) { return on_link; }
static void *forage_hdf5_lzf(void) {
	static forage_hdf5_filter lzf = {1, 32000, 0, 1, "lzf", 0, 0, forageHDF5Unpack};
	return &lzf;
}
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"github.com/forage-rl/forage/internal/native"
)

// An id is libhdf5's handle for an open object. Zero stands for a default, and failure is negative.
type id = uintptr

// busy holds a token during a session. It guards lib's fields, and libhdf5 itself.
var busy = make(chan struct{}, 1)

// lib is the loaded library.
var lib struct {
	*native.Library
	symbols   map[string]unsafe.Pointer
	collected []string // what libhdf5 has passed to a callback
}

// A session is one turn with the library. It keeps its first failure, after which calls do
// nothing and return zero, and it closes the handles that were opened in it when it ends.
type session struct {
	err    error
	opened []id
}

// do runs work while no one else uses the library.
func (f *File) do(work func(s *session)) error {
	select {
	case busy <- struct{}{}:
		defer func() { <-busy }()
	case <-lost:
		return errLost
	}
	// A thread-safe build of the library keeps its errors, and whether it prints them, per thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if lib.Library == nil {
		if err := load(); err != nil {
			return err
		}
	}
	current.Store(&turn{thisThread(), f.origin})
	defer current.Store(nil)
	s := &session{}
	s.call("H5Eset_auto2", 0, 0, 0)
	defer s.closeFrom(0)
	work(s)
	return s.err
}

func load() error {
	library, err := native.Open(native.HDF5)
	if err != nil {
		return err
	}
	lib.Library, lib.symbols = library, map[string]unsafe.Pointer{}
	s := &session{}
	if symbol("H5Pset_file_locking") == nil { // before 1.10.7, the only way to turn its locks off
		s.err = os.Setenv("HDF5_USE_FILE_LOCKING", "FALSE")
	}
	// Where a program ends through C's exit, as under the race detector, the library's handler would wait for a call that loops.
	invoke("H5dont_atexit")
	s.call("H5open")
	var major, minor, release C.uint
	s.call("H5get_libversion", uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)), uintptr(unsafe.Pointer(&release)))
	if major == 1 && minor < 10 {
		s.failf("libhdf5 is version 1.%d, and 1.10 or later is needed; run `forage setup`", minor)
	}
	s.call("H5Zregister", uintptr(C.forage_hdf5_lzf()))
	if s.err != nil {
		lib.Library = nil
	}
	return s.err
}

// symbol returns nil if this version of the library lacks the name.
func symbol(name string) unsafe.Pointer {
	address, known := lib.symbols[name]
	if !known {
		address, _ = lib.Symbol(name)
		lib.symbols[name] = address
	}
	return address
}

// constant returns one of the library's predefined handles, such as H5T_NATIVE_FLOAT.
func constant(names ...string) id {
	for _, name := range names {
		if address := symbol(name + "_g"); address != nil {
			return *(*id)(address)
		}
	}
	return ^id(0)
}

// invoke calls a function and returns all 64 bits of its result. The directive keeps the
// pointers among the arguments alive and in place, as for a system call.
//
//go:uintptrescapes
func invoke(name string, args ...uintptr) int {
	function := symbol(name)
	if function == nil {
		return -1
	}
	var a [8]C.word
	for i, arg := range args {
		a[i] = C.word(arg)
	}
	calls.Add(1)
	return int(C.forage_hdf5_call(function, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]))
}

// call calls a function that returns a C int, negative for failure.
//
//go:uintptrescapes
func (s *session) call(name string, args ...uintptr) int {
	if s.err != nil {
		return 0
	}
	return s.check(name, int(int32(invoke(name, args...))))
}

// count calls a function that returns 64 bits, negative for failure.
//
//go:uintptrescapes
func (s *session) count(name string, args ...uintptr) int {
	if s.err != nil {
		return 0
	}
	return s.check(name, invoke(name, args...))
}

// open calls a function that returns a handle, which lasts until the session ends.
//
//go:uintptrescapes
func (s *session) open(name string, args ...uintptr) id {
	handle := id(s.count(name, args...))
	if s.err == nil {
		s.opened = append(s.opened, handle)
	}
	return handle
}

// keep makes a handle outlast the session, unless that has failed.
func (s *session) keep(handle id) id {
	s.call("H5Iinc_ref", handle)
	return handle
}

// closeFrom closes all but the first n handles. Closing is when the library writes, so it can fail.
func (s *session) closeFrom(n int) {
	for len(s.opened) > n {
		last := len(s.opened) - 1
		if int32(invoke("H5Idec_ref", s.opened[last])) < 0 && s.err == nil {
			s.check("H5Idec_ref", -1)
		}
		s.opened = s.opened[:last]
	}
}

func (s *session) failf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

// check turns a negative result into the session's error: the deepest cause on the library's stack.
func (s *session) check(name string, result int) int {
	if result >= 0 {
		return result
	}
	const upward = 0
	lib.collected = nil
	invoke("H5Ewalk2", 0, upward, uintptr(C.forage_hdf5_on_error()), 0)
	s.err = fmt.Errorf("%s failed", name)
	if len(lib.collected) > 0 {
		cause := strings.Join(strings.Fields(lib.collected[0]), " ")
		// A failed system call comes with a dump of addresses and times; only its message helps.
		if _, rest, found := strings.Cut(cause, "error message = '"); found {
			cause, _, _ = strings.Cut(rest, "'")
		}
		s.err = errors.New(cause)
	}
	return 0
}

// links returns the names in a group.
func (s *session) links(group id) []string {
	lib.collected = nil
	s.call(latest("H5Literate"), group, byName, anyOrder, 0, uintptr(C.forage_hdf5_on_link()), 0)
	return lib.collected
}

// linksBelow returns the paths of the links in a group and in those within it.
func (s *session) linksBelow(group id) []string {
	lib.collected = nil
	s.call(latest("H5Lvisit"), group, byName, anyOrder, uintptr(C.forage_hdf5_on_link()), 0)
	return lib.collected
}

const byName, anyOrder = 0, 2

// latest returns the name of a function that has a second version in later releases of the library.
func latest(function string) string {
	if symbol(function+"2") != nil {
		return function + "2"
	}
	return function
}

// text returns a C string in Go's memory.
func text(s string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(s + "\x00")) }

// first returns the address of a slice's elements.
func first[T any](values []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(values)) }

// untilZero returns the C string at the start of a buffer.
func untilZero(buffer []byte) string {
	s, _, _ := strings.Cut(string(buffer), "\x00")
	return s
}

// takeString returns a string that the library allocated, and frees it.
func takeString(address unsafe.Pointer) string {
	defer invoke("H5free_memory", uintptr(address))
	return C.GoString((*C.char)(address))
}
