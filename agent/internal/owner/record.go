package owner

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/config"
)

func (d *Dir) writeInfo() error {
	now := time.Now()
	d.info.Seconds += now.Sub(d.lastTime).Seconds()
	d.lastTime = now
	return rundir.Write(d.path, *d.info)
}

// conflicts names what makes next another run than previous, given the settings that have changed.
func conflicts(previous, next *rundir.Info, changed []rundir.Change) []string {
	if previous.Algo != next.Algo {
		return []string{config.Change{Key: "the algorithm", Old: previous.Algo, New: next.Algo}.String()}
	}
	var found []string
	if !slices.EqualFunc(previous.Data, next.Data, func(a, b rundir.DataFile) bool { return a.Hash == b.Hash }) {
		found = append(found, config.Change{Key: "the data", Old: dataText(previous), New: dataText(next)}.String())
	}
	for _, change := range changed {
		if !change.Free {
			found = append(found, change.Text)
		}
	}
	return found
}

func hardware(i *rundir.Info) config.Values {
	return config.Values{"the device": i.Device, "the thread count": i.Threads, "the CPU": i.CPU}
}

func dataText(i *rundir.Info) string {
	files := make([]string, len(i.Data))
	for n, file := range i.Data {
		files[n] = fmt.Sprintf("%s (hash %.16s)", file.Path, file.Hash)
	}
	return strings.Join(files, ", ")
}

func cpuName() string {
	data, _ := os.ReadFile("/proc/cpuinfo") // Without it, the architecture must do.
	for line := range strings.Lines(string(data)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(name)
		}
	}
	return runtime.GOARCH
}
