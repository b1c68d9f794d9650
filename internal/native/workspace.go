package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// workspace is an empty scratch folder in the cache, which one process holds at a time.
type workspace struct {
	cache cache
	dir   string
	lock  *os.File
}

// work waits for the named workspace, clears whatever an interrupted holder left, and calls do.
func (c cache) work(ctx context.Context, name string, log func(string), do func(*workspace) error) error {
	w := &workspace{cache: c, dir: c.abs("work/" + name)}
	err := os.MkdirAll(filepath.Dir(w.dir), 0o777)
	if err == nil {
		w.lock, err = os.OpenFile(w.dir+".lock", os.O_RDWR|os.O_CREATE, 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot write to the cache: %w; set FORAGE_CACHE to a folder of your own", err)
	}
	defer w.lock.Close()
	if err := w.acquire(ctx, log); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(w.dir), os.Mkdir(w.dir, 0o777)); err != nil {
		return err
	}
	defer os.RemoveAll(w.dir) // If it fails, the next holder tries again.
	return do(w)
}

// make is work that creates target. It does nothing if the process that it waited for did that.
func (c cache) make(ctx context.Context, target, name string, log func(string), create func(*workspace) error) error {
	return c.work(ctx, name, log, func(w *workspace) error {
		if exists(target) {
			return nil
		}
		return create(w)
	})
}

func (w *workspace) acquire(ctx context.Context, log func(string)) error {
	for tries := 0; ; tries++ {
		err := syscall.Flock(int(w.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			// Some cluster file systems are mounted without locks.
			log(fmt.Sprintf("warning: cannot lock %s (%v); run only one `forage setup` at a time", w.lock.Name(), err))
			return nil
		}
		if tries == 10 {
			log("Waiting for another `forage setup`")
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// publish moves a finished file or folder into place. A power cut cannot leave a file half written.
func publish(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close(), os.MkdirAll(filepath.Dir(to), 0o777)); err != nil {
		return err
	}
	return os.Rename(from, to)
}
