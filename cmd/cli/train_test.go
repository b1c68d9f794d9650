package cli

import (
	"bytes"
	"fmt"
	"math/rand/v2"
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
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/policy"
)

// trainCase is a small log, and a command that trains on it.
type trainCase struct {
	t        *testing.T
	log, out string
}

func newTrainCase(t *testing.T) trainCase {
	t.Helper()
	t.Parallel()
	dir := t.TempDir()
	c := trainCase{t, filepath.Join(dir, "log.hdf5"), filepath.Join(dir, "run")}
	forageJSON(t, "collect", "scripted", "--env", "Pendulum-v1", "--steps", "1000", "--noise", "0.3", "--out", c.log)
	return c
}

func (c trainCase) args(more ...string) []string {
	return slices.Concat([]string{"train", "iql", "--data", c.log, "--out", c.out},
		strings.Fields("env=Pendulum-v1 steps=3000 threads=1 device=cpu hidden=[8] batch_size=8 log.every=20 eval.every=500 eval.episodes=1 checkpoint.every=100"), more)
}

func (c trainCase) elsewhere() trainCase {
	c.out = filepath.Join(c.t.TempDir(), "run")
	return c
}

// ending finishes the run, and returns its weights' hash and its log.
func (c trainCase) ending(more ...string) [2]string {
	c.t.Helper()
	result := forageJSON(c.t, c.args(more...)...)
	log, err := os.ReadFile(filepath.Join(c.out, "metrics.csv"))
	require.NoError(c.t, err)
	return [2]string{result["weights_sha256"].(string), string(log)}
}

func (c trainCase) step() int64 {
	info, err := rundir.Read(c.out)
	if err != nil {
		return -1
	}
	return info.Step
}

// startAndAwaitProgress returns once the run has saved a later step than it had.
func (c trainCase) startAndAwaitProgress(more ...string) (*exec.Cmd, *bytes.Buffer) {
	c.t.Helper()
	before, cmd, stderr := max(0, c.step()), forageCommand(c.t, c.args(more...)...), &bytes.Buffer{}
	cmd.Stderr = stderr
	require.NoError(c.t, cmd.Start())
	require.Eventually(c.t, func() bool { return c.step() > before }, time.Minute, time.Millisecond)
	return cmd, stderr
}

// endless keeps a run from finishing before the test has stopped it, and leaves its schedules alone.
var endless = []string{"steps=1e9", "schedule_steps=3000"}

func TestSignalsSaveAndTheSameCommandFinishes(t *testing.T) {
	c := newTrainCase(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1} {
		cmd, stderr := c.startAndAwaitProgress(endless...)
		require.NoError(t, cmd.Process.Signal(signal))
		require.Error(t, cmd.Wait())
		assert.Equal(t, 128+int(signal), cmd.ProcessState.ExitCode())
		assert.Contains(t, stderr.String(), fmt.Sprintf("at step %d; the run is saved", c.step()))
	}
	rest := []string{fmt.Sprint("steps=", c.step()+500), "schedule_steps=3000"}
	assert.Equal(t, c.elsewhere().ending(rest...), c.ending(rest...))
}

func TestARunUnderNohupOutlivesItsTerminal(t *testing.T) {
	c := newTrainCase(t)
	plain := forageCommand(t, c.args(endless...)...)
	cmd := exec.CommandContext(t.Context(), "nohup", plain.Args...)
	cmd.Env = plain.Env
	require.NoError(t, cmd.Start())
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM} {
		// A run that stops also saves, so only several more checkpoints show that it goes on.
		later := c.step() + 500
		require.Eventually(t, func() bool { return c.step() > later }, time.Minute, time.Millisecond)
		require.NoError(t, cmd.Process.Signal(signal))
	}
	require.Error(t, cmd.Wait())
	assert.Equal(t, 128+int(syscall.SIGTERM), cmd.ProcessState.ExitCode())
}

