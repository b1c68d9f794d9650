package sweep

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/forage-rl/forage/experiment/sweep/internal/slurm"
	"github.com/forage-rl/forage/internal/atomicfile"
)

// A backlog is the jobs that Slurm has yet to take, with all that it takes to submit them. Those that exceed
// the user's limit on jobs stay in a file, from which [Wait] feeds them. Only the holder of the lock writes it.
type backlog struct {
	batch
	Out        string   `json:"out"` // Absolute.
	Program    string   `json:"program"`
	Setup      []string `json:"setup"`
	Options    []string `json:"options"`
	MaxRunning int      `json:"max_running"`
	ArrayLimit int      `json:"array_limit"`
	// Full is how many unfinished jobs the user had when no more would fit.
	Full int `json:"full"`
}

func backlogPath(out string) string { return filepath.Join(out, workDir, "backlog.json") }

// readBacklog returns an empty one if there is none, or if it is that of a folder that this is a copy of.
func readBacklog(out string) (*backlog, error) {
	var b backlog
	text, err := os.ReadFile(backlogPath(out))
	if errors.Is(err, fs.ErrNotExist) {
		return &b, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &b); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; delete it, and run the sweep again", backlogPath(out), err)
	}
	if b.Version != batchVersion || !sameFile(b.Out, out) {
		return &backlog{}, nil
	}
	return &b, nil
}

func removeBacklog(out string) error {
	if err := os.Remove(backlogPath(out)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (b *backlog) write() error {
	if len(b.Jobs) == 0 {
		return removeBacklog(b.Out)
	}
	text, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(backlogPath(b.Out), text)
}

func (b *backlog) runs() int { return len(slices.Concat(b.Jobs...)) }

// submit gives Slurm as many jobs as fit, in arrays of at most size, and stores the others. Slurm counts each
// task of an array against the limit and refuses the array whole, so a refused one is halved.
func (b *backlog) submit(ctx context.Context, q *queue, size int, w io.Writer) error {
	own, all := len(q.jobs), q.all
	limited := b.Full > 0
	for len(b.Jobs) > 0 {
		n := min(size, len(b.Jobs), max(1, b.ArrayLimit))
		if limited && b.MaxRunning > 0 && own > 0 {
			n = min(n, b.MaxRunning-own) // Slurm holds only each array to max_running, and these are many.
		}
		if n < 1 {
			break
		}
		switch err := b.submitArray(ctx, b.Jobs[:n], w); {
		case err == nil:
			b.Jobs, own, all = b.Jobs[n:], own+n, all+n
		case errors.Is(err, slurm.ErrFull) && (n > 1 || all > 0): // With no job to wait for, there will never be room.
			size, limited = n/2, true
		default:
			return errors.Join(err, b.writeIfFed())
		}
	}
	b.Full = all
	return b.write()
}

// writeIfFed keeps a stored backlog up to date, and stores no new one.
func (b *backlog) writeIfFed() error {
	if b.Full == 0 {
		return nil
	}
	return b.write()
}

func (b *backlog) submitArray(ctx context.Context, jobs [][]job, w io.Writer) error {
	script := filepath.Join(b.Out, workDir, "slurm-"+strings.ToLower(rand.Text())+".sh")
	record, err := json.Marshal(batch{batchVersion, b.Width, jobs})
	if err != nil {
		return err
	}
	if err := cmp.Or(atomicfile.WriteFile(batchPath(script), record), atomicfile.WriteFile(script, b.script(script))); err != nil {
		return err
	}
	id, err := slurm.Submit(ctx, script, b.sbatchOptions(len(jobs)))
	switch {
	case err == nil:
		fmt.Fprintf(w, "submitted job %s (array size %d)\n", id, len(jobs))
	case errors.Is(err, slurm.ErrFull): // After any other error Slurm may have the job all the same.
		_, _ = os.Remove(script), os.Remove(batchPath(script))
	}
	return err
}

// feed submits more of a stored backlog, if some of the user's jobs have ended, and returns how many runs.
func feed(ctx context.Context, out string) (submitted int, err error) {
	if b, err := readBacklog(out); err != nil || len(b.Jobs) == 0 {
		return 0, err
	}
	unlock, err := lock(out)
	if errors.Is(err, errLocked) {
		return 0, nil // Another command is submitting them.
	} else if err != nil {
		return 0, err
	}
	defer unlock()
	q, err := readQueue(ctx, out)
	if err != nil {
		return 0, err
	}
	b, err := readBacklog(out)
	if err != nil || len(b.Jobs) == 0 {
		return 0, err
	}
	// A command that was killed may not have noted its last array.
	b.Jobs = slices.DeleteFunc(b.Jobs, func(runs []job) bool { return q.has(runs[0].Run) })
	before := b.runs()
	// One is tried even if none has ended: a limit may be a whole group's.
	err = b.submit(ctx, q, max(1, b.Full-q.all), io.Discard)
	return before - b.runs(), err
}

// dropBacklog keeps every command that is waiting from submitting more.
func dropBacklog(ctx context.Context, out string) error {
	for {
		if b, err := readBacklog(out); err == nil && len(b.Jobs) == 0 {
			return nil
		}
		unlock, err := lock(out)
		if err == nil {
			defer unlock()
			return removeBacklog(out)
		}
		if !errors.Is(err, errLocked) {
			return err
		}
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}
