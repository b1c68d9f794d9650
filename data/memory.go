package data

import (
	"fmt"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
)

// requireMemory refuses an allocation that cannot succeed. Go cannot recover from one that fails.
func requireMemory(bytes float64) error {
	if limit := memoryLimit(); bytes > limit {
		return fmt.Errorf("need %.3g GB of memory, and %.3g GB are available; use a part of the data, "+
			"or fewer columns with data.observations=[NAME,...]", bytes/1e9, limit/1e9)
	}
	return nil
}

// memoryLimit returns the least of free memory, ulimit, and the limits of a container or a Slurm job.
func memoryLimit() float64 {
	limit := min(1<<46, 1024*(numberIn("/proc/meminfo", "MemAvailable:")+numberIn("/proc/meminfo", "SwapFree:")))
	var addressSpace syscall.Rlimit
	if used := 1024 * numberIn("/proc/self/status", "VmSize:"); isFinite(used) && syscall.Getrlimit(syscall.RLIMIT_AS, &addressSpace) == nil {
		limit = min(limit, float64(addressSpace.Cur)-used)
	}
	groups, _ := os.ReadFile("/proc/self/cgroup") // absent on other systems, as are the limits
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "memory" {
			continue
		}
		for dir := path.Join("/", fields[2]); ; dir = path.Dir(dir) {
			limit = min(limit, numberIn("/sys/fs/cgroup"+dir+"/memory.max", ""), numberIn("/sys/fs/cgroup/memory"+dir+"/memory.limit_in_bytes", ""))
			if dir == "/" {
				break
			}
		}
	}
	return limit
}

// numberIn returns the number that follows a label in a file, or infinity if there is none.
func numberIn(file, label string) float64 {
	text, _ := os.ReadFile(file)
	if _, rest, found := strings.Cut(string(text), label); found {
		for word := range strings.FieldsSeq(rest) {
			if n, err := strconv.ParseFloat(word, 64); err == nil {
				return n
			}
			break
		}
	}
	return math.Inf(1)
}
