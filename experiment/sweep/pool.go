package sweep

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/progress"
)

// maxThreads is also the most that train takes by itself.
const maxThreads = 8

// A pool shares one machine between runs.
type pool struct {
	folder   *manifest.Manifest
	program  string
	progress io.Writer

	width   int // The most runs at once.
	threads int // For a run that has no count of its own.
	cores   int // The most threads at once, or 0 if the user chose the width.
	gpus    *gpus

	mu             sync.Mutex
	steps          map[string]int64 // Of each run, by folder.
	active         []job
	ended, failing int
}

// share divides the cores. The thread count can change a run's last bits, so it follows from the
// size of the whole sweep, and not from how much of it is left.
func (p *pool) share(width, cores, size int, jobs []job) {
	p.width = width
	if slices.ContainsFunc(jobs, wantsGPU) {
		p.gpus = findGPUs()
	}
	if width <= 0 {
		p.width, p.cores = cores, cores
		if p.gpus != nil && !slices.ContainsFunc(jobs, func(j job) bool { return !wantsGPU(j) }) {
			p.width = min(cores, len(p.gpus.names))
		}
	}
	p.threads = min(maxThreads, max(1, cores/min(p.width, size)))
}

func (p *pool) run(ctx context.Context, jobs []job) {
	if len(jobs) == 0 {
		return
	}
	fmt.Fprintf(p.progress, "Training on %s, up to %d at a time.\n", p.gpus.devicesOf(jobs), min(p.width, len(jobs)))
	p.steps = map[string]int64{}
	var total int64
	for _, j := range jobs {
		total += j.Steps
		p.look(j)
	}
	bar := progress.New(p.progress, "sweep", "steps", p.sum(), total)
	defer bar.Close()
	stop := make(chan struct{})
	var watcher, runs sync.WaitGroup
	watcher.Go(func() {
		for tick, last := time.Tick(time.Second), false; !last; {
			select {
			case <-tick:
			case <-stop:
				last = true
			}
			p.show(bar, len(jobs))
		}
	})

	slots, threads := semaphore.NewWeighted(int64(p.width)), semaphore.NewWeighted(int64(p.cores))
	for _, j := range jobs {
		// A run that has begun keeps its own count, which train remembers.
		own, given := j.Threads, 0
		if info, err := rundir.Read(p.folder.Path(j.Run)); own == 0 && err == nil {
			own = info.Threads
		}
		if own == 0 {
			own, given = p.threads, p.threads
		}
		weight := int64(min(own, p.cores))
		if slots.Acquire(ctx, 1) != nil || threads.Acquire(ctx, weight) != nil {
			break
		}
		runs.Go(func() {
			defer slots.Release(1)
			defer threads.Release(weight)
			p.one(ctx, j, given, bar)
		})
	}
	runs.Wait()
	close(stop)
	watcher.Wait()
}

func (p *pool) one(ctx context.Context, j job, threads int, bar *progress.Bar) {
	p.mu.Lock()
	p.active = append(p.active, j)
	p.mu.Unlock()

	env, release := p.gpus.take(j)
	err := p.train(ctx, j, threads, env, bar.Println)
	if err == nil {
		err = p.judge(ctx, j, env, bar.Println)
	}
	release()
	if err != nil {
		bar.Println(fmt.Sprintf("%s failed: %v", j.Folder, err))
		if err := p.folder.NoteFailure(j.Run, err); err != nil {
			bar.Println("warning: " + err.Error())
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.active = slices.DeleteFunc(p.active, func(other job) bool { return other.Folder == j.Folder })
	if err != nil {
		p.steps[j.Folder] = j.Steps // Its steps are no longer ahead.
		p.failing++
	} else if p.look(j) == rundir.Done {
		p.ended++
	}
}

// look records how far a run has come.
func (p *pool) look(j job) rundir.Status {
	state := p.folder.State(j.Run)
	if state.Info != nil {
		p.steps[j.Folder] = min(j.Steps, state.Info.Step)
	}
	return state.Status
}

func (p *pool) sum() (total int64) {
	for _, steps := range p.steps {
		total += steps
	}
	return total
}

func (p *pool) show(bar *progress.Bar, runs int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, j := range p.active {
		p.look(j)
	}
	bar.Set(p.sum())
	bar.SetStatus(statusLine(p.ended, runs, len(p.active), p.failing))
}

func statusLine(done, runs, running, failed int) string {
	line := fmt.Sprintf("%d/%d runs", done, runs)
	if running > 0 {
		line += fmt.Sprintf(", %d running", running)
	}
	if failed > 0 {
		line += fmt.Sprintf(", %d failed", failed)
	}
	return line
}
