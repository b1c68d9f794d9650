package tensorfile

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func safetensorsBytes(t require.TestingT, tensors []Tensor, metadata map[string]string) []byte {
	var file bytes.Buffer
	require.NoError(t, WriteSafetensors(&file, tensors, metadata))
	return file.Bytes()
}

func TestSafetensorsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tensors := make([]Tensor, rapid.IntRange(0, 5).Draw(t, "count"))
		for i := range tensors {
			x := Tensor{Name: fmt.Sprint(9 - i), DType: rapid.SampledFrom(slices.Sorted(maps.Keys(dtypes))).Draw(t, "dtype")}
			x.Shape = rapid.SliceOfN(rapid.IntRange(1, 3), 0, 3).Draw(t, "shape")
			n := x.Len() * x.DType.Size()
			x.Data = rapid.SliceOfN(rapid.Byte(), n, n).Draw(t, "data")
			tensors[i] = x
		}
		metadata := rapid.MapOfN(rapid.String(), rapid.String(), 1, 4).Draw(t, "metadata")
		file := safetensorsBytes(t, tensors, metadata)
		require.Equal(t, file, safetensorsBytes(t, tensors, metadata))

		got, gotMetadata, err := ParseSafetensors(file)
		require.NoError(t, err)
		require.Equal(t, tensors, got)
		require.Equal(t, metadata, gotMetadata)

		_, _, err = ParseSafetensors(file[:rapid.IntRange(0, len(file)-1).Draw(t, "cut")])
		require.Error(t, err)
	})
}

func TestWritersRefuseWhatCannotBeReadBack(t *testing.T) {
	x := FromFloat32("x", []float32{1, 2})
	assert.ErrorContains(t, WriteSafetensors(io.Discard, []Tensor{x, x}, nil), "used twice")
	assert.ErrorContains(t, WriteSafetensors(io.Discard, nil, map[string]string{"state": "\xff"}), "not UTF-8")
	assert.ErrorContains(t, StreamSafetensors(io.Discard, []Tensor{x}, nil, func(_ int, w io.Writer) error {
		_, err := w.Write(x.Data[:4])
		return err
	}), "given 4 bytes")
}

func TestHalfPrecision(t *testing.T) {
	x := Tensor{DType: Float16, Shape: []int{5}, Data: []byte{0, 0x3c, 0, 0xc0, 1, 0, 0xff, 0x7b, 0, 0xfc}}
	assert.Equal(t, []float64{1, -2, 0x1p-24, 65504, math.Inf(-1)}, x.Float64())
}

func TestAFileLargerThanMemoryIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.safetensors")
	require.NoError(t, os.WriteFile(path, safetensorsBytes(t, nil, nil), 0o666))
	require.NoError(t, os.Truncate(path, 8<<40)) // all a hole, which takes no room
	_, err := Open(path)
	assert.ErrorContains(t, err, "huge.safetensors has 8.8e+03 GB")
}
