package native

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/forage-rl/forage/internal/testenv"
)

func TestBeforeSetupEverythingSaysWhatToRun(t *testing.T) {
	b := newBench(t)
	for _, p := range Status().Parts {
		assert.Contains(t, p.Problem, "run `forage setup`")
		assert.Equal(t, p.Problem, b.load(string(p.Part)+".x"))
	}
	_, err := MuJoCoModel("hopper.xml")
	assert.ErrorContains(t, err, "run `forage setup`")
	assert.NoDirExists(t, b.cache)
}

func TestSetupMakesEveryPartLoad(t *testing.T) {
	b, v := newBench(t), newVenv(t)
	b.setup(Choice{TorchDir: v.root})
	assert.Equal(t, "[11,10,5,36]", b.load("torch.a", "torch.b", "hdf5.h", "mujoco.new"))
	assert.Contains(t, b.load("torch.absent"), "has no symbol absent")

	model, err := MuJoCoModel("hopper.xml")
	require.NoError(t, err)
	assert.Equal(t, v.site+"/gymnasium/envs/mujoco/assets/hopper.xml", model)
	_, err = MuJoCoModel("unicorn.xml")
	assert.ErrorContains(t, err, "unicorn.xml")

	report := Status()
	assert.Equal(t, RouteTorch, report.Route)
	assert.Equal(t, PartReport{Part: Torch, Version: "2.10.0", Path: v.torch + "/lib/libtorch_cpu.so"}, report.Parts[0])
}

func TestOnlyWhatChangedIsCompiled(t *testing.T) {
	b, v := newBench(t), newVenv(t)
	b.setup(Choice{TorchDir: v.root})
	both := []string{"Compiling torch/a.cc", "Compiling torch/b.cc"}

	b.source("torch/b.cc", "#include \"shim.h\"\nEXPORT int b; int b = 20;\n")
	assert.Contains(t, b.load("torch.b"), "run `forage setup`", "a stale shim must not load")
	assert.Equal(t, "[36]", b.load("mujoco.new"))
	assert.Equal(t, both[1:], b.setup(Choice{}))
	assert.Equal(t, "[11,20]", b.load("torch.a", "torch.b"))

	b.source("torch/b.cc", "#include \"shim.h\"\nEXPORT int b; int b = 10;\n")
	assert.Equal(t, "[10]", b.load("torch.b"), "an older build shares the cache")

	b.source("torch/shim.h", `#define EXPORT extern "C" __attribute__((visibility("default")))`+"\n#define ONE 100\n")
	assert.ElementsMatch(t, both, b.setup(Choice{}))
	assert.Equal(t, "[110]", b.load("torch.a"))

	// The miniature's libraries keep their sizes, so only the version tells.
	v.installTorch(t, 11)
	assert.Contains(t, b.load("torch.a"), "run `forage setup`", "PyTorch was upgraded in place")
	assert.ElementsMatch(t, both, b.setup(Choice{}))
	assert.Equal(t, "[111]", b.load("torch.a"))
	assert.Equal(t, "2.11.0", Status().Parts[0].Version)
}

func TestFailedSetupKeepsTheLastChoice(t *testing.T) {
	b, v := newBench(t), newVenv(t)
	b.setup(Choice{TorchDir: v.root})

	broken := newVenv(t)
	library(t, broken.torch+"/lib/libtorch_cpu.so", "", broken.torch+"/lib/libgomp-1234.so.1")
	_, err := b.trySetup(Choice{TorchDir: broken.root})
	require.ErrorContains(t, err, "undefined reference to `fake'")
	assert.Contains(t, err.Error(), b.cache+"/work/torch.log")
	assert.FileExists(t, b.cache+"/work/torch.log")
	assert.Equal(t, "[11]", b.load("torch.a"))
}

func TestMissingPartDisablesOnlyItself(t *testing.T) {
	b, v := newBench(t), newVenv(t)
	require.NoError(t, os.RemoveAll(v.site+"/h5py.libs"))
	write(t, v.site+"/mujoco/include/mujoco/mujoco.h", "#error too old\n")
	assert.Contains(t, strings.Join(b.setup(Choice{TorchDir: v.root}), "\n"), "going on without MuJoCo")
	assert.Equal(t, "[11]", b.load("torch.a"))
	assert.Contains(t, b.load("hdf5.h"), "pip install h5py")
	assert.Contains(t, b.load("mujoco.new"), "pip install mujoco")

	library(t, v.site+"/h5py.libs/libhdf5-ef01.so.320", "int h = 6;")
	b.setup(Choice{})
	assert.Equal(t, "[6]", b.load("hdf5.h"))
}

