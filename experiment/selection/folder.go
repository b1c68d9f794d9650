package selection

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/policy"
)

// IsBatch reports whether a path is a folder of runs, such as a sweep's, and not one policy.
func IsBatch(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return false
	}
	_, noRun := rundir.Read(path)
	_, noPolicy := os.Stat(filepath.Join(path, policy.FileName))
	return noRun != nil && noPolicy != nil
}

// Candidates loads policy files and run folders. A folder of runs stands for the finished ones that
// were trained on the dataset or, if none was, for all that fit it. Warn hears of what is left out.
func Candidates(paths []string, d *data.Dataset, warn func(string)) (all []Candidate, err error) {
	for _, path := range paths {
		members := []Candidate{{Name: path}}
		if IsBatch(path) {
			if members, err = finishedRuns(path, d, warn); err != nil {
				return nil, err
			}
		}
		for _, member := range members {
			if member.Policy, err = policy.Load(member.Name); err != nil {
				return nil, err
			}
			if err := fits(member.Policy, d); err != nil && member.Name != path {
				warn(fmt.Sprintf("%s is left out: %v", member.Name, err))
				continue
			}
			if member.Name = filepath.Clean(member.Name); !slices.ContainsFunc(all, func(c Candidate) bool { return c.Name == member.Name }) {
				all = append(all, member)
			}
		}
	}
	return all, nil
}

func finishedRuns(dir string, d *data.Dataset, warn func(string)) ([]Candidate, error) {
	m, err := manifest.List(dir)
	if err != nil {
		return nil, err
	}
	var done, onData []Candidate
	for _, run := range m.Runs {
		if state := m.State(run); state.Status == rundir.Done {
			candidate := Candidate{Name: m.Path(run), Group: run.Group}
			if len(m.Tasks) > 1 {
				candidate.Group += " on " + run.Task
			}
			done = append(done, candidate)
			if slices.EqualFunc(state.Info.Data, d.Sources, sameData) {
				onData = append(onData, candidate)
			}
		}
	}
	if n := len(m.Runs) - len(done); n > 0 {
		warn(fmt.Sprintf("%s: %d of its runs have not finished, and are left out", dir, n))
	}
	if onData == nil {
		return done, nil
	}
	if n := len(done) - len(onData); n > 0 {
		warn(fmt.Sprintf("%s: %d of its runs learned from other data, and are left out; name them to rank them too", dir, n))
	}
	return onData, nil
}

// sameData leaves the audit's repairs aside, since a run's may have depended on its task.
func sameData(a rundir.DataFile, b data.Source) bool {
	return cmp.Or(a.ReadHash, a.Hash) == cmp.Or(b.ReadHash, b.Hash)
}
