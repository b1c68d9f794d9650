package cli

import (
	"encoding/json"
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
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/experiment/sweep"
)

// sweepCase is a sweep file beside a small log, and the folder for its runs.
type sweepCase struct {
	t         *testing.T
	file, out string
}

const sweepCommon = "set: {hidden: [8], batch_size: 8, threads: 1, device: cpu, eval.every: 0, eval.episodes: 1, log.every: 50, checkpoint.every: 500}\n"

func newSweepCase(t *testing.T, folder, text string) sweepCase {
	t.Helper()
	dir := filepath.Join(t.TempDir(), folder)
	require.NoError(t, os.MkdirAll(dir, 0o777))
	c := sweepCase{t, filepath.Join(dir, "s.yaml"), filepath.Join(dir, "out")}
	c.collect("0")
	c.write(text)
	return c
}

func (c sweepCase) collect(seed string) {
	forageJSON(c.t, "collect", "random", "--env", "Pendulum-v1", "--steps", "600", "--seed", seed, "--force", "--out", filepath.Join(filepath.Dir(c.file), "log.hdf5"))
}

func (c sweepCase) write(text string) {
	require.NoError(c.t, os.WriteFile(c.file, []byte(sweepCommon+text), 0o666))
}

func (c sweepCase) edit(old, with string) {
	text, err := os.ReadFile(c.file)
	require.NoError(c.t, err)
	require.Contains(c.t, string(text), old)
	require.NoError(c.t, os.WriteFile(c.file, []byte(strings.Replace(string(text), old, with, 1)), 0o666))
}

func (c sweepCase) args(flags ...string) []string {
	return append([]string{"sweep", c.file, "--out", c.out}, flags...)
}

func (c sweepCase) run(status int, flags ...string) (s sweep.Summary) {
	c.t.Helper()
	out := forage(c.t, c.args(append(flags, "--json")...)...)
	require.Equal(c.t, status, out.status, out.stderr+out.stdout)
	require.NoError(c.t, json.Unmarshal([]byte(out.stdout), &s), out.stderr)
	return s
}

func (c sweepCase) start() *exec.Cmd {
	cmd := forageCommand(c.t, c.args("--jobs", "2")...)
	require.NoError(c.t, cmd.Start())
	return cmd
}

// sweepCounts returns done, skipped, failed and unfinished.
func sweepCounts(s sweep.Summary) [4]int { return [4]int{s.Done, s.Skipped, s.Failed, s.Unfinished} }

func (c sweepCase) states() map[string]manifest.State {
	states := map[string]manifest.State{}
	if m, err := manifest.Read(c.out); err == nil {
		for _, run := range m.Runs {
			states[run.Folder] = m.State(run)
		}
	}
	return states
}

func (c sweepCase) weights() map[string]string {
	weights := map[string]string{}
	for folder, state := range c.states() {
		require.Equal(c.t, rundir.Done, state.Status, folder)
		require.NotEmpty(c.t, state.Info.WeightsSHA256)
		weights[folder] = state.Info.WeightsSHA256
	}
	require.NotEmpty(c.t, weights)
	return weights
}

func (c sweepCase) await(what string, holds func() bool) {
	c.t.Helper()
	require.Eventually(c.t, holds, 3*time.Minute, 5*time.Millisecond, what)
}

// training returns how many runs are going, and have made steps.
func (c sweepCase) training() (n int) {
	for _, state := range c.states() {
		if state.Status == rundir.Running && state.Info.Step > 0 {
			n++
		}
	}
	return n
}

