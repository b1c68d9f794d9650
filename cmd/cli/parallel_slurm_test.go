package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
)

// testTrainingUnderSrun needs the cluster of [startSlurm].
func testTrainingUnderSrun(t *testing.T) {
	t.Chdir(t.TempDir())
	self, err := os.Executable()
	require.NoError(t, err)
	const run = "ppo --env Pendulum-v1 --steps 128 --threads 1 rollout_steps=16 num_envs=2 batch_size=16 hidden=[8] eval.episodes=1"
	train := func(out string) string { return fmt.Sprintf("%s train %s --out %s", self, run, out) }
	shell := func(line, typed string) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute) // A process that waits for absent peers never ends.
		defer cancel()
		// The program script gives srun a terminal.
		cmd := exec.CommandContext(ctx, "script", "--quiet", "--return", "--command", line, os.DevNull)
		cmd.Stdin = strings.NewReader(typed)
		cmd.Env = append(os.Environ(), "FORAGE_TEST_AS_MAIN=1", "SHELL=/bin/sh", "HISTFILE=",
			"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_mpi_yield_when_idle=1")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, string(out))
	}
	weights := func(out string) string {
		info, err := rundir.Read(out)
		require.NoError(t, err)
		require.Equal(t, rundir.Done, info.Status)
		return info.WeightsSHA256
	}
	alone := forageJSON(t, strings.Fields("train "+run+" --out alone")...)["weights_sha256"]
	together := trainTwice(t, run+" --out mpirun")["weights_sha256"]
	require.NotEqual(t, alone, together)

	shell("srun --mpi=pmix -n 2 "+train("srun"), "")
	assert.Equal(t, together, weights("srun"))

	typed := []string{train("typed"), "srun --overlap --mpi=pmix -n 2 " + train("nested"), "sbatch --wrap '" + train("batch") + "'", "exit\n"}
	shell("srun -n 2 --pty bash --norc", strings.Join(typed, " && "))
	assert.Equal(t, alone, weights("typed"))
	assert.Equal(t, together, weights("nested"))
	require.Eventually(t, func() bool { return askSlurm("squeue", "--noheader") == "" }, 2*time.Minute, 100*time.Millisecond)
	assert.Equal(t, alone, weights("batch"))
}
