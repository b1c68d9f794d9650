package torch

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/internal/testenv"

	"github.com/forage-rl/forage/torch/tensorfile"
)

func TestMistakesAreErrors(t *testing.T) {
	other, err := Open(Options{})
	require.NoError(t, err)
	defer other.Close()
	var foreign Tensor
	require.NoError(t, other.Do(func(s *Scope) { foreign = s.Lasting().Zeros(2) }))

	for want, mistake := range map[string]func(s *Scope){
		"after its scope ended": func(s *Scope) {
			var dead Tensor
			s.With(func(s *Scope) { dead = s.Zeros(2) })
			s.Zeros(2).Add(dead)
		},
		"the zero Tensor":                   func(*Scope) { Tensor{}.Exp() },
		"other must be Tensor, but got nil": func(s *Scope) { s.Zeros(2).Add(Tensor{}) },
		"different sessions":                func(s *Scope) { s.Zeros(2).Add(foreign) },
		"outside Run or Do":                 func(*Scope) { foreign.Exp() },
		"add.Tensor of [2], [3]":            func(s *Scope) { s.Zeros(2).Add(s.Zeros(3)) },
		"no such operator":                  func(s *Scope) { s.Call("sigmund", s.Zeros(2)) },
		"aten::softmax.int":                 func(s *Scope) { s.Call("softmax", s.Zeros(2), 0) },
		"dim is missing":                    func(s *Scope) { s.Call("cumsum", s.Zeros(2)) },
		"too many arguments":                func(s *Scope) { s.Call("exp", s.Zeros(2), 1) },
		"no argument is named axis":         func(s *Scope) { s.Call("cumsum", s.Zeros(2), Keyword("axis"), 0) },
		"needs a value":                     func(s *Scope) { s.Call("cumsum", s.Zeros(2), Keyword("dim")) },
		"dim must be int, but got a float":  func(s *Scope) { s.Call("cumsum", s.Zeros(2), 0.5) },
		"cannot pass a []float32":           func(s *Scope) { s.Call("exp", []float32{1}) },
		"returns 2 values":                  func(s *Scope) { s.Op("sort", s.Zeros(2)) },
		"3 values do not fill the shape":    func(s *Scope) { s.Floats([]float32{1, 2, 3}, 2, 2) },
		"not one element":                   func(s *Scope) { s.Zeros(2).Item() },
		"[2] and [2 1] differ":              func(s *Scope) { SameShape("loss", s.Zeros(2), s.Zeros(2, 1)) },
		"needs a single number":             func(s *Scope) { x := s.Variable(s.Zeros(2)); Grad(x.Exp(), x) },
		"outside a table": func(s *Scope) {
			s.Generator(0).DrawRows(50, s.Int(9), Column{Table: s.Zeros(3, 2)})
		},
	} {
		err := Run(mistake)
		require.ErrorAs(t, err, new(*Error), want)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestAnotherGoroutineIsRefused(t *testing.T) {
	require.NoError(t, Run(func(s *Scope) {
		x, refused := s.Zeros(2), make(chan error)
		go func() { refused <- catch(func() { x.Exp() }) }()
		assert.ErrorContains(t, <-refused, "goroutine")
	}))
}

func TestScopesFreeWhatTheyOwn(t *testing.T) {
	require.NoError(t, Run(func(s *Scope) {
		weights := s.Full(2, 3)
		var kept Tensor
		s.With(func(*Scope) { kept = s.Keep(weights.Square().Plus(1)) })
		assert.Error(t, catch(func() { s.With(func(s *Scope) { weights.Exp().Add(s.Zeros(4)) }) }))
		assert.Equal(t, 2, s.Session().Live())
		assert.Equal(t, []float32{5, 5, 5}, kept.Floats())
	}))
}

func TestDoEndsAsItsFunctionDid(t *testing.T) {
	n, err := Open(Options{})
	require.NoError(t, err)
	assert.Panics(t, func() { _ = n.Do(func(*Scope) { panic("a bug") }) })

	var exited sync.WaitGroup
	exited.Go(func() {
		_ = n.Do(func(*Scope) { runtime.Goexit() })
		t.Error("Do returned after Goexit")
	})
	exited.Wait()

	require.NoError(t, n.Do(func(s *Scope) {
		assert.Error(t, n.Do(func(s *Scope) { s.Zeros(-1) }), "nested")
		assert.Error(t, n.Close())
		assert.Equal(t, 1.0, s.Full(1).Item())
	}))
	require.NoError(t, n.Close())
	require.NoError(t, n.Close())
	assert.ErrorContains(t, n.Do(func(*Scope) {}), "ended")
}

func TestSessionsRunSideBySide(t *testing.T) {
	var all sync.WaitGroup
	for i := range 4 {
		all.Go(func() {
			assert.NoError(t, RunWith(Options{Threads: 1}, func(s *Scope) {
				x := s.Variable(s.Full(float64(i)))
				for range 200 {
					s.With(func(*Scope) { assert.Equal(t, float64(2*i), Grad(x.Square(), x)[0].Item()) })
				}
			}))
		})
	}
	all.Wait()
}

func TestGradientsReachOnlyWhatIsRecorded(t *testing.T) {
	require.NoError(t, Run(func(s *Scope) {
		x, unused := s.Variable(s.Full(3)), s.Variable(s.Zeros(2))
		var constant Tensor
		s.NoGrad(func() { constant = x.Square() })
		gradients := Grad(x.Mul(constant).Add(x.Detach()), x, unused)
		assert.Equal(t, 9.0, gradients[0].Item())
		assert.Equal(t, []float32{0, 0}, gradients[1].Floats())
	}))
}

func TestValuesCrossUnchanged(t *testing.T) {
	require.NoError(t, Run(func(s *Scope) {
		values := []int64{1 << 60, -2, 3, 4, 5, 6}
		x := From(s, values, 2, 3)
		values[1] = 0
		assert.Equal(t, []int64{1 << 60, 4, -2, 5, 3, 6}, Values[int64](x.Transpose(0, 1)))
		assert.Equal(t, []bool{true, false}, Values[bool](s.Floats([]float32{-1, 1}).Below(0)))
		assert.Empty(t, s.Floats(nil, 0, 3).Floats())

		half := s.Floats([]float32{1.5, -2}).To(BFloat16).ToFile("h")
		assert.Equal(t, tensorfile.Tensor{Name: "h", DType: tensorfile.BFloat16, Shape: []int{2}, Data: []byte{0xc0, 0x3f, 0, 0xc0}}, half)
		assert.Equal(t, []float32{1.5, -2}, s.FromFile(half).Floats())

		// A view of shared memory may outlive the scope that shared it.
		view := s.Make(func(s *Scope) Tensor { return Share(s, append(make([]float32, 1<<20), 7)).Select(0, -1) })
		runtime.GC()
		assert.Equal(t, 7.0, view.Item())
	}))
}

func TestGenerators(t *testing.T) {
	require.NoError(t, Run(func(s *Scope) {
		g := s.Generator(0)
		// torch.randn(3, generator=torch.Generator().manual_seed(0))
		assert.InDeltaSlice(t, []float32{1.5410, -0.2934, -2.1788}, g.Normal(3).Floats(), 1e-4)
		state, next := g.State(), g.Uniform(2, 3, 40).Floats()
		g.Seed(5)
		assert.NotEqual(t, next, g.Uniform(2, 3, 40).Floats())
		g.SetState(state)
		assert.Equal(t, next, g.Uniform(2, 3, 40).Floats())
	}))
	assert.NotEqual(t, SeedFor(1, "a"), SeedFor(1, "b"))
	assert.NotEqual(t, SeedFor(1, "a"), SeedFor(2, "a"))
}

func open(device Device) error { return RunWith(Options{Device: device}, func(*Scope) {}) }

func TestDrawnRowsBelongTogether(t *testing.T) {
	testenv.OnEachDevice(t, open, drawnRowsBelongTogether)
}

func drawnRowsBelongTogether(t *testing.T, device Device) {
	rapid.Check(t, func(t *rapid.T) {
		rows, width := rapid.IntRange(1, 40).Draw(t, "rows"), rapid.IntRange(1, 20).Draw(t, "width")
		count, n := rapid.IntRange(1, rows).Draw(t, "count"), rapid.IntRange(1, 300).Draw(t, "n")
		draw := func(kernels string) (ids, table []float32) {
			require.NoError(t, RunWith(Options{Device: device, Kernels: kernels}, func(s *Scope) {
				items := s.Arange(rows)
				drawn := s.Generator(1).DrawRows(n, s.Int(int64(count)), Column{Table: items.To(Float32)}, Column{
					Table: s.Arange(rows*width).To(Float32).Reshape(rows, width), Through: items.Neg().To(Int32).Add(s.Int(int64(rows - 1))),
					Shift: s.Full(1, width), Scale: s.Full(4, width),
				})
				ids, table = drawn[0].Floats(), drawn[1].Floats()
			}))
			return ids, table
		}
		ids, table := draw("")
		twinIDs, twinTable := draw("stock")
		require.Equal(t, twinIDs, ids)
		require.Equal(t, twinTable, table)
		for i, id := range ids {
			require.Less(t, int(id), count)
			require.Equal(t, float32((rows-1-int(id))*width+width-2)/4, table[(i+1)*width-1])
		}
	})
}

func TestAMissingGPUIsExplained(t *testing.T) {
	assert.ErrorContains(t, RunWith(Options{Device: "gpu"}, nil), "use auto, cpu, cuda or cuda:N")
	assert.ErrorContains(t, RunWith(Options{Device: "cuda:99"}, nil), "cannot use the device cuda:99: ")
	assert.ErrorContains(t, RunWith(Options{Kernels: "sse"}, nil), `no "sse" kernels`)
}
