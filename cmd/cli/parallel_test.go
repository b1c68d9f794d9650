package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch/tensorfile"
)

func twice(t *testing.T, line string) *exec.Cmd {
	cmd := testenv.MPIRun(t, strings.Fields(line)...)
	cmd.Env = append(cmd.Env, "FORAGE_TEST_AS_MAIN=1")
	return cmd
}

func trainTwice(t *testing.T, line string) (result map[string]any) {
	t.Helper()
	out := finish(t, twice(t, "train "+line+" --json"))
	require.Zero(t, out.status, out.stderr)
	require.NoError(t, json.Unmarshal([]byte(out.stdout), &result), out.stdout)
	return result
}

// startTwice returns once the job has a checkpoint past a step.
func startTwice(t *testing.T, line, dir string, past int64) *exec.Cmd {
	cmd := twice(t, "train "+line+" --steps 1e9 --out "+dir)
	require.NoError(t, cmd.Start())
	require.Eventually(t, func() bool {
		saved, err := rundir.ReadCheckpoint(dir)
		return err == nil && saved.Step > past
	}, time.Minute, 20*time.Millisecond)
	return cmd
}

func TestTwoProcessesTrainOneModel(t *testing.T) {
	t.Chdir(t.TempDir())
	const run = "ppo --env Pendulum-v1 num_envs=2 rollout_steps=16 batch_size=16 epochs=1 recurrent=gru recurrent_size=4 hidden=[8] " +
		"rate_schedule=adaptive schedule_steps=1000 eval.episodes=1 eval.every=2000 log.every=400 checkpoint.every=500"
	stopped := startTwice(t, run, "a", 0)
	require.NoError(t, stopped.Process.Signal(syscall.SIGUSR1))
	require.Error(t, stopped.Wait())
	info, err := rundir.Read("a")
	require.NoError(t, err)
	assert.Equal(t, rundir.Stopped, info.Status)

	killed := startTwice(t, run, "a", info.CheckpointStep)
	tasks, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", killed.Process.Pid))
	require.NoError(t, err)
	var last int
	for _, task := range tasks {
		text, _ := os.ReadFile(task)
		for _, child := range strings.Fields(string(text)) {
			_, err = fmt.Sscan(child, &last)
		}
	}
	require.True(t, err == nil && last > 0)
	require.NoError(t, syscall.Kill(last, syscall.SIGKILL))
	require.Error(t, killed.Wait())

	saved, err := rundir.ReadCheckpoint("a")
	require.NoError(t, err)
	steps := fmt.Sprint(" --steps ", saved.Step+1000)
	resumed, unbroken := trainTwice(t, run+steps+" --out a"), trainTwice(t, run+steps+" --out b")
	assert.EqualValues(t, saved.Step, resumed["resumed_from"])
	assert.Equal(t, unbroken["weights_sha256"], resumed["weights_sha256"])
	a, _ := os.ReadFile("a/metrics.csv")
	b, _ := os.ReadFile("b/metrics.csv")
	assert.Equal(t, strings.Count(string(b), "\n"), strings.Count(string(a), "\n"))
	// A checkpoint holds whatever differs between the ranks.
	has := func(prefix string) bool {
		return slices.ContainsFunc(saved.Tensors, func(x tensorfile.Tensor) bool { return strings.HasPrefix(x.Name, prefix) })
	}
	assert.True(t, has("rank1.environments") && has("rank1.generator.noise") && !has("rank1.networks"))

	requireRefused(t, forage(t, strings.Fields("train "+run+steps+" --out a")...), "trained by 2 processes")
}

func TestOtherAlgorithmsOverTwoProcesses(t *testing.T) {
	t.Chdir(t.TempDir())
	forageJSON(t, "collect", "random", "--env", "Pendulum-v1", "--steps", "400", "--out", "log.hdf5")
	// Each checkpoint fails unless the ranks have the same weights.
	assert.NotEmpty(t, trainTwice(t, "iql --data log.hdf5 --steps 20 hidden=[8]")["weights_sha256"])
	require.NoError(t, os.WriteFile("early.yaml", []byte("callbacks: [{id: stop_on_episodes, episodes: 2}]"), 0o666))
	early := trainTwice(t, "sac --env Pendulum-v1 hidden=[8] batch_size=8 learning_starts=300 eval.episodes=1 --config early.yaml")
	assert.EqualValues(t, 802, early["steps"], "rank 0 hears of the other's last episode one step later")
	refused := finish(t, twice(t, "train mopo --data log.hdf5"))
	requireRefused(t, refused, "mopo cannot train over several processes")

	t.Setenv("SLURM_STEP_NUM_TASKS", "2")
	t.Setenv("FORAGE_MPI", "./absent.so")
	requireRefused(t, forage(t, "train", "bc", "--data", "log.hdf5"), "no MPI library loads", "FORAGE_MPI=off")
	t.Setenv("FORAGE_MPI", "off")
	forageJSON(t, "train", "bc", "--data", "log.hdf5", "--steps", "1")
}
