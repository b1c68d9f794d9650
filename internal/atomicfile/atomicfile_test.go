package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func requireOnly(t *testing.T, path, content string) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, content, string(got))
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestFailureKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
	require.NoError(t, WriteFile(path, []byte("old")))
	broken := errors.New("broken")
	require.ErrorIs(t, Write(path, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return broken
	}), broken)
	require.Panics(t, func() { _ = WritePath(path, func(string) error { panic("bug") }) })
	requireOnly(t, path, "old")

	require.NoError(t, WritePath(path, func(temp string) error { return os.WriteFile(temp, []byte("new"), 0o600) }))
	requireOnly(t, path, "new")
}

func TestPermissionsAndLinks(t *testing.T) {
	dir := t.TempDir()
	mode := func(path string) fs.FileMode {
		info, err := os.Lstat(path)
		require.NoError(t, err)
		return info.Mode()
	}
	plain, path, link := filepath.Join(dir, "plain"), filepath.Join(t.TempDir(), "a"), filepath.Join(dir, "link")
	require.NoError(t, os.WriteFile(plain, nil, 0o666))
	require.NoError(t, WriteFile(path, nil))
	require.Equal(t, mode(plain), mode(path))

	require.NoError(t, os.Chmod(path, 0o600))
	require.NoError(t, os.Symlink(path, link))
	require.NoError(t, WriteFile(link, []byte("new")))
	require.Equal(t, fs.FileMode(0o600), mode(path))
	require.Equal(t, fs.ModeSymlink, mode(link).Type())
	requireOnly(t, path, "new")
}

func TestErrorsNameTheUsersFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "absent", "a")
	require.EqualError(t, WriteFile(path, nil), "write "+path+": no such file or directory")
	require.ErrorContains(t, WriteFile(dir, nil), "it is a folder")
}

func TestClean(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, tempPrefix+"X"), nil, 0o666))
	require.NoError(t, WriteFile(filepath.Join(dir, "a"), []byte("kept")))
	require.NoError(t, Clean(dir))
	requireOnly(t, filepath.Join(dir, "a"), "kept")
}
