package gym_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/gym"
)

func TestAStuckStepIsGivenUpWithItsPlace(t *testing.T) {
	for inC, line := range map[bool]int{false: 30, true: 29} {
		printed := usePython(t)
		v := vector(t, maker(t, "gym:hangs:Hangs-v0", "env.at=step", fmt.Sprint("env.in_c=", inC)), 2, 2)
		gym.SetStuckAfter(v.Env(0), time.Second)
		_, err := v.Step([]float32{0, 0})
		require.ErrorIs(t, err, envs.ErrGivenUp, "the second process, with an hour's patience, is not waited for")
		assert.ErrorContains(t, err, "a step is stuck, and was given up after 1s; if it is only slow, raise env.stuck_after")
		assert.ErrorContains(t, err, fmt.Sprintf(`hangs.py", line %d in reach`, line))
		assert.Equal(t, !inC, strings.Contains(printed(), "closed"), "from a hang in Python, the environment is still closed")
	}
}

func TestASlowStepIsWaitedFor(t *testing.T) {
	usePython(t)
	v := vector(t, maker(t, "gym:hangs:Hangs-v0", "env.at=step", "env.seconds=0.8"), 1, 1)
	step, err := v.Step([]float32{0})
	require.NoError(t, err)
	assert.Equal(t, []float64{1}, step.Returns)
}

func TestHelpersEndWithTheEnvironment(t *testing.T) {
	usePython(t)
	v := vector(t, maker(t, "gym:hangs:Helped-v0"), 1, 1)
	for _, pid := range v.Observations() {
		require.False(t, gone(pid))
	}
	require.NoError(t, v.Close())
	assertGone(t, v.Observations()...)
}

func TestHelpersEndWhenForageIsKilled(t *testing.T) {
	if os.Getenv("FORAGE_TEST_IDLE") != "" {
		for _, pid := range vector(t, maker(t, "gym:hangs:Helped-v0"), 1, 1).Observations() {
			fmt.Println(int(pid))
		}
		time.Sleep(time.Minute)
	}
	usePython(t)
	self, err := os.Executable()
	require.NoError(t, err)
	parent := exec.Command(self, "-test.run="+t.Name())
	parent.Env = append(os.Environ(), "FORAGE_TEST_IDLE=1")
	out, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	pids := make([]float32, 5)
	_, err = fmt.Fscan(bufio.NewReader(out), &pids[0], &pids[1], &pids[2], &pids[3], &pids[4])
	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	require.NoError(t, err)
	assertGone(t, pids...)
}
