package sweep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
)

// Remove deletes what a sweep and its runs wrote in a folder, and the folders that this leaves empty. Other files stay.
func Remove(out string) error {
	entries, err := os.ReadDir(out)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if queue, err := readQueue(context.Background(), out); err != nil {
		return err
	} else if len(queue.jobs) > 0 {
		return fmt.Errorf("%s has jobs on Slurm; end them with forage sweep %[1]s --cancel", out)
	}
	var files []string
	for _, entry := range entries {
		dir := filepath.Join(out, entry.Name())
		if rundir.InUse(dir) {
			return fmt.Errorf("%s is %w", dir, rundir.ErrInUse)
		}
		if own := rundir.Files(dir); own != nil {
			files = append(append(files, own...), filepath.Join(out, logDir, entry.Name()+".log"))
		}
	}
	for _, path := range append(files, filepath.Join(out, manifest.FileName)) {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.RemoveAll(filepath.Join(out, workDir)); err != nil {
		return err
	}
	var folders []string
	err = filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			folders = append(folders, path)
		}
		return err
	})
	for _, dir := range slices.Backward(folders) {
		_ = os.Remove(dir) // One that holds other files stays.
	}
	return err
}
