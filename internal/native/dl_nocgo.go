//go:build !cgo

package native

import (
	"errors"
	"unsafe"
)

func dlopen(string, bool) (unsafe.Pointer, error) {
	return nil, errors.New("this program was built with CGO_ENABLED=0")
}

func dlsym(unsafe.Pointer, string) unsafe.Pointer { return nil }
