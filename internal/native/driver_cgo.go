//go:build cgo

package native

/*
static int by_pointer(void* f, int* result) { return ((int (*)(int*))f)(result); }
static int start(void* f) { return ((int (*)(unsigned))f)(0); }
static int device_at(void* f, int* device, int index) { return ((int (*)(int*, int))f)(device, index); }
static int attribute_of(void* f, int* value, int attribute, int device) { return ((int (*)(int*, int, int))f)(value, attribute, device); }
static int name_of(void* f, char* name, int size, int device) { return ((int (*)(char*, int, int))f)(name, size, device); }
static int error_text(void* f, int status, const char** text) { return ((int (*)(int, const char**))f)(status, text); }
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"
)

// From cuda.h.
const (
	cudaErrorStubLibrary = 34
	cudaErrorNoDevice    = 100
	cudaCapabilityMajor  = 75
	cudaCapabilityMinor  = 76
)

// askLibcuda asks the library that libtorch would use. The error says that there is no such library.
func askLibcuda() (d driver, err error) {
	handle, err := dlopen("libcuda.so.1", false)
	if err != nil {
		return d, err
	}
	f := map[string]unsafe.Pointer{}
	for _, name := range []string{"Init", "DriverGetVersion", "DeviceGetCount", "DeviceGet", "DeviceGetAttribute", "DeviceGetName"} {
		if f[name] = dlsym(handle, "cu"+name); f[name] == nil {
			return d, fmt.Errorf("libcuda.so.1 lacks cu%s", name)
		}
	}
	var version, count C.int
	status := cmp.Or(C.by_pointer(f["DriverGetVersion"], &version), C.start(f["Init"]), C.by_pointer(f["DeviceGetCount"], &count))
	d.cuda = int(version) / 1000
	for i := C.int(0); i < count && status == 0; i++ {
		var device, major, minor C.int
		var name [256]C.char
		status = C.device_at(f["DeviceGet"], &device, i)
		status = cmp.Or(status,
			C.attribute_of(f["DeviceGetAttribute"], &major, cudaCapabilityMajor, device),
			C.attribute_of(f["DeviceGetAttribute"], &minor, cudaCapabilityMinor, device),
			C.name_of(f["DeviceGetName"], &name[0], C.int(len(name)), device))
		d.gpus = append(d.gpus, GPU{Name: C.GoString(&name[0]), capability: int(10*major + minor)})
	}
	switch status {
	case 0, cudaErrorNoDevice:
		return d, nil
	case cudaErrorStubLibrary:
		return d, errors.New("libcuda.so.1 is a toolkit's stub; take its folder out of LD_LIBRARY_PATH")
	}
	var text *C.char
	if describe := dlsym(handle, "cuGetErrorString"); describe != nil {
		C.error_text(describe, status, &text)
	}
	d.gpus = []GPU{{Name: "NVIDIA GPU"}}
	d.failure = fmt.Sprintf("the NVIDIA driver fails with error %d (%s)", status, C.GoString(text))
	if limit := addressLimit(); limit != "" {
		d.failure += ", perhaps because " + limit
	}
	return d, nil
}