func TestSweepRunsOnlyWhatIsLeft(t *testing.T) {
	c := newSweepCase(t, "", "steps: 20\nseeds: [0]\ntasks: [{data: log.hdf5, env: Pendulum-v1}]\nalgos:\n  iql: {}\n")
	assert.Contains(t, forage(t, c.args("--dry-run")...).stdout, "log_iql_seed0")
	require.NoDirExists(t, c.out)
	assert.Equal(t, [4]int{1, 0, 0, 0}, sweepCounts(c.run(0)))
	assert.Equal(t, [4]int{0, 1, 0, 0}, sweepCounts(c.run(0)))

	// 0.7 is the default, so that run is there already.
	c.edit("iql: {}", "iql: {grid: {expectile: [0.7, 0.9]}}")
	assert.Equal(t, [4]int{1, 1, 0, 0}, sweepCounts(c.run(0)))
	weights := c.weights()
	assert.NotEqual(t, weights["log_iql_seed0"], weights["log_iql_expectile=0.9_seed0"])
	byHand := forageJSON(t, "train", "iql", "--data", filepath.Join(filepath.Dir(c.file), "log.hdf5"), "--env", "Pendulum-v1",
		"--steps", "20", "--threads", "1", "--device", "cpu", "--out", t.TempDir(), "hidden=[8]", "batch_size=8", "expectile=0.9")
	assert.Equal(t, byHand["weights_sha256"], weights["log_iql_expectile=0.9_seed0"])

	c.edit("steps: 20", "steps: 30")
	assert.Equal(t, [4]int{2, 0, 0, 0}, sweepCounts(c.run(0)))
	assert.EqualValues(t, 30, c.states()["log_iql_seed0"].Info.Step)

	c.edit("log.every: 50", "log.every: 5")
	assert.Equal(t, [4]int{0, 2, 0, 0}, sweepCounts(c.run(0, "--dry-run")))
	c.edit("eval.episodes: 1", "eval.episodes: 2")
	assert.Equal(t, [4]int{0, 0, 0, 2}, sweepCounts(c.run(0, "--dry-run")))
	c.edit("eval.episodes: 2", "eval.episodes: 1")

	for _, change := range [][3]string{
		{"steps: 30", "steps: 10", "30 steps, more than the 10"},
		{"batch_size: 8", "batch_size: 16", "batch_size was 8 and is now 16"},
	} {
		c.edit(change[0], change[1])
		requireRefused(t, forage(t, c.args()...), change[2], "2 runs differ")
		c.edit(change[1], change[0])
	}
	c.collect("1")
	requireRefused(t, forage(t, c.args()...), "the data has changed")
}

// IQL's rate decays, so its weights show the schedule.
func TestRunsThatJoinAnExtendedSweepShareItsSchedules(t *testing.T) {
	const text = "steps: 20\nseeds: [0]\ntasks: [{data: log.hdf5}]\nalgos:\n  iql: {}\n"
	all, late := newSweepCase(t, "", text), newSweepCase(t, "", text)
	grow := func(c sweepCase) {
		c.edit("seeds: [0]", "seeds: [0, 1]")
		c.edit("  iql: {}", "  iql: {}\n  mild: {algo: iql, beta: 1}")
	}
	grow(all)
	for _, c := range []sweepCase{all, late} {
		c.run(0)
		c.edit("steps: 20", "steps: 30")
	}
	grow(late)
	all.run(0)
	assert.Contains(t, forage(t, late.args()...).stderr, "take schedule_steps=20")
	assert.Len(t, late.weights(), 4)
	assert.Equal(t, all.weights(), late.weights())
	assert.Equal(t, [4]int{0, 4, 0, 0}, sweepCounts(late.run(0)))
}

func TestSweepGoesOnAfterAFailure(t *testing.T) {
	c := newSweepCase(t, "", "steps: 20\ntasks: [{data: log.hdf5}]\nalgos:\n  iql: {learning_rate: 1e30}\n  bc: {}\n")
	out := forage(t, c.args("--jobs", "1")...)
	requireRefused(t, out, "1 of 2 runs failed")
	assert.Contains(t, out.stdout, "log_iql_seed0 failed: training diverged")
	assert.Equal(t, [4]int{1, 0, 1, 0}, sweepCounts(c.run(0, "--status")))

	var result map[string]any
	require.NoError(t, json.Unmarshal([]byte(forage(t, c.args("--json")...).stdout), &result), "the result and the error are one object")
	assert.Subset(t, result, map[string]any{"failed": 1.0, "exit_status": 1.0})
	assert.Contains(t, result["error"], "1 of 2 runs failed")
}

