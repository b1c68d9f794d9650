package sweep

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/atomicfile"
)

const (
	logDir  = "logs"
	workDir = ".sweep" // The lock, the runs' configs and Slurm's job files.
)

// matchFolder compares the plan with what the sweep's folder holds, and starts the manifest.
func (p *Plan) matchFolder() error {
	out := p.options.Out
	previous, err := manifest.Read(out)
	if errors.Is(err, manifest.ErrNotSweep) {
		previous, err = &manifest.Manifest{}, p.checkUnused()
	}
	if err != nil {
		return err
	}
	// Those come and go with a search's winner.
	previous.Runs = slices.DeleteFunc(previous.Runs, func(run manifest.Run) bool { return run.Role == manifest.Fresh })
	left := p.adopt(previous)
	// A file that is sent to another's folder and keeps all its runs is a later version of it.
	laterVersion := p.outGiven && p.keepsAll(previous)
	if err := checkOwner(previous, p.file.path); err != nil && !p.options.Force && !laterVersion {
		return fmt.Errorf("%w, or add --force if it takes the other's place", err)
	}
	if len(left) > 0 {
		p.warn(fmt.Sprintf("%s no longer plans %d of the runs in %s, such as %s; their folders stay, but reports leave them out", p.file.path, len(left), out, left[0].Folder))
	}

	file, err1 := filepath.Abs(p.file.path)
	dir, err2 := filepath.Abs(out)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	p.manifest = &manifest.Manifest{Dir: out, Command: []string{filepath.Base(p.options.Program), "sweep", file, "--out", dir}}
	for _, task := range p.file.tasks {
		p.manifest.Tasks = append(p.manifest.Tasks, task.Task)
	}
	p.manifest.KeptBy = p.keptBy(previous.KeptBy)
	return nil
}

// matchRuns refuses folders that hold other runs than those planned, and notes which are done.
func (p *Plan) matchRuns(runs []*planned) error {
	var conflicts []string
	var fresh []*planned
	spans := schedules{}
	for _, run := range runs {
		path := p.manifest.Path(run.Run)
		info, err := rundir.Read(path)
		run.matched, run.redo = true, err == nil && p.redoes(run, info)
		if err != nil || run.redo {
			// A run that has begun may no longer need these.
			if err := checkExist(run.inputs); err != nil {
				return err
			}
			fresh = append(fresh, run)
			continue // A damaged record fails that run alone, with train's own message.
		}
		if changes, _ := run.compare(info); len(changes) > 0 {
			conflicts = append(conflicts, fmt.Sprintf("%s holds a different run: %s", path, strings.Join(changes, "; ")))
		}
		run.done, run.otherCode = p.isDone(run), p.otherCode(info)
		spans.note(run, info)
	}
	if len(conflicts) > 1 {
		conflicts[0] += fmt.Sprintf(" (%d runs differ in all)", len(conflicts))
	}
	if len(conflicts) > 0 {
		return fmt.Errorf("%s; undo that in %s, delete the run's folder, or choose another --out", conflicts[0], p.file.path)
	}
	spans.passOn(fresh, p.warn)
	return p.checkCode(runs)
}

func (p *Plan) isDone(run *planned) bool {
	state := p.manifest.State(run.Run)
	return state.Status == rundir.Done && run.finished(p.manifest.Path(run.Run), state.Info)
}

func (p *Plan) keepsAll(previous *manifest.Manifest) bool {
	folders := map[string]bool{}
	for _, run := range p.runs {
		folders[run.Folder] = true
	}
	return !slices.ContainsFunc(previous.Runs, func(run manifest.Run) bool { return !folders[run.Folder] })
}

// adopt gives a run the folder that it had under an earlier name, as when a task is renamed or a
// setting becomes a grid. It returns the started runs that are no longer planned.
func (p *Plan) adopt(previous *manifest.Manifest) (left []manifest.Run) {
	type kind struct {
		algo string
		seed uint64
	}
	named := map[string]bool{}
	homeless := map[kind][]*planned{}
	for _, run := range p.runs {
		named[run.Folder] = true
		if _, err := os.Lstat(filepath.Join(p.options.Out, run.Folder)); err != nil {
			homeless[kind{run.Algo, run.Seed}] = append(homeless[kind{run.Algo, run.Seed}], run)
		}
	}
	for _, old := range previous.Runs {
		if named[old.Folder] {
			continue
		}
		info, err := rundir.Read(previous.Path(old))
		if err != nil {
			continue
		}
		runs := homeless[kind{old.Algo, old.Seed}]
		// A run that took the folder before keeps it, whatever has changed since.
		i := slices.IndexFunc(runs, func(run *planned) bool { return run.Task == old.Task && run.Group == old.Group })
		if i < 0 {
			i = slices.IndexFunc(runs, func(run *planned) bool {
				changes, again := run.compare(info)
				return len(changes) == 0 && !again && run.Steps == info.TargetSteps
			})
		}
		if i < 0 {
			left = append(left, old)
			continue
		}
		runs[i].Folder = old.Folder
		homeless[kind{old.Algo, old.Seed}] = slices.Delete(runs, i, i+1)
	}
	return left
}

func unwritable(out string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%s: cannot write a sweep there: %w; choose another --out", out, err)
}

var errLocked = errors.New("in use by another forage sweep")

// lock makes the sweep's folder, and keeps other sweeps from starting runs in it.
func lock(out string) (unlock func(), err error) {
	for _, dir := range []string{workDir, logDir} {
		if err := os.MkdirAll(filepath.Join(out, dir), 0o777); err != nil {
			return nil, unwritable(out, err)
		}
	}
	file := flock.New(filepath.Join(out, workDir, "lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	// A file system without locks gives an error. Each run's folder still has only one owner there.
	if free, err := file.TryLock(); err == nil && !free {
		return nil, fmt.Errorf("%s is %w; wait for it, stop it, or choose another --out", out, errLocked)
	}
	return func() { _ = file.Close() }, nil
}

// clean removes what a killed sweep had half written. Jobs on Slurm write in the subfolders, which then wait for a later call.
func clean(out string, queue *queue) error {
	if len(queue.ids()) > 0 {
		return atomicfile.Clean(out)
	}
	return atomicfile.Clean(out, filepath.Join(out, workDir), filepath.Join(out, logDir))
}

// begin records the plan, and returns the runs that are not done, in Slurm's hands or tried already.
// All groups get their first seed before any gets its second, so that an early report compares them all.
func (p *Plan) begin(queue *queue) ([]job, error) {
	if err := p.setAside(queue); err != nil {
		return nil, err
	}
	if err := errors.Join(clean(p.options.Out, queue), p.manifest.Write(), removeBacklog(p.options.Out)); err != nil {
		return nil, err
	}
	pinInputs(p.runs, p.pinned)
	var jobs []job
	for _, run := range slices.SortedStableFunc(slices.Values(p.runs), func(a, b *planned) int { return a.round - b.round }) {
		steps, tried := p.started[run.Folder]
		if !run.done {
			p.started[run.Folder] = run.Steps
		}
		if queue.has(run.Run) || tried && steps == run.Steps {
			continue
		}
		if err := p.manifest.NoteFailure(run.Run, nil); err != nil {
			return nil, err
		}
		if !run.done {
			run.Build = p.build
			jobs = append(jobs, run.job)
		}
	}
	return jobs, nil
}
