package hdf5

import (
	"time"

	"golang.org/x/sys/unix"
)

func thisThread() int { return unix.Gettid() }

// timeUsed returns how long a thread of this process has computed, or zero if that is not known.
func timeUsed(thread int) time.Duration {
	const threadsOwnTime = 6 // the kernel's MAKE_THREAD_CPUCLOCK
	var clock unix.Timespec
	if unix.ClockGettime(int32(^thread<<3|threadsOwnTime), &clock) != nil {
		return 0
	}
	return time.Duration(clock.Nano())
}
