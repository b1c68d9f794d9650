package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/experiment/sweep/internal/slurm"
	"github.com/forage-rl/forage/internal/progress"
)

// queue is what Slurm still holds of one sweep. A nil queue is empty.
type queue struct {
	jobs    []slurm.Job
	folders map[string]bool // Of the jobs' runs.
	all     int             // The user's unfinished jobs, of this sweep or not.
	held    int             // The runs in the backlog.
}

// readQueue asks Slurm only if something was submitted from the sweep's folder.
func readQueue(ctx context.Context, out string) (*queue, error) {
	// The backlog comes first: a job that leaves it is in the queue already.
	b, err := readBacklog(out)
	if err != nil {
		return nil, err
	}
	q := &queue{folders: map[string]bool{}, held: b.runs()}
	var scripts []string
	entries, _ := os.ReadDir(filepath.Join(out, workDir)) // Without it, nothing was submitted.
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "slurm-") && strings.HasSuffix(name, ".sh") {
			scripts = append(scripts, name)
		}
	}
	if len(scripts) == 0 && q.held == 0 {
		return q, nil
	}
	all, err := slurm.Queue(ctx)
	if errors.Is(err, slurm.ErrNotInstalled) {
		return q, nil // The folder was copied from the cluster.
	} else if err != nil {
		return nil, fmt.Errorf("cannot tell whether %s has jobs on Slurm: %w", out, err)
	}
	q.all = len(all)
	batches := map[string]*batch{}
	for _, j := range all {
		if batches[j.Script] == nil && slices.Contains(scripts, j.Script) {
			if batches[j.Script], err = readBatch(batchPath(filepath.Join(out, workDir, j.Script))); err != nil {
				return nil, err
			}
		}
		if b := batches[j.Script]; b != nil && j.Index < len(b.Jobs) {
			q.jobs = append(q.jobs, j)
			for _, run := range b.Jobs[j.Index] {
				q.folders[run.Folder] = true
			}
		}
	}
	return q, nil
}

func (q *queue) has(run manifest.Run) bool { return q != nil && q.folders[run.Folder] }

func (q *queue) ids() []string {
	ids := []string{}
	if q != nil {
		for _, j := range q.jobs {
			ids = append(ids, j.ID)
		}
	}
	return ids
}

// Status says where the sweep in the folder out stands. It needs neither the sweep file nor the data.
func Status(ctx context.Context, out string) (*Summary, error) {
	m, err := manifest.Read(out)
	if err != nil {
		return nil, fmt.Errorf("%w; give the --out that the sweep was started with", err)
	}
	// The queue comes first: a job that leaves it has already recorded how its runs ended.
	queue, err := readQueue(ctx, out)
	if err != nil {
		return nil, err
	}
	return summarize(m, queue, nil), nil
}

// Cancel ends the Slurm jobs of the sweep in the folder out, and returns once they are gone.
// Their runs save first, and those that were held back are dropped.
func Cancel(ctx context.Context, out string) (*Summary, error) {
	for {
		if err := dropBacklog(ctx, out); err != nil {
			return nil, err
		}
		queue, err := readQueue(ctx, out)
		if err != nil {
			return nil, err
		}
		if len(queue.jobs) == 0 {
			return Status(ctx, out)
		}
		// Again each time, in case a job was requeuing itself just then.
		if err := slurm.Cancel(ctx, queue.jobs); err != nil {
			return nil, err
		}
		if err := sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

// patience is how long Wait goes on asking a Slurm that does not answer, as while it restarts.
const patience = 10 * time.Minute

// Wait shows progress on w until the sweep in the folder out has no job on Slurm and no run going. It submits
// the runs that were held back as room comes free. Ending ctx ends only the waiting.
func Wait(ctx context.Context, out string, w io.Writer) (*Summary, error) {
	var bar *progress.Bar
	defer func() { bar.Close() }()
	submitted := 0
	for start, answered := time.Now(), time.Now(); ; {
		fed, err := feed(ctx, out)
		submitted += fed
		var s *Summary
		if err == nil {
			s, err = Status(ctx, out)
		}
		switch {
		case err != nil && (bar == nil || ctx.Err() != nil || time.Since(answered) > patience):
			return nil, err
		case err != nil:
			bar.Println("warning: " + err.Error())
		default:
			answered = time.Now()
			done, total, running := s.steps()
			if bar == nil {
				bar = progress.New(w, "sweep", "steps", done, total)
			}
			bar.Set(done)
			bar.SetStatus(statusLine(s.Done, s.Runs, running, s.Failed))
			if len(s.SlurmJobs) == 0 && running == 0 && s.Held == 0 {
				s.Submitted = submitted
				return s, nil
			}
		}
		// Every user shares the controller, so a long wait asks less often.
		if err := sleep(ctx, min(time.Minute, max(time.Second, time.Since(start)/20))); err != nil {
			return nil, fmt.Errorf("%w; the jobs go on, and --cancel ends them", err)
		}
	}
}

// Wait is the package's [Wait], with the runs that were done before [Load] counted as skipped.
// It also submits each further round of a search.
func (p *Plan) Wait(ctx context.Context) (*Summary, error) {
	submitted := 0
	for more := true; more; {
		waited, err := Wait(ctx, p.options.Out, p.options.Progress)
		if err != nil {
			return nil, err
		}
		if submitted += waited.Submitted; len(p.searches) == 0 {
			break
		}
		if err := p.advance(ctx); err != nil {
			return nil, err
		}
		next, err := p.submit(ctx)
		if err != nil {
			return nil, err
		}
		submitted += next.Submitted
		more = next.Submitted+next.Held > 0
	}
	s := p.Summary()
	s.Submitted = submitted
	return s, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
