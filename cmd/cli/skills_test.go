package cli

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
)

func TestSkillsFromPlayToPlanning(t *testing.T) {
	t.Chdir(t.TempDir())
	run := func(line string) outcome { return forage(t, strings.Fields(line)...) }
	result := func(line string) map[string]any { return forageJSON(t, strings.Fields(line)...) }
	result("collect scripted --env Maze/medium --steps 2000 --noise 0.2 --out play.hdf5")
	assert.Contains(t, result("train skills --data play.hdf5 --steps 20 --out s hidden=[16,16] batch_size=16"), "validation/path_error_ratio")
	assert.FileExists(t, "s/paths.png")

	const task = "train skimo skills=s --env Maze/medium env.max_episode_steps=45 reward_scale=0.5 learning_starts=90 every_steps=30 updates=2 batch_size=16 eval.episodes=2 "
	trained := run(task + "--steps 150 --out a")
	assert.Regexp(t, `From s: .*dynamics, encoder_target\. Fresh`, trained.stderr)
	assert.FileExists(t, "a/visits.png")
	requireRefused(t, run("train skimo --env Maze/medium"), "skills=RUN")
	requireRefused(t, run("train skimo skills=s --env Pendulum-v1"), "observations: the policy has 4 numbers, but Pendulum-v1 has 3")
	requireRefused(t, run(task+"window=6"), "6 skills of 10 steps", "at most 45")
	requireRefused(t, run(task+"skill_horizon=5"), "lasts 10")
	requireRefused(t, run("train skills --data play.hdf5 window=40"), "play.hdf5", "401 rows", "has 400")
	requireRefused(t, run("train skills --data play.hdf5 position=[0,4]"), "two indices below 4")
	requireRefused(t, run("train sac init=s --env Maze/medium"), "init:")
	requireRefused(t, run("train ppo init=s --env Maze/medium"), "init:")
	result("export a --format onnx --out a.onnx")
	assert.FileExists(t, "a.onnx")
	assert.NoDirExists(t, "runs")

	require.NoError(t, os.RemoveAll("s"))
	assert.EqualValues(t, 150, result(task + "--steps 200 --out a")["resumed_from"])
	assert.Equal(t, true, result("eval a --episodes 1 --video a.mp4")["planned"])
	alone := run("eval a/policy.safetensors --episodes 1 --json")
	assert.Contains(t, alone.stderr, "without its planner")
	assert.NotContains(t, alone.stdout, "planned")

	// The last of the 46 frames is held for 30.
	frames, err := exec.Command("ffprobe", "-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0", "a.mp4").Output()
	if err != nil {
		testenv.Missing(t, "ffprobe: %v", err)
	}
	assert.Equal(t, "75", strings.TrimSpace(string(frames)))
}
