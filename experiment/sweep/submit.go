package sweep

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/experiment/sweep/internal/slurm"
)

// Submit gives Slurm the runs that are neither done nor queued, as job arrays, and returns at once.
// Those that exceed the user's limit on jobs are held back for [Wait]. Of a search it submits the round that is due,
// and [Plan.Wait] the later ones.
func (p *Plan) Submit(ctx context.Context) (*Summary, error) {
	clear(p.started)
	return p.submit(ctx)
}

func (p *Plan) submit(ctx context.Context) (*Summary, error) {
	out, err := filepath.Abs(p.options.Out)
	if err != nil {
		return nil, err
	}
	if strings.Contains(out, `\`) {
		return nil, fmt.Errorf("%s: Slurm cannot write logs to a path with a backslash; choose another --out", out)
	}
	limit, err := slurm.ArrayLimit(ctx)
	if err != nil {
		return nil, err
	}
	unlock, err := lock(p.options.Out)
	if err != nil {
		return nil, err
	}
	defer unlock()
	queue, err := readQueue(ctx, out)
	if err != nil {
		return nil, err
	}
	jobs, err := p.begin(queue)
	if err != nil {
		return nil, err
	}
	options := p.file.slurm
	b := &backlog{
		batch: batch{batchVersion, p.options.Jobs, slices.Collect(slices.Chunk(jobs, options.runsPerJob))},
		Out:   out, Program: p.options.Program, Setup: options.setup, Options: options.options, MaxRunning: options.maxRunning, ArrayLimit: limit,
	}
	all, err := slurm.Queue(ctx) // A sweep's first jobs share the limit with the user's others.
	if err != nil {
		return nil, err
	}
	queue.all = len(all)
	err = b.submit(ctx, queue, len(b.Jobs), p.options.Progress)
	submitted := len(jobs) - b.runs()
	if err != nil {
		return nil, fmt.Errorf("%w (%d of %d runs were submitted; the same command submits the rest)", err, submitted, len(jobs))
	}
	if queue, err = readQueue(ctx, out); err != nil {
		return nil, err
	}
	summary := p.summary(queue)
	summary.Submitted = submitted
	return summary, nil
}

// sbatchOptions returns those of an array of so many jobs.
func (b *backlog) sbatchOptions(jobs int) []string {
	logs := filepath.Join(strings.ReplaceAll(b.Out, "%", "%%"), logDir)
	options := []string{"--job-name=" + plainName(filepath.Base(b.Out), 80), "--requeue", "--signal=B:USR1@60", "--open-mode=append"}
	if b.ArrayLimit > 0 {
		array := fmt.Sprintf("--array=0-%d", jobs-1)
		if b.MaxRunning > 0 {
			array += fmt.Sprintf("%%%d", b.MaxRunning)
		}
		options = append(options, array, "--output="+filepath.Join(logs, "slurm-%A_%a.log"))
	} else {
		options = append(options, "--output="+filepath.Join(logs, "slurm-%j.log"))
	}
	return append(options, b.Options...) // The user's come last, and so win.
}

// script returns the job's shell script. The file's set-up lines are the only text in it that is code.
func (b *backlog) script(path string) []byte {
	run := fmt.Sprintf("%s %s %s", slurm.Quote(b.Program), JobCommand, slurm.Quote(batchPath(path)))
	return fmt.Appendf(nil, `#!/bin/bash
# A set-up line that fails ends the job, and is noted as the cause for each of its runs.
# There is no "set -e", which would also apply inside functions such as "module".
trap '' USR1
forage_job() { exec %s "$@"; }
trap 'forage_job --failed "the set-up line \"$BASH_COMMAND\" ended with status $?"' ERR
%s
forage_job
`, run, strings.Join(b.Setup, "\n"))
}
