package number

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		stored Type
		raw    string
		want   float64
	}{
		{Type{Float, 2, true}, "\xc1\x00", -2.5},
		{Type{Float, 2, false}, "\x01\x00", 0x1p-24},
		{Type{Float, 2, false}, "\xff\x7b", 65504},
		{Type{Float, 2, false}, "\x00\xfc", math.Inf(-1)},
		{Type{Float, 8, true}, "\x3f\xb9\x99\x99\x99\x99\x99\x9a", 0.1},
		{Type{Int, 1, false}, "\xff", -1},
		{Type{Uint, 1, false}, "\xff", 255},
		{Type{Int, 2, true}, "\xff\xfe", -2},
		{Type{Uint, 2, true}, "\xff\xfe", 65534},
		{Type{Int, 4, false}, "\xfd\xff\xff\xff", -3},
		{Type{Uint, 4, false}, "\x01\x00\x00\x80", 1<<31 + 1},
		{Type{Uint, 8, true}, "\x80\x00\x00\x00\x00\x00\x00\x00", 1 << 63},
	} {
		raw, release := Buffer(len(c.raw))
		copy(raw, c.raw)
		got := make([]float32, 1)
		assert.Equal(t, c.want, Decode(got, raw, c.stored), "the sum is taken before rounding")
		assert.Equal(t, float32(c.want), got[0])
		release()
	}
	raw, release := Buffer(2)
	defer release()
	copy(raw, "\x7e\x00")
	assert.True(t, math.IsNaN(Decode(make([]float32, 1), raw, Type{Float, 2, true})))
}
