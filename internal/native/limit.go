package native

import (
	"fmt"
	"math"
	"strings"
	"syscall"
)

// addressLimit describes the limit on the process's address space, or returns "" if there is none.
func addressLimit() string {
	for _, kind := range []struct {
		resource int
		flag     string
	}{{syscall.RLIMIT_AS, "-v"}, {syscall.RLIMIT_DATA, "-d"}} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(kind.resource, &limit) == nil && limit.Cur != math.MaxUint64 {
			return fmt.Sprintf("`ulimit %s` holds this process to %.1f GB of virtual memory", kind.flag, float64(limit.Cur)/1e9)
		}
	}
	return ""
}

// loadFailure explains an error of the dynamic loader's.
func loadFailure(part Part, err error) error {
	text := strings.ToLower(err.Error())
	if limit := addressLimit(); limit != "" && (strings.Contains(text, " map ") || strings.Contains(text, "memory")) {
		return fmt.Errorf("cannot load %s, because %s (%w); raise that limit, or the job's that sets it", part.title(), limit, err)
	}
	return fmt.Errorf("cannot load %s: %w; run `forage setup` on this machine, with an empty FORAGE_CACHE if that does not help", part.title(), err)
}

// spareAddresses is what threads and the first tensors need once a library is loaded.
const spareAddresses = 256 << 20

// checkRoom fails if a limit on the address space leaves too little of it to go on with.
func checkRoom() error {
	room, err := syscall.Mmap(-1, 0, spareAddresses, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return err
	}
	return syscall.Munmap(room)
}
