package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/internal/version"
)

// run runs a command in dir. Its first words may set variables, as in a shell.
func run(t *testing.T, dir string, words ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "env", append([]string{"-u", "MAKEFLAGS", "-u", "MAKELEVEL", "-u", "PREFIX", "-u", "DESTDIR", "-u", "SUDO_USER"}, words...)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func mustRun(t *testing.T, dir string, words ...string) string {
	t.Helper()
	out, err := run(t, dir, words...)
	require.NoError(t, err, out)
	return out
}

// filesUnder returns the contents of the files, by their paths within dir.
func filesUnder(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(text)
		return err
	}))
	return files
}

// assertInstalled checks the files under a prefix, and that none names a folder of this machine's.
func assertInstalled(t *testing.T, prefix string) {
	t.Helper()
	files := filesUnder(t, prefix)
	for _, name := range []string{
		"bin/forage", "share/bash-completion/completions/forage", "share/zsh/site-functions/_forage", "share/fish/vendor_completions.d/forage.fish",
		"share/doc/forage/LICENSE", "share/doc/forage/README.md", "share/doc/forage/docs/setup.md", "share/doc/forage/docs/report.png",
		"share/doc/forage/sweeps/d4rl-model-free.yaml", "share/doc/forage/licenses/github.com/spf13/cobra/LICENSE.txt",
	} {
		assert.NotEmpty(t, files[name], name)
	}
	for name, text := range files {
		if strings.HasPrefix(name, "share/doc/forage/docs/") {
			for _, link := range regexp.MustCompile(`\]\((\.\./[^)#]+)`).FindAllStringSubmatch(text, -1) {
				_, err := os.Stat(filepath.Join(prefix, filepath.Dir(name), link[1]))
				assert.NoError(t, err, "a link in %s", name)
			}
		}
	}
	folders := strings.Split(mustRun(t, ".", "go", "env", "GOMODCACHE", "GOCACHE"), "\n")[:2]
	for _, folder := range append(folders, testenv.Root()+"/cmd/", testenv.Root()+"/internal/", prefix) {
		for name, text := range files {
			assert.False(t, strings.Contains(text, folder), "%s names %s", name, folder)
		}
	}
	assert.Regexp(t, `^forage \Q`+version.Release+`\E(\+[0-9a-f]{12}(\.modified)?)?\n$`, mustRun(t, prefix, "-i", "bin/forage", "--version"))
}

func TestMakeInstallsIntoAStageAndUninstalls(t *testing.T) {
	stage, cache := filepath.Join(t.TempDir(), "it's a stage"), filepath.Join(t.TempDir(), "cache")
	where := []string{"PREFIX=/opt/my tools", "DESTDIR=" + stage, "FORAGE_CACHE=" + cache}
	mustRun(t, testenv.Root(), append([]string{"make", "install"}, where...)...)
	prefix := stage + "/opt/my tools"
	assertInstalled(t, prefix)
	assert.NoDirExists(t, cache, "a package's users set up for themselves")

	require.NoError(t, os.WriteFile(prefix+"/bin/other", []byte("kept"), 0o777))
	mustRun(t, testenv.Root(), append([]string{"make", "uninstall"}, where...)...)
	assert.Equal(t, map[string]string{"bin/other": "kept"}, filesUnder(t, prefix))
	out, err := run(t, testenv.Root(), append([]string{"make", "uninstall"}, where...)...)
	require.Error(t, err)
	assert.Contains(t, out, "not installed in "+prefix)
}

