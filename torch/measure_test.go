package torch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/memory"
)

func TestMeasureCountsWhatIsHeldAtOnce(t *testing.T) {
	const rows, width, floatSize = 1 << 30, 1 << 10, 4
	const table, weights, picked = rows * width * floatSize, width * floatSize, rows * 8
	got, err := Measure(func(s *Scope) {
		Share(s, make([]float32, 1<<20)) // Go's own
		s.Reserve(7)
		s.With(func(s *Scope) { s.Zeros(rows, width) })
		x, w, g := s.Zeros(rows, width), s.Variable(s.Zeros(width)), s.Generator(1)
		assert.Zero(t, w.Plus(1).Sum().Item())
		s.Step("small", func(*Scope) { x.Abs() })
		// libtorch has no rule in C++ for the shapes of these two.
		s.Step("large", func(s *Scope) { s.Op("relu", x.Rows(g.Ints(rows, rows))) })
	})
	require.NoError(t, err)
	assert.InDelta(t, 3*table+picked, got.Tensors, 4*weights)
	assert.EqualValues(t, 7, got.Host)
}

func TestMeasureGoesOnAfterAPanic(t *testing.T) {
	got, err := Measure(func(s *Scope) {
		s.Step("first", func(s *Scope) { _ = 1 / int(s.Int(3).Item()) })
		s.Step("second", func(s *Scope) { s.Zeros(1 << 40) })
	})
	assert.ErrorContains(t, err, "divide by zero")
	assert.EqualValues(t, 4<<40, got.Tensors)
}

func TestATensorBeyondTheMemoryIsRefused(t *testing.T) {
	// Linux may well grant this, as nothing touches it.
	beyond := int(memory.Available()) + 4<<30
	err := Run(func(s *Scope) { s.Op("empty.memory_format", []int{beyond}, Uint8) })
	assert.ErrorIs(t, err, memory.ErrShort)
	assert.ErrorContains(t, err, "is free")

	err = Run(func(s *Scope) { s.Op("expand", s.Zeros(1), []int{1 << 45}).Floats() })
	assert.ErrorIs(t, err, memory.ErrShort)
}
