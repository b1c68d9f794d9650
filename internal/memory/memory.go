// Package memory says how much may still be allocated. Go cannot recover from an allocation that
// fails, so readers ask before they trust a file's size.
package memory

import (
	"math"
	"os"
	"path"
	"strconv"
	"strings"
)

// Available returns, in bytes, the least of free memory, ulimit, and the limits of a container or a Slurm job.
func Available() float64 {
	limit := min(1<<46, 1024*(numberIn("/proc/meminfo", "MemAvailable:")+numberIn("/proc/meminfo", "SwapFree:")))
	limit = min(limit, addressSpace())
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
