package sweep

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/experiment/sweep/internal/slurm"
	"github.com/forage-rl/forage/internal/atomicfile"
)

// Submit gives Slurm the runs that are neither done nor queued, as job arrays, and returns at once.
func (p *Plan) Submit(ctx context.Context) (*Summary, error) {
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
	submitted := 0
	for array := range slices.Chunk(slices.Collect(slices.Chunk(jobs, p.file.slurm.runsPerJob)), max(1, limit)) {
		if err := p.submit(ctx, out, array, limit > 0); err != nil {
			return nil, fmt.Errorf("%w (%d of %d runs were submitted; the same command submits the rest)", err, submitted, len(jobs))
		}
		submitted += len(slices.Concat(array...))
	}
	if submitted > 0 {
		if queue, err = readQueue(ctx, out); err != nil {
			return nil, err
		}
	}
	summary := p.summary(queue)
	summary.Submitted = submitted
	return summary, nil
}

func (p *Plan) submit(ctx context.Context, out string, jobs [][]job, asArray bool) error {
	script := filepath.Join(out, workDir, "slurm-"+strings.ToLower(rand.Text())+".sh")
	record, err := json.Marshal(batch{batchVersion, p.options.Jobs, jobs})
	if err != nil {
		return err
	}
	if err := errors.Join(atomicfile.WriteFile(batchPath(script), record), atomicfile.WriteFile(script, p.script(script))); err != nil {
		return err
	}
	logs := filepath.Join(strings.ReplaceAll(out, "%", "%%"), logDir)
	options := []string{"--job-name=" + plainName(filepath.Base(out), 80), "--requeue", "--signal=B:USR1@60", "--open-mode=append"}
	if asArray {
		array := fmt.Sprintf("--array=0-%d", len(jobs)-1)
		if p.file.slurm.maxRunning > 0 {
			array += fmt.Sprintf("%%%d", p.file.slurm.maxRunning)
		}
		options = append(options, array, "--output="+filepath.Join(logs, "slurm-%A_%a.log"))
	} else {
		options = append(options, "--output="+filepath.Join(logs, "slurm-%j.log"))
	}
	// The user's options come last, and so win.
	id, err := slurm.Submit(ctx, script, append(options, p.file.slurm.options...))
	if err == nil {
		fmt.Fprintf(p.options.Progress, "submitted job %s (array size %d)\n", id, len(jobs))
	}
	return err
}

// script returns the job's shell script. The file's set-up lines are the only text in it that is code.
func (p *Plan) script(path string) []byte {
	run := fmt.Sprintf("%s %s %s", slurm.Quote(p.options.Program), JobCommand, slurm.Quote(batchPath(path)))
	return fmt.Appendf(nil, `#!/bin/bash
# A set-up line that fails ends the job, and is noted as the cause for each of its runs.
# There is no "set -e", which would also apply inside functions such as "module".
trap '' USR1
forage_job() { exec %s "$@"; }
trap 'forage_job --failed "the set-up line \"$BASH_COMMAND\" ended with status $?"' ERR
%s
forage_job
`, run, strings.Join(p.file.slurm.setup, "\n"))
}
