//go:build !linux

package hdf5

import "time"

func thisThread() int { return 0 }

func timeUsed(int) time.Duration { return 0 }
