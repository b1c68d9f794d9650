package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/version"
)

// The test binary doubles as forage, so that tests and the sweeps that they start run real processes.
func TestMain(m *testing.M) {
	if os.Getenv("FORAGE_TEST_AS_MAIN") != "" {
		os.Exit(Main())
	}
	// Children inherit an ignored signal, but not a caught one. So they get SIGHUP even when the tests run under nohup.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	os.Exit(m.Run())
}

type outcome struct {
	stdout, stderr string
	status         int
}

func forageCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), "FORAGE_TEST_AS_MAIN=1")
	return cmd
}

func finish(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func forage(t *testing.T, args ...string) outcome {
	t.Helper()
	return finish(t, forageCommand(t, args...))
}

// forageJSON runs a command that must succeed, and returns its result.
func forageJSON(t *testing.T, args ...string) map[string]any {
	t.Helper()
	out := forage(t, append(args, "--json")...)
	require.Zero(t, out.status, out.stderr)
	var result map[string]any
	require.NoError(t, json.Unmarshal([]byte(out.stdout), &result), out.stdout)
	return result
}

// requireRefused checks that a command failed with status 1 and a plain message that has all the words.
func requireRefused(t *testing.T, out outcome, words ...string) {
	t.Helper()
	require.Equal(t, 1, out.status, out.stderr)
	for _, word := range words {
		assert.Contains(t, out.stderr, word)
	}
	for _, trace := range []string{"goroutine ", "internal error", "frame #", "HDF5-DIAG"} {
		assert.False(t, strings.Contains(out.stderr, trace), out.stderr)
	}
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	out := forage(t, "--no-such-flag")
	assert.Equal(t, 2, out.status)
	assert.Contains(t, out.stderr, "--no-such-flag")
	assert.Empty(t, out.stdout)
}

func TestVersionIsTextOrJSON(t *testing.T) {
	assert.Equal(t, outcome{stdout: "forage " + version.Release + "\n"}, forage(t, "--version"))
	assert.Equal(t, map[string]any{"version": version.Release, "commit": "", "modified": false}, forageJSON(t, "--version"))
	assert.Contains(t, forage(t).stdout, "--version", "with no command, forage gives its help")
	assert.Equal(t, 2, forage(t, "trian").status)
}

func TestAnErrorUnderJSONIsAnObject(t *testing.T) {
	for line, status := range map[string]int{"train iql --json no_such_thing=4": 1, "report --no-such-flag --json": 2, "trian --json": 2} {
		out := forage(t, strings.Fields(line)...)
		var object struct {
			Error  string `json:"error"`
			Status int    `json:"exit_status"`
		}
		require.NoError(t, json.Unmarshal([]byte(out.stdout), &object), line)
		assert.Equal(t, []int{status, status}, []int{out.status, object.Status}, line)
		assert.Contains(t, out.stderr, "forage: "+object.Error+"\n")
		assert.NotContains(t, object.Error, "did you mean")
	}
	assert.Empty(t, forage(t, "trian", "--json=false").stdout)
}
