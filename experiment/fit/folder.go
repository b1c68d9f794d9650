package fit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/sweep"
	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/guard"
	"github.com/forage-rl/forage/policy"
)

// The names within a fit's folder.
const (
	recordFile  = "fit.json"
	reportFile  = "report.html"
	sweepFile   = "candidates.yaml"
	runsDir     = "runs"
	policiesDir = "policies"
	lockFile    = ".fit.lock"

	// camerasDir holds the run of the image encoders, the log's features, and the candidates' policies that take those.
	camerasDir, encoderDir    = "cameras", "encoder"
	featuresFile, heldOutFile = "features.hdf5", "held-out.hdf5"

	sweepMark = "# Written by forage fit, which replaces this file. A copy can be edited, and run with forage sweep."
)

const format, version = "forage-fit", 1

// record is fit.json.
type record struct {
	Format   string        `json:"format"`
	Version  int           `json:"version"`
	Settings config.Values `json:"settings"`
	Data     []string      `json:"data_hashes"`
	Cameras  bool          `json:"cameras,omitempty"`
	Plan     plan          `json:"plan"`
	Rounds   [][]Candidate `json:"rounds"` // that have ended, each with those who played in it
	Result   *Result       `json:"result,omitempty"`
}

// folder is a fit's, which this process has locked.
type folder struct {
	record
	dir  string
	lock *flock.Flock
}

func (f *folder) path(names ...string) string { return filepath.Join(f.dir, filepath.Join(names...)) }

func (f *folder) policyPath(name string) string { return f.path(policiesDir, name+".safetensors") }

// judgedPath is that of the candidate's policy as it was trained, which the estimators take.
func (f *folder) judgedPath(name string) string {
	if f.Cameras {
		return f.path(camerasDir, name+".safetensors")
	}
	return f.policyPath(name)
}

// openFolder continues the fit that Out holds, or begins one.
func (c *Config) openFolder(d *data.Dataset) (_ *folder, err error) {
	f := &folder{dir: c.Out, record: record{Format: format, Version: version, Settings: c.identity(), Cameras: len(d.Cameras) > 0}}
	for _, source := range d.Sources {
		f.Data = append(f.Data, source.Hash)
	}
	if _, err := f.stored(c); err != nil { // A refusal leaves nothing behind, not even the lock.
		return nil, err
	}
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return nil, fmt.Errorf("%w; choose another --out", err)
	}
	// A file system without locks gives an error. Each run's folder still has only one owner there.
	f.lock = flock.New(f.path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if free, err := f.lock.TryLock(); err == nil && !free {
		return nil, fmt.Errorf("%s is in use by another forage fit; wait for it, stop it, or choose another --out", f.dir)
	}
	stored, err := f.stored(c)
	if err == nil {
		err = f.clean()
	}
	switch {
	case err != nil:
	case stored == nil && f.Cameras: // The encoders' run comes before the plan, and the folder must be known as a fit's by then.
		err = f.save()
	case stored == nil:
	case c.Force:
		err = f.clear(stored)
	default:
		f.record = *stored
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// clean removes what a killed fit had half written. Without cameras, what has their folder's name is the user's.
func (f *folder) clean() error {
	dirs := []string{f.dir, f.path(policiesDir)}
	if f.Cameras {
		dirs = append(dirs, f.path(camerasDir))
	}
	return atomicfile.Clean(dirs...)
}

func (f *folder) close() { _ = f.lock.Close() } // It holds nothing.

// stored returns the record of the fit in the folder, or nil if a new one may begin there.
func (f *folder) stored(c *Config) (*record, error) {
	var inputs guard.Inputs
	for _, path := range c.run.Data {
		inputs = append(inputs, data.Files(path)...)
	}
	if err := inputs.Check(f.path(recordFile), f.path(reportFile), f.path(sweepFile), f.path(policy.FileName)); err != nil {
		return nil, fmt.Errorf("%w; choose another --out", err)
	}
	text, err := os.ReadFile(f.path(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, f.checkUnused(c.Force)
	} else if err != nil {
		return nil, err
	}
	var stored record
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&stored); err != nil || stored.Format != format {
		return nil, fmt.Errorf("%s is damaged, or was not written by forage fit; move it, or choose another --out", f.path(recordFile))
	}
	if stored.Version > version {
		return nil, fmt.Errorf("%s has format version %d, and this Forage reads up to %d; use a newer Forage", f.path(recordFile), stored.Version, version)
	}
	var changes []string
	for _, change := range config.Diff(stored.Settings, f.Settings) {
		changes = append(changes, change.String())
	}
	if len(changes) == 0 && !slices.Equal(stored.Data, f.Data) {
		changes = []string{"the data has changed"}
	}
	if len(changes) > 0 && !c.Force {
		return nil, fmt.Errorf("%s holds another fit: %s; choose another --out, or add --force to start afresh", f.dir, strings.Join(changes, "; "))
	}
	return &stored, nil
}

func (f *folder) checkUnused(force bool) error {
	entries, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; choose another --out", err)
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case slices.Contains([]string{reportFile, sweepFile, runsDir, policiesDir, policy.FileName}, name), f.Cameras && name == camerasDir:
			return fmt.Errorf("%s was not written by forage fit, which needs that name; move it, or choose another --out", f.path(name))
		case !force && !strings.HasPrefix(name, "."):
			return fmt.Errorf("%s holds other files, such as %q; choose another --out, or add --force to write beside them", f.dir, name)
		}
	}
	return nil
}

// clear removes what an earlier fit wrote, and nothing else. Its record stays until the new one replaces it.
func (f *folder) clear(stored *record) error {
	if err := sweep.Remove(f.path(runsDir)); err != nil {
		return err
	}
	if stored.Cameras {
		if err := os.RemoveAll(f.path(camerasDir)); err != nil {
			return err
		}
	}
	paths := []string{f.path(policy.FileName), f.path(reportFile), f.path(sweepFile)}
	for _, c := range slices.Concat(stored.Rounds...) {
		paths = append(paths, f.policyPath(filepath.Base(c.Name)))
	}
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return f.save()
}

func (f *folder) save() error {
	text, err := json.MarshalIndent(f.record, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(f.path(recordFile), append(text, '\n'))
}

func (f *folder) savePolicy(name string, p *policy.Policy) error {
	if err := os.MkdirAll(f.path(policiesDir), 0o777); err != nil {
		return err
	}
	return p.Save(f.policyPath(name))
}

// finished returns the result, with its paths, if the fit has ended and its files are still there.
func (f *folder) finished() *Result {
	for _, name := range []string{policy.FileName, reportFile} {
		if _, err := os.Stat(f.path(name)); err != nil || f.Result == nil {
			return nil
		}
	}
	r := *f.Result
	r.Policy, r.Report, r.Candidates = f.path(policy.FileName), f.path(reportFile), slices.Clone(r.Candidates)
	for i, c := range r.Candidates {
		if r.Candidates[i].Run = f.path(runsDir, c.Run); c.Status != Failed {
			r.Candidates[i].Policy = f.policyPath(c.Name)
		}
	}
	return &r
}
