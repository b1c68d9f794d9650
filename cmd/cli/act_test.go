package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/policy"
)

// savePumpPolicy returns a run folder whose policy is rpm = 10 × level + inflow, within [200, 900].
func savePumpPolicy(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, (&policy.Policy{
		Observation: policy.ObservationSpace{Size: 2, Columns: []string{"level", "inflow"}},
		Action:      policy.ActionSpace{Low: []float32{200}, High: []float32{900}, Columns: []string{"rpm"}},
		Layers:      []policy.Layer{{Kind: policy.Linear, In: 2, Out: 1, Weight: []float32{10, 1}}},
		Head:        policy.Head{Output: policy.Clip},
	}).Save(filepath.Join(dir, policy.FileName)))
	return dir
}

func actOn(t *testing.T, input string, args ...string) outcome {
	cmd := forageCommand(t, append([]string{"act"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	return finish(t, cmd)
}

func TestActReadsLinesAsPeopleSaveThem(t *testing.T) {
	dir := savePumpPolicy(t)
	input := "\ufeff[30, 1]\r\n\r\n{\"inflow\": 2.5, \"level\": 40}\r\n[0,0]"
	assert.Equal(t, outcome{stdout: "[301]\n[402.5]\n[200]\n"}, actOn(t, input, dir))
	assert.Equal(t, "{\"rpm\":301}\n", actOn(t, "[30, 1]", dir, "--json").stdout)
}

func TestActRefusesByLineNumber(t *testing.T) {
	dir := savePumpPolicy(t)
	for line, want := range map[string]string{
		"[NaN, 1]": "NaN", "[1, 2, 3]": "3 values", `{"level": 1}`: `lacks "inflow"`, "[3e38, 0]": "too large",
		"reset now": `not "now"`, "reset [null]": "may follow reset", "reset 100": "outside the bounds", "reset 300,300": "2 values",
		strings.Repeat("1", 2<<20): "longer than",
	} {
		out := actOn(t, "[30, 1]\n\n"+line+"\n[30, 1]\n", dir)
		requireRefused(t, out, "line 3: ", want)
		assert.Equal(t, "[301]\n", out.stdout)
	}
}

func TestActTakesOverFromTheActionInForce(t *testing.T) {
	input := "reset [500]\n[30, 1]\n[30, 1]\nreset 210\n[30, 1]\nreset\n[80, 1]\n"
	assert.Equal(t, outcome{stdout: "[450]\n[400]\n[260]\n[801]\n"}, actOn(t, input, savePumpPolicy(t), "--max-change", "50"))
}

func TestActKeepsAHistoryOfSingleObservations(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	require.NoError(t, (&policy.Policy{
		Observation: policy.ObservationSpace{Size: 1, Columns: []string{"level"}}, History: 3,
		Action: policy.ActionSpace{Low: []float32{0}, High: []float32{1000}},
		Layers: []policy.Layer{{Kind: policy.Linear, In: 3, Out: 1, Weight: []float32{100, 10, 1}}},
		Head:   policy.Head{Output: policy.Clip},
	}).Save(path))
	assert.Equal(t, outcome{stdout: "[111]\n[112]\n[123]\n[444]\n"}, actOn(t, "[1]\n{\"level\": 2}\n[3]\nreset\n[4]\n", path))
}

func TestActAnswersAtOnceAndRemembersUntilReset(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory")
	require.NoError(t, (&policy.Policy{
		Observation: policy.ObservationSpace{Size: 1},
		Action:      policy.ActionSpace{Low: []float32{-1}, High: []float32{1}},
		// With both gates at one half, the state goes half way to tanh(20) = 1.
		Layers: []policy.Layer{{Kind: policy.GRU, In: 1, Out: 1, Weight: []float32{0, 0, 20}, StateWeight: make([]float32, 3)}},
		Head:   policy.Head{Output: policy.Clip},
	}).Save(path))
	cmd := forageCommand(t, "act", path)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	replies := bufio.NewReader(stdout)
	for _, exchange := range [][2]string{{"[1]\n", "[0.5]\n"}, {"[1]\n", "[0.75]\n"}, {"reset\n[1]\n", "[0.5]\n"}} {
		_, err := io.WriteString(stdin, exchange[0])
		require.NoError(t, err)
		reply, err := replies.ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, exchange[1], reply)
	}
	require.NoError(t, stdin.Close())
	require.NoError(t, cmd.Wait())
}

func TestActGuardsAPolicyThatWasTrainedOffline(t *testing.T) {
	dir := t.TempDir()
	log, run := filepath.Join(dir, "log.csv"), filepath.Join(dir, "run")
	text := "obs_temp,obs_bar,action_kw\n"
	for row := range 400 {
		temp := 50 + row*7%20
		text += fmt.Sprintf("%d,4,%d.5\n", temp, 700-10*temp)
	}
	require.NoError(t, os.WriteFile(log, []byte(text), 0o600))
	trained := finish(t, forageCommand(t, "train", "bc", "--data", log, "--steps", "1", "--out", run, "hidden=[4]", "frame_stack=2"))
	require.Zero(t, trained.status, trained.stderr)

	plain := actOn(t, "[60, 3.9]\n[61, 4]\n", run)
	assert.Empty(t, plain.stderr)
	good := strings.Fields(plain.stdout)
	guarded := actOn(t, "[60, 3.9]\n[-999, 4]\n[NaN, 4]\n{\"obs_bar\": 4}\n[61, 4]\n", run, "--fallback", "20")
	assert.Equal(t, []string{good[0], "[20]", "[20]", "[20]", good[1]}, strings.Fields(guarded.stdout))
	assert.Regexp(t, `^[^\n]*"fell_back":false[^\n]*\n[^\n]*"fell_back":true`, actOn(t, "[60, 4]\n[-999, 4]\n", run, "--fallback", "20", "--json").stdout)

	told := actOn(t, "[60, 4]\n"+strings.Repeat("[-999, 4]\n", 20), run, "--novelty")
	assert.Contains(t, told.stderr, `line 2: the observation is unlike the log, as "obs_temp" is out of its range`)
	assert.Equal(t, 2, strings.Count(told.stderr, "\n"))
	assert.Regexp(t, `^{"action":\[[\d.]+\],"familiar":true,"novelty":0\.\d+}\n{"action":\[[\d.]+\],"familiar":false,"novelty":\d\d`, told.stdout)

	requireRefused(t, actOn(t, "", run, "--fallback", "900"), "900 is outside the bounds")
	requireRefused(t, actOn(t, "", savePumpPolicy(t), "--novelty"), "no summary of a log")
}

func TestActSamplesByItsSeed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "coin")
	require.NoError(t, (&policy.Policy{
		Observation: policy.ObservationSpace{Size: 1}, Action: policy.ActionSpace{Choices: 2}, Head: policy.Head{Output: policy.Softmax},
		Layers: []policy.Layer{{Kind: policy.Linear, In: 1, Out: 2, Weight: []float32{0, 0}}},
	}).Save(path))
	toss := func(seed string) string {
		return actOn(t, strings.Repeat("[0]\n", 400), path, "--sample", "--seed", seed).stdout
	}
	first := toss("1")
	assert.InDelta(t, 200, strings.Count(first, "1"), 40)
	assert.Equal(t, first, toss("1"))
	assert.NotEqual(t, first, toss("2"))
}

