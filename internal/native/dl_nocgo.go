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

func askLibcuda() (driver, error) {
	_, err := dlopen("libcuda.so.1", false)
	return driver{}, err
}
