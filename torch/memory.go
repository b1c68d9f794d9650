package torch

/*
#include <stdint.h>

extern char* forageRefuseMemory(int64_t bytes);
*/
import "C"

import (
	"strings"

	"github.com/forage-rl/forage/internal/memory"
)

// guardMemory makes an operator fail if its results do not fit, where the kernel would kill the process.
func (n *Session) guardMemory() { n.control("guard_memory", int64(uintptr(C.forageRefuseMemory))) }

//export forageRefuseMemory
func forageRefuseMemory(bytes C.int64_t) *C.char {
	if err := memory.Require(float64(bytes)); err != nil {
		return C.CString(err.Error())
	}
	return nil
}

// largeCopy is the size from which a copy into Go's memory is worth asking about.
const largeCopy = 16 << 20

// newCopy returns room for a tensor's values.
func newCopy[T Element](op string, length int) []T {
	if bytes := float64(length) * float64(dtypeOf[T]().Size()); bytes >= largeCopy {
		if err := memory.Require(bytes); err != nil {
			fail(op, "%v", err)
		}
	}
	return make([]T, length)
}

// Is lets [errors.Is] recognise a lack of memory, on any device.
func (e *Error) Is(target error) bool {
	return target == memory.ErrShort && (strings.Contains(e.Cause, "out of memory") || strings.Contains(e.Cause, "can't allocate memory"))
}
