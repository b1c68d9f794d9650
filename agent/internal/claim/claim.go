// Package claim gives a folder one owner at a time, also on a file system that machines share.
//
// A process that wants a folder puts an empty file of its own there, a claim, and then looks for
// others. Of two that do so at once, at least one sees the other and gives way.
//
// A claim shows that it is alive in two ways. It is locked, and the kernel drops the lock when the
// process dies. It is also touched every second, because a cluster's file system may have no locks,
// or locks that other machines do not see. An owner that was frozen for so long that it was taken
// for dead finds its claim gone, and writes no more.
package claim

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Prefix starts the name of a claim's file.
const Prefix = ".forage-owner-"

// These are variables so that tests can stand in for other file systems and machines.
var (
	beatEvery = time.Second
	deadAfter = 20 * time.Second
	fcntlLock = unix.FcntlFlock
	// machineID is the same for processes that are sure to see each other's locks.
	machineID = sync.OnceValue(func() string {
		id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
		if err != nil {
			host, _ := os.Hostname()
			id = []byte(host)
		}
		return fmt.Sprintf("%.6x", sha256.Sum256(id))
	})
)

// ErrInUse is the error for a folder that another live process owns.
var ErrInUse = errors.New("in use by another process")

// Claim is this process's hold on a folder.
type Claim struct {
	file *os.File
	stop chan struct{}
	done sync.WaitGroup
	beat atomic.Int64 // When it was last renewed, in Unix nanoseconds.
}

// InUse reports whether a live process owns the folder, or may.
func InUse(dir string) bool {
	paths, _ := claims(dir) // Nobody owns a folder that is not there.
	for _, path := range paths {
		if state, _ := examine(path, time.Now()); state != dead {
			return true
		}
	}
	return false
}

// Acquire takes a folder that exists, or returns an error that wraps [ErrInUse].
func Acquire(dir string, warn func(string)) (*Claim, error) {
	for {
		c, err := newClaim(dir)
		if err != nil {
			return nil, err
		}
		rival, err := c.findRival(warn)
		if err == nil && rival == "" && c.Check() == nil {
			return c, nil
		}
		c.Release()
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(rival); err == nil {
			_, owner, _ := strings.Cut(filepath.Base(rival), "+")
			return nil, fmt.Errorf("%s is %w (%s); wait for it, stop it, or choose another --out", dir, ErrInUse, owner)
		}
		time.Sleep(rand.N(50 * time.Millisecond)) // Both gave way.
	}
}

func newClaim(dir string) (*Claim, error) {
	host, _ := os.Hostname() // Only for messages.
	name := fmt.Sprintf("%s%s-%08x+%d@%.64s", Prefix, machineID(), rand.Uint32(), os.Getpid(), url.PathEscape(host))
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	_ = fcntlLock(file.Fd(), setLock, &unix.Flock_t{Type: unix.F_WRLCK}) // Without locks the beat serves.
	c := &Claim{file: file, stop: make(chan struct{})}
	c.done.Go(func() {
		for tick := time.Tick(beatEvery); ; {
			select {
			case <-c.stop:
				return
			case <-tick:
				_ = c.Check()
			}
		}
	})
	return c, nil
}

// Check renews the claim, or returns an error if it is gone.
func (c *Claim) Check() error {
	now := time.Now().UnixNano()
	// With no time given, a network file system uses its server's clock.
	if err := unix.Utimes(c.file.Name(), nil); errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESTALE) {
		c.beat.Store(0)
		return fmt.Errorf("%s was removed, or taken over by another process, while this run was using it", filepath.Dir(c.file.Name()))
	}
	c.beat.Store(now)
	return nil
}

// Fresh reports whether the claim was renewed too recently for anyone to take it for dead.
func (c *Claim) Fresh() bool { return time.Since(time.Unix(0, c.beat.Load())) < 2*beatEvery }

// Release lets the folder go.
func (c *Claim) Release() {
	close(c.stop)
	c.done.Wait()
	// A claim that cannot be removed is a dead one to the next owner.
	_ = c.file.Close()
	_ = os.Remove(c.file.Name())
}

// findRival returns the path of another live claim, if there is one, and removes dead ones.
func (c *Claim) findRival(warn func(string)) (string, error) {
	dir := filepath.Dir(c.file.Name())
	paths, err := claims(dir)
	if err != nil {
		return "", err
	}
	own, err := c.file.Stat()
	if err != nil {
		return "", err
	}
	for _, path := range paths {
		if path == c.file.Name() {
			continue
		}
		// Both times are by the file system's clock, so machines' clocks need not agree.
		state, beat := examine(path, own.ModTime())
		if state == unsure {
			warn(fmt.Sprintf("%s was in use a moment ago; waiting up to %v to see whether it still is", dir, deadAfter))
			state = watch(path, beat, min(deadAfter, deadAfter-own.ModTime().Sub(beat)))
		}
		if state == alive {
			return path, nil
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return "", nil
}

type liveness int

const (
	dead liveness = iota
	alive
	unsure // It shows no lock, but its last beat is recent.
)

// examine judges a claim by one look, and returns the time of its last beat.
func examine(path string, now time.Time) (liveness, time.Time) {
	file, err := os.Open(path) // Opening makes NFS fetch the time anew.
	var info fs.FileInfo
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	hasLocks := false
	if err == nil {
		hasLocks = fcntlLock(file.Fd(), getLock, &lock) == nil
		info, err = file.Stat()
		_ = file.Close()
	} else {
		info, err = os.Stat(path) // Another user's claim may be unreadable.
	}
	switch {
	case err != nil:
		return dead, time.Time{}
	case hasLocks && lock.Type != unix.F_UNLCK:
		return alive, info.ModTime()
	case hasLocks && strings.HasPrefix(filepath.Base(path), Prefix+machineID()), now.Sub(info.ModTime()) > deadAfter:
		return dead, info.ModTime()
	}
	return unsure, info.ModTime()
}

// watch waits for a beat after the given one.
func watch(path string, beat time.Time, patience time.Duration) liveness {
	for start := time.Now(); time.Since(start) < patience; {
		time.Sleep(beatEvery / 4)
		if state, latest := examine(path, beat); state != unsure {
			return state
		} else if !latest.Equal(beat) {
			return alive
		}
	}
	return dead
}

func claims(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), Prefix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}
