package memory

import (
	"math"
	"syscall"
)

// addressSpace returns what ulimit -v leaves.
func addressSpace() float64 {
	var limit syscall.Rlimit
	if used := 1024 * numberIn("/proc/self/status", "VmSize:"); !math.IsInf(used, 0) && syscall.Getrlimit(syscall.RLIMIT_AS, &limit) == nil {
		return float64(limit.Cur) - used
	}
	return math.Inf(1)
}
