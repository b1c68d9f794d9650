package memory

import (
	"io/fs"
	"math"
	"path"
	"runtime/metrics"
	"strconv"
	"strings"
)

// A limit is one bound on the process's memory.
type limit struct {
	where  string
	free   float64
	counts usage
}

// usage is a way to count memory, named by its line in /proc/PID/status or smaps_rollup.
type usage string

const (
	resident  usage = "Pss:"
	addresses usage = "VmSize:"
	writable  usage = "VmData:"
)

const (
	kibibyte = 1 << 10
	// addressable bounds a system that has no /proc.
	addressable = 1 << 46
	// arena is what Go's heap reserves at a time. Without room for one more, Go aborts.
	arena = 64 << 20
)

// limits reads them from the root of a file system. One that is not set leaves infinite room.
func limits(root fs.FS) []limit {
	machine := kibibyte * (numberIn(root, "proc/meminfo", "MemAvailable:") + numberIn(root, "proc/meminfo", "SwapFree:"))
	return []limit{
		{"", min(machine, addressable), resident},
		{"in this job or container", freeInGroups(root), resident},
		{"under ulimit -v", freeUnderUlimit(root, "Max address space", addresses), addresses},
		{"under ulimit -d", freeUnderUlimit(root, "Max data size", writable), writable},
	}
}

func freeUnderUlimit(root fs.FS, name string, counts usage) float64 {
	most := numberIn(root, "proc/self/limits", name)
	if math.IsInf(most, 0) {
		return most
	}
	return most - kibibyte*finite(numberIn(root, "proc/self/status", string(counts))) + idleHeap() - arena
}

// idleHeap returns the addresses that Go keeps for later allocations.
func idleHeap() float64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return float64(samples[0].Value.Uint64() + samples[1].Value.Uint64())
}

// groupVersions has, by the controller's name in /proc/self/cgroup, where a control group's figures are. Its page
// cache does not count as held, since the kernel drops that before it kills.
var groupVersions = map[string]struct {
	mount, limit string
	held         []string // lines of memory.stat
}{
	"":       {"sys/fs/cgroup", "memory.max", []string{"anon ", "shmem "}},
	"memory": {"sys/fs/cgroup/memory", "memory.limit_in_bytes", []string{"total_rss ", "total_shmem "}},
}

// freeInGroups returns the least that the process's control group, or one above it, has left.
func freeInGroups(root fs.FS) float64 {
	free := math.Inf(1)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // absent on other systems, as are the limits
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		version, known := groupVersions[controller]
		for dir := path.Join("/", group); known; dir = path.Dir(dir) {
			left := numberIn(root, path.Join(version.mount, dir, version.limit), "")
			if left < addressable {
				for _, label := range version.held {
					left -= finite(numberIn(root, path.Join(version.mount, dir, "memory.stat"), label))
				}
			}
			free = min(free, left)
			if dir == "/" {
				break
			}
		}
	}
	return free
}

// numberIn returns the number after the label that starts a line of a file, or infinity if there is none.
func numberIn(root fs.FS, file, label string) float64 {
	text, _ := fs.ReadFile(root, file)
	for line := range strings.Lines(string(text)) {
		rest, found := strings.CutPrefix(line, label)
		if words := strings.Fields(rest); found && len(words) > 0 {
			if number, err := strconv.ParseFloat(words[0], 64); err == nil {
				return number
			}
		}
	}
	return math.Inf(1)
}

// finite counts a missing number as zero.
func finite(number float64) float64 {
	if math.IsInf(number, 0) {
		return 0
	}
	return number
}
