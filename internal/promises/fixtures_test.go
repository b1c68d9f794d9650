package promises

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/version"
)

// A release's folder in testdata holds the files that it stored, and the values that it read from them.
const (
	firstRelease = "0.1.0"
	filesName    = "files.tar.zst"
	valuesName   = "values.json"
	maxBytes     = 450_000
)

// A family is one folder among a release's files. Its functions work in the folder above it.
type family struct {
	folder string
	// store fills the folder. It may use what the families before it have stored.
	store func(t *testing.T)
	// open reads an entry, and returns what a later release must read too.
	open func(t *testing.T, path string) values
	// resume, if set, goes on with the work in an entry.
	resume func(t *testing.T, path string)
}

type values map[string]any

var families = []family{
	{"datasets", storeDatasets, openDataset, nil},
	{"policies", storePolicies, openPolicy, nil},
	{"simulators", storeSimulators, openSimulator, nil},
	{"runs", storeRuns, openRun, resumeRun},
	{"agents", storeAgents, openAgent, resumeAgent},
	{"sweeps", storeSweep, openSweep, resumeSweep},
	{"searches", storeSearch, openSearch, resumeSearch},
	{"fits", storeFit, openFit, nil},
}

func TestStoredFilesOpenAndContinue(t *testing.T) {
	present := filepath.Join(testdata, version.Release)
	if _, err := os.Stat(present); *record && errors.Is(err, fs.ErrNotExist) {
		require.True(t, t.Run("recording", func(t *testing.T) { recordRelease(t, present) }))
	}
	require.DirExists(t, present, "this release has no fixtures; record them with `make promises`")
	require.DirExists(t, filepath.Join(testdata, firstRelease), "a release's fixtures stay for good")
	for _, entry := range must(os.ReadDir(testdata)) {
		if entry.IsDir() {
			t.Run(entry.Name(), func(t *testing.T) { checkRelease(t, filepath.Join(testdata, entry.Name())) })
		}
	}
}

// recordRelease writes the folder only once all has gone well.
func recordRelease(t *testing.T, dir string) {
	work := must(filepath.EvalSymlinks(t.TempDir()))
	t.Chdir(work)
	for _, f := range families {
		require.NoError(t, os.Mkdir(f.folder, 0o777))
		f.store(t)
	}
	checkEveryKindIsStored(t)
	require.False(t, t.Failed())
	archive := pack(t, work)

	t.Chdir(unpack(t, filesName, archive))
	text := []byte("{")
	for _, f := range families {
		for _, entry := range must(os.ReadDir(f.folder)) {
			path := f.folder + "/" + entry.Name()
			text = fmt.Appendf(text, "\n%q: %s,", path, must(json.Marshal(f.open(t, path))))
		}
	}
	text = append(text[:len(text)-1], "\n}\n"...)
	require.False(t, t.Failed())
	require.Less(t, len(archive)+len(text), maxBytes, "every clone keeps these for good")
	require.NoError(t, os.MkdirAll(dir, 0o777))
	require.NoError(t, errors.Join(os.WriteFile(filepath.Join(dir, filesName), archive, 0o666), os.WriteFile(filepath.Join(dir, valuesName), text, 0o666)))
}

func checkRelease(t *testing.T, dir string) {
	archives := must(filepath.Glob(filepath.Join(dir, "files.tar.*")))
	require.Len(t, archives, 1)
	// Outside a clone this fails too, and prints nothing.
	ignored, _ := exec.Command("git", "-C", dir, "check-ignore", "--no-index", archives[0], valuesName).Output()
	assert.Empty(t, string(ignored), "git ignores these")

	var recorded map[string]any
	require.NoError(t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, valuesName))), &recorded))
	require.NotEmpty(t, recorded)
	t.Chdir(unpack(t, archives[0], must(os.ReadFile(archives[0]))))
	for _, path := range slices.Sorted(maps.Keys(recorded)) {
		t.Run(path, func(t *testing.T) {
			at := slices.IndexFunc(families, func(f family) bool { return f.folder == filepath.Dir(path) })
			require.GreaterOrEqual(t, at, 0, "nothing opens this any more")
			require.Empty(t, losses("", recorded[path], decoded(families[at].open(t, path))))
			if families[at].resume != nil {
				families[at].resume(t, path)
			}
		})
	}
}

// decoded returns a value as it is after a trip through JSON.
func decoded(value any) (plain any) {
	if err := json.Unmarshal(must(json.Marshal(value)), &plain); err != nil {
		panic(err)
	}
	return plain
}

// losses says where JSON values differ. An object may have gained members, and a number may differ as
// it does between CPUs; what must be exact is compared as a digest.
func losses(place string, was, now any) (found []string) {
	switch was := was.(type) {
	case map[string]any:
		if now, is := now.(map[string]any); is {
			for _, name := range slices.Sorted(maps.Keys(was)) {
				found = append(found, losses(place+"."+name, was[name], now[name])...)
			}
			return found
		}
	case []any:
		if now, is := now.([]any); is && len(now) == len(was) {
			for i := range was {
				found = append(found, losses(fmt.Sprintf("%s[%d]", place, i), was[i], now[i])...)
			}
			return found
		}
	case float64:
		if now, is := now.(float64); is && math.Abs(now-was) <= 1e-5*max(1, math.Abs(was)) {
			return nil
		}
	default:
		if was == now {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v and is now %v", place, was, now)}
}

// digest stands for the exact numbers in some slices.
func digest(slices ...any) string {
	hash := sha256.New()
	for _, slice := range slices {
		if err := binary.Write(hash, binary.LittleEndian, slice); err != nil {
			panic(err)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// wave returns n numbers within ±0.9, which differ with the phase and are the same on every CPU.
func wave(n, phase int) []float32 {
	numbers := make([]float32, n)
	for i := range numbers {
		numbers[i] = float32((i*i*7+i*29+phase*43)%113-56) / 64
	}
	return numbers
}

func TestLossesAreFound(t *testing.T) {
	was := decoded(values{"a": []any{1, "x"}, "b": values{"c": true}})
	assert.Empty(t, losses("", was, decoded(values{"a": []any{1.000001, "x"}, "b": values{"c": true, "new": 1}})))
	assert.Equal(t, []string{".a[0] was 1 and is now 1.001", ".a[1] was x and is now y", ".b.c was true and is now <nil>"},
		losses("", was, decoded(values{"a": []any{1.001, "y"}, "b": values{}})))
	assert.Len(t, losses("", was, decoded(values{"a": []any{1}})), 2)
}