func TestDamagedRecordIsReplaced(t *testing.T) {
	b, v := newBench(t), newVenv(t)
	for _, text := range []string{"", "null", `{"format": 99}`, `{"format": 1, "parts": {"torch": {}}}`} {
		write(t, filepath.Join(b.cache, installFile), text)
		assert.Contains(t, Status().Parts[0].Problem, "run `forage setup`")
	}
	b.setup(Choice{TorchDir: v.root})
	assert.Equal(t, "[11]", b.load("torch.a"))
}

// fakeConda leaves on the PATH only the compiler and a micromamba that copies a miniature venv.
// That program counts its runs in the folder that is returned, and runs the script before it ends.
func fakeConda(t *testing.T, script string) (dir string) {
	dir = t.TempDir()
	require.NoError(t, os.Rename(newVenv(t).root, dir+"/template"))
	for _, tool := range []string{"g++", "as", "ld", "cp", "sleep"} {
		path, err := exec.LookPath(tool)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(dir, tool)))
	}
	write(t, dir+"/micromamba", `#!/bin/sh
cd "${0%/*}"
while [ "$1" != --prefix ]; do shift; done
[ ! -e "$2" ] || exit 9
cp -r template "$2"
echo run >>runs
`+script)
	t.Setenv("PATH", dir)
	t.Setenv("MAMBA_EXE", "")
	t.Setenv("CONDA_EXE", "")
	return dir
}

func TestTwoSetupsAtOnceDoTheWorkOnce(t *testing.T) {
	b, dir := newBench(t), fakeConda(t, "sleep 0.3")
	var group errgroup.Group
	var lines [2][]string
	for i := range lines {
		group.Go(func() (err error) {
			lines[i], err = b.trySetup(Choice{})
			return err
		})
	}
	require.NoError(t, group.Wait())
	runs, err := os.ReadFile(dir + "/runs")
	require.NoError(t, err)
	assert.Equal(t, "run\n", string(runs))
	assert.Equal(t, 3, strings.Count(strings.Join(append(lines[0], lines[1]...), "\n"), "Compiling"))
	assert.Equal(t, "[11]", b.load("torch.a"))
}

func TestInterruptedSetupIsFinishedByTheNext(t *testing.T) {
	b, dir := newBench(t), fakeConda(t, "[ -e quick ] || sleep 600")
	ctx, cancel := context.WithCancelCause(t.Context())
	stopped := errors.New("stopped")
	go func() {
		for !exists(dir+"/runs") && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		cancel(stopped)
	}()
	require.ErrorIs(t, Setup(ctx, Choice{}, func(string) {}), stopped)
	assert.Contains(t, b.load("torch.a"), "run `forage setup`")

	// What kill -9 leaves: half an environment, and a scratch folder.
	write(t, Choice{Route: RouteConda}.env(cache(b.cache))+"/half", "")
	write(t, b.cache+"/work/torch/a.cc", "half")
	write(t, dir+"/quick", "")
	b.setup(Choice{})
	assert.Equal(t, "[11]", b.load("torch.a"))
}

func TestFinishedCacheMovesAndNeedsNoToolOrWrite(t *testing.T) {
	b := newBench(t)
	fakeConda(t, "")
	b.setup(Choice{})
	moved := filepath.Join(t.TempDir(), "elsewhere")
	require.NoError(t, os.Rename(b.cache, moved))
	t.Setenv("FORAGE_CACHE", moved)
	t.Setenv("PATH", "")

	// Root can write anywhere, so look for writes instead of forbidding them.
	require.NoError(t, os.RemoveAll(moved+"/work"))
	times := func() map[string]time.Time {
		found := map[string]time.Time{}
		require.NoError(t, filepath.Walk(moved, func(path string, info fs.FileInfo, err error) error {
			found[path] = info.ModTime()
			return err
		}))
		return found
	}
	before := times()
	assert.Empty(t, b.setup(Choice{}))
	assert.Empty(t, b.setup(Choice{Route: RouteConda}))
	assert.Equal(t, "[11,5,36]", b.load("torch.a", "hdf5.h", "mujoco.new"))
	assert.Equal(t, before, times())
}

