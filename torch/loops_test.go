package torch

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Each takes two tensors of one shape, which has three axes.
var smallOperators = map[string]func(a, b Tensor) Tensor{
	"add":        func(a, b Tensor) Tensor { return a.AddScaled(0.3, b).Plus(2) },
	"sub":        func(a, b Tensor) Tensor { return a.op("sub.Tensor", a, b, 3).Neg() },
	"mul":        func(a, b Tensor) Tensor { return a.Mul(b).Times(0.1) },
	"div":        func(a, b Tensor) Tensor { return a.Div(b.Abs().Plus(1)) },
	"addcmul":    func(a, b Tensor) Tensor { return a.AddProduct(-0.5, b, a.Select(0, 0)) },
	"exp":        func(a, _ Tensor) Tensor { return a.Exp() },
	"tanh":       func(a, b Tensor) Tensor { return a.Times(4).Tanh().Add(b.Tanh()) },
	"leaky_relu": func(a, _ Tensor) Tensor { return a.op("leaky_relu", a, 0.4) },
	"clamp":      func(a, b Tensor) Tensor { return a.Clamp(-0.5, 1).Add(b.AtMost(0.2)).Add(b.AtLeast(-1)) },
	"minimum":    func(a, b Tensor) Tensor { return a.Minimum(b).Sub(b.Maximum(a).Times(2)) },
	"where":      func(a, b Tensor) Tensor { return a.Where(b.Above(0), b).Where(a.Below(1), a.Neg()) },
	"sum":        func(a, b Tensor) Tensor { return a.Sum().Add(b.Sum(-1)) },
	"sum first":  func(a, b Tensor) Tensor { return a.Sum(0).Add(b.Sum(1, 0)) },
	"sum apart":  func(a, _ Tensor) Tensor { return a.Sum(0, 2) },
	"mean":       func(a, b Tensor) Tensor { return a.Mean(1).Add(b.Mean()) },
	"amin":       func(a, b Tensor) Tensor { return a.Min(0).Add(b.Min()) },
	"amax":       func(a, b Tensor) Tensor { return a.Max(-1).Add(b.Max(1, 2).Unsqueeze(1)) },
	"mse":        func(a, b Tensor) Tensor { return a.op("mse_loss", a, b) },
	"mse, sum":   func(a, b Tensor) Tensor { return a.op("mse_loss", a, b, 2) },
	"slice":      func(a, _ Tensor) Tensor { return a.Narrow(-1, a.Shape()[2]/2, 1) },
	"pad": func(a, b Tensor) Tensor {
		return a.Add(a.op("slice_backward", b.Mean(), a.Shape(), -1, a.Shape()[2]/2, 1<<40, 1).Detach())
	},
	"copy": func(a, b Tensor) Tensor { return a.Clone().Add(b.Above(0).To(Int64).To(Float32)) },
	"integers": func(a, _ Tensor) Tensor {
		large := a.op("add.Tensor", a.Above(0).To(Int64), 1<<40)
		return a.Where(large.op("gt.Scalar", large, 1<<40), a.Neg())
	},
}

// Views that keep the shape, and change the strides.
var layouts = map[string]func(x Tensor) Tensor{
	"dense":      func(x Tensor) Tensor { return x },
	"first row":  func(x Tensor) Tensor { return x.Select(0, 0).Select(0, 0).Expand(x.Shape()...) },
	"column":     func(x Tensor) Tensor { return x.Narrow(2, 0, 1).Expand(x.Shape()...) },
	"middle":     func(x Tensor) Tensor { return x.Narrow(1, 0, 1).Expand(x.Shape()...) },
	"padded":     func(x Tensor) Tensor { return Cat(2, x, x).Narrow(2, 1, x.Shape()[2]) },
	"transposed": func(x Tensor) Tensor { return x.op("contiguous", x.Transpose(1, 2)).Transpose(1, 2) },
}

// Inside a step small operators are loops of our own, and outside one they are ATen's.
func TestSmallOperatorsMatchATen(t *testing.T) {
	for name, operator := range smallOperators {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			shape := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 3, 9, 17}), 3, 3).Draw(t, "shape")
			views := rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(layouts))), 2, 2).Draw(t, "layouts")
			odd := rapid.SampledFrom([]float64{0, 1, -30, math.Inf(-1), math.NaN()}).Draw(t, "odd value")
			var want, got []float32
			require.NoError(t, RunWith(Options{Threads: 1}, func(s *Scope) {
				g := s.Generator(1)
				x, y := s.Variable(g.Normal(shape...)), s.Variable(g.Normal(shape...))
				x.Reshape(-1).Select(0, x.Len()/2).Fill(odd)
				all := func() Tensor {
					out := operator(layouts[views[0]](x), layouts[views[1]](y))
					gradients := Grad(out.Sum(), x, y)
					return Cat(0, out.Reshape(-1), gradients[0].Reshape(-1), gradients[1].Reshape(-1))
				}
				result := all().Detach()
				want = result.Floats()
				step := s.Step(name, func(*Scope) { result.Set(all()) })
				for range warmUpCalls + 2 {
					result.Fill(7)
					step.Run()
				}
				got = result.Floats()
			}))
			// A result adds up at most one term for each element, and each term is a few roundings off.
			roundings := 1e-6 * float64(elements(shape)+1)
			for i := range want {
				if w := float64(want[i]); got[i] != want[i] {
					require.InDelta(t, w, got[i], roundings+2e-5*math.Abs(w), "number %d", i)
				}
			}
		}))
	}
}

func TestALargeTanhIsRightInAStep(t *testing.T) {
	require.NoError(t, RunWith(Options{Threads: 1}, func(s *Scope) {
		x, y := s.Generator(1).Normal(301, 67).Times(3).Transpose(0, 1), s.Zeros(67, 301)
		step := s.Step("tanh", func(*Scope) { y.Set(x.op("contiguous", x).Tanh().Add(x.Tanh())) })
		for range warmUpCalls + 2 {
			y.Fill(7)
			step.Run()
		}
		got := y.Floats()
		for i, value := range x.Floats() {
			require.InDelta(t, 2*math.Tanh(float64(value)), got[i], 1e-6, "number %d", i)
		}
	}))
}

func TestPickRowsTakesIndicesModuloTheCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		indices, count := rapid.SliceOfN(rapid.Int64(), 1, 20).Draw(t, "indices"), rapid.Int64Range(1, 5000).Draw(t, "count")
		require.NoError(t, Run(func(s *Scope) {
			rows := PickRows(From(s, indices), From(s, []int64{count}).Squeeze(0), Column{Table: s.Arange(5000).To(Float32)})[0].Floats()
			for i, index := range indices {
				require.EqualValues(t, (index%count+count)%count, rows[i])
			}
		}))
	})
}
