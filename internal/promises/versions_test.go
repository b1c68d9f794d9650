package promises

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/fit"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/experiment/selection"
	"github.com/forage-rl/forage/internal/version"
	"github.com/forage-rl/forage/policy"
)

// statedVersion is in a JSON file, in the header of a safetensors file, or in JSON inside that.
var statedVersion = regexp.MustCompile(`"version\\?": ?"?\d`)

func TestNewerFormatsAreRefusedByVersion(t *testing.T) {
	archive, err := os.ReadFile(filepath.Join(testdata, version.Release, filesName))
	require.NoError(t, err, "record the fixtures with `make promises`")
	t.Chdir(unpack(t, filesName, archive))
	failure := func(_ any, err error) error { return err }
	for pattern, open := range map[string]func(path string) error{
		"runs/bc-continuous/run.json":           func(path string) error { return failure(rundir.Read(filepath.Dir(path))) },
		"runs/bc-continuous/checkpoints/*":      func(path string) error { return failure(rundir.ReadCheckpoint(path)) },
		"runs/bc-continuous/policy.safetensors": func(path string) error { return failure(policy.Load(path)) },
		"sweeps/half/out/sweep.json":            func(path string) error { return failure(manifest.Read(filepath.Dir(path))) },
		"sweeps/half/out/select-*": func(path string) error {
			_, problems := selection.Saved(filepath.Dir(path))
			return errors.Join(problems...)
		},
		"fits/done/out/fit.json": func(string) error {
			c := must(fit.Configure(must(agent.ParseSettings("data=fits/done/log.hdf5", "device=cpu"))))
			c.Out = "fits/done/out"
			return failure(fit.Run(t.Context(), c))
		},
		"runs/mopo-continuous/model.safetensors": func(path string) error {
			c := configure(t, filepath.Dir(path), "model.from="+path)
			c.Out = ""
			a, err := agent.New(c)
			if err != nil {
				return err
			}
			defer a.Close()
			return failure(a.Train(t.Context()))
		},
	} {
		paths := must(filepath.Glob(pattern))
		require.Len(t, paths, 1, pattern)
		content := must(os.ReadFile(paths[0]))
		content[statedVersion.FindIndex(content)[1]-1] = '9'
		if end := len(content) - crc32.Size; strings.Contains(pattern, "checkpoints") {
			binary.LittleEndian.PutUint32(content[end:], crc32.Checksum(content[:end], crc32.MakeTable(crc32.Castagnoli)))
		}
		require.NoError(t, os.WriteFile(paths[0], content, 0o666))
		assert.ErrorContains(t, open(paths[0]), "version 9", pattern)
	}
}