func TestSweepLeavesNoOrphans(t *testing.T) {
	c := newSweepCase(t, "", "steps: 1e9\nseeds: [0, 1, 2]\ntasks: [{data: log.hdf5}]\nalgos: [bc]\n")
	for _, signal := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGKILL} {
		cmd := c.start()
		c.await("two runs train", func() bool { return c.training() == 2 })
		requireRefused(t, forage(t, c.args()...), "in use by another forage sweep")
		require.NoError(t, cmd.Process.Signal(signal))
		require.Error(t, cmd.Wait())
		if signal == syscall.SIGKILL {
			c.await("the runs stop", func() bool { return c.training() == 0 })
		} else {
			assert.Equal(t, 128+int(signal), cmd.ProcessState.ExitCode())
		}
		states := c.states()
		for _, folder := range []string{"log_bc_seed0", "log_bc_seed1"} {
			require.Equal(t, rundir.Stopped, states[folder].Status)
			metrics, err := rundir.ReadMetrics(filepath.Join(c.out, folder))
			require.NoError(t, err)
			assert.GreaterOrEqual(t, states[folder].Info.CheckpointStep, metrics.Rows[len(metrics.Rows)-1].Step, "it saved")
		}
		assert.Equal(t, manifest.Pending, states["log_bc_seed2"].Status)
	}
}

func TestSweepKilledTenTimesEndsWithTheSameWeights(t *testing.T) {
	const steps = 2000
	c := newSweepCase(t, "", "steps: 2000\nseeds: [0, 1]\ntasks: [{data: log.hdf5}]\nalgos: [iql, td3bc]\n")
	c.run(0)
	want := c.weights()
	c.out += "-killed"

	total := func() (sum int64) {
		for _, state := range c.states() {
			if state.Info != nil {
				sum += state.Info.Step
			}
		}
		return sum
	}
	// Moments are set by progress and not by the clock, so that all ten fall inside the sweep.
	random := rand.New(rand.NewPCG(1, 2))
	for i := range int64(10) {
		cmd := forageCommand(t, c.args("--jobs", "2")...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		require.NoError(t, cmd.Start())
		if i%3 == 0 {
			time.Sleep(time.Duration(random.Int64N(int64(150 * time.Millisecond)))) // While it plans, or its runs load.
		} else {
			moment := (i*steps + random.Int64N(steps)) / 4
			c.await("progress", func() bool { return total() >= moment && c.training() > 0 })
		}
		victim := cmd.Process.Pid
		if i%2 == 0 {
			victim = -victim // Its runs too, so that they cannot save.
		}
		require.NoError(t, syscall.Kill(victim, syscall.SIGKILL))
		require.EqualError(t, cmd.Wait(), "signal: killed")
	}
	assert.Zero(t, c.run(0).Unfinished)
	assert.Equal(t, want, c.weights())
}

func TestSweepUsage(t *testing.T) {
	for _, flags := range [][]string{{"--on", "pbs"}, {"--jobs", "0"}, {"--status", "--cancel"}} {
		assert.Equal(t, 2, forage(t, append([]string{"sweep", "s.yaml"}, flags...)...).status, flags)
	}
	requireRefused(t, forage(t, "sweep", t.TempDir(), "--status"), "not a sweep folder")
}

func TestTheD4RLSweepsPlanOnStandInData(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "d4rl"), 0o777))
	for _, task := range []string{"HalfCheetah", "Hopper", "Walker2d"} {
		stem := filepath.Join(dir, "d4rl", strings.ToLower(task))
		forageJSON(t, "collect", "random", "--env", task+"-v5", "--steps", "300", "--out", stem+"_medium-v2.hdf5")
		for _, kind := range []string{"_medium_replay", "_medium_expert"} {
			require.NoError(t, os.Link(stem+"_medium-v2.hdf5", stem+kind+"-v2.hdf5"))
		}
	}
	for name, algorithms := range map[string]int{"d4rl-model-free.yaml": 9, "d4rl-model-based.yaml": 3} {
		text, err := os.ReadFile(filepath.Join("..", "..", "sweeps", name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o666))
		assert.EqualValues(t, algorithms*9*4, forageJSON(t, "sweep", filepath.Join(dir, name), "--dry-run", "--out", filepath.Join(dir, "out"))["runs"])
	}
}

