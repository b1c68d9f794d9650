package sweep

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/config"
)

// compare returns the differences for which train would refuse to continue the recorded run. With
// again, there is one that train may allow but has to see, such as more episodes of evaluation.
func (r *planned) compare(info *rundir.Info) (changes []string, again bool) {
	if info.Algo != r.Algo {
		return []string{config.Change{Key: "the algorithm", Old: info.Algo, New: r.Algo}.String()}, false
	}
	if !slices.EqualFunc(info.Data, r.files, func(a, b rundir.DataFile) bool { return a.Hash == b.Hash }) {
		changes = append(changes, "the data has changed")
	}
	if info.CheckpointStep > r.config.Steps {
		changes = append(changes, fmt.Sprintf("it has %d steps, more than the %d asked for", info.CheckpointStep, r.config.Steps))
	}
	settings, err := r.config.Changes(info)
	if err != nil {
		return append(changes, err.Error()), false
	}
	for _, change := range settings {
		section, _, _ := strings.Cut(change.Key, ".")
		switch {
		case !change.Free:
			changes = append(changes, change.Text)
		case !slices.Contains(harmless, section) && !slices.Contains(harmless, change.Key):
			again = true
		}
	}
	return changes, again
}

// harmless lists the keys, and sections of keys, that mean nothing to a run once it has its steps.
var harmless = []string{"data", "steps", "device", "threads", "graphs", "log", "checkpoint", "eval.every", "model.cache"}

// finished reports whether the run in dir leaves train nothing to do.
func (r *planned) finished(dir string, info *rundir.Info) bool {
	policy, err := os.Stat(rundir.PolicyPath(dir))
	if _, again := r.compare(info); again || err != nil || !info.Reached(r.Steps) {
		return false
	}
	// The files of keys that may change have no hash in the record, so train judges any that is
	// newer than the result.
	return !slices.ContainsFunc(r.inputs, func(input config.Setting) bool {
		file, err := os.Stat(input.Text())
		return err == nil && r.config.Free(input.Key) && file.ModTime().After(policy.ModTime())
	})
}
