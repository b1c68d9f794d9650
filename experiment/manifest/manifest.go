// Package manifest says which runs a folder holds, and how they are to be compared.
//
// Each run belongs to a task (a row of a report) and to a group (a column: an algorithm and a grid
// point). A sweep records that in its folder before it starts anything, so a run that has not begun
// is known too. [List] gives the same view of a single run, or of runs that were started by hand.
package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/internal/textfile"
)

// FileName is the manifest's name in a sweep's folder.
const FileName = "sweep.json"

const (
	format  = "forage-sweep"
	version = 1
)

// ErrNotSweep is the error for a path that is not a sweep's folder.
var ErrNotSweep = errors.New("not a sweep folder")

// Manifest is the runs of a folder, in the order of the sweep file.
type Manifest struct {
	// Dir is the folder itself. It is not stored, so the folder may move.
	Dir string `json:"-"`
	// Command repeats the sweep, or the single run, from any working folder. It may be empty.
	Command  []string `json:"command"`
	Tasks    []Task   `json:"tasks"`
	Runs     []Run    `json:"runs"`
	Searches []Search `json:"searches,omitempty"`
	// KeptBy is the hash of the program under which the user chose to keep the runs of other code.
	KeptBy string `json:"kept_by,omitempty"`
}

// Task is a problem on which groups are compared.
type Task struct {
	Name      string      `json:"name"`
	Score     *Range      `json:"score,omitempty"`
	Published []Published `json:"published,omitempty"`
}

// Published is a score from elsewhere, which a report shows beside those of the runs.
type Published struct {
	Name    string  `json:"name"`
	Measure string  `json:"measure"` // normalized_score, return_mean or success_rate.
	Value   float64 `json:"value"`
	Source  string  `json:"source,omitempty"`
}

// Range holds the returns that count as normalised scores of 0 and 100.
type Range struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
}

// Run is one planned run.
type Run struct {
	Folder string `json:"folder"` // Relative to the manifest's Dir.
	Task   string `json:"task"`
	Algo   string `json:"algo"`
	Group  string `json:"group"` // Such as "bc" or "iql expectile=0.7".
	Seed   uint64 `json:"seed"`
	Steps  int64  `json:"steps"` // For a trial, those of the last round that it has reached.
	Role   Role   `json:"role,omitempty"`
	// Judge names what scores a run of a search, with a hash of its settings.
	Judge string `json:"judge,omitempty"`
}

type stored struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	*Manifest
}

// Path returns the run's folder.
func (m *Manifest) Path(run Run) string { return filepath.Join(m.Dir, run.Folder) }

// Read returns the manifest that a sweep wrote into dir.
func Read(dir string) (*Manifest, error) {
	path := filepath.Join(dir, FileName)
	text, err := textfile.Read(path, textfile.AnySize)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s: %w: it has no %s", dir, ErrNotSweep, FileName)
	} else if err != nil {
		return nil, err
	}
	file := stored{Manifest: &Manifest{Dir: dir}}
	err = json.Unmarshal([]byte(text), &file)
	switch {
	case file.Format == format && file.Version > version:
		return nil, fmt.Errorf("%s has format version %d, and this Forage reads up to %d; use a newer Forage", path, file.Version, version)
	case err != nil && (text == "" || strings.Contains(text, format)):
		return nil, fmt.Errorf("%s is damaged: %w; delete it and run the sweep again", path, err)
	case file.Format != format:
		return nil, fmt.Errorf("%s: %w: its %s is not Forage's", dir, ErrNotSweep, FileName)
	}
	for _, run := range file.Runs {
		if !filepath.IsLocal(run.Folder) {
			return nil, fmt.Errorf("%s is damaged: the folder %q is outside the sweep; delete it and run the sweep again", path, run.Folder)
		}
	}
	return file.Manifest, nil
}

// Write stores the manifest in its Dir, whole or not at all. It replaces only another manifest.
func (m *Manifest) Write() error {
	path := filepath.Join(m.Dir, FileName)
	if _, err := os.Stat(path); err == nil {
		if _, err := Read(m.Dir); errors.Is(err, ErrNotSweep) {
			return fmt.Errorf("%s was not written by a sweep, which would replace it; move it, or choose another --out", path)
		}
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(stored{format, version, m})
	})
}
