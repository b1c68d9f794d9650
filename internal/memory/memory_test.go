package memory

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"testing/fstest"
)

func system(files map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for name, text := range files {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return root
}

func TestAGroupLeavesItsLimitLessWhatItHolds(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  float64
	}{
		"version 2, limited above the process's own group": {map[string]string{
			"proc/self/cgroup":                  "0::/job/step\n",
			"sys/fs/cgroup/job/step/memory.max": "max\n",
			"sys/fs/cgroup/job/memory.max":      "4000\n",
			"sys/fs/cgroup/job/memory.stat":     "inactive_anon 7\nanon 1000\nfile 2500\nshmem 200\n",
		}, 2800},
		"version 1, in a container that sees its group as the root": {map[string]string{
			"proc/self/cgroup":                           "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "4000\n",
			"sys/fs/cgroup/memory/memory.stat":           "rss 1\ntotal_cache 3000\ntotal_rss 500\ntotal_rss_huge 9\n",
		}, 3500},
		"no groups": {nil, math.Inf(1)},
	} {
		if got := freeInGroups(system(c.files)); got != c.want {
			t.Errorf("%s: %v bytes are free, want %v", name, got, c.want)
		}
	}
}

func TestUlimitLeavesWhatIsNotMapped(t *testing.T) {
	root := system(map[string]string{
		"proc/self/limits": "Max data size   unlimited   unlimited   bytes\nMax address space   40000000000   unlimited   bytes\n",
		"proc/self/status": "VmPeak: 9 kB\nVmSize: 29296875 kB\n", // 30 GB
	})
	all := limits(root)
	if got := all[2].free; math.Abs(got-10e9) > 0.2e9 || !math.IsInf(all[3].free, 1) {
		t.Errorf("the limits are %v, want 10 GB of addresses and no limit on data", all)
	}
}

func TestRequire(t *testing.T) {
	if err := Require(1 << 20); err != nil {
		t.Error(err)
	}
	if err := Require(1e15); !errors.Is(err, ErrShort) {
		t.Errorf("a petabyte gives %v", err)
	}
	const want = "out of memory: at least 1.5 TB is needed, and 1 GB is free under ulimit -v"
	if got := (&Shortage{1.5e12, 999.9e6, "under ulimit -v"}).Error(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Each thing takes a mebibyte in a grandchild, on a machine that has 4,096.
func TestASeriesIsRefusedEarlyOrNotAtAll(t *testing.T) {
	const room = 4096
	for count, want := range map[int]int{room: room, 60_000: 256, 4500: 2048} {
		root := system(map[string]string{"proc/self/task/1/children": "7 ", "proc/7/task/7/children": "8 "})
		hold := func(made int) {
			root["proc/8/smaps_rollup"] = &fstest.MapFile{Data: fmt.Appendf(nil, "Rss: 1 kB\nPss: %d kB\n", (500+made)*kibibyte)}
			root["proc/meminfo"] = &fstest.MapFile{Data: fmt.Appendf(nil, "MemAvailable: %d kB\nSwapFree: 0 kB\n", (room-made)*kibibyte)}
		}
		hold(0)
		made := 0
		err := series{root: root, count: count}.run(func(int) error {
			made++
			hold(made)
			return nil
		})
		var short *Shortage
		if made != want || errors.As(err, &short) != (want < count) {
			t.Errorf("%d of %d things are made, want %d: %v", made, count, want, err)
		} else if short != nil && (short.Free != room<<20 || short.Needed <= short.Free || short.Needed > float64(count<<20)) {
			t.Errorf("%d things: %v", count, short)
		}
	}
}
