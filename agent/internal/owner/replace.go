package owner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/internal/guard"
	"github.com/forage-rl/forage/internal/keypath"
)

// held is the run that a folder holds, whether it is to be continued or replaced.
type held struct {
	files    []string // The paths of what it wrote.
	unlisted bool     // Its record does not list its callbacks' files.
}

func heldIn(dir string) held {
	info, err := rundir.Read(dir)
	if errors.Is(err, rundir.ErrNotRun) {
		return held{}
	} else if err != nil {
		info = &rundir.Info{} // The record is Forage's, but damaged or newer.
	}
	return held{folder.Own(dir, info.Settings, info.Written), info.Written == nil}
}

// checkAfresh refuses a start from nothing that would remove one of its inputs, or replace a file that no run wrote.
func (d *Dir) checkAfresh(settings map[string]any) error {
	reserved := folder.Reserved(d.path, settings)
	if err := d.options.Inputs.Check(slices.Concat(d.held.files, reserved)...); err != nil {
		return fmt.Errorf("%w, and a new run there would replace it; choose another --out, or copy it elsewhere and name the copy", err)
	}
	for _, path := range reserved {
		if !slices.Contains(d.held.files, path) {
			return notOurs(path, "--out")
		}
	}
	return nil
}

// checkTable refuses to continue a run that has kept no metrics.csv, if a file has taken that name since.
func (d *Dir) checkTable() error {
	path := filepath.Join(d.path, folder.MetricsFile)
	if _, err := os.Stat(path); err == nil && d.previous.Settings["log.csv"] == false && !slices.Contains(d.held.files, path) {
		return notOurs(path, "--out")
	}
	return nil
}

func notOurs(path, key string) error {
	return fmt.Errorf("%s was not written by this run, which would replace it; move it, or choose another %s", path, key)
}

// callbackFiles returns the names of the held run's files that are not reserved.
func (d *Dir) callbackFiles(settings map[string]any) []string {
	names := []string{}
	for _, path := range d.held.files {
		if name, inside := keypath.Within(d.path, path); inside && !folder.IsReserved(name, settings) {
			names = append(names, name)
		}
	}
	return names
}

// Claim gives a callback a path, if that is inside the folder, and lists it among the run's files. It refuses the
// run's other files, and one that the run did not write. Call it after [Dir.Prepare], and before writing there.
func (d *Dir) Claim(path string) (inside bool, err error) {
	name, inside := keypath.Within(d.path, path)
	reserved := guard.Inputs(folder.Reserved(d.path, d.info.Settings))
	if inside && folder.IsReserved(name, d.info.Settings) || reserved.Check(path) != nil {
		return inside, fmt.Errorf("%s is one of the run's own files; choose another name", path)
	}
	if !inside || slices.Contains(d.info.Written, name) {
		return inside, nil
	}
	if err := d.options.Inputs.Check(path); err != nil {
		return true, fmt.Errorf("%w; choose another name", err)
	}
	isHeld := slices.Contains(d.held.files, filepath.Join(d.path, name)) || d.held.unlisted && folder.HoldsWeights(path)
	if _, err := os.Lstat(path); err == nil && !isHeld {
		return true, notOurs(path, "name")
	}
	if d.info.Written = append(d.info.Written, name); d.log == nil {
		return true, nil
	}
	return true, errors.Join(d.writable(), d.writeInfo())
}

// removeRun removes a run's files but for run.json, which is replaced, and the folders that they leave empty.
func (d *Dir) removeRun(files []string) error {
	for _, dir := range folder.WandBFolders(d.path) {
		if err := removeWandB(dir); err != nil {
			return err
		}
	}
	for _, path := range files {
		if path == filepath.Join(d.path, folder.InfoFile) {
			continue
		}
		if err := remove(path); err != nil {
			return err
		}
		if err := atomicfile.SyncDir(filepath.Dir(path)); err != nil {
			return err
		}
	}
	for _, path := range files {
		// Unlike os.Remove, this leaves a link to a folder.
		for dir := filepath.Dir(path); dir != d.path && syscall.Rmdir(dir) == nil; {
			dir = filepath.Dir(dir)
		}
	}
	return nil
}

// removeWandB removes one of the client's folders, with the links that the client keeps to its latest.
func removeWandB(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	parent := filepath.Dir(dir)
	for _, name := range []string{"latest-run", "debug.log", "debug-internal.log"} {
		link := filepath.Join(parent, name)
		if target, err := os.Readlink(link); err == nil && strings.Contains(target, filepath.Base(dir)) {
			if err := remove(link); err != nil {
				return err
			}
		}
	}
	_ = syscall.Rmdir(parent) // It goes only if it is empty.
	return nil
}