func TestSetupSaysWhichToolFailedOrIsMissing(t *testing.T) {
	b, dir := newBench(t), fakeConda(t, "echo Solving; echo 'critical errors occurred:'; echo '  no network'; echo Bye; exit 1")
	fails := func(choice Choice, message string) {
		t.Helper()
		_, err := b.trySetup(choice)
		assert.ErrorContains(t, err, message)
	}
	fails(Choice{}, "micromamba failed (exit status 1): critical errors occurred: no network\n")
	fails(Choice{Route: RoutePip}, "needs python3")
	require.NoError(t, os.Remove(dir+"/g++"))
	fails(Choice{}, "install g++")
	require.NoError(t, os.Remove(dir+"/micromamba"))
	fails(Choice{}, "--torch DIR")

	write(t, dir+"/python3", "")
	choice, err := Choice{}.resolve()
	require.NoError(t, err)
	assert.Equal(t, RoutePip, choice.Route)
}

func TestPurgedDownloadSaysWhatToDelete(t *testing.T) {
	b := newBench(t)
	fakeConda(t, "")
	env := Choice{Route: RouteConda}.env(cache(b.cache))
	for _, lost := range []string{"h5py.libs", "gymnasium", "torch/lib/libc10.so"} {
		b.setup(Choice{})
		require.NoError(t, os.RemoveAll(env+"/lib/python3.12/site-packages/"+lost))
		_, err := b.trySetup(Choice{})
		require.ErrorContains(t, err, env+" has lost some of its files; delete it", lost)
		require.NoError(t, os.RemoveAll(env))
	}
}

func TestPipRouteTakesAPythonThatIsFit(t *testing.T) {
	python := strings.TrimSpace(string(testenv.Python(t, "-c", "import sys; print(sys.executable)")))
	b, dir := newBench(t), fakeConda(t, "")
	// Each of these runs the check in a real Python, after a line that spoils it.
	spoiled := func(line string) string { return "#!/bin/sh\nexec " + python + ` -I -c "import sys; ` + line + `$3"` }
	write(t, dir+"/python3", spoiled("sys.modules['ensurepip'] = None"))
	_, err := b.trySetup(Choice{Route: RoutePip})
	require.ErrorContains(t, err, "install python3-venv")
	write(t, dir+"/python3", spoiled("sys.version_info = (3, 9, 2)"))
	_, err = b.trySetup(Choice{Route: RoutePip})
	require.ErrorContains(t, err, "it is Python 3.9, and the wheels need 3.10")

	// Like pip, this one refuses to install for the user from within a venv.
	write(t, dir+"/template/bin/python", "#!/bin/sh\n[ \"$PIP_USER\" = 0 ]\n")
	write(t, dir+"/python3.12", "#!/bin/sh\n[ \"$3\" != venv ] || cp -r \"${0%/*}/template\" \"$4\"\n")
	t.Setenv("PIP_USER", "1")
	b.setup(Choice{Route: RoutePip})
	assert.Equal(t, "[11]", b.load("torch.a"))
}

func TestAssetsAreTakenFromAWheelOnce(t *testing.T) {
	b, dir := newBench(t), fakeConda(t, "")
	b.setup(Choice{})
	_, err := Motions.Dir()
	require.ErrorContains(t, err, "run `forage setup --motions`")

	write(t, dir+"/python3", "#!/bin/sh\nwhile [ \"$1\" != --dest ]; do shift; done\ncp \"${0%/*}/clips.whl\" \"$2\"\n")
	write(t, dir+"/clips.whl", "cut short")
	require.ErrorContains(t, Motions.Setup(t.Context(), func(string) {}), "cannot unpack the wheel of pybullet")

	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	require.NoError(t, archive.AddFS(fstest.MapFS{"pybullet_data/data/motions/walk.txt": {}, "pybullet_data/data/other.txt": {}}))
	require.NoError(t, archive.Close())
	write(t, dir+"/clips.whl", wheel.String())
	require.NoError(t, Motions.Setup(t.Context(), func(string) {}))
	require.NoError(t, Motions.Setup(t.Context(), func(line string) { t.Error("again:", line) }))
	found, err := Motions.Dir()
	require.NoError(t, err)
	assert.Equal(t, []string{found + "/motions", found + "/motions/walk.txt"}, matches(found, "*", "*/*"))
}
