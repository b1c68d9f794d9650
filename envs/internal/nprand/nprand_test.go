package nprand

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
)

func TestDrawsWhatNumPyDraws(t *testing.T) {
	const count = 50_000 // enough to reach the normal's tail, which is 1 draw in 4,000
	seeds := []uint64{0, 42, math.MaxUint32, math.MaxUint32 + 1, math.MaxUint64}
	args := []string{strconv.Itoa(count)}
	for _, seed := range seeds {
		args = append(args, strconv.FormatUint(seed, 10))
	}
	numpy := bytes.NewReader(testenv.Python(t, "testdata/draw.py", args...))

	inTail := 0
	for _, seed := range seeds {
		want := make([]float64, 2*count)
		require.NoError(t, binary.Read(numpy, binary.LittleEndian, want))
		g := New(seed)
		for i, w := range want[:count] {
			if got := g.Uniform(-0.3, 2); got != w {
				t.Fatalf("seed %d, uniform %d: got %v, want %v", seed, i, got, w)
			}
		}
		for i, w := range want[count:] {
			if got := g.Normal(); math.Abs(got-w) > 1e-13 {
				t.Fatalf("seed %d, normal %d: got %v, want %v", seed, i, got, w)
			}
			if math.Abs(w) > tailStart {
				inTail++
			}
		}
	}
	assert.Greater(t, inTail, 20)
}
