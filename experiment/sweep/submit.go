package sweep

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/forage-rl/forage/experiment/sweep/internal/slurm"
	"github.com/forage-rl/forage/internal/atomicfile"
)

type slurmBlock struct {
	options    []string // For sbatch, as --name=value.
	setup      []string
	runsPerJob int
	maxRunning int
}

var optionName = regexp.MustCompile(`^[a-z][a-z-]+$`)

// reservedOptions would take the array, or the means to find it again, out of the sweep's hands.
var reservedOptions = []string{"array", "clusters", "parsable", "quiet", "test-only", "wait", "wrap"}

func (f *sweepFile) readSlurm(_, node *yaml.Node) error {
	positive := func(n *int) func(key, value *yaml.Node) error {
		return func(key, value *yaml.Node) error {
			if err := f.into(n)(key, value); err != nil || *n > 0 {
				return err
			}
			return f.errorAt(key, "%s must be at least 1, not %d", key.Value, *n)
		}
	}
	return f.readFields(node, "slurm", fields{
		"runs_per_job": positive(&f.slurm.runsPerJob),
		"max_running":  positive(&f.slurm.maxRunning),
		"setup":        f.into(&f.slurm.setup),
		"options":      func(_, value *yaml.Node) error { return f.each(value, "options", f.readOption) },
	})
}

func (f *sweepFile) readOption(key, value *yaml.Node) error {
	name := strings.ReplaceAll(strings.TrimPrefix(key.Value, "--"), "_", "-")
	switch {
	case !optionName.MatchString(name):
		return f.errorAt(key, "%q is not the long name of an sbatch option, such as partition or cpus-per-task", key.Value)
	case slices.Contains(reservedOptions, name):
		return f.errorAt(key, "a sweep cannot be submitted with sbatch's --%s; remove it", name)
	case value.Kind != yaml.ScalarNode || value.ShortTag() == "!!null":
		return f.errorAt(key, "%s needs one value, or true if the option takes none", key.Value)
	case value.ShortTag() != "!!bool":
		f.slurm.options = append(f.slurm.options, "--"+name+"="+value.Value)
	case strings.EqualFold(value.Value, "true"):
		f.slurm.options = append(f.slurm.options, "--"+name)
	}
	return nil
}

// A batch is the file that tells each job of one array which runs are its own. It is written before
// sbatch is called and is found again by its script's name, so no moment's kill loses track of a job.
type batch struct {
	Version int     `json:"version"`
	Width   int     `json:"width"`
	Jobs    [][]job `json:"jobs"`
}

const batchVersion = 1

func batchPath(script string) string { return strings.TrimSuffix(script, ".sh") + ".json" }

func readBatch(path string) (*batch, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var b batch
	if err := json.Unmarshal(text, &b); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; cancel its jobs with scancel, and run the sweep again", path, err)
	}
	if b.Version != batchVersion {
		return nil, fmt.Errorf("%s has format version %d, and this Forage reads %d; use the Forage that submitted it", path, b.Version, batchVersion)
	}
	return &b, nil
}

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
