package torch

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
)

// Generator is a stream of random numbers. Nothing in Forage draws from a global one. On the CPU
// it gives the numbers of PyTorch's torch.Generator with the same seed. A GPU's gives others.
type Generator struct {
	handle int64
	scope  *Scope
	device Device // where it draws
}

// SeedFor derives the seed of one purpose, such as "batches", from a run's seed. The streams of
// different seeds and purposes are unrelated.
func SeedFor(seed int64, purpose string) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d/%s", seed, purpose))
	return int64(binary.LittleEndian.Uint64(sum[:]) >> 1)
}

// Generator returns a generator, owned by s, that draws on the session's device.
func (s *Scope) Generator(seed int64) *Generator {
	if s.Device() == CPU || s.session.options.HostRandom {
		return s.HostGenerator(seed)
	}
	return s.generator("forage::cuda_generator", seed, s.Device())
}

// HostGenerator returns a generator that draws on the CPU, and copies the numbers to the session's
// device. It suits initial weights, which are then the same on every device, but not a [Step].
func (s *Scope) HostGenerator(seed int64) *Generator {
	return s.generator("forage::cpu_generator", seed, CPU)
}

func (s *Scope) generator(op string, seed int64, device Device) *Generator {
	n := s.open("Generator")
	g := decode(s, n.invoke(op, []any{seed}))[0].(*Generator)
	g.device = device
	return g
}

// Device returns where the generator draws. Its state means nothing to one on another kind of device.
func (g *Generator) Device() Device { return g.device }

// Seed starts the stream again from a seed.
func (g *Generator) Seed(seed int64) { g.scope.Call("forage::seed_generator", g, seed) }

// State returns all that decides the numbers to come.
func (g *Generator) State() (state []byte) {
	g.scope.With(func(s *Scope) { state = Values[uint8](s.Op("forage::generator_state", g)) })
	return state
}

// SetState continues from what [Generator.State] returned.
func (g *Generator) SetState(state []byte) {
	g.scope.With(func(s *Scope) {
		s.Call("forage::set_generator_state", g, s.Op("_to_copy", From(s, state), nil, nil, CPU))
	})
}

func (g *Generator) deliver(t Tensor) Tensor {
	if device := g.scope.Device(); device != g.device {
		return t.op("_to_copy", t, nil, nil, device)
	}
	return t
}

// Normal draws standard normal numbers.
func (g *Generator) Normal(shape ...int) Tensor {
	return g.deliver(g.scope.Op("randn.generator", shape, g, Float32, nil, g.device))
}

// Uniform draws numbers from [low, high).
func (g *Generator) Uniform(low, high float64, shape ...int) Tensor {
	blank := g.scope.Op("empty.memory_format", shape, Float32, nil, g.device)
	return g.deliver(g.scope.Op("uniform_", blank, low, high, g))
}

// Bernoulli draws float32 numbers that are 1 with the probability p, and otherwise 0.
func (g *Generator) Bernoulli(p float64, shape ...int) Tensor {
	blank := g.scope.Op("empty.memory_format", shape, Float32, nil, g.device)
	return g.deliver(g.scope.Op("bernoulli_.float", blank, p, g))
}

// Ints draws int64 numbers from 0 up to, but not including, n.
func (g *Generator) Ints(n int64, shape ...int) Tensor {
	return g.deliver(g.scope.Op("randint.generator", n, shape, g, Int64, nil, g.device))
}

// Column is a table that [Generator.DrawRows] draws from.
type Column struct {
	// Table has a row for each item.
	Table Tensor
	// Through, if set, is a vector of int32 that gives the table's row for each item.
	Through Tensor
	// Shift and Scale, if set, turn a row x into (x - Shift) / Scale.
	Shift, Scale Tensor
}

// DrawRows draws n items with replacement from the first count, and returns their rows in each
// column. The count is an int64 tensor, so that a [Step] sees a buffer grow.
func (g *Generator) DrawRows(n int, count Tensor, columns ...Column) []Tensor {
	// The bias of taking 62 bits modulo the count is below one part in a billion.
	return PickRows(g.Ints(1<<62, n), count, columns...)
}

// PickRows is [Generator.DrawRows] for the items at a vector of int64 indices, each taken modulo the count.
func PickRows(indices, count Tensor, columns ...Column) []Tensor {
	k := len(columns)
	lists := make([]Tensor, 4*k)
	for i, c := range columns {
		lists[i], lists[k+i], lists[2*k+i], lists[3*k+i] = c.Table, c.Through, c.Shift, c.Scale
	}
	return indices.scope.Call("forage::gather", indices, count, lists[:k], lists[k:2*k], lists[2*k:3*k], lists[3*k:])
}
