// Package owner writes the folder of one training run: its settings, logs, checkpoints and policies.
//
// The folder has one writer, who goes through these steps whether the run is new or continues:
//
//   - [Open] takes the folder.
//   - [Dir.Prepare] checks that it holds the same run, and returns the checkpoint to continue from.
//   - [Dir.Start] makes the first change: it records the run and cuts the logs back to that checkpoint.
//   - [Dir.Log] and [Dir.SaveCheckpoint] follow the training, and [Dir.Finish] records how it ended.
//   - [Dir.Close] lets the folder go. Before Start, it leaves no trace.
//
// The process may be killed at any point, and the same steps then continue the run. That rests on
// one order: log rows reach the disk before the checkpoint that follows them, and a checkpoint
// appears whole before an older one is removed.
package owner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/forage-rl/forage/agent/internal/claim"
	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/guard"
)

// Options says how to open a folder.
type Options struct {
	// Force starts afresh whatever run or other files the folder holds. Start then removes what
	// that run wrote, and nothing else.
	Force bool
	// Inputs are the files that the run reads, none of which it may remove.
	Inputs guard.Inputs
	// Warn receives what the user should know of, such as a damaged checkpoint. It may be nil.
	Warn func(message string)
	// NoCSV and NoEvents switch off metrics.csv and the TensorBoard events.
	NoCSV, NoEvents bool
}

// Dir is a run folder that this process owns. It is not safe for concurrent use.
type Dir struct {
	path     string
	warn     func(string)
	options  Options
	created  []string // The folders that Open made, innermost first.
	claim    *claim.Claim
	previous *rundir.Info
	held     held

	info     *rundir.Info // Set by Prepare.
	from     *position    // Of the checkpoint that Prepare found, if any.
	log      *logs        // Set by Start.
	lastTime time.Time    // Up to when info.Seconds counts.
}

// Open takes the folder at path, which must be new, empty or a run's. If a live process has it,
// the error is [rundir.ErrInUse].
func Open(path string, options Options) (*Dir, error) {
	if path == "" {
		return nil, errors.New("the run folder has no name; give one with --out")
	}
	d := &Dir{path: filepath.Clean(path), warn: options.Warn}
	if d.warn == nil {
		d.warn = func(string) {}
	}
	d.options, d.options.Warn = options, d.warn
	for dir := d.path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
		d.created = append(d.created, dir)
	}
	err := os.MkdirAll(d.path, 0o777)
	if err == nil {
		d.claim, err = claim.Acquire(d.path, d.warn)
	}
	if errors.Is(err, rundir.ErrInUse) {
		return nil, err // The folder is the other's now, even if this process made it.
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%s: cannot write a run there: %w; choose another --out", path, cause.Err)
	}
	if err == nil && !options.Force {
		d.previous, err = readPrevious(d.path)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.held = heldIn(d.path)
	return d, nil
}

// readPrevious returns the run in dir, or nil if dir is empty.
func readPrevious(dir string) (*rundir.Info, error) {
	info, err := rundir.Read(dir)
	if !errors.Is(err, rundir.ErrNotRun) {
		return info, err
	}
	if taken := folder.Reserved(dir, nil); len(taken) > 0 {
		return nil, fmt.Errorf("%s is not a run folder and holds other files, such as %q, which a run would replace; choose another --out",
			dir, filepath.Base(taken[0]))
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		litter := name == ".DS_Store" || name == "lost+found" || strings.HasPrefix(name, ".nfs")
		if !litter && !atomicfile.IsTemp(name) && !strings.HasPrefix(name, claim.Prefix) {
			return nil, fmt.Errorf("%s is not a run folder and holds other files, such as %q; choose another --out, or add --force to write there", dir, name)
		}
	}
	return nil, err
}

// Path returns the folder's path.
func (d *Dir) Path() string { return d.path }

// Previous returns the record that the folder held when opened, or nil for a new or forced run.
func (d *Dir) Previous() *rundir.Info { return d.previous }

// Prepare says which run is to be trained, and returns the newest whole checkpoint, or nil if the
// run starts from nothing. It refuses to continue a run with another algorithm, other data, or
// any changed setting that is not free. It changes no file.
func (d *Dir) Prepare(info rundir.Info, changed []rundir.Change) (*folder.Checkpoint, error) {
	info.Result, info.CheckpointStep, info.Seconds = rundir.Result{Status: rundir.Running}, 0, 0
	info.Command, info.CPU = os.Args, cpuName()
	var checkpoint *folder.Checkpoint
	if d.previous != nil {
		if changes := conflicts(d.previous, &info, changed); len(changes) > 0 {
			return nil, fmt.Errorf("%s holds a different run: %s; choose another --out, or add --force to replace it", d.path, strings.Join(changes, "; "))
		}
		var err error
		if checkpoint, err = d.newestCheckpoint(); err != nil {
			return nil, err
		}
	}
	if checkpoint == nil {
		info.Written, info.Builds = []string{}, []rundir.Build{rundir.ThisBuild()}
		if err := d.checkAfresh(info.Settings); err != nil {
			return nil, err
		}
	} else {
		if err := d.checkTable(); err != nil {
			return nil, err
		}
		info.Written = d.callbackFiles(info.Settings)
		info.Builds = d.continuedBuilds(checkpoint.Step, info.TargetSteps)
		d.from = &position{checkpoint.Step, checkpoint.LogRows}
		info.Step, info.CheckpointStep, info.Seconds = checkpoint.Step, checkpoint.Step, d.previous.Seconds
		if changes := config.Diff(hardware(d.previous), hardware(&info)); len(changes) > 0 {
			d.warn(fmt.Sprintf("%s, so the weights may differ in their last bits from an unbroken run's", changes[0]))
		}
	}
	d.info = &info
	return checkpoint, nil
}

