// Package sweep runs a batch of training runs from one file, on this machine or on Slurm.
//
// [Load] multiplies the file's tasks, algorithms, grid points and seeds into a [Plan], and checks
// the settings and data of each run. [Plan.Run] and [Plan.Submit] then start whatever is not done.
//
// Each run is a process of its own, "PROGRAM train ALGO --config FILE --out DIR", or on a GPU one of a pack
// that shares a process. Either way it is an ordinary run folder. Those folders are the only record of progress,
// so a sweep that was stopped in any way is finished by loading and running it again.
//
// A search is planned a round at a time, from the scores that its runs have so far.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/progress"
)

// Options says where and how a sweep runs. The zero value will do.
type Options struct {
	// Out is the sweep's folder. The default is that of [DefaultOut].
	Out string
	// Force allows an Out that holds other files, or another file's sweep. It never restarts a run.
	Force bool
	// A sweep stops at runs that other code trained. Keep counts them as they are, and Redo trains them
	// afresh. RedoAlgos redoes those of some algorithms, and keeps the rest.
	Keep, Redo bool
	RedoAlgos  []string
	// Jobs is how many runs go side by side, here or within one Slurm job. The default is one for
	// each core, and for runs on GPUs at most one pack for each GPU.
	Jobs int
	// Program is what runs "train". The default is this program, whose main must call cli.Main.
	Program string
	// Progress receives the progress bar and warnings. It may be nil.
	Progress io.Writer
	// Warn, if set, hears the warnings instead.
	Warn func(message string)
}

// DefaultOut returns the folder of a sweep that is given none: runs/NAME for NAME.yaml.
func DefaultOut(file string) string {
	return filepath.Join("runs", manifest.TaskName([]string{file}, ""))
}

// Plan is the checked runs of a sweep file.
type Plan struct {
	options   Options
	outGiven  bool
	file      *sweepFile
	listed    []*planned // Those that do not depend on a search's outcome.
	runs      []*planned // Those, and the fresh runs of the winners.
	searches  []*search
	redoAlgos []string
	manifest  *manifest.Manifest
	build     *rundir.Build // Of the program, if that can be told.
	warn      func(string)

	started map[string]int64 // The steps that this command has sent each run to, by folder.
	pinned  map[input]string // The hashes that it found first.
}

// Load reads a sweep file, and checks each run's settings, its data, and that its folder holds no
// other run. It writes nothing. The folder of a sweep stands for the file that it was last run from.
func Load(ctx context.Context, path string, options Options) (*Plan, error) {
	options.Progress = cmp.Or(options.Progress, io.Discard)
	if m, err := manifest.Read(path); err == nil && len(m.Command) > outWord {
		if path, err = recordedFile(m); err != nil {
			return nil, err
		}
		options.Out = cmp.Or(options.Out, m.Dir)
		fmt.Fprintf(options.Progress, "The sweep file is %s.\n", path)
	} else if err != nil && !errors.Is(err, manifest.ErrNotSweep) && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	outGiven := options.Out != ""
	options.Out = cmp.Or(options.Out, DefaultOut(path))
	file, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if options.Program == "" {
		if options.Program, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	warn := options.Warn
	if warn == nil {
		warn = progress.Warner(options.Progress)
	}
	planner := planner{file: file, warn: warn}
	if err := planner.expand(); err != nil {
		return nil, err
	}
	if err := checkExist(file.data); err != nil {
		return nil, err
	}
	p := &Plan{options: options, outGiven: outGiven, file: file, warn: warn, build: buildOf(options.Program)}
	p.listed, p.runs, p.searches = planner.runs, planner.runs, planner.searches
	p.started, p.pinned = map[string]int64{}, map[input]string{}
	if err := p.findRedoAlgos(); err != nil {
		return nil, err
	}
	p.readDataAsBegun()
	if err := checkData(ctx, planner.runs, warn); err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // The runs will need the room that the datasets took.
	if err := p.matchFolder(); err != nil {
		return nil, err
	}
	if err := p.advance(ctx); err != nil {
		return nil, err
	}
	if err := p.checkFreshInputs(); err != nil {
		return nil, err
	}
	return p, nil
}
