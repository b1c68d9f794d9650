// Package sweep runs a batch of training runs from one file, on this machine or on Slurm.
//
// [Load] multiplies the file's tasks, algorithms, grid points and seeds into a [Plan], and checks
// the settings and data of each run. [Plan.Run] and [Plan.Submit] then start whatever is not done.
//
// Each run is a process of its own, "PROGRAM train ALGO --config FILE --out DIR", and an ordinary
// run folder. Those folders are the only record of progress, so a sweep that was stopped in any
// way is finished by loading and running it again.
package sweep

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
)

// Options says where and how a sweep runs. The zero value will do.
type Options struct {
	// Out is the sweep's folder. The default is that of [DefaultOut].
	Out string
	// Force allows an Out that holds other files. It never restarts a run.
	Force bool
	// Jobs is how many runs go side by side, here or within one Slurm job. The default is one for
	// each core or, for runs on GPUs, one for each GPU.
	Jobs int
	// Program is what runs "train". The default is this program, whose main must call cli.Main.
	Program string
	// Progress receives the progress bar and warnings. It may be nil.
	Progress io.Writer
}

// DefaultOut returns the folder of a sweep that is given none: runs/NAME for NAME.yaml.
func DefaultOut(file string) string {
	return filepath.Join("runs", manifest.TaskName([]string{file}, ""))
}

// Plan is the checked runs of a sweep file.
type Plan struct {
	options  Options
	file     *sweepFile
	runs     []*planned
	manifest *manifest.Manifest
}

// Load reads a sweep file, and checks each run's settings, its data, and that its folder holds no
// other run. It writes nothing.
func Load(ctx context.Context, path string, options Options) (*Plan, error) {
	options.Out = cmp.Or(options.Out, DefaultOut(path))
	options.Progress = cmp.Or(options.Progress, io.Discard)
	file, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if options.Program == "" {
		if options.Program, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	said := map[string]bool{}
	warn := func(message string) {
		if !said[message] {
			said[message] = true
			fmt.Fprintln(options.Progress, "warning:", message)
		}
	}
	planner := planner{file: file, warn: warn}
	if err := planner.expand(); err != nil {
		return nil, err
	}
	if err := checkExist(file.data); err != nil {
		return nil, err
	}
	if err := checkData(ctx, planner.runs, warn); err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // The runs will need the room that the datasets took.
	p := &Plan{options: options, file: file, runs: planner.runs}
	if err := p.matchFolder(warn); err != nil {
		return nil, err
	}
	return p, nil
}

// Run loads a sweep file and runs it on this machine.
func Run(ctx context.Context, path string, options Options) (*Summary, error) {
	plan, err := Load(ctx, path, options)
	if err != nil {
		return nil, err
	}
	return plan.Run(ctx)
}

// The states that a run has in a [Summary], beside those of [manifest.State].
const (
	Skipped rundir.Status = "skipped" // It was done already.
	Queued  rundir.Status = "queued"  // A Slurm job is yet to reach it.
)

// Summary says where a sweep stands. Done, Failed, Skipped and Unfinished add up to Runs.
type Summary struct {
	Out        string    `json:"out"`
	Runs       int       `json:"runs"`
	Done       int       `json:"done"`
	Failed     int       `json:"failed"`
	Skipped    int       `json:"skipped"`
	Unfinished int       `json:"unfinished"`
	Submitted  int       `json:"submitted"` // Runs that this call gave to Slurm.
	Jobs       []string  `json:"jobs"`      // The sweep's unfinished Slurm jobs.
	List       []Outcome `json:"list"`
}

// Outcome is where one run stands.
type Outcome struct {
	manifest.Run
	Status rundir.Status `json:"status"`
	Step   int64         `json:"step"`
	Error  string        `json:"error,omitempty"`
}

// Summary says where the planned runs stand, without starting any.
func (p *Plan) Summary() *Summary { return p.summary(nil) }

func (p *Plan) summary(queue *queue) *Summary { return summarize(p.manifest, queue, p.runs) }

// summarize reads the runs' folders. Given the plan's runs, it also knows which were done before
// and which have to be evaluated again.
func summarize(m *manifest.Manifest, queue *queue, plan []*planned) *Summary {
	s := &Summary{Out: m.Dir, Runs: len(m.Runs), Jobs: queue.ids()}
	for i, run := range m.Runs {
		state := m.State(run)
		outcome := Outcome{Run: run, Status: state.Status, Error: state.Error}
		if state.Info != nil {
			outcome.Step = state.Info.Step
		}
		if plan != nil && state.Status == rundir.Done && !plan[i].finished(m.Path(run), state.Info) {
			outcome.Status = rundir.Stopped
		}
		// Only a failure since the last start or submission has a note.
		switch cause, noted := failure(m, run); {
		case plan != nil && plan[i].done:
			outcome.Status = Skipped
		case outcome.Status == rundir.Running || outcome.Status == rundir.Done:
		case noted:
			outcome.Status, outcome.Error = rundir.Failed, cause
		case queue.has(run):
			outcome.Status, outcome.Error = Queued, ""
		}
		switch outcome.Status {
		case rundir.Done:
			s.Done++
		case rundir.Failed:
			s.Failed++
		case Skipped:
			s.Skipped++
		default:
			s.Unfinished++
		}
		s.List = append(s.List, outcome)
	}
	return s
}

func failure(m *manifest.Manifest, run manifest.Run) (cause string, noted bool) {
	text, err := os.ReadFile(m.FailurePath(run))
	return strings.TrimSpace(string(text)), err == nil
}

// Err returns an error if a run has failed or is unfinished.
func (s *Summary) Err() error {
	switch {
	case s.Failed > 0:
		return fmt.Errorf("%d of %d runs failed; their logs are in %s, and the same command tries them again", s.Failed, s.Runs, filepath.Join(s.Out, logDir))
	case s.Unfinished > 0:
		return fmt.Errorf("%d of %d runs are unfinished; the same command continues them", s.Unfinished, s.Runs)
	}
	return nil
}
