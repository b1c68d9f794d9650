package torch

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/internal/testenv"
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

func TestAStepWarmsUpAndIsThenReplayed(t *testing.T) {
	var warnings []string
	require.NoError(t, RunWith(Options{Warn: func(m string) { warnings = append(warnings, m) }}, func(s *Scope) {
		g, calls := s.Generator(0), 0
		var steady *Step
		s.With(func(inner *Scope) {
			count := inner.Variable(inner.Zeros())
			steady = s.Step("steady", func(*Scope) { calls++; count.Set(count.Plus(1)) })
			for range 9 {
				steady.Run()
			}
			stale := count.Square()
			steady.Run()
			assert.Equal(t, 10.0, count.Item())
			assert.ErrorContains(t, catch(func() { Grad(stale, count) }), "inplace", "autograd hears of a replay's writes")
			assert.Error(t, catch(func() { s.Call("resize_", count.Detach(), 1000) }), "memory that a replay uses cannot move")
		})
		assert.True(t, steady.Captured())
		assert.Equal(t, 10, calls, "its Go code runs once a call")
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
	assert.Contains(t, warnings[0], `"reading" cannot be replayed`)
}

func TestAFailedCaptureLeavesTheSessionUsable(t *testing.T) {
	require.NoError(t, Run(func(s *Scope) {
		x, calls := s.Zeros(2), 0
		step := s.Step("late", func(s *Scope) {
			if calls++; calls > warmUpCalls {
				x.Add(s.Zeros(3))
			}
		})
		for range warmUpCalls {
			step.Run()
		}
		assert.Regexp(t, `capturing it failed.* \(at step_test.go:\d+\)$`, catch(step.Run).Error())
		assert.Equal(t, []float32{1, 1}, x.Exp().Floats())
	}))
}

// A link takes two matrices of one shape, and gives a third.
var links = map[string]func(s *Scope, g *Generator, a, b Tensor) Tensor{
	"add":    func(_ *Scope, _ *Generator, a, b Tensor) Tensor { return a.Add(b).Plus(0.1) },
	"scaled": func(_ *Scope, _ *Generator, a, b Tensor) Tensor { return a.AddScaled(0.3, b).Times(0.7) },
	"divide": func(_ *Scope, _ *Generator, a, b Tensor) Tensor { return a.Div(b.Abs().Plus(1)).Neg() },
	"row":    func(_ *Scope, _ *Generator, a, b Tensor) Tensor { return b.Mean(0).Sub(a) },
	"column": func(_ *Scope, _ *Generator, a, b Tensor) Tensor { return a.Mul(b.Min(1).Unsqueeze(1)) },
	"number": func(_ *Scope, _ *Generator, a, b Tensor) Tensor { return b.Mean().Mul(a) },
	"transpose": func(_ *Scope, _ *Generator, a, b Tensor) Tensor {
		return a.Transpose(0, 1).Clone().Sub(b.Select(1, 0)).Transpose(0, 1)
	},
	"cube": func(_ *Scope, _ *Generator, a, b Tensor) Tensor {
		return Stack(1, a, b).Mul(b.Unsqueeze(1)).Add(Stack(0, a, b).Transpose(0, 1)).Mean(1)
	},
	"product": func(_ *Scope, _ *Generator, a, b Tensor) Tensor {
		return a.MatMul(b.Transpose(0, 1)).Softmax(1).MatMul(b)
	},
	"noise": func(_ *Scope, g *Generator, a, b Tensor) Tensor {
		return a.AddProduct(1, b, g.Normal(a.Shape()...)).Add(g.Uniform(0, 1))
	},
	"choose": func(_ *Scope, _ *Generator, a, b Tensor) Tensor { return a.Where(b.Above(0), b.Exp()).Clamp(-1, 2) },
	"rows": func(_ *Scope, g *Generator, a, b Tensor) Tensor {
		return a.Rows(g.Ints(int64(a.Shape()[0]), a.Shape()[0])).Maximum(b)
	},
	"pick": func(_ *Scope, _ *Generator, a, b Tensor) Tensor {
		return a.Add(a.LogSoftmax(1).Pick(b.ArgMax(1)).Unsqueeze(1))
	},
	"sort": func(s *Scope, _ *Generator, a, b Tensor) Tensor {
		return s.Call("sort", a)[0].Add(s.Op("mse_loss", a, b))
	},
	"norm": func(s *Scope, _ *Generator, a, b Tensor) Tensor {
		return s.Op("layer_norm", Cat(0, a, b), a.Shape()[1]).Narrow(0, 1, a.Shape()[0])
	},
	"large": func(s *Scope, _ *Generator, a, b Tensor) Tensor {
		copies := 2
		if s.Device().IsCUDA() {
			copies = 3 << 20 / b.Len() // more than a graph keeps in memory
		}
		return a.Add(b.Unsqueeze(0).Expand(copies, -1, -1).Tanh().Square().Mean(0))
	},
	"constant": func(s *Scope, _ *Generator, a, _ Tensor) Tensor {
		return a.Add(s.Arange(a.Shape()[1]).To(Float32).Sqrt())
	},
	"in place": func(s *Scope, _ *Generator, a, b Tensor) Tensor {
		sum := s.Zeros(a.Shape()...)
		s.Call("add_.Tensor", sum.Select(1, 0), b.Detach().Sum(1))
		s.Call("unsqueeze_", sum, 0)
		return a.Add(sum.Sigmoid().Squeeze(0))
	},
}

// Random programs, with their first and second derivatives, feed on their own results.
func TestReplaysMatchPlainCalls(t *testing.T) { testenv.OnEachDevice(t, open, replaysMatchPlainCalls) }

func replaysMatchPlainCalls(t *testing.T, device Device) {
	// A GPU adds up the gradients of a row that is drawn twice in no fixed order.
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(links)), func(name string) bool { return name == "rows" && device.IsCUDA() })
	rapid.Check(t, func(t *rapid.T) {
		program := rapid.SliceOfN(rapid.SampledFrom(names), 1, 6).Draw(t, "program")
		rows, columns := rapid.SampledFrom([]int{1, 2, 19, 300}).Draw(t, "rows"), rapid.SampledFrom([]int{1, 3, 17}).Draw(t, "columns")
		twice := rapid.Bool().Draw(t, "twice")
		// In one late call, the Go code may take a detour at any point of the program.
		detour := rapid.IntRange(-1, len(program)).Draw(t, "detour")
		run := func(plain bool) (end []byte) {
			require.NoError(t, RunWith(Options{Device: device, NoGraphs: plain, Threads: 1}, func(s *Scope) {
				g := s.Generator(3)
				x, size := s.Variable(g.Normal(rows, columns)), s.Zeros()
				late := false
				step := s.Step("walk", func(s *Scope) {
					a, b := x.Tanh(), x
					for i, name := range program {
						if late && i == detour {
							a = a.Times(0.5)
						}
						a, b = links[name](s, g, a, b), a
					}
					loss := a.Square().Mean()
					if twice {
						loss = loss.Add(GradGraph(loss, x)[0].Square().Sum())
					}
					x.Set(x.AddProduct(-1, size, Grad(loss, x)[0]).Add(a).Tanh())
					if late && detour == len(program) {
						x.Set(x.Sub(a))
					}
				})
				for i := range 8 {
					size.Fill(float64(i))
					late = i == 6
					step.Run()
				}
				require.Equal(t, !plain, step.Captured())
				end = x.ToFile("").Data
			}))
			return end
		}
		require.Equal(t, run(true), run(false))
	})
}
