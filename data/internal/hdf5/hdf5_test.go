package hdf5

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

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
	values := make([]float64, a.Shape[0])
	_, err = Scan(a, func(int) []float64 { return values }) // these files are one block
	return values, err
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
	require.NoError(t, new(File).do(func(s *session) { assert.Zero(t, s.count("H5Fget_obj_count", everything, everything)) }))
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

// The loop never ends, so the test gives it a process of its own.
func TestAFileThatMakesTheLibraryLoopIsRefused(t *testing.T) {
	const variable = "FORAGE_TEST_LOOPING_FILE"
	path := os.Getenv(variable)
	if path == "" {
		path = save(t, []float64{1})
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		clear(content[bytes.Index(content, []byte("GCOL"))+16:][:16]) // the heap's first string becomes free space of no length
		require.NoError(t, os.WriteFile(path, content, 0o600))
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m", "-test.v")
		child.Env = append(os.Environ(), variable+"="+path)
		output, err := child.CombinedOutput()
		require.NoError(t, err, "%s", output)
		t.Logf("%s", output)
		return
	}
	f, err := Open(path)
	require.NoError(t, err)
	leastPatience = 200 * time.Millisecond
	_, err = Guard(func() (string, error) { return f.Text("group", "unit") })
	require.Error(t, err)
	if t.Log(err); errors.Is(err, errLoop) { // a later library may notice the damage itself
		assert.ErrorContains(t, err, path)
		assert.ErrorIs(t, f.Close(), errLost)
	}
}

func TestAGuardWaitsForACallThatOnlyWaits(t *testing.T) {
	defer func(usual time.Duration) { leastPatience = usual }(leastPatience)
	f, err := Open(save(t, []float64{1}))
	require.NoError(t, err)
	defer f.Close()
	leastPatience = 100 * time.Millisecond
	got, err := Guard(func() (int, error) { return 7, f.do(func(*session) { time.Sleep(3 * leastPatience) }) })
	require.NoError(t, err)
	assert.Equal(t, 7, got)
	assert.Panics(t, func() { _, _ = Guard(func() (int, error) { panic("a bug") }) })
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