func TestActHearsRewardsAndTakesATargetReturn(t *testing.T) {
	dir, toGo := t.TempDir(), policy.Layer{Kind: policy.Linear, In: 3, Out: 1, Weight: []float32{0, 1, 0}}
	require.NoError(t, (&policy.Policy{
		Observation: policy.ObservationSpace{Size: 1}, Action: policy.ActionSpace{Low: []float32{-99}, High: []float32{99}}, Head: policy.Head{Output: policy.Clip},
		Layers: []policy.Layer{{Kind: policy.Feedback, In: 1, Out: 1, Target: 10, Scale: 1, Layers: []policy.Layer{toGo}}},
	}).Save(filepath.Join(dir, policy.FileName)))
	const earned = `{"observation": [0], "reward": 1.5}` + "\n"
	episodes := "[0]\n" + earned + earned + "reset\n" + earned
	assert.Equal(t, outcome{stdout: "[10]\n[8.5]\n[7]\n[10]\n"}, actOn(t, episodes, dir))
	assert.Equal(t, "[-2]\n[-3.5]\n[-5]\n[-2]\n", actOn(t, episodes, dir, "--target-return", "-2").stdout)
	assert.Equal(t, "[10]\n[0]\n[8.5]\n", actOn(t, "[0]\n[0]\n"+earned, dir, "--fallback", "0").stdout)
	requireRefused(t, actOn(t, "[0]\n[0]\n", dir), "line 2: ", "needs what its last action earned")
	requireRefused(t, actOn(t, "", dir, "--target-return", "NaN"), "must be a finite")
	requireRefused(t, actOn(t, "", savePumpPolicy(t), "--target-return", "1"), "takes no target return")
}
