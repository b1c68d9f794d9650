//go:build cgo

package native

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// dlerror belongs to the thread, and a goroutine may move between two calls.
static void* open_library(const char* path, int flags, char** error) {
	void* handle = dlopen(path, flags);
	if (!handle) *error = strdup(dlerror());
	return handle;
}
*/
import "C"

import (
	"errors"
	"unsafe"
)

// dlopen loads a library. A global one lends its symbols to all that are loaded later.
func dlopen(path string, global bool) (unsafe.Pointer, error) {
	flags := C.int(C.RTLD_LAZY | C.RTLD_LOCAL)
	if global {
		flags = C.RTLD_LAZY | C.RTLD_GLOBAL
	}
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	var message *C.char
	handle := C.open_library(cPath, flags, &message)
	if handle == nil {
		defer C.free(unsafe.Pointer(message))
		return nil, errors.New(C.GoString(message))
	}
	return handle, nil
}

func dlsym(handle unsafe.Pointer, name string) unsafe.Pointer {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return C.dlsym(handle, cName)
}
