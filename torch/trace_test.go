package torch

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// walker is the state of a step whose Go code changes its mind.
type walker struct {
	x, other Tensor
	g        *Generator
	call     int // counted outside the step
	inside   int // counted by the step
	nested   *Step
}

func (w *walker) move(rate float64) { w.x.Set(w.x.AddScaled(rate, w.g.Normal(5)).Tanh()) }

func when(condition bool, then, otherwise float64) float64 {
	if condition {
		return then
	}
	return otherwise
}

func TestAStepDoesWhatItsGoCodeSays(t *testing.T) {
	const calls, late = 200, 50
	for name, c := range map[string]struct {
		body    func(s *Scope, w *walker)
		replays int
		warning string
	}{
		"nothing changes":  {body: func(_ *Scope, w *walker) { w.move(1) }, replays: 196},
		"a number changes": {body: func(_ *Scope, w *walker) { w.move(when(w.call < late, 1, 0.1)) }, replays: 160},
		"by its own count": {body: func(_ *Scope, w *walker) { w.inside++; w.move(when(w.inside < late, 1, 0.1)) }, replays: 160},
		"a rare branch": {replays: 194, body: func(_ *Scope, w *walker) {
			if w.move(1); w.call%67 == 66 {
				w.other.Set(w.x)
			}
		}},
		"an early return": {replays: 195, body: func(_ *Scope, w *walker) {
			if w.other.Set(w.other.Add(w.x)); w.call != late {
				w.move(1)
			}
		}},
		"no work at all": {replays: 195, body: func(_ *Scope, w *walker) {
			if w.call != late {
				w.move(1)
			}
		}},
		"another tensor": {replays: 160, body: func(_ *Scope, w *walker) {
			if w.call == late {
				w.x, w.other = w.other, w.x
			}
			w.move(1)
		}},
		"the gradient stops": {replays: 195, body: func(s *Scope, w *walker) {
			var square Tensor
			if multiply := func() { square = w.x.Square() }; w.call == late {
				s.NoGrad(multiply)
			} else {
				multiply()
			}
			w.other.Set(w.other.Add(Grad(square.Add(w.x).Sum(), w.x)[0]))
			w.move(1)
		}},
		"a value is read": {replays: 195, body: func(s *Scope, w *walker) {
			sum := s.Make(func(*Scope) Tensor { return w.x.Exp().Sum() })
			if w.move(1); w.call == late {
				w.other.Fill(sum.Item())
			}
		}},
		"a tensor is kept": {replays: 195, body: func(s *Scope, w *walker) {
			if w.move(1); w.call == late {
				w.other = s.Lasting().Keep(w.x.Exp())
			} else {
				s.Keep(w.x.Exp())
			}
		}},
		"in a nested step": {body: func(_ *Scope, w *walker) { w.move(1); w.nested.Run() }, replays: 160},
		"a number keeps changing": {
			body:    func(_ *Scope, w *walker) { w.move(1 / float64(max(w.call, late))) },
			replays: 47, warning: `operation 2 was .* now \(at trace_test.go:\d+\)`,
		},
		"no call matches": {
			body:    func(_ *Scope, w *walker) { w.move(when(w.call <= warmUpCalls, 1, 0.1)) },
			warning: `no later call has matched the captured one \(at trace_test.go:\d+\)`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(options Options) (history [][]float32, replays int, warnings string) {
				options.Warn = func(message string) { warnings += message }
				require.NoError(t, RunWith(options, func(s *Scope) {
					w := &walker{x: s.Variable(s.Zeros(5)), other: s.Variable(s.Zeros(5)), g: s.Generator(1)}
					w.nested = s.Step("nested", func(*Scope) { w.move(when(w.call < late, 2, 3)) })
					step, live := s.Step("walk", func(s *Scope) { c.body(s, w) }), s.Session().Live()
					for ; w.call < calls; w.call++ {
						before := step.graph
						if step.Run(); before != nil && before.misses == 0 {
							replays++
						}
						history = append(history, w.x.Floats(), w.other.Floats())
					}
					assert.InDelta(t, live, s.Session().Live(), 1, "only a kept tensor may stay")
				}))
				return history, replays, warnings
			}
			want, _, _ := run(Options{NoGraphs: true})
			got, replays, warnings := run(Options{})
			assert.Equal(t, want, got)
			assert.Equal(t, c.replays, replays)
			if c.warning == "" {
				assert.Empty(t, warnings)
			} else {
				assert.Regexp(t, c.warning, warnings)
			}
		})
	}
}

