package data_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
)

// exercise saves a file, and requires that whatever loads from it is a sound dataset.
func exercise(t *testing.T, file string, content []byte, path string) {
	require.NoError(t, os.WriteFile(file, content, 0o600))
	_, _ = data.Describe([]string{path}, data.Options{})
	for _, o := range []data.Options{{}, {BadRows: "cut", Jumps: "cut", EpisodeLength: 3}} {
		d, err := data.Load([]string{path}, o)
		if err != nil {
			require.ErrorContains(t, err, path)
			continue
		}
		d.Check(orbitTask())
		require.Len(t, d.Observations, d.Info().Transitions*d.ObservationSize)
		for _, e := range d.Episodes {
			for row := e.Start; row < e.End; row++ {
				require.Equal(t, row == e.End-1, d.Terminated[row] || d.Truncated[row])
			}
		}
	}
}

func FuzzCSV(f *testing.F) {
	for _, text := range csvVariants(f) {
		f.Add(text)
	}
	path := filepath.Join(f.TempDir(), "log")
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.Contains(text, "\x89HDF") { // that parser is not ours
			exercise(t, path, []byte(text), path)
		}
	})
}

func npy(descr, order, shape, values string) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, order, shape)
	return fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s%s", len(header), header, values)
}

// npz stores each member under its name, without compression, unless it is empty.
func npz(t *testing.T, members map[string][]byte) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, content := range members {
		if len(content) > 0 {
			member, err := w.CreateHeader(&zip.FileHeader{Name: name + ".npy"})
			require.NoError(t, err)
			_, err = member.Write(content)
			require.NoError(t, err)
		}
	}
	require.NoError(t, w.Close())
	return archive.Bytes()
}

func FuzzNPZ(f *testing.F) {
	actions := npy("|i1", "False", "3,", "\x00\x01\x00")
	f.Add(npy(">f2", "True", "3, 2", "abcdefghijkl"), actions, npy("|b1", "False", "3,", "\x00\x01\x00"), []byte{})
	f.Add(npy("|u1", "False", "5, 1", "abcde"), actions, npy("|b1", "False", "2,", "\x00\x01"), npy("<i2", "False", "1,", "\x02\x00"))
	path := filepath.Join(f.TempDir(), "log")
	f.Fuzz(func(t *testing.T, obs, acts, terminal, indices []byte) {
		exercise(t, path, npz(t, map[string][]byte{"obs": obs, "acts": acts, "terminal": terminal, "indices": indices}), path)
	})
}

func FuzzMinariMetadata(f *testing.F) {
	dir := f.TempDir()
	require.NoError(f, build(f, twoEpisodes()).WriteMinari(dir))
	f.Add(`{"total_episodes": 2, "x": NaN, "action_space": "{\"type\": \"Box\", \"low\": [-Infinity, 0], \"high\": [1, 1]}"}`)
	f.Add(`{"env_spec": "{\"id\": \"T\"}", "action_space": "{\"type\": \"Discrete\", \"n\": 3, \"start\": 1}"}`)
	f.Fuzz(func(t *testing.T, text string) {
		exercise(t, filepath.Join(dir, "data", "metadata.json"), []byte(text), dir)
	})
}

func TestDamagedArchives(t *testing.T) {
	with := func(obs []byte) []byte {
		return npz(t, map[string][]byte{"obs": obs, "act": npy("|i1", "False", "3,", "\x00\x01\x00")})
	}
	for want, archive := range map[string][]byte{
		"more than the file holds": with(npy("<f4", "False", "3, 1000000000000", "")),
		"unexpected EOF":           with(npy("<f4", "False", "3,", "short")),
		"longer than its shape":    with(npy("|u1", "False", "3,", "long")),
		"checksum":                 bytes.Replace(with(npy("|u1", "False", "3,", "XYZ")), []byte("XYZ"), []byte("XYY"), 1),
	} {
		requireRefused(t, []string{saveText(t, string(archive))}, nil, "obs", want)
	}
}

func TestEpisodeIDsTooLargeToTellApartAreRefused(t *testing.T) {
	two := npy("|u1", "False", "2,", "\x00\x01")
	ids := npy(">i8", "False", "2,", "\x10\x00\x00\x00\x00\x00\x00\x01\x10\x00\x00\x00\x00\x00\x00\x02")
	d := load(t, saveText(t, string(npz(t, map[string][]byte{"obs": two, "act": two, "episode": ids}))))
	require.ErrorContains(t, d.Check(nil).Err(), "ids above 2^53")
}
