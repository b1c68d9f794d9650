package hdf5

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// A call is taken to loop for ever once it has computed for leastPatience, and a second more for
// every bytesPerSecond of its file. Time spent waiting, for a disk or for a core, does not count.
var leastPatience = 10 * time.Second

const bytesPerSecond = 5e6

// These let a guard watch from outside.
var (
	current atomic.Pointer[turn] // nil between sessions
	calls   atomic.Uint64        // begun so far
)

// A turn says who has the library, and for which file.
type turn struct {
	thread int
	origin
}

type origin struct {
	path string
	size int64
}

// lost is closed when a call is given up. It cannot be stopped, so no other can follow it.
var (
	lost   = make(chan struct{})
	giveUp = sync.OnceFunc(func() { close(lost) })

	errLoop = errors.New("libhdf5 loops for ever on it, so the file is damaged; copy or download it again")
	errLost = errors.New("libhdf5 is stuck on a damaged file that was read earlier; start the program again")
)

// Guard returns the result of work, unless libhdf5 loops in it, as some damage to a file makes it do.
// The error is then an [fs.PathError] for that file. The loop keeps its thread, and the process can
// use no more HDF5 files.
func Guard[T any](work func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
		panic string
	}
	started, done := make(chan int, 1), make(chan result, 1)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var r result
		defer func() {
			if cause := recover(); cause != nil {
				r.panic = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			}
			done <- r
		}()
		started <- thisThread()
		r.value, r.err = work()
	}()
	w := watcher{thread: <-started}
	for ticks := time.Tick(leastPatience / 20); ; {
		select {
		case r := <-done:
			if r.panic != "" {
				panic(r.panic) // where the caller can recover it
			}
			return r.value, r.err
		case <-ticks:
			if t := current.Load(); w.loops(t) {
				giveUp()
				return *new(T), &fs.PathError{Op: "read", Path: t.path, Err: errLoop}
			}
		}
	}
}

// A watcher remembers when it first saw a thread in its present call, by that thread's own clock.
type watcher struct {
	thread int
	call   uint64
	since  time.Duration
}

func (w *watcher) loops(t *turn) bool {
	if t == nil || t.thread != w.thread {
		return false
	}
	now := timeUsed(w.thread)
	if call := calls.Load(); call != w.call {
		w.call, w.since = call, now
	}
	return now-w.since > leastPatience+time.Duration(t.size/bytesPerSecond)*time.Second
}