// assertWheelWorks installs the wheel in a new virtual environment, which borrows only its dependencies.
func assertWheelWorks(t *testing.T, dist, program string) {
	t.Helper()
	wheels, _ := filepath.Glob(dist + "/forage_rl-" + version.Release + "-py3-none-manylinux_2_*.whl")
	require.Len(t, wheels, 1)
	mustRun(t, dist, "sha256sum", "--check", wheels[0]+".sha256")
	venv, python := filepath.Join(t.TempDir(), "my venv"), testenv.Interpreter(t)
	mustRun(t, dist, python, "-m", "venv", "--without-pip", venv)
	mustRun(t, dist, python, "-m", "pip", "--python", venv+"/bin/python", "install", "--no-deps", "--no-index", wheels[0])
	mustRun(t, dist, "cmp", program, venv+"/bin/forage")

	libraries := strings.TrimSpace(mustRun(t, dist, python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
	const script = `
import forage, importlib.metadata, numpy
print(*importlib.metadata.files("forage-rl"))
o = numpy.random.default_rng(0).normal(size=(100, 3))
run = forage.train("bc", {"observations": o, "actions": o[:, :2].clip(-1, 1)}, steps=5, hidden=[8], threads=1)
print(forage.load(run).act(o).shape)`
	said := mustRun(t, venv, "PATH=", "PYTHONPATH="+libraries, "bin/python", "-c", script)
	for _, want := range []string{"(100, 2)", "forage/py.typed", "licenses/github.com/spf13/cobra/LICENSE.txt"} {
		assert.Contains(t, said, want)
	}
}

func TestArchiveInstallsWithoutTheCheckout(t *testing.T) {
	dist, home := t.TempDir(), filepath.Join(t.TempDir(), "my home")
	// To pip, 0 turns the isolation off, so that the wheel is built with the tools at hand.
	said := mustRun(t, testenv.Root(), "PIP_NO_BUILD_ISOLATION=0", "make", "dist", "DIST="+dist, "PYTHON="+testenv.Interpreter(t))
	assert.Regexp(t, `needs glibc 2\.\d+`, said)
	name := "forage-" + version.Release + "-linux-" + strings.TrimSpace(mustRun(t, dist, "uname", "-m"))
	mustRun(t, dist, "sha256sum", "--check", name+".tar.gz.sha256")
	mustRun(t, dist, "tar", "xf", name+".tar.gz")
	assert.Regexp(t, `glibc 2\.\d+ or later`, filesUnder(t, dist)[name+"/INSTALL.txt"])
	assertWheelWorks(t, dist, dist+"/"+name+"/bin/forage")

	install := func(path string, words ...string) (string, error) {
		return run(t, dist, append([]string{"-i", "HOME=" + home, "SHELL=/bin/bash", "PATH=" + path + "/usr/bin:/bin"}, words...)...)
	}
	out, err := install("", name+"/install", "--no-setup")
	require.NoError(t, err, out)
	assertInstalled(t, home+"/.local")
	// The advice is a line that does put it on the PATH.
	_, advice, _ := strings.Cut(out, "start-up file:\n")
	advice, _, _ = strings.Cut(advice, "\n")
	found, err := install("", "bash", "-c", advice+"; command -v forage")
	require.NoError(t, err, out)
	assert.Equal(t, home+"/.local/bin/forage\n", found)

	// Neither installing again nor uninstalling touches what the user keeps among the installed files.
	const own = ".local/share/doc/forage/sweeps/d4rl/hopper.hdf5"
	require.NoError(t, os.Mkdir(filepath.Dir(home+"/"+own), 0o777))
	require.NoError(t, os.WriteFile(home+"/"+own, []byte("kept"), 0o666))
	out, err = install("", name+"/install", "--no-setup")
	require.NoError(t, err, out)
	out, err = install("", home+"/.local/share/doc/forage/uninstall")
	require.NoError(t, err, out)
	assert.Equal(t, map[string]string{own: "kept"}, filesUnder(t, home))
	assert.NoDirExists(t, home+"/.local/share/doc/forage/licenses")

	// Set-up gets the flags. That it fails is an error, which leaves the program in place.
	out, err = install(home+"/opt/bin:", "PREFIX=~/opt", name+"/install", "--torch", dist)
	require.Error(t, err)
	assert.Contains(t, out, dist+" holds no PyTorch")
	assert.NotContains(t, out, "PATH")
	assert.FileExists(t, home+"/opt/bin/forage")

	out, err = install("", "PREFIX="+dist+"/"+name+".tar.gz", name+"/install")
	require.Error(t, err)
	assert.Contains(t, out, "set PREFIX to a folder of your own")
}
