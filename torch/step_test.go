package torch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStrictModeFindsWhatCannotBeCaptured(t *testing.T) {
	type state struct {
		x    Tensor
		g    *Generator
		call int
	}
	for want, body := range map[string]func(s *Scope, st *state){
		"moves values between Go and a tensor": func(_ *Scope, st *state) { st.x.Sum().Item() },
		"it moves values":                      func(s *Scope, _ *state) { s.Floats([]float32{1}) },
		"in aten::normal > ":                   func(s *Scope, st *state) { s.Call("normal.Tensor_Tensor", st.x, st.x, st.g) },
		"aten::nonzero":                        func(s *Scope, st *state) { s.Call("nonzero", st.x) },
		"aten::masked_select":                  func(s *Scope, st *state) { s.Call("masked_select", st.x, st.x.Above(0)) },
		"in the first call and is (mul.Tensor": func(_ *Scope, st *state) { st.x.Times(float64(st.call)) },
		"is (full [1] ":                        func(s *Scope, st *state) { s.Zeros(st.call) },
		"a tensor that outlives it":            func(s *Scope, st *state) { s.Lasting().Keep(st.x.Exp()) },
		"a generator of its own":               func(s *Scope, _ *state) { s.Generator(1).Normal(2) },
		"seeds a generator":                    func(_ *Scope, st *state) { st.g.Seed(1) },
		"0 operations and this one has 1": func(_ *Scope, st *state) {
			if st.call > 0 {
				st.x.Exp()
			}
		},
	} {
		run := func(s *Scope) {
			st := &state{x: s.Full(1, 3), g: s.Generator(0)}
			step := s.Step("test", func(s *Scope) { body(s, st) })
			for ; st.call < 2; st.call++ {
				step.Run()
			}
		}
		assert.ErrorContains(t, RunWith(Options{Strict: true}, run), want)
		assert.NoError(t, Run(run), want)
	}
}

func TestStrictModeFindsAnInputThatMoves(t *testing.T) {
	assert.ErrorContains(t, RunWith(Options{Strict: true}, func(s *Scope) {
		var batch Tensor
		step := s.Step("test", func(*Scope) { batch.Exp() })
		for range 2 {
			s.With(func(s *Scope) {
				batch = s.Zeros(3) // perhaps at the address of the one before
				step.Run()
			})
		}
	}), "cannot be captured")
}

// countingGraph stands in for CUDA's, to test when a step captures and replays.
type countingGraph struct {
	generators []*Generator
	replays    int
}

func (g *countingGraph) capture(generators []*Generator, work func()) {
	g.generators = generators
	work()
}

func (g *countingGraph) replay() { g.replays++ }

func TestAStepWarmsUpAndIsThenOnlyReplayed(t *testing.T) {
	var warnings []string
	require.NoError(t, RunWith(Options{Warn: func(m string) { warnings = append(warnings, m) }}, func(s *Scope) {
		stored := &countingGraph{}
		s.session.newGraph = func(*Scope) graph { return stored }
		g, calls := s.Generator(0), 0
		var steady *Step
		s.With(func(inner *Scope) {
			x := inner.Zeros(2)
			steady = s.Step("steady", func(*Scope) { calls++; x.Set(g.Normal(2)) })
			for range 10 {
				steady.Run()
			}
		})
		assert.True(t, steady.Captured())
		assert.Equal(t, warmUpCalls+1, calls)
		assert.Equal(t, 10-warmUpCalls, stored.replays, "the captured call does its work by a replay")
		assert.Equal(t, []*Generator{g}, stored.generators)
		assert.ErrorContains(t, catch(steady.Run), "after its scope ended")

		calls = 0
		reading := s.Step("reading", func(*Scope) { calls++; g.Normal().Item() })
		for range 10 {
			reading.Run()
		}
		assert.False(t, reading.Captured())
		assert.Equal(t, 10, calls)
	}))
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], `"reading" runs without a CUDA graph`)
}

func TestReplaysOnAGPUMatchPlainCalls(t *testing.T) {
	var noGPU string
	require.NoError(t, Run(func(s *Scope) { noGPU = s.Machine().NoGPU }))
	if noGPU != "" {
		t.Skip("needs a GPU: " + noGPU)
	}
	walk := func(plain bool) (end []float32) {
		require.NoError(t, RunWith(Options{Device: "cuda", NoGraphs: plain}, func(s *Scope) {
			x, size, g := s.Zeros(8), s.Zeros(), s.Generator(3)
			step := s.Step("walk", func(*Scope) { x.Set(x.AddProduct(1, size, g.Normal(8))) })
			for i := range 20 {
				size.Fill(float64(i))
				step.Run()
			}
			assert.Equal(t, !plain, step.Captured())
			end = x.Floats()
		}))
		return end
	}
	assert.Equal(t, walk(true), walk(false))
}
