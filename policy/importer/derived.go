package importer

import (
	"math"
	"slices"

	"github.com/forage-rl/forage/policy"
)

// A policy has no layer for scaling, picking or clamping values, so these are made of linear layers and ReLUs.

// maxDerived bounds their weights, which can be far more than the file holds.
const maxDerived = 1 << 25

// zeroLinear appends a linear layer of zeros and returns it, or nil after an error.
func (b *builder) zeroLinear(in, out int) *policy.Layer {
	if b.derived += in * out; b.derived > maxDerived {
		b.failf("it scales or limits more values than can be imported; fold its batch normalisations into the linear layers before saving")
	}
	if b.err != nil {
		return nil
	}
	l := policy.Layer{Kind: policy.Linear, In: in, Out: out, Weight: make([]float32, in*out), Bias: make([]float32, out)}
	b.p.Layers = append(b.p.Layers, l)
	return b.last()
}

// endInLinear returns the last layer, after adding the identity if that is not a linear one. It is nil after an error.
func (b *builder) endInLinear(width int) *policy.Layer {
	if n := len(b.p.Layers); n > 0 && b.p.Layers[n-1].Kind == policy.Linear && b.p.Layers[n-1].Out == width && b.err == nil {
		return b.last()
	}
	l := b.zeroLinear(width, width)
	for i := 0; l != nil && i < width; i++ {
		l.Weight[i*width+i] = 1
	}
	return l
}

func (b *builder) scaleAndShift(scale, shift []float64) {
	l := b.endInLinear(len(scale))
	if l == nil {
		return
	}
	l.Bias = biasOf(*l)
	for row, factor := range scale {
		l.Bias[row] = float32(factor*float64(l.Bias[row]) + shift[row])
		for i := row * l.In; i < (row+1)*l.In; i++ {
			l.Weight[i] = float32(factor * float64(l.Weight[i]))
		}
	}
}

// pick keeps these of the last values.
func (b *builder) pick(rows []int) {
	l := b.endInLinear(b.p.Outputs())
	if l == nil {
		return
	}
	var weight, bias []float32
	all := biasOf(*l)
	for _, row := range rows {
		weight, bias = append(weight, l.Weight[row*l.In:][:l.In]...), append(bias, all[row])
	}
	l.Out, l.Weight, l.Bias = len(rows), weight, bias
}

// keepMeans drops the second half of the last values.
func (b *builder) keepMeans() {
	rows := make([]int, b.p.Outputs()/2)
	for i := range rows {
		rows[i] = i
	}
	b.pick(rows)
}

// clamp is relu(x) - relu(-x) - relu(x - high) + relu(low - x), which is exactly x between the limits.
func (b *builder) clamp(low, high []float64) {
	type term struct {
		value                int
		slope, offset, share float32
	}
	var terms []term
	for i := range low {
		terms = append(terms, term{i, 1, 0, 1}, term{i, -1, 0, -1}, term{i, 1, -float32(high[i]), -1}, term{i, -1, float32(low[i]), 1})
	}
	terms = slices.DeleteFunc(terms, func(t term) bool { return t.offset <= -math.MaxFloat32 })
	if l := b.zeroLinear(len(low), len(terms)); l != nil {
		for i, t := range terms {
			l.Weight[i*l.In+t.value], l.Bias[i] = t.slope, t.offset
		}
	}
	b.activate(policy.Layer{Kind: policy.ReLU})
	if l := b.zeroLinear(len(terms), len(low)); l != nil {
		for i, t := range terms {
			l.Weight[t.value*l.In+i] = t.share
		}
	}
}

// clampInputs limits each value to ± its limit, before the layers that are there.
func (b *builder) clampInputs(limits []float64) {
	low, later := make([]float64, len(limits)), b.p.Layers
	for i, limit := range limits {
		low[i] = -limit
	}
	b.p.Layers = nil
	b.clamp(low, limits)
	b.p.Layers = append(b.p.Layers, later...)
}
