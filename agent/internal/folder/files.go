// Package folder knows the names and the formats of a run folder's files, for package rundir, which
// reads them, and package owner, which writes them.
package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The names within a run folder.
const (
	InfoFile      = "run.json"
	ConfigFile    = "config.yaml"
	MetricsFile   = "metrics.csv"
	RowsFile      = ".rows.csv" // stands in for MetricsFile when only the events are wanted, which are made from it
	PolicyFile    = "policy.safetensors"
	CheckpointDir = "checkpoints"
	PolicyDir     = "policies"
	VideoDir      = "videos"

	StepName = "step-%09d.safetensors"
)

// StepFile is a file that was saved at a step.
type StepFile struct {
	Step int64
	Path string
}

// StepFiles lists the files in dir that are named for their steps, oldest first.
func StepFiles(dir string) ([]StepFile, error) { return Numbered(dir, StepName) }

// Numbered is [StepFiles] for another format of names.
func Numbered(dir, format string) ([]StepFile, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []StepFile
	for _, entry := range entries {
		if step, ok := NumberIn(entry.Name(), format); ok {
			files = append(files, StepFile{step, filepath.Join(dir, entry.Name())})
		}
	}
	slices.SortFunc(files, func(a, b StepFile) int { return cmp.Compare(a.Step, b.Step) })
	return files, err
}

// NumberIn returns the number from which format makes exactly name.
func NumberIn(name, format string) (int64, bool) {
	prefix, _, _ := strings.Cut(format, "%")
	digits, _, _ := strings.Cut(strings.TrimPrefix(name, prefix), ".")
	n, err := strconv.ParseInt(digits, 10, 64)
	return n, err == nil && fmt.Sprintf(format, n) == name
}

// NewerFormat is the error for a file that a later version wrote.
func NewerFormat(path string, version, known int) error {
	return fmt.Errorf("%s has format version %d, and this Forage reads up to %d; use a newer Forage", path, version, known)
}
