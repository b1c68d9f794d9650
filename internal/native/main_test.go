package native

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A process can load only one libtorch, so the test binary starts itself for each load.
func TestMain(m *testing.M) {
	dir := os.Getenv("FORAGE_TEST_SOURCES")
	if dir == "" {
		os.Exit(m.Run())
	}
	sources = os.DirFS(dir)
	if err := printVariables(os.Args[1:]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// printVariables prints the C ints that are named as PART.SYMBOL.
func printVariables(names []string) error {
	var values []int32
	for _, name := range names {
		part, symbol, _ := strings.Cut(name, ".")
		lib, err := Open(Part(part))
		if err != nil {
			return err
		}
		address, err := lib.Symbol(symbol)
		if err != nil {
			return err
		}
		values = append(values, *(*int32)(address))
	}
	return json.NewEncoder(os.Stdout).Encode(values)
}

// bench is an empty cache, with small sources in place of the embedded ones.
type bench struct {
	*testing.T
	cache, sources string
}

func newBench(t *testing.T) *bench {
	// Brackets, commas and spaces mean something to globs, linkers and shells.
	b := &bench{T: t, cache: filepath.Join(t.TempDir(), "my [cache], v1")}
	t.Setenv("FORAGE_CACHE", b.cache)
	t.Cleanup(func() { sources = embedded })
	b.useSources(t.TempDir())
	b.useDriver(driver{})
	b.source("torch/shim.h", `#define EXPORT extern "C" __attribute__((visibility("default")))`+"\n#define ONE 1\n")
	b.source("torch/a.cc", "#include \"shim.h\"\nextern \"C\" int fake();\nEXPORT int a; int a = fake() + ONE;\n")
	b.source("torch/b.cc", "#include \"shim.h\"\nEXPORT int b; int b = 10;\n")
	b.source("mujoco/m.c", "#include <mujoco/mujoco.h>\nint new = FAKE_MUJOCO; // not C++\n")
	return b
}

func (b *bench) useSources(dir string) { b.sources, sources = dir, os.DirFS(dir) }

func (b *bench) useDriver(d driver) {
	before := findDriver
	b.Cleanup(func() { findDriver = before })
	findDriver = func() driver { return d }
}

func (b *bench) source(name, text string) { write(b.T, filepath.Join(b.sources, "csrc", name), text) }

// trySetup returns the lines that Setup logged.
func (b *bench) trySetup(choice Choice) (lines []string, err error) {
	var mu sync.Mutex
	err = Setup(b.Context(), choice, func(line string) {
		mu.Lock()
		defer mu.Unlock()
		lines = append(lines, line)
	})
	return lines, err
}

func (b *bench) setup(choice Choice) []string {
	b.Helper()
	lines, err := b.trySetup(choice)
	require.NoError(b, err)
	return lines
}

// load returns what printVariables prints in a new process that can find no other program.
func (b *bench) load(names ...string) string {
	b.Helper()
	self, err := os.Executable()
	require.NoError(b, err)
	cmd := exec.CommandContext(b.Context(), self, names...)
	cmd.Env = append(os.Environ(), "FORAGE_TEST_SOURCES="+b.sources, "PATH=")
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != 1 {
		require.NoError(b, err)
	}
	return strings.TrimSpace(string(out))
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o777))
}

// library compiles C source into a shared library that needs the other libraries.
func library(t *testing.T, path, source string, needs ...string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	cmd := exec.CommandContext(t.Context(), "g++", "-shared", "-fPIC", "-nostdlib", "-o", path,
		"-Wl,-soname,"+filepath.Base(path), "-Wl,--no-as-needed")
	cmd.Args = append(append(cmd.Args, needs...), "-x", "c", "-")
	cmd.Stdin = strings.NewReader(source)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
}

// venv is a miniature of a Python environment with the wheels that set-up looks for.
type venv struct{ root, site, torch string }

func newVenv(t *testing.T) venv {
	v := venv{root: filepath.Join(t.TempDir(), "my [venv]")}
	v.site = filepath.Join(v.root, "lib/python3.12/site-packages")
	v.torch = filepath.Join(v.site, "torch")
	library(t, v.torch+"/lib/libgomp-1234.so.1", "")
	library(t, v.torch+"/lib/libc10.so", "int _ZN3c106detail14torchCheckFailEPKcS2_jRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE;")
	v.installTorch(t, 10)
	library(t, v.site+"/h5py.libs/libhdf5-abcd.so.310", "int h = 5;")
	library(t, v.site+"/mujoco/libmujoco.so.3.6.0", "")
	write(t, v.site+"/mujoco/include/mujoco/mujoco.h", "#define FAKE_MUJOCO 36\n")
	write(t, v.site+"/gymnasium/envs/mujoco/assets/hopper.xml", "<mujoco/>")
	return v
}

// installTorch puts version 2.minor in place. Its one function returns minor.
func (v venv) installTorch(t *testing.T, minor int) {
	library(t, v.torch+"/lib/libtorch_cpu.so", fmt.Sprintf("int fake(void) { return %d; }", minor), v.torch+"/lib/libgomp-1234.so.1")
	write(t, v.torch+"/include/torch/csrc/api/include/torch/version.h", fmt.Sprintf(
		"#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR %d\n#define TORCH_VERSION_PATCH 0\n", minor))
}