func TestAKilledRunEndsLikeAnUnbrokenOne(t *testing.T) {
	c, rng := newTrainCase(t), rand.New(rand.NewPCG(1, 2))
	for range 6 {
		cmd, _ := c.startAndAwaitProgress(endless...)
		time.Sleep(time.Duration(rng.IntN(30_000)) * time.Microsecond)
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())
	}
	rest := []string{fmt.Sprint("steps=", c.step()+500), "schedule_steps=3000"}
	assert.Equal(t, c.elsewhere().ending(rest...), c.ending(rest...))
}

func TestAFullDiskLosesNothing(t *testing.T) {
	c := newTrainCase(t)
	// A limit on the size of files fails writes as a full disk does: first a checkpoint's, and then the log's.
	for _, kibibytes := range []int{2, 24} {
		plain := forageCommand(t, c.args("log.every=2")...)
		cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-c", fmt.Sprintf(`trap "" XFSZ; ulimit -f %d; exec "$@"`, kibibytes), "-"}, plain.Args...)...)
		cmd.Env = plain.Env
		requireRefused(t, finish(t, cmd), c.out, "file too large")
	}
	require.Positive(t, c.step(), "the second limit should let some checkpoints through")
	assert.Equal(t, c.elsewhere().ending("log.every=2"), c.ending("log.every=2"))
}

func TestExtendingDamagingAndChangingARun(t *testing.T) {
	c := newTrainCase(t)
	want := c.elsewhere().ending("schedule_steps=1000")
	c.ending("steps=1000")
	newest := filepath.Join(c.out, "checkpoints", "step-000001000.safetensors")
	require.NoError(t, os.Truncate(newest, 500))
	out := forage(t, c.args("steps=2000", "--json")...)
	assert.Contains(t, out.stderr, "warning")
	assert.Contains(t, out.stderr, filepath.Base(newest))
	assert.Contains(t, out.stdout, `"resumed_from": 900`)
	assert.Equal(t, want, c.ending())

	requireRefused(t, forage(t, c.args("expectile=0.9")...), "expectile", "0.7", "0.9")
	requireRefused(t, forage(t, c.args("steps=10")...), "already has 3000 steps")
	forageJSON(t, "collect", "random", "--env", "Pendulum-v1", "--steps", "400", "--out", c.log, "--force")
	requireRefused(t, forage(t, c.args()...), "data", "log.hdf5")
	assert.EqualValues(t, 3000, c.step())
}

// writeLog writes 20 episodes in which the right action is a function of the observation.
func writeLog(t *testing.T, choices int, action func(x float32) []float32, spoil func(*data.Dataset)) string {
	t.Helper()
	rng, c := rand.New(rand.NewPCG(3, 4)), data.Columns{ObservationSize: 1, ActionSize: len(action(0)), Choices: choices}
	for row := range 1000 {
		x := 2*rng.Float32() - 1
		c.Observations, c.Actions = append(c.Observations, 5000+100*x), append(c.Actions, action(x)...)
		c.Rewards, c.Truncated = append(c.Rewards, x), append(c.Truncated, row%50 == 49)
	}
	d, err := data.New(c)
	require.NoError(t, err)
	if spoil != nil {
		spoil(d)
	}
	path := filepath.Join(t.TempDir(), "plant.hdf5")
	require.NoError(t, d.WriteD4RL(path))
	return path
}

func oddUnits(x float32) []float32 { return []float32{550 + 350*x, 0.005 - 0.005*x} }

func actions(t *testing.T, run string, xs ...float32) (all [][]float32) {
	t.Helper()
	p, err := policy.Load(run)
	require.NoError(t, err)
	actor, err := p.NewActor()
	require.NoError(t, err)
	for _, x := range xs {
		action, err := actor.Act([]float32{5000 + 100*x})
		require.NoError(t, err)
		all = append(all, slices.Clone(action))
	}
	return all
}

var quick = strings.Fields("steps=1000 hidden=[32] batch_size=64 learning_rate=5e-3 threads=1")