func TestASweepOfAnEarlierVersionFinishesAndReports(t *testing.T) {
	t.Parallel()
	c := newSweepCase(t, "", "steps: 20\nseeds: [0]\ntasks: [{data: log.hdf5, env: Pendulum-v1}]\nalgos:\n  iql: {}\n")
	c.run(0)
	// That version had neither of these keys.
	record := filepath.Join(c.out, "log_iql_seed0", "run.json")
	text, err := os.ReadFile(record)
	require.NoError(t, err)
	var info map[string]any
	require.NoError(t, json.Unmarshal(text, &info))
	for _, key := range []string{"max_weight", "env.max_episode_steps"} {
		require.Contains(t, info["settings"], key)
		delete(info["settings"].(map[string]any), key)
	}
	text, err = json.Marshal(info)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(record, text, 0o666))

	c.edit("seeds: [0]", "seeds: [0, 1]")
	assert.Equal(t, [4]int{1, 1, 0, 0}, sweepCounts(c.run(0)))
	// The folder above has no manifest, so there the runs' own settings decide what is compared.
	for _, dir := range []string{c.out, filepath.Dir(c.out)} {
		groups := forageJSON(t, "report", dir)["groups"].([]any)
		require.Len(t, groups, 1, dir)
		assert.Subset(t, groups[0], map[string]any{"name": "iql", "runs": 2.0, "tasks": 1.0}, dir)
	}

	c.edit("iql: {}", "iql: {max_weight: 5}")
	requireRefused(t, forage(t, c.args()...), "log_iql_seed0 holds a different run", "max_weight was 100 and is now 5")
	c.edit("iql: {max_weight: 5}", "iql: {}")
	c.edit("steps: 20", "steps: 30")
	assert.Equal(t, [4]int{2, 0, 0, 0}, sweepCounts(c.run(0)))
}

// asOf010 rewrites the record of a run that read its data as stored, as release 0.1.0 would have left it.
func asOf010(t *testing.T, dir string) {
	record := filepath.Join(dir, "run.json")
	text, err := os.ReadFile(record)
	require.NoError(t, err)
	var info map[string]any
	require.NoError(t, json.Unmarshal(text, &info))
	settings := info["settings"].(map[string]any)
	delete(settings, "data.repair")
	settings["data.jumps"], settings["data.bad_rows"] = "keep", "keep"
	info["given"] = slices.DeleteFunc(info["given"].([]any), func(key any) bool { return key == "data.repair" })
	text, err = json.Marshal(info)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(record, text, 0o666))
}

func TestRunsOf010ContinueOnDataThatIsNowRepairedOrRefused(t *testing.T) {
	t.Parallel()
	log := "step,obs,action,reward\n"
	for step := 60; step > 0; step-- { // the newest row is first, and one holds a sentinel
		log += fmt.Sprintf("%d,%v,0.%d,1\n", step, map[bool]int{true: -9999, false: step}[step == 30], step)
	}
	const asStored = ", data.repair: none"
	c := newSweepCase(t, "", "steps: 20\nseeds: [0]\ntasks: [{data: log.csv}]\nalgos:\n  bc: {batch_size: 4"+asStored+"}\n")
	path, alone := filepath.Join(filepath.Dir(c.file), "log.csv"), filepath.Join(t.TempDir(), "run")
	require.NoError(t, os.WriteFile(path, []byte(log), 0o666))
	dataOf := func(dir string) []rundir.DataFile {
		info, err := rundir.Read(dir)
		require.NoError(t, err)
		return info.Data
	}

	train := []string{"train", "bc", "--data", path, "--threads", "1", "hidden=[4]", "--out", alone}
	requireRefused(t, forage(t, train...), "-9999")
	forageJSON(t, append(train, "--steps", "20", "data.repair=none")...)
	asOf010(t, alone)
	read := dataOf(alone)
	forageJSON(t, append(train, "--steps", "30")...)
	assert.Equal(t, read, dataOf(alone))

	c.run(0)
	asOf010(t, filepath.Join(c.out, "log_bc_seed0"))
	c.edit(asStored, "")
	c.edit("seeds: [0]", "seeds: [0, 1]")
	assert.Equal(t, [4]int{1, 1, 0, 0}, sweepCounts(c.run(0)))
	c.edit("steps: 20", "steps: 30")
	assert.Equal(t, [4]int{2, 0, 0, 0}, sweepCounts(c.run(0)))
	for _, seed := range []string{"log_bc_seed0", "log_bc_seed1"} {
		assert.Equal(t, read[0].Hash, dataOf(filepath.Join(c.out, seed))[0].Hash)
	}
	assert.Len(t, forageJSON(t, "report", c.out)["groups"], 1)
}