// continuedBuilds adds this program to those of a run that it continues, unless it has no step to make.
func (d *Dir) continuedBuilds(from, to int64) []rundir.Build {
	builds, this := d.previous.BuiltBy(), rundir.ThisBuild()
	if slices.ContainsFunc(builds, this.SameCode) {
		return builds
	}
	if i := slices.IndexFunc(builds, func(b rundir.Build) bool { return !this.UpgradeOf(b) }); i >= 0 {
		d.warn(fmt.Sprintf("%s was trained to step %d by other code, %s; --force trains it afresh", d.path, from, builds[i]))
	}
	if from >= to {
		return builds
	}
	return append(slices.Clip(builds), this)
}

// Start records the run as running, and removes whatever is later than the checkpoint that
// [Dir.Prepare] returned. Call it once nothing more can be wrong with the user's input.
func (d *Dir) Start() error {
	if d.info == nil || d.log != nil {
		panic("owner: Start must be called once, after Prepare")
	}
	if err := d.claim.Check(); err != nil {
		return err
	}
	err := d.start()
	if err != nil && d.previous == nil {
		_ = d.removeRun(folder.Reserved(d.path, d.info.Settings)) // The first error says more.
		_ = os.Remove(filepath.Join(d.path, folder.InfoFile))
	}
	return err
}

func (d *Dir) start() (err error) {
	// Removing comes first, as it makes room on a full disk.
	if err := atomicfile.Clean(d.path, filepath.Join(d.path, folder.CheckpointDir), filepath.Join(d.path, folder.PolicyDir)); err != nil {
		return err
	}
	if d.from == nil {
		err = d.removeRun(d.held.files)
		d.held = held{}
	} else {
		// A kill may also have come between a checkpoint and the removal of the oldest.
		err = cmp.Or(d.removeAfter(d.from.step), prune(filepath.Join(d.path, folder.CheckpointDir), checkpointsKept))
	}
	if err != nil {
		return err
	}
	// run.json is the first file, so a folder that holds anything is known for a run's.
	d.lastTime = time.Now()
	if err := d.writeRecords(); err != nil {
		return err
	}
	d.log, err = openLogs(d.path, d.from, d.options)
	return err
}

func (d *Dir) writeRecords() (err error) {
	if d.info.Seal, err = folder.Seal(d.path, d.info.Env, d.info.Settings); err != nil {
		return err
	}
	if err := d.writeInfo(); err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(d.path, folder.ConfigFile), config.Values(d.info.Settings).YAML())
}

// Retarget records that the prepared run now trains up to other steps, with these settings.
func (d *Dir) Retarget(steps int64, settings map[string]any) error {
	d.info.TargetSteps, d.info.Settings, d.info.Result = steps, settings, rundir.Result{Status: rundir.Running, Step: d.info.Step}
	if d.log == nil {
		return nil
	}
	if err := d.writable(); err != nil {
		return err
	}
	return d.writeRecords()
}

// Finish makes the logs durable and records how the run ended.
func (d *Dir) Finish(result rundir.Result) error {
	if err := d.writable(); err != nil {
		return err
	}
	// A run whose rows are missing is not done, but a failure is still worth recording.
	err := d.log.sync()
	if err != nil && result.Status == rundir.Done {
		result.Status, result.Error = rundir.Failed, err.Error()
	}
	d.info.Result = result
	return cmp.Or(err, d.writeInfo())
}

// Close lets the folder go. It may be called twice.
func (d *Dir) Close() error {
	var err error
	if d.log != nil {
		err = d.log.close()
	} else {
		// Only an empty folder can be removed, so nobody else's work goes with it.
		defer func(created []string) {
			for _, dir := range created {
				_ = os.Remove(dir)
			}
		}(d.created)
	}
	if d.claim != nil {
		d.claim.Release()
	}
	d.log, d.claim, d.created = nil, nil, nil
	return err
}

// writable returns an error if the folder has been taken from this process.
func (d *Dir) writable() error {
	if d.log == nil {
		panic("owner: the folder is written before Start or after Close")
	}
	return d.claim.Check()
}

// removeAfter removes the checkpoints and retained policies of later steps.
func (d *Dir) removeAfter(step int64) error {
	for _, name := range []string{folder.CheckpointDir, folder.PolicyDir} {
		dir := filepath.Join(d.path, name)
		files, err := folder.StepFiles(dir)
		if err != nil {
			return err
		}
		for _, file := range files {
			if file.Step <= step {
				continue
			}
			if err := errors.Join(remove(file.Path), atomicfile.SyncDir(dir)); err != nil {
				return err
			}
		}
	}
	return nil
}
