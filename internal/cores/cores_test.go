package cores

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestQuotas(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int
	}{
		"no cgroup":   {nil, 16},
		"unlimited":   {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n"}, 16},
		"half a core": {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "50000 100000\n"}, 1},
		"set on a parent": {map[string]string{
			"proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/step/cpu.max": "max 100000\n", "sys/fs/cgroup/job/cpu.max": "350000 100000\n",
		}, 3},
		"version 1": {map[string]string{
			"proc/self/cgroup":                            "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us":  "200000\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
		}, 2},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, c.want, withinQuota(root, 16), name)
	}
}
