package sweep

import (
	"context"
	"errors"
	"fmt"

	"github.com/forage-rl/forage/internal/cores"
	"github.com/forage-rl/forage/internal/native"
)

// Run trains the runs that are not done, side by side on this machine, and each search to its end. A run that
// fails does not stop the others, and is no error here: see [Summary.Err]. When ctx ends, the runs save and stop,
// and the summary comes with the context's cause.
func (p *Plan) Run(ctx context.Context) (*Summary, error) {
	for _, part := range native.Status().Parts {
		if part.Part == native.Torch && part.Problem != "" {
			return nil, errors.New(part.Problem) // Every run would fail with it.
		}
	}
	unlock, err := lock(p.options.Out)
	if err != nil {
		return nil, err
	}
	defer unlock()
	queue, err := readQueue(ctx, p.options.Out)
	if err != nil {
		return nil, err
	}
	if len(queue.jobs) > 0 {
		return nil, fmt.Errorf("%s has jobs on Slurm, such as %s; add --on slurm, or end them with --cancel", p.options.Out, queue.jobs[0].ID)
	}
	clear(p.started)
	for {
		jobs, err := p.begin(nil)
		if err != nil {
			return nil, err
		}
		if len(jobs) == 0 || ctx.Err() != nil {
			return p.Summary(), context.Cause(ctx)
		}
		if err := checkAutoDevice(jobs); err != nil {
			return nil, err
		}
		pool := pool{folder: p.manifest, program: p.options.Program, progress: p.options.Progress}
		pool.share(p.options.Jobs, cores.Available(), len(p.listed), jobs)
		pool.run(ctx, jobs)
		if err := p.advance(ctx); err != nil {
			return nil, err
		}
	}
}
