package cli

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/policy"
)

// valveLog is a continuing CSV log in which the best valve equals the demand. The operators set it at random.
func valveLog(t *testing.T, rows int, valve func(*rand.Rand) float64, cost func(valve, demand float64) float64) string {
	rng, text := rand.New(rand.NewPCG(1, 1)), []byte("at,<b>demand</b>,valve,cost\n")
	for row := range rows {
		demand, set := 10+20*rng.Float64(), valve(rng)
		at := time.Date(2026, 1, 1, 0, 30*row, 0, 0, time.UTC).Format(time.RFC3339)
		if row == 100 {
			text = fmt.Appendf(text, "%s,,%.2f,%.2f\n", at, set, cost(set, demand))
		} else {
			text = fmt.Appendf(text, "%s,%.2f,%.2f,%.2f\n", at, demand, set, cost(set, demand))
		}
	}
	path := filepath.Join(t.TempDir(), "valve.csv")
	require.NoError(t, os.WriteFile(path, text, 0o666))
	return path
}

func anyValve(rng *rand.Rand) float64        { return 5 + 30*rng.Float64() }
func mismatch(valve, demand float64) float64 { return (valve - demand) * (valve - demand) }

func fitArgs(log, out string, more ...string) []string {
	columns := strings.Fields("data.observations=[*demand*] data.actions=valve data.rewards=-cost data.time=at effort=quick discount=0.5 steps=360")
	return append(append([]string{"fit", "--data", log, "--out", out}, columns...), more...)
}

func valveAt(t *testing.T, folder string, demand float32) float32 {
	p, err := policy.Load(folder)
	require.NoError(t, err)
	actor, err := p.NewActor()
	require.NoError(t, err)
	action, err := actor.Act([]float32{demand})
	require.NoError(t, err)
	return action[0]
}

func TestFitBeatsALogAndSurvivesKills(t *testing.T) {
	log, out := valveLog(t, 2000, anyValve, mismatch), filepath.Join(t.TempDir(), "fit")
	result := forageJSON(t, fitArgs(log, out)...)
	assert.Equal(t, "better", result["verdict"])
	// The operators' mean cost is 75 + 33.3, the sum of two uniform variances, and a discount of 0.5 doubles it.
	assert.InEpsilon(t, -216.7, result["log_estimate"], 0.1)
	assert.Greater(t, result["estimate"], -30.0)
	assert.Greater(t, result["low"], result["log_estimate"])
	assert.InDelta(t, 14, valveAt(t, out, 14), 3)
	assert.InDelta(t, 26, valveAt(t, out, 26), 3)
	for _, c := range result["candidates"].([]any) {
		assert.FileExists(t, c.(map[string]any)["policy"].(string))
	}

	page, err := os.ReadFile(filepath.Join(out, "report.html"))
	require.NoError(t, err)
	for _, words := range []string{"Better than the log by", "about 2 steps, or 60 minutes", "&lt;b&gt;demand&lt;/b&gt;", "is blank in row 100"} {
		assert.Contains(t, string(page), words)
	}
	assert.NotContains(t, string(page), filepath.Dir(log))
	assert.NotContains(t, string(page), filepath.Dir(out))
	assert.Equal(t, result, forageJSON(t, fitArgs(log, out)...), "a fit that has ended says the same again")
	requireRefused(t, forage(t, fitArgs(log, out, "--seed", "1")...), "holds another fit", "seed", "--force")

	again := out + "-killed"
	for _, sign := range []string{"runs/*/checkpoints/step*", "policies/clone.safetensors", "runs/*/policies/step-000000240*"} {
		cmd := forageCommand(t, fitArgs(log, again, "--jobs", "1")...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		require.NoError(t, cmd.Start())
		require.Eventually(t, func() bool { found, _ := filepath.Glob(filepath.Join(again, sign)); return found != nil }, 5*time.Minute, time.Millisecond)
		require.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
		require.EqualError(t, cmd.Wait(), "signal: killed")
	}
	assert.Equal(t, result["low"], forageJSON(t, fitArgs(log, again)...)["low"])
	want, _ := os.ReadFile(result["policy"].(string))
	got, _ := os.ReadFile(filepath.Join(again, policy.FileName))
	assert.True(t, string(want) == string(got), "the policies are the same, byte for byte")

	// With no rewards it clones. Starting afresh takes all of the earlier fit away, and nothing else.
	notes := filepath.Join(out, "runs", "log_mopo_seed0", "notes.txt")
	require.NoError(t, os.WriteFile(notes, nil, 0o666))
	result = forageJSON(t, fitArgs(log, out, "data.rewards=none", "steps=18", "--force")...)
	assert.Equal(t, "undecided", result["verdict"])
	assert.Nil(t, result["estimate"])
	assert.Contains(t, result["chosen"], "clone")
	left, _ := filepath.Glob(filepath.Join(out, "*", "*mopo*", "*"))
	assert.Equal(t, []string{notes}, left)
	assert.NoFileExists(t, filepath.Join(out, "policies", "mopo.safetensors"))
}

func TestFitChoosesAmongTheLoggedSetPoints(t *testing.T) {
	t.Parallel()
	log := valveLog(t, 2000, func(rng *rand.Rand) float64 { return []float64{12, 20, 28}[rng.IntN(3)] }, mismatch)
	out := filepath.Join(t.TempDir(), "fit")
	assert.Equal(t, "better", forageJSON(t, fitArgs(log, out, "data.action_type=discrete")...)["verdict"])
	assert.Equal(t, []float32{12, 20, 28}, []float32{valveAt(t, out, 11), valveAt(t, out, 20), valveAt(t, out, 29)})
}

func TestFitHandsBackTheCloneWhereActionsDoNotMatter(t *testing.T) {
	t.Parallel()
	log := valveLog(t, 1000, anyValve, func(_, demand float64) float64 { return demand })
	result := forageJSON(t, fitArgs(log, filepath.Join(t.TempDir(), "fit"), "steps=180")...)
	assert.Equal(t, "undecided", result["verdict"])
	assert.Equal(t, "clone", result["chosen"])
}

func TestFitAnswersAHopelessLogAtOnce(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "fit")
	for want, log := range map[string]string{
		"149 rows are too few":         valveLog(t, 150, anyValve, mismatch),
		"the action is [7.5] on every": valveLog(t, 1000, func(*rand.Rand) float64 { return 7.5 }, mismatch),
		"the reward is -3 on every":    valveLog(t, 1000, anyValve, func(_, _ float64) float64 { return 3 }),
	} {
		requireRefused(t, forage(t, fitArgs(log, out)...), "valve.csv", want)
	}
	log := valveLog(t, 1000, anyValve, mismatch)
	requireRefused(t, forage(t, fitArgs(log, out, "efort=quick")...), `"effort"`)
	requireRefused(t, forage(t, fitArgs(log, filepath.Dir(log))...), "holds other files", "--force")
	assert.NoDirExists(t, out)

	theirs := filepath.Join(filepath.Dir(log), "report.html")
	require.NoError(t, os.WriteFile(theirs, []byte("mine"), 0o666))
	requireRefused(t, forage(t, fitArgs(log, filepath.Dir(log), "--force")...), "report.html was not written by forage fit")
}

