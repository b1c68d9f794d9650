package owner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/forage-rl/forage/agent/internal/folder"
)

// KeepPolicy retains the policy of a step, which save must write atomically to the path it is given.
// Only the newest keep policies stay, or all of them if keep is negative. Call it before
// [Dir.SaveCheckpoint] for that step, or a kill between the two would leave a gap.
func (d *Dir) KeepPolicy(step int64, keep int, save func(path string) error) error {
	if err := d.writable(); err != nil || keep == 0 {
		return err
	}
	return saveStep(filepath.Join(d.path, folder.PolicyDir), step, keep, save)
}

// VideoPath returns where to film the evaluation of a step, and makes its folder.
func (d *Dir) VideoPath(step int64) (string, error) {
	dir := filepath.Join(d.path, folder.VideoDir)
	return filepath.Join(dir, fmt.Sprintf("step-%09d.mp4", step)), cmp.Or(d.writable(), os.MkdirAll(dir, 0o777))
}

// saveStep adds a file to dir, and only then removes all but the newest keep.
func saveStep(dir string, step int64, keep int, save func(path string) error) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := save(filepath.Join(dir, fmt.Sprintf(folder.StepName, step))); err != nil {
		return err
	}
	return prune(dir, keep)
}

func prune(dir string, keep int) error {
	files, err := folder.StepFiles(dir)
	for ; err == nil && keep > 0 && len(files) > keep; files = files[1:] {
		err = remove(files[0].Path)
	}
	return err
}

// remove removes a file if it is there.
func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
