package torch

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Footprint is the memory that some work takes, in bytes.
type Footprint struct {
	Tensors int64 // the most that they hold between two operators
	Host    int64 // what was declared with [Scope.Reserve]
}

// meta takes the place of every device under [Measure].
const meta Device = "meta"

// measurement is the state of a session in which no tensor has values.
type measurement struct {
	Footprint
	steps []*Step
}

var (
	measuring   sync.Mutex // memory.cc keeps one count for the whole process
	prepareMeta sync.Once
)

// Measure says how much memory some work would take, in milliseconds and without taking any. It calls build
// in a session whose tensors have shapes but no values, and then runs once each [Step] that build made.
// Whatever is read from such a tensor is zero.
//
// The footprint errs low: it leaves out what an operator needs only while it runs. After an error it holds all
// that could be measured.
func Measure(build func(s *Scope)) (Footprint, error) {
	measuring.Lock()
	defer measuring.Unlock()
	n, err := Open(Options{Threads: 1, NoGraphs: true})
	if err != nil {
		return Footprint{}, err
	}
	defer n.Close() // It frees only shapes.

	m := &measurement{}
	errs := []error{n.try(func(s *Scope) {
		prepareMeta.Do(func() { n.control("prepare_meta") })
		n.measurement = m
		build(s.Lasting())
	})}
	for _, step := range m.steps {
		errs = append(errs, n.try(func(*Scope) { step.Run() }))
	}
	return m.Footprint, errors.Join(errs...)
}

// try is [Session.Do] that returns any panic, since sound code may well stumble over a zero that it reads.
func (n *Session) try(f func(s *Scope)) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return n.Do(f)
}

// Reserve declares memory of Go's that the caller is going to take, for [Measure] to count. Elsewhere it does nothing.
func (s *Scope) Reserve(bytes int64) {
	if m := s.open("Reserve").measurement; m != nil {
		m.Host += bytes
	}
}

// measure is [Session.invoke] under [Measure].
func (n *Session) measure(name string, args []any) []int64 {
	results := slices.Clone(n.send(name, args)) // The next call overwrites them.
	n.measurement.Tensors = max(n.measurement.Tensors, n.control("measured_bytes")[0].(int64))
	return results
}