// Forage's own steps are compared less often once they have settled.
func TestASteadyStepIsObeyedOrStopped(t *testing.T) {
	const calls = 3 * settlingReplays
	run := func(changes func(call int) bool) (total float64, bodies int, err error) {
		err = Run(func(s *Scope) {
			sum, call := s.Zeros(), 0
			step := s.Step("count", func(*Scope) {
				bodies++
				sum.Set(sum.Plus(when(changes(call), 2, 1)))
			})
			require.False(t, step.steady, "a test's step is a user's")
			for step.steady = true; call < calls; call++ {
				step.Run()
			}
			total = sum.Item()
		})
		return total, bodies, err
	}

	total, bodies, err := run(func(int) bool { return false })
	require.NoError(t, err)
	assert.EqualValues(t, calls, total)
	assert.InDelta(t, settlingReplays+2*settlingReplays/comparedEvery, bodies, warmUpCalls+2)

	total, _, err = run(func(call int) bool { return call%1000 == 999 })
	require.NoError(t, err)
	assert.EqualValues(t, calls+3, total, "one that differs before it settles is compared for ever")

	_, _, err = run(func(call int) bool { return call > 2000 })
	assert.Regexp(t, `step count: a Go branch or value in it has changed.* \(at trace_test.go:\d+\)$`, err)
}

func TestAStepOutlivesTheTensorsThatItWasCapturedWith(t *testing.T) {
	require.NoError(t, Run(func(s *Scope) {
		var amount Tensor
		total := s.Zeros()
		step := s.Step("add", func(*Scope) { total.Set(total.Add(amount)) })
		for _, value := range []float64{1, 100} {
			s.With(func(s *Scope) {
				amount = s.Full(value)
				for range 7 {
					step.Run()
				}
				assert.True(t, step.Captured())
			})
		}
		assert.Equal(t, 707.0, total.Item())
	}))
}

// nextLine returns the place of the line below the caller's.
func nextLine() string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprint("trace_test.go:", line+1)
}

func TestAnErrorNamesItsFileAndLine(t *testing.T) {
	var want string
	for name, mistake := range map[string]func(s *Scope){
		"from libtorch": func(s *Scope) {
			want = nextLine()
			s.Zeros(2).Add(s.Zeros(3))
		},
		"from a panic of the caller's": func(*Scope) {
			want = nextLine()
			panic(&Error{Op: "Loss", Cause: "it is wrong"})
		},
		"in a replay, which names the step's own line": func(s *Scope) {
			table, row := s.Zeros(9, 2), From(s, []int64{0})
			want = nextLine()
			step := s.Step("pick", func(*Scope) { table.Rows(row) })
			for i := range 10 {
				row.Fill(float64(i))
				step.Run()
			}
		},
		"in a late call of a step": func(s *Scope) {
			size := 2
			step := s.Step("late", func(s *Scope) {
				want = nextLine()
				s.Zeros(2).Add(s.Zeros(size))
			})
			for range 9 {
				step.Run()
			}
			size = 3
			step.Run()
		},
	} {
		var failure *Error
		require.ErrorAs(t, Run(mistake), &failure, name)
		assert.Equal(t, want, failure.Where, name)
	}
}

func TestWhoseCodeAFrameIs(t *testing.T) {
	for function, want := range map[string]bool{
		"main.newCRR.func1": true, "example.com/lab/crr.(*learner).update": true,
		thisModule + "algos/loss.MSE": false, "runtime.gopanic": false, "maps.Keys[...].func1": false, "container/heap.Push": false,
	} {
		assert.Equal(t, want, isUsers(runtime.Frame{Function: function, File: "any.go"}), function)
	}
}

// Every call of a step runs its Go code, so that must stay cheap.
func TestArithmeticAllocatesNothingInGo(t *testing.T) {
	require.NoError(t, Run(func(s *Scope) {
		x := s.Zeros(2, 3)
		allocations := func(repeats int) float64 {
			step := s.Step("cheap", func(*Scope) {
				for range repeats {
					x.Set(x.Times(0.5).Add(x.Exp()).Clamp(-1, 1).Softmax(1))
				}
			})
			for !step.Captured() {
				step.Run()
			}
			return testing.AllocsPerRun(20, step.Run)
		}
		assert.Equal(t, allocations(1), allocations(10))
	}))
}