func TestFitStopsWhereAControllerOffsetsAHiddenLoad(t *testing.T) {
	t.Parallel()
	rng, text := rand.New(rand.NewPCG(1, 1)), []byte("level,valve,cost\n")
	var level, load, valve float64
	for range 3000 {
		valve -= level / 10
		text = fmt.Appendf(text, "%g,%g,%g\n", level, valve, level*level)
		level, load = (level+valve-load)/2, 0.999*load+rng.NormFloat64()
	}
	log := filepath.Join(t.TempDir(), "level.csv")
	require.NoError(t, os.WriteFile(log, text, 0o666))
	args := []string{"fit", "--data", log, "--out", log + "-fit", "data.observations=[level]", "data.actions=valve", "data.rewards=none", "effort=quick", "steps=18"}
	requireRefused(t, forage(t, args...), "level.csv", `the action "valve" is a slow drift`, "drift=ignore")
	assert.NoDirExists(t, log+"-fit")
	assert.Equal(t, "undecided", forageJSON(t, append(args, "drift=ignore")...)["verdict"])
}

func testFitOnSlurm(t *testing.T) {
	log, out := valveLog(t, 500, anyValve, mismatch), filepath.Join(t.TempDir(), "fit")
	args := []string{"data.rewards=none", "steps=18"}
	here := forageJSON(t, fitArgs(log, out+"-here", args...)...)
	there := forageJSON(t, fitArgs(log, out, append(args, "--on", "slurm", "slurm.options.time=5", "slurm.setup=[echo prepared]")...)...)
	assert.Equal(t, here["chosen"], there["chosen"])
	assert.Equal(t, valveAt(t, out+"-here", 20), valveAt(t, out, 20))
	logs, _ := filepath.Glob(filepath.Join(out, "runs", "logs", "slurm-*"))
	require.NotEmpty(t, logs)
	text, _ := os.ReadFile(logs[0])
	assert.Contains(t, string(text), "prepared")
}
