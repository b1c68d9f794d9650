package promises

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

// pack returns a folder's files as one archive, in which runs that are much alike take little room.
// Text that names the folder is reworded, as if the files had been moved here from /project.
func pack(t *testing.T, dir string) []byte {
	self := must(os.Executable())
	reword := strings.NewReplacer(dir, "/project", self, "forage", filepath.Base(self), "forage")
	private := regexp.MustCompile(`\b` + regexp.QuoteMeta(must(os.Hostname())) + `\b`)
	if len(must(os.Hostname())) < 6 { // It would turn up among the weights by chance.
		private = regexp.MustCompile(`"` + regexp.QuoteMeta(must(os.Hostname())) + `"`)
	}

	var paths []string
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	// Repeats that are near each other take less room.
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })

	var archive bytes.Buffer
	zipped := must(zstd.NewWriter(&archive, zstd.WithEncoderLevel(zstd.SpeedBestCompression)))
	files := tar.NewWriter(zipped)
	for _, path := range paths {
		content := must(os.ReadFile(filepath.Join(dir, path)))
		if slices.Contains([]string{".json", ".yaml", ".log"}, filepath.Ext(path)) {
			content = []byte(reword.Replace(string(content)))
		}
		for _, folder := range []string{dir, filepath.Clean(root), os.TempDir() + "/", must(os.UserHomeDir()) + "/."} {
			require.False(t, bytes.Contains(content, []byte(folder)), "%s names %s", path, folder)
		}
		require.False(t, private.Match(content) || private.MatchString(path), "%s names this host", path)
		require.NoError(t, files.WriteHeader(&tar.Header{Name: path, Mode: 0o644, Size: int64(len(content))}))
		must(files.Write(content))
	}
	require.NoError(t, errors.Join(files.Close(), zipped.Close()))
	return archive.Bytes()
}

// unpack returns a new folder with an archive's files.
func unpack(t *testing.T, name string, archive []byte) string {
	dir := must(os.OpenRoot(t.TempDir()))
	defer dir.Close()
	var plain io.Reader
	if filepath.Ext(name) == ".gz" {
		plain = must(gzip.NewReader(bytes.NewReader(archive)))
	} else {
		plain = bytes.NewReader(must(zstd.DecodeTo(nil, archive)))
	}
	files := tar.NewReader(plain)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return dir.Name()
		}
		require.NoError(t, err)
		require.NoError(t, dir.MkdirAll(filepath.Dir(header.Name), 0o777))
		require.NoError(t, dir.WriteFile(header.Name, must(io.ReadAll(files)), 0o666))
	}
}
