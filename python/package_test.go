// Package python has no Go of its own. Its test runs the Python package's.
package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/cmd/cli"
	"github.com/forage-rl/forage/internal/testenv"
)

// The test binary doubles as the package's program.
func TestMain(m *testing.M) {
	if os.Getenv("FORAGE_TEST_AS_MAIN") != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

func TestThePythonPackage(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	files, _ := filepath.Glob("tests/test_*.py")
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			pytest := exec.CommandContext(t.Context(), testenv.Interpreter(t), "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider",
				"--basetemp", t.TempDir(), file)
			pytest.Env = append(os.Environ(), "FORAGE_PROGRAM="+self, "FORAGE_TEST_AS_MAIN=1")
			said, err := pytest.CombinedOutput()
			require.NoError(t, err, string(said))
		})
	}
}
