package selection

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/policy"
)

// IsBatch reports whether a path is a folder of runs, such as a sweep's, and not one policy.
func IsBatch(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return false
	}
	_, err = rundir.Read(path)
	return err != nil
}

// Candidates loads policy files and run folders. A folder of runs stands for the finished ones that
// were trained on the dataset or, if none was, for all that fit it. Warn hears of what is left out.
func Candidates(paths []string, d *data.Dataset, warn func(string)) (all []Candidate, err error) {
	for _, path := range paths {
		members := []string{path}
		if IsBatch(path) {
			if members, err = finishedRuns(path, d, warn); err != nil {
				return nil, err
			}
		}
		for _, member := range members {
			p, err := policy.Load(member)
			if err != nil {
				return nil, err
			}
			if err := fits(p, d); err != nil && member != path {
				warn(fmt.Sprintf("%s is left out: %v", member, err))
			} else if !slices.ContainsFunc(all, func(c Candidate) bool { return c.Name == filepath.Clean(member) }) {
				all = append(all, Candidate{filepath.Clean(member), p})
			}
		}
	}
	return all, nil
}

func finishedRuns(dir string, d *data.Dataset, warn func(string)) ([]string, error) {
	m, err := manifest.List(dir)
	if err != nil {
		return nil, err
	}
	var done, onData []string
	for _, run := range m.Runs {
		if state := m.State(run); state.Status == rundir.Done {
			done = append(done, m.Path(run))
			if slices.EqualFunc(state.Info.Data, d.Sources, func(a rundir.DataFile, b data.Source) bool { return a.Hash == b.Hash }) {
				onData = append(onData, m.Path(run))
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

const (
	filePrefix  = "select-"
	fileFormat  = "forage-selection"
	fileVersion = 1
)

type file struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Result
}

// Save keeps the result in a folder of runs, for its report, in place of any earlier one for the same data.
func (r *Result) Save(dir string) (path string, err error) {
	f, hash := file{fileFormat, fileVersion, *r}, sha256.New()
	for _, source := range r.Data {
		hash.Write([]byte(source.Hash))
	}
	f.Ranking = slices.Clone(r.Ranking)
	for i, ranked := range f.Ranking {
		if inside, err := filepath.Rel(dir, ranked.Policy); err == nil && filepath.IsLocal(inside) {
			f.Ranking[i].Policy = inside
		}
	}
	text, err := json.MarshalIndent(f, "", "  ")
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, fmt.Sprintf("%s%x.json", filePrefix, hash.Sum(nil)[:4]))
	return path, atomicfile.WriteFile(path, append(text, '\n'))
}

// Saved returns the results that a folder keeps, and why any could not be read.
func Saved(dir string) (results []*Result, problems []error) {
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed keeps none.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), filePrefix) || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		var f file
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err == nil {
			err = json.Unmarshal(text, &f)
		}
		switch {
		case err != nil:
			problems = append(problems, fmt.Errorf("%s: %w", entry.Name(), err))
		case f.Format == fileFormat && f.Version > fileVersion:
			problems = append(problems, fmt.Errorf("%s has format version %d, but this Forage reads up to %d", entry.Name(), f.Version, fileVersion))
		case f.Format == fileFormat && len(f.Ranking) > 0 && len(f.Data) > 0:
			results = append(results, &f.Result)
		}
	}
	return results, problems
}
