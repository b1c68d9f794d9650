package memory

import (
	"io/fs"
	"math/bits"
	"os"
	"strings"
)

// noise is the growth that may have other causes, such as a heap that grows in leaps.
const noise = 2 * arena

// Repeat calls build for each of many things alike, and returns a [*Shortage] as soon as the first show that the
// rest will not fit. It goes by what the process and its descendants take meanwhile, so the things may live in C or in Python.
func Repeat(count int, build func(index int) error) error {
	return series{root: os.DirFS("/"), count: count}.run(build)
}

type series struct {
	root   fs.FS
	count  int
	before map[usage]float64
}

func (s series) run(build func(index int) error) error {
	if s.count > 1 {
		s.before = s.taken()
	}
	for made := range s.count {
		// A look takes milliseconds, so one is taken only when the number has doubled.
		if bits.OnesCount(uint(made)) == 1 {
			if err := withoutGarbage(func() error { return s.check(made) }); err != nil {
				return err
			}
		}
		if err := build(made); err != nil {
			return err
		}
	}
	return nil
}

func (s series) check(made int) error {
	now := s.taken()
	for _, l := range limits(s.root) {
		grown := now[l.counts] - s.before[l.counts]
		if rest := (grown - noise) / float64(made) * float64(s.count-made); rest > max(0, l.free) {
			return &Shortage{grown + rest, grown + l.free, l.where}
		}
	}
	return nil
}

// taken counts descendants only for resident memory, since each process has a ulimit of its own.
func (s series) taken() map[usage]float64 {
	own := func(counts usage) float64 {
		return kibibyte * finite(numberIn(s.root, "proc/self/status", string(counts)))
	}
	return map[usage]float64{resident: s.residentFrom("self"), addresses: own(addresses), writable: own(writable)}
}

// residentFrom returns the resident bytes of a process and its descendants. Pages that they share count once.
func (s series) residentFrom(process string) float64 {
	bytes := kibibyte * finite(numberIn(s.root, "proc/"+process+"/smaps_rollup", string(resident)))
	lists, _ := fs.Glob(s.root, "proc/"+process+"/task/*/children") // The pattern is sound.
	for _, list := range lists {
		children, _ := fs.ReadFile(s.root, list) // A thread may have ended.
		for child := range strings.FieldsSeq(string(children)) {
			bytes += s.residentFrom(child)
		}
	}
	return bytes
}
