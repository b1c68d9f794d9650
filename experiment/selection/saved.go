package selection

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/internal/keypath"
)

const (
	filePrefix  = "select-"
	fileFormat  = "forage-selection"
	fileVersion = 1
)

type file struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Result
	// Weights holds the hash that each ranked run of the folder had.
	Weights map[string]string `json:"weights_sha256"`
}

// Save keeps the result in a folder of runs, for its report, in place of any earlier one for the same data.
// It holds no absolute path.
func (r *Result) Save(dir string) (path string, err error) {
	f, hash := file{fileFormat, fileVersion, *r, map[string]string{}}, sha256.New()
	for _, source := range r.Data {
		hash.Write([]byte(source.Hash))
	}
	f.Ranking, f.Groups, f.Data = slices.Clone(r.Ranking), slices.Clone(r.Groups), slices.Clone(r.Data)
	f.Problems = r.Problems.Portable()
	for i, group := range f.Groups {
		f.Groups[i].Name = keypath.ShortenAll(group.Name)
	}
	for i, source := range f.Data {
		f.Data[i].Path = keypath.Shorten(source.Path)
	}
	for i, ranked := range f.Ranking {
		f.Ranking[i].Policy, f.Ranking[i].Group = keypath.Shorten(ranked.Policy), keypath.ShortenAll(ranked.Group)
		if inside, isInside := keypath.Within(dir, ranked.Policy); isInside {
			f.Ranking[i].Policy = inside
			if info, err := rundir.Read(ranked.Policy); err == nil {
				f.Weights[inside] = info.WeightsSHA256
			}
		}
	}
	text, err := json.MarshalIndent(f, "", "  ")
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, fmt.Sprintf("%s%x.json", filePrefix, hash.Sum(nil)[:4]))
	if old, err := os.ReadFile(path); err == nil && !bytes.Contains(old, []byte(fileFormat)) {
		return "", fmt.Errorf("%s is no ranking, and would be replaced; move it", path)
	}
	return path, atomicfile.WriteFile(path, append(text, '\n'))
}

// Saved returns the results that a folder keeps, and why it leaves out any: they cannot be read, or
// their runs have changed since.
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
		case f.Format == fileFormat && f.outdated(dir):
			problems = append(problems, fmt.Errorf("%s ranks runs that have changed since; run forage select again", entry.Name()))
		case f.Format == fileFormat && len(f.Ranking) > 0 && len(f.Data) > 0:
			results = append(results, &f.Result)
		}
	}
	return results, problems
}

// outdated passes over runs that are gone, since it is usual to delete those that lost.
func (f *file) outdated(dir string) bool {
	for folder, hash := range f.Weights {
		if info, err := rundir.Read(filepath.Join(dir, folder)); err == nil && info.WeightsSHA256 != hash {
			return true
		}
	}
	return false
}
