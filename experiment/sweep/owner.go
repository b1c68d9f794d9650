package sweep

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
)

// These are the places of the sweep's file and folder in a manifest's command.
const fileWord, outWord = 2, 4

// filePlaces returns where the file that a sweep was last run from may be. If the folder has been moved or
// copied since, the same place relative to it comes first.
func filePlaces(m *manifest.Manifest) []string {
	if len(m.Command) <= outWord {
		return nil
	}
	file, out := m.Command[fileWord], m.Command[outWord]
	dir, err1 := filepath.Abs(m.Dir)
	way, err2 := filepath.Rel(out, file)
	if err1 != nil || err2 != nil || sameFile(m.Dir, out) {
		return []string{file}
	}
	return slices.Compact([]string{filepath.Join(dir, way), file})
}

func sameFile(a, b string) bool {
	one, err1 := os.Stat(a)
	other, err2 := os.Stat(b)
	return err1 == nil && err2 == nil && os.SameFile(one, other)
}

// recordedFile returns the file that a sweep was last run from.
func recordedFile(m *manifest.Manifest) (string, error) {
	places := filePlaces(m)
	for _, place := range places {
		if _, err := os.Stat(place); !errors.Is(err, fs.ErrNotExist) {
			return place, nil
		}
	}
	return "", fmt.Errorf("%s: its sweep file is not at %s; name the file, with --out %[1]s", m.Dir, strings.Join(places, " or "))
}

// checkOwner refuses a folder that is the sweep of another file. One whose file has gone was renamed.
func checkOwner(m *manifest.Manifest, file string) error {
	owner, err := recordedFile(m)
	if err != nil || slices.ContainsFunc(filePlaces(m), func(place string) bool { return sameFile(place, file) }) {
		return nil
	}
	return fmt.Errorf("%s holds the sweep of %s, not of %s; give this one its own folder with --out", m.Dir, owner, file)
}

// Folder returns the folder of the sweep that a path stands for: the path itself, or a file's [DefaultOut].
// It fails if that holds the sweep of another file of the same name.
func Folder(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return path, nil
	}
	out := DefaultOut(path)
	if m, err := manifest.Read(out); err == nil {
		return out, checkOwner(m, path)
	}
	return out, nil
}

// checkUnused refuses a folder that is something other than a sweep's.
func (p *Plan) checkUnused() error {
	out := p.options.Out
	entries, err := os.ReadDir(out)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unwritable(out, err)
	}
	if _, err := rundir.Read(out); err == nil {
		return fmt.Errorf("%s is the folder of one run; choose another --out", out)
	}
	begun := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == workDir })
	if err := p.checkNamesFree(begun); err != nil || begun || p.options.Force {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); name != "lost+found" && !strings.HasPrefix(name, ".") {
			return fmt.Errorf("%s is not a sweep's folder and holds other files, such as %q; choose another --out, or add --force to write there", out, name)
		}
	}
	return nil
}

// checkNamesFree refuses, even under Force, a folder with no manifest where a user's file has a name that the sweep writes to.
func (p *Plan) checkNamesFree(begun bool) error {
	names := []string{manifest.FileName}
	if !begun {
		for _, run := range p.runs {
			names = append(names, filepath.Join(logDir, run.Folder+".log"), filepath.Join(logDir, run.Folder+".failed"))
		}
	}
	for _, name := range names {
		path := filepath.Join(p.options.Out, name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s was not written by a sweep, which would replace it; move it, or choose another --out", path)
		}
	}
	return nil
}
