package promises

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/cmd/cli"
	"github.com/forage-rl/forage/internal/testenv"
)

var record = flag.Bool("record", false, "add what is new to the lists, and store this release's fixtures if it has none")

// Both are absolute, because some tests work in another folder.
var (
	root     = testenv.Root()
	testdata = filepath.Join(root, "internal", "promises", "testdata")
)

// The test binary doubles as forage.
func TestMain(m *testing.M) {
	if os.Getenv("FORAGE_TEST_AS_MAIN") != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// forage runs a command that must succeed, and returns its standard output.
func forage(t *testing.T, input string, args ...string) []byte {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), "FORAGE_TEST_AS_MAIN=1"), strings.NewReader(input), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "forage %s\n%s%s", strings.Join(args, " "), out, &stderr)
	return out
}

func forageJSON(t *testing.T, input string, args ...string) (result map[string]any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(forage(t, input, append(args, "--json")...), &result))
	return result
}

// must serves calls that fail only if a test itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
