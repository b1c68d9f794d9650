// Package testenv gives tests what lies outside the repository: sample files, and a Python
// with the reference tools. Where one is absent the test skips with a reason; in CI it fails.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

// Missing skips the test for want of something, or fails it in CI, where all must run.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Slow leaves a test out of `make check`.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this takes several seconds, and -short is given")
	}
}

// packageDir is where the test began, before any change of folder.
var packageDir, _ = os.Getwd()

// Root returns the top folder of the source tree.
func Root() string {
	dir := packageDir
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testenv")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Sample returns the path of a real file, such as "datasets/expected.json", under the folder
// FORAGE_SAMPLES. The samples are other people's files, so the repository does not hold them.
func Sample(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("FORAGE_SAMPLES")
	if dir == "" {
		dir = filepath.Join(Root(), "..", "shared", "samples")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the sample %s is not here; FORAGE_SAMPLES names the folder of samples", name)
	}
	return path
}

// Interpreter returns the Python FORAGE_TEST_PYTHON, which `make test` sets up.
func Interpreter(t testing.TB) string {
	t.Helper()
	python := os.Getenv("FORAGE_TEST_PYTHON")
	if python == "" {
		Missing(t, "FORAGE_TEST_PYTHON is not set; `make test` sets up a Python with the reference tools")
	}
	return python
}

// Python runs a script with the [Interpreter], and returns its standard output.
func Python(t testing.TB, script string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Interpreter(t), append([]string{"-B", script}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return out
}

// MPIRun returns a command that starts this test binary twice, with some arguments. mpirun listens on
// every interface, so it gets a network of its own that has only loopback.
func MPIRun(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	version, err := exec.Command("mpirun", "--version").Output()
	if err != nil || !bytes.Contains(version, []byte("Open MPI")) {
		Missing(t, "Open MPI's mpirun is not on the PATH")
	}
	isolate := []string{"-rn", "sh", "-c", `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"`, "sh"}
	if output, err := exec.Command("unshare", append(isolate, "true")...).CombinedOutput(); err != nil {
		Missing(t, "unshare and ip cannot make a private network: %v: %s", err, output)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "unshare", slices.Concat(isolate, []string{"mpirun", "-n", "2", "--oversubscribe", "--bind-to", "none", "--allow-run-as-root", self}, args)...)
	// The processes talk through shared memory, and give way while they wait.
	cmd.Env = append(os.Environ(), "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_mpi_yield_when_idle=1")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// OnEachDevice runs a test on the CPU and on a GPU. The latter skips, in CI too, if open cannot use one.
func OnEachDevice[Device ~string](t *testing.T, open func(Device) error, test func(t *testing.T, device Device)) {
	t.Helper()
	t.Run("cpu", func(t *testing.T) { test(t, "cpu") })
	t.Run("cuda", func(t *testing.T) {
		if err := open("cuda"); err != nil {
			t.Skipf("this needs a GPU: %v", err)
		}
		test(t, "cuda")
	})
}
