package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/testenv"
)

// withPython returns a command that finds the environments of envs/gym/testdata.
func withPython(t *testing.T, args ...string) *exec.Cmd {
	python := os.Getenv("FORAGE_TEST_PYTHON")
	if python == "" {
		testenv.Missing(t, "FORAGE_TEST_PYTHON is not set")
	}
	cmd := forageCommand(t, args...)
	cmd.Env = append(cmd.Env, "FORAGE_PYTHON="+python, "PYTHONDONTWRITEBYTECODE=1")
	cmd.Env = append(cmd.Env, "PYTHONPATH="+filepath.Join(testenv.Root(), "envs/gym/testdata"))
	cmd.Dir = t.TempDir()
	return cmd
}

const tinyPythonPPO = "train ppo --out run --threads 1 num_envs=2 rollout_steps=8 batch_size=16 epochs=1 hidden=[8] eval.episodes=1 "

func TestASignalEndsACommandWhosePythonHangs(t *testing.T) {
	t.Parallel()
	const hangs = " --env gym:hangs:Hangs-v0 "
	chooser := saveChooser(t, "", 1, make([]float32, 2), 0, 0)
	cases := []struct {
		line      string
		signal    syscall.Signal
		savedStep int64
		says      string
	}{
		{tinyPythonPPO + hangs + "env.at=step env.call=21 env.in_c=true", syscall.SIGTERM, 40, "the run is saved"},
		{tinyPythonPPO + hangs + "env.at=step env.call=21 eval.every=16", syscall.SIGUSR1, 16, "evaluating in gym:hangs:Hangs-v0"},
		{tinyPythonPPO + hangs + "env.at=make", syscall.SIGUSR1, 0, ""},
		{"eval " + chooser + hangs + "env.at=reset env.call=2", syscall.SIGINT, 0, "a reset was given up"},
		{"collect random --steps 9 --out a.hdf5" + hangs + "env.at=step", syscall.SIGTERM, 0, "Python stood here"},
	}
	// They all wait at the same time.
	var commands []*exec.Cmd
	printed := func(cmd *exec.Cmd) string {
		text, _ := os.ReadFile(filepath.Join(cmd.Dir, "stderr")) // The assertions miss what is not there.
		return string(text)
	}
	for _, c := range cases {
		cmd := withPython(t, strings.Fields(c.line)...)
		stderr, err := os.Create(filepath.Join(cmd.Dir, "stderr"))
		require.NoError(t, err)
		cmd.Stderr = stderr
		require.NoError(t, cmd.Start())
		require.NoError(t, stderr.Close())
		require.Eventually(t, func() bool { return strings.Contains(printed(cmd), "hanging") }, time.Minute, 10*time.Millisecond)
		require.NoError(t, cmd.Process.Signal(c.signal))
		commands = append(commands, cmd)
	}
	for i, c := range cases {
		cmd := commands[i]
		require.Error(t, cmd.Wait())
		assert.Equal(t, 128+int(c.signal), cmd.ProcessState.ExitCode(), printed(cmd))
		assert.Contains(t, printed(cmd), c.says)
		if c.savedStep > 0 {
			assert.Contains(t, printed(cmd), "Python stood here")
			run, err := rundir.Read(filepath.Join(cmd.Dir, "run"))
			require.NoError(t, err)
			assert.Equal(t, []any{rundir.Stopped, c.savedStep}, []any{run.Status, run.Step})
		}
	}
}
