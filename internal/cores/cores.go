// Package cores counts the CPU cores that the process may keep busy.
package cores

import (
	"io/fs"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
)

// Available returns the cores in the process's affinity mask, or fewer under a cgroup quota or
// OMP_NUM_THREADS. GOMAXPROCS will not do: it rounds quotas up, and to at least two.
func Available() int { return Share(1) }

// Share is [Available] for one of several processes with the same [Mask]. OMP_NUM_THREADS is each one's own.
func Share(processes int) int {
	count := max(1, withinQuota(os.DirFS("/"), runtime.NumCPU())/processes)
	if limit, err := strconv.Atoi(os.Getenv("OMP_NUM_THREADS")); err == nil && limit > 0 {
		count = min(count, limit)
	}
	return count
}

// Mask names the cores that the process may run on, or is "" where that is not known.
func Mask() string {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "Cpus_allowed:")
	mask, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(mask)
}

// withinQuota applies the quota of the process's cgroup and of each one above it, in version 1 or 2.
func withinQuota(root fs.FS, count int) int {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name) // a missing file sets no limit
		return string(text)
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		for group = path.Join("/", group); ; group = path.Dir(group) {
			dir := path.Join("sys/fs/cgroup", controllers, group)
			limit := strings.Fields(read(dir+"/cpu.max") + read(dir+"/cpu.cfs_quota_us") + read(dir+"/cpu.cfs_period_us"))
			if len(limit) == 2 {
				quota, _ := strconv.Atoi(limit[0])
				period, _ := strconv.Atoi(limit[1])
				if quota > 0 && period > 0 {
					count = min(count, max(1, quota/period))
				}
			}
			if group == "/" {
				break
			}
		}
	}
	return count
}
