package torch

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOperatorsOnPaper(t *testing.T) {
	require.NoError(t, Run(func(s *Scope) {
		v := func(values ...float32) Tensor { return s.Floats(values) }
		x, table := v(-1.5, 0, 2.5), s.Floats([]float32{3, 4, 0, 5, 12, 1}, 2, 3)
		best, places := table.TopK(2, 1)
		written, tied := table.Clone(), s.Variable(v(1, 2, 3))
		written.SetRows(From(s, []int64{1}), x.Unsqueeze(0))
		for name, c := range map[string]struct {
			got  Tensor
			want []float64
		}{
			"Remainder":          {x.Remainder(s.Full(2)), []float64{0.5, 0, 0.5}},
			"Sign":               {x.Sign(), []float64{-1, 0, 1}},
			"Round":              {x.Round(), []float64{-2, 0, 2}},
			"Atanh":              {v(0.5).Atanh(), []float64{math.Atanh(0.5)}},
			"Erfinv":             {v(0.5).Erfinv(), []float64{math.Erfinv(0.5)}},
			"LeakyReLU":          {x.LeakyReLU(0.2), []float64{-0.3, 0, 2.5}},
			"SoftShrink":         {x.SoftShrink(2), []float64{0, 0, 0.5}},
			"Cap":                {Grad(tied.Cap(v(2, 2, 2)).Sum(), tied)[0], []float64{1, 1, 0}},
			"Equal":              {x.Equal(x.Abs()), []float64{0, 1, 1}},
			"NotEqual":           {x.NotEqual(x.Abs()), []float64{1, 0, 0}},
			"Not":                {x.Not(), []float64{0, 1, 0}},
			"Masked":             {x.Masked(x.Above(0), 7), []float64{7, 7, 2.5}},
			"Finite":             {v(-1, 0, 1, 6).Div(v(0, 0, 0, 2)).Finite(), []float64{0, 0, 0, 3}},
			"Std":                {table.Std(0), []float64{math.Sqrt2, 4 * math.Sqrt2, math.Sqrt2 / 2}},
			"Norm":               {table.Norm(), []float64{math.Sqrt(195)}},
			"Norm along":         {table.Norm(-1), []float64{5, math.Sqrt(170)}},
			"CumSum":             {table.CumSum(1), []float64{3, 7, 7, 5, 17, 18}},
			"ArgMin":             {table.ArgMin(1), []float64{2, 2}},
			"TopK":               {best, []float64{4, 3, 12, 5}},
			"TopK's indices":     {places, []float64{1, 0, 1, 0}},
			"LayerNorm":          {v(1, 5).LayerNorm(Tensor{}, Tensor{}, 12), []float64{-0.5, 0.5}},
			"SquaredError":       {x.SquaredError(x.OnesLike(), Each), []float64{6.25, 1, 2.25}},
			"Huber":              {x.Huber(x.ZerosLike(), 2, Averaged), []float64{(1.125 + 0 + 3) / 3}},
			"BinaryCrossEntropy": {v(0, 2).BinaryCrossEntropy(v(1, 0), Each), []float64{math.Ln2, math.Log(1 + math.Exp(2))}},
			"Unbind":             {table.Unbind(1)[1], []float64{4, 12}},
			"IndexSelect":        {table.IndexSelect(1, From(s, []int64{2, 0})), []float64{0, 3, 1, 5}},
			"Gather":             {table.Gather(0, From(s, []int64{1, 0, 1}, 1, 3)), []float64{5, 4, 1}},
			"SetRows":            {written, []float64{3, 4, 0, -1.5, 0, 2.5}},
			"Eye":                {s.Eye(2), []float64{1, 0, 0, 1}},
		} {
			require.Equal(t, len(c.want), c.got.Len(), name)
			assert.InDeltaSlice(t, c.want, Values[float64](c.got), 1e-5, name)
		}
	}))
}

func TestARandomOperatorNeedsAGenerator(t *testing.T) {
	require.NoError(t, Run(func(s *Scope) {
		x, g := s.Full(0.5, 1, 2, 4), s.Generator(0)
		const attention = "scaled_dot_product_attention"
		for name, args := range map[string][]any{
			"randn": {[]int{2}}, "rand_like": {x}, "randperm": {3}, "normal_": {x}, "bernoulli": {x}, "multinomial": {x.Select(0, 0), 1},
			"randn.generator": {[]int{2}, nil}, "dropout": {x, 0.1, true}, attention: {x, x, x, nil, 0.1},
		} {
			assert.ErrorContains(t, catch(func() { s.Call(name, args...) }), "was given no generator", name)
		}
		for name, args := range map[string][]any{"bernoulli": {x, g}, "dropout": {x, 0.1, false}, attention: {x, x, x}} {
			assert.NoError(t, catch(func() { s.Call(name, args...) }), name)
		}
	}))
}
