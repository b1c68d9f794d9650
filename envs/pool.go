package envs

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Waking a worker and waiting for it takes some tens of microseconds, so less work than this is
	// done sooner alone.
	worthSharing = 100 * time.Microsecond
	// Reading the clock costs as much as a classic task's step, so only some rounds are timed.
	timedEvery = 16
	// Several blocks for each worker even out slow items, such as a step that ends in a reset.
	blocksPerWorker = 16
)

// pool runs a job over n items, round after round, without allocating. The caller works too, and
// takes over the blocks of any worker that is slow to wake.
type pool struct {
	job       func(item int)
	n, blocks int

	wake       chan struct{} // with room for every worker but the caller
	unclaimed  atomic.Int64
	unfinished sync.WaitGroup
	panicked   atomic.Pointer[string]

	rounds int
	share  bool
}

func newPool(n, workers int, job func(item int)) *pool {
	workers = min(workers, n)
	p := &pool{job: job, n: n, blocks: min(n, blocksPerWorker*workers), wake: make(chan struct{}, workers-1)}
	for range cap(p.wake) {
		go func() {
			for range p.wake {
				p.work()
			}
		}()
	}
	return p
}

func (p *pool) close() { close(p.wake) }

// run does one round, and returns when every item is done.
func (p *pool) run() {
	timed := cap(p.wake) > 0 && p.rounds%timedEvery == 0
	p.rounds++
	if !timed && !p.share {
		p.runItems(0, p.n)
		return
	}

	p.unfinished.Add(p.blocks)
	p.unclaimed.Store(int64(p.blocks))
	if p.share {
		for range cap(p.wake) - len(p.wake) {
			p.wake <- struct{}{}
		}
	}
	start := time.Now()
	if done := p.work(); timed && done > 0 {
		p.share = time.Since(start)*time.Duration(p.blocks) > worthSharing*time.Duration(done)
	}
	p.unfinished.Wait()
	if report := p.panicked.Swap(nil); report != nil {
		panic(*report)
	}
}

// work claims blocks until none is left, and returns how many it did.
func (p *pool) work() (done int) {
	for ; ; done++ {
		block := int(p.unclaimed.Add(-1))
		if block < 0 {
			return done
		}
		p.runBlock(block)
	}
}

// runBlock keeps a panic for run to raise, since nobody could recover it on a worker's goroutine.
func (p *pool) runBlock(block int) {
	defer p.unfinished.Done()
	defer func() {
		if cause := recover(); cause != nil {
			report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			p.panicked.Store(&report)
		}
	}()
	p.runItems(block*p.n/p.blocks, (block+1)*p.n/p.blocks)
}

func (p *pool) runItems(from, to int) {
	for item := from; item < to; item++ {
		p.job(item)
	}
}
