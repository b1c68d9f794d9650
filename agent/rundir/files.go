package rundir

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

const (
	infoFile      = "run.json"
	configFile    = "config.yaml"
	metricsFile   = "metrics.csv"
	rowsFile      = ".rows.csv" // stands in for metricsFile when only the events are wanted, which are made from it
	policyFile    = "policy.safetensors"
	checkpointDir = "checkpoints"
	policyDir     = "policies"
	videoDir      = "videos"

	stepName = "step-%09d.safetensors"
)

// The files that only some runs have.
const (
	BestFile   = "best.safetensors"  // the policy with the best evaluation
	ModelFile  = "model.safetensors" // a fitted model of the dynamics
	PathsFile  = "paths.png"         // predicted paths beside true ones
	VisitsFile = "visits.png"        // where training has been
)

// StepFile is a file that was saved at a step.
type StepFile struct {
	Step int64
	Path string
}

// PolicyPath returns where the run in dir has its final policy.
func PolicyPath(dir string) string { return filepath.Join(dir, policyFile) }

// Policies returns the policies that the run in dir has retained, oldest first.
func Policies(dir string) ([]StepFile, error) { return stepFiles(filepath.Join(dir, policyDir)) }

// KeepPolicy retains the policy of a step, which save must write atomically to the path it is given.
// Only the newest keep policies stay, or all of them if keep is negative. Call it before
// [Dir.SaveCheckpoint] for that step, or a kill between the two would leave a gap.
func (d *Dir) KeepPolicy(step int64, keep int, save func(path string) error) error {
	if err := d.writable(); err != nil || keep == 0 {
		return err
	}
	return saveStep(filepath.Join(d.path, policyDir), step, keep, save)
}

// VideoPath returns where to film the evaluation of a step, and makes its folder.
func (d *Dir) VideoPath(step int64) (string, error) {
	dir := filepath.Join(d.path, videoDir)
	return filepath.Join(dir, fmt.Sprintf("step-%09d.mp4", step)), cmp.Or(d.writable(), os.MkdirAll(dir, 0o777))
}

// saveStep adds a file to dir, and only then removes all but the newest keep.
func saveStep(dir string, step int64, keep int, save func(path string) error) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := save(filepath.Join(dir, fmt.Sprintf(stepName, step))); err != nil {
		return err
	}
	return prune(dir, keep)
}

func prune(dir string, keep int) error {
	files, err := stepFiles(dir)
	for ; err == nil && keep > 0 && len(files) > keep; files = files[1:] {
		err = remove(files[0].Path)
	}
	return err
}

// stepFiles lists the files that saveStep made in dir, oldest first.
func stepFiles(dir string) ([]StepFile, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []StepFile
	for _, entry := range entries {
		if step, ok := numberIn(entry.Name(), stepName); ok {
			files = append(files, StepFile{step, filepath.Join(dir, entry.Name())})
		}
	}
	slices.SortFunc(files, func(a, b StepFile) int { return cmp.Compare(a.Step, b.Step) })
	return files, err
}

// numberIn returns the number from which format makes exactly name.
func numberIn(name, format string) (int64, bool) {
	prefix, _, _ := strings.Cut(format, "%")
	digits, _, _ := strings.Cut(strings.TrimPrefix(name, prefix), ".")
	n, err := strconv.ParseInt(digits, 10, 64)
	return n, err == nil && fmt.Sprintf(format, n) == name
}

// remove removes a file if it is there.
func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