func TestPoliciesActInTheLogsOwnUnits(t *testing.T) {
	t.Parallel()
	log := writeLog(t, 0, oddUnits, nil)
	for _, algo := range [][]string{{"bc"}, {"iql"}, {"td3bc", "alpha=0.01"}} {
		run := filepath.Join(t.TempDir(), "run")
		out := forage(t, slices.Concat([]string{"train"}, algo, quick, []string{"--data", log, "--out", run})...)
		require.Zero(t, out.status, out.stderr)
		assert.Contains(t, out.stderr, "range of the logged actions")
		for i, action := range actions(t, run, -0.5, 0, 0.5) {
			want := oddUnits(float32(i-1) / 2)
			assert.InDelta(t, want[0], action[0], 25, algo)
			assert.InDelta(t, want[1], action[1], 4e-4, algo)
		}
	}
}

func TestValidationNeedsNoSimulator(t *testing.T) {
	t.Parallel()
	log, run := writeLog(t, 3, func(x float32) []float32 { return []float32{float32(int(1.5 * (x + 1)))} }, nil), filepath.Join(t.TempDir(), "run")
	args := slices.Concat([]string{"train", "bc", "--data", log, "--out", run, "validation.share=0.2", "checkpoint.every=250", "checkpoint.keep=3"}, quick)
	untrained := forageJSON(t, append(args, "steps=0", "schedule_steps=1000")...)
	assert.Greater(t, untrained["validation/action_error"], 0.3)
	assert.Less(t, forageJSON(t, args...)["validation/action_error"], 0.05)
	assert.Equal(t, [][]float32{{0}, {1}, {2}}, actions(t, run, -0.7, 0, 0.7))
	kept, err := filepath.Glob(filepath.Join(run, "policies", "*"))
	require.NoError(t, err)
	assert.Len(t, kept, 3)
}

func TestInitStartsFromARunAndSaysWhatItTook(t *testing.T) {
	c := newTrainCase(t)
	c.ending("steps=200")
	next := c.elsewhere()
	out := forage(t, next.args("init="+c.out, "steps=50", "freeze_actor=50", "hidden=[8]", "seed=1")...)
	require.Zero(t, out.status, out.stderr)
	assert.Contains(t, out.stderr, "critic")
	before, after := forageJSON(t, "eval", c.out, "--episodes", "2"), forageJSON(t, "eval", next.out, "--episodes", "2")
	assert.Equal(t, before["returns"], after["returns"])
}

func TestDivergenceKeepsTheLastGoodCheckpoint(t *testing.T) {
	c := newTrainCase(t)
	requireRefused(t, forage(t, c.args("reward.scale=1e30")...), "diverged", "at step 1;", "keeps its checkpoint of step 0")
	_, err := policy.Load(c.out)
	assert.NoError(t, err)
}

func TestBadInputLeavesNoRunFolder(t *testing.T) {
	c := newTrainCase(t)
	whole, err := os.ReadFile(c.log)
	require.NoError(t, err)
	dir := filepath.Dir(c.log)
	file := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, content, 0o666))
		return path
	}
	var zero float32
	for log, words := range map[string][]string{
		"absent.hdf5":                              {"absent.hdf5"},
		file("empty.hdf5", nil):                    {"empty.hdf5", "empty"},
		file("cut.hdf5", whole[:len(whole)/2]):     {"cut.hdf5", "truncated"},
		file("other.hdf5", []byte("\x00\x01\x02")): {"other.hdf5"},
		writeLog(t, 0, oddUnits, nil):              {"plant.hdf5", "Pendulum-v1"},
		writeLog(t, 0, oddUnits, func(d *data.Dataset) { d.Rewards[17] = zero / zero }): {"rewards", "17", "NaN"},
	} {
		c.log = log
		requireRefused(t, forage(t, c.args()...), words...)
	}
	c.log = file("good.hdf5", whole)
	requireRefused(t, forage(t, c.args("expectil=0.9")...), `"expectil"`, `"expectile"`)
	requireRefused(t, forage(t, c.args("init=absent")...), "init", "absent")
	requireRefused(t, forage(t, c.args("--out", filepath.Join(c.log, "run"))...), "good.hdf5")
	bare := forageCommand(t, c.args()...)
	bare.Env = append(bare.Env, "FORAGE_CACHE="+t.TempDir())
	requireRefused(t, finish(t, bare), "forage setup")
	assert.NoDirExists(t, c.out)
}
