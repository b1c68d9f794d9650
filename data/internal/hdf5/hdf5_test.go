package hdf5

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func save(t *testing.T, values []float64) string {
	path := filepath.Join(t.TempDir(), "file.h5")
	f, err := Create(path)
	require.NoError(t, err)
	require.NoError(t, Write(f, "group/x", values, len(values)))
	require.NoError(t, f.SetText("group", "unit", "°C"))
	require.NoError(t, f.Close())
	return path
}

func read(path string) ([]float64, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	a, err := f.Array("group/x")
	if err != nil {
		return nil, err
	}
	return a.Read()
}

func TestPathsAndAttributes(t *testing.T) {
	f, err := Open(save(t, []float64{1}))
	require.NoError(t, err)
	for path, want := range map[string]Kind{"group": Group, "group/x": Dataset, "/group/x": Dataset, "group/x/y": Missing, "no/x": Missing} {
		kind, err := f.Kind(path)
		require.NoError(t, err)
		assert.Equal(t, want, kind, path)
	}
	for attribute, want := range map[string]string{"unit": "°C", "absent": ""} {
		value, err := f.Text("group", attribute)
		require.NoError(t, err)
		assert.Equal(t, want, value)
	}
	_, err = f.Array("group")
	require.ErrorContains(t, err, "group: ")
	require.NoError(t, f.Close())
	require.NoError(t, f.Close())
	_, err = f.Array("group/x")
	require.Error(t, err)
}

func TestGoroutinesTakeTurnsAndLeaveNothingOpen(t *testing.T) {
	path := save(t, []float64{1, 2, 3})
	require.NoError(t, os.Chmod(path, 0o400))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 20 {
				values, err := read(path)
				assert.NoError(t, err)
				assert.Equal(t, []float64{1, 2, 3}, values)
			}
		})
	}
	group.Wait()
	const everything = 0x1f
	require.NoError(t, do(func(s *session) { assert.Zero(t, s.count("H5Fget_obj_count", everything, everything)) }))
}

func TestAWriterIsNamed(t *testing.T) {
	path := save(t, []float64{1})
	writer, err := os.Open(path)
	require.NoError(t, err)
	require.NoError(t, syscall.Flock(int(writer.Fd()), syscall.LOCK_EX)) // as libhdf5 does
	_, err = read(path)
	require.ErrorContains(t, err, "open for writing")
	require.NoError(t, writer.Close())
	_, err = read(path)
	require.NoError(t, err)
}

func TestAShapeLargerThanItsStorageIsRefused(t *testing.T) {
	const rows = 12345
	path := save(t, make([]float64, rows))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	content = bytes.ReplaceAll(content, binary.LittleEndian.AppendUint64(nil, rows), binary.LittleEndian.AppendUint64(nil, 1<<40))
	require.NoError(t, os.WriteFile(path, content, 0o600))
	_, err = read(path)
	require.ErrorContains(t, err, "damaged")
}

func TestUnpackLZF(t *testing.T) {
	for packed, want := range map[string]string{
		"\x02abc":               "abc",
		"\x02abc\x20\x02":       "abcabc",
		"\x01ab\xe0\x01\x00":    "abbbbbbbbbbb",
		"\x02ab":                "",
		"\x00a\x20\x01":         "",
		"\x00a\xe0\x01":         "",
		"\x00a\x20\x00\x00z":    "aaaaz",
		"\x00a\x21\x00\x00junk": "",
	} {
		out, ok := unpackLZF([]byte(packed))
		assert.Equal(t, want, string(out))
		assert.Equal(t, want != "", ok)
	}
}

func FuzzUnpackLZF(f *testing.F) {
	f.Add([]byte("\x02abc\x20\x02\xe0\xff\x00"))
	f.Fuzz(func(t *testing.T, packed []byte) {
		out, _ := unpackLZF(packed)
		assert.LessOrEqual(t, len(out), 88*len(packed))
	})
}
