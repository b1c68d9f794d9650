package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/experiment/sweep/internal/slurm"
	"github.com/forage-rl/forage/internal/cores"
)

// JobCommand is the hidden command that Slurm's jobs run. It calls [Work].
const JobCommand = "sweep-job"

// Work does one Slurm job's part of the batch file that [Plan.Submit] wrote. If the cause of ctx is
// SIGUSR1, Slurm's warning, the runs save and the job requeues itself. A setupErr fails the runs
// without starting them.
func Work(ctx context.Context, path string, setupErr error, w io.Writer) error {
	b, err := readBatch(path)
	if err != nil {
		return err
	}
	self := slurm.Current()
	if self.ID == "" || self.Index >= len(b.Jobs) {
		return fmt.Errorf("%s is only for the jobs that forage sweep --on slurm submits", JobCommand)
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	folder := &manifest.Manifest{Dir: filepath.Dir(filepath.Dir(path))}
	all := b.Jobs[self.Index]
	jobs := all
	if self.Restarts > 0 {
		jobs, _, _ = remaining(folder, all)
	}
	if err := cmp.Or(setupErr, checkAutoDevice(jobs)); err != nil {
		return failAll(folder, jobs, err)
	}

	available := cores.Available()
	if self.CPUs > 0 {
		available = min(available, self.CPUs) // Not every cluster binds a job to its cores.
	}
	_, before, _ := remaining(folder, all)
	pool := pool{folder: folder, program: program, progress: w}
	pool.share(b.Width, available, len(all), jobs)
	pool.run(ctx, jobs)

	left, after, failed := remaining(folder, all)
	var stopped interface{ Signal() syscall.Signal }
	warned := errors.As(context.Cause(ctx), &stopped) && stopped.Signal() == syscall.SIGUSR1
	switch {
	case len(left) > 0 && warned && self.Restarts > 0 && after == before && len(left) == len(jobs):
		return failAll(folder, left, errors.New("the job reached its time limit again without a step; raise time under slurm.options"))
	case len(left) > 0 && warned:
		fmt.Fprintf(w, "saved; requeuing job %s (runs left: %d)\n", self.ID, len(left))
		return errors.Join(context.Cause(ctx), self.Requeue(context.WithoutCancel(ctx)))
	case len(left) > 0 && ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return (&Summary{Out: folder.Dir, Runs: len(all), Failed: failed, Unfinished: len(left)}).Err()
}

// remaining returns the jobs that are neither done nor have failed since they were submitted, and
// the steps of all.
func remaining(folder *manifest.Manifest, jobs []job) (left []job, steps int64, failed int) {
	left = slices.DeleteFunc(slices.Clone(jobs), func(j job) bool {
		state := folder.State(j.Run)
		if state.Info != nil {
			steps += state.Info.Step
		}
		_, noted := folder.Failure(j.Run)
		if noted {
			failed++
		}
		return noted || state.Status == rundir.Done
	})
	return left, steps, failed
}

func failAll(folder *manifest.Manifest, jobs []job, cause error) error {
	for _, j := range jobs {
		if err := folder.NoteFailure(j.Run, cause); err != nil {
			return errors.Join(cause, err)
		}
	}
	return cause
}
