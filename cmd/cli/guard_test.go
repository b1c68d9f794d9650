package cli

import (
	"bufio"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/testenv"
)

// project is a folder in which commands run.
type project struct {
	t   *testing.T
	dir string
	env []string
}

func newProject(t *testing.T) project {
	t.Parallel()
	p := project{t: t, dir: t.TempDir()}
	p.write("log.csv", "obs_0,action,reward,terminal\n0,0.1,1,0\n1,0.5,0,1\n2,0.2,1,0\n3,0.9,2,1\n")
	p.write("mazes/m.txt", "S..G\n")
	return p
}

const (
	tinyRun     = " --steps 4 --threads 1 hidden=[4] eval.episodes=1 "
	tinyClone   = "train bc --data log.csv" + tinyRun
	tinyMazeRun = "train sac --env Maze/medium env.max_episode_steps=5" + tinyRun
)

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) write(name, text string) {
	require.NoError(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o777))
	require.NoError(p.t, os.WriteFile(p.path(name), []byte(text), 0o666))
}

func (p project) command(line string) *exec.Cmd {
	cmd := forageCommand(p.t, strings.Fields(line)...)
	cmd.Dir, cmd.Env = p.dir, append(cmd.Env, p.env...)
	return cmd
}

func (p project) run(line string) outcome { return finish(p.t, p.command(line)) }

func (p project) must(line string) outcome {
	p.t.Helper()
	out := p.run(line)
	require.Zero(p.t, out.status, out.stderr)
	return out
}

// files returns the content of each file below a folder of the project.
func (p project) files(dir string) map[string]string {
	all, root := map[string]string{}, os.DirFS(p.path(dir))
	require.NoError(p.t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, _ := fs.ReadFile(root, name)
			all[name] = string(text)
		}
		return err
	}))
	return all
}

// refuses checks that each command fails with the words, and that none changes a file.
func (p project) refuses(words string, lines ...string) {
	p.t.Helper()
	before := p.files(".")
	for _, line := range lines {
		requireRefused(p.t, p.run(line), words)
		require.Equal(p.t, before, p.files("."), line)
	}
}

func testPython(t *testing.T) string {
	python := os.Getenv("FORAGE_TEST_PYTHON")
	if python == "" {
		testenv.Missing(t, "FORAGE_TEST_PYTHON is not set")
	}
	return python
}

func TestNoCommandReplacesAnInput(t *testing.T) {
	p := newProject(t)
	p.write("maze.gif", "S..G\n")
	p.write("data.yaml", "data.rewards: reward\n")
	p.must(tinyMazeRun + "env.layout=mazes/m.txt --out run")
	p.must("export run --out run/policy.pt")
	p.must("export run --out run/policy.pt --force")
	p.must("data convert log.csv --layout minari --out minari")
	p.must("data convert log.csv --layout minari --out minari --force")
	require.NoError(t, os.Symlink("log.csv", p.path("soft.hdf5")))
	require.NoError(t, os.Link(p.path("log.csv"), p.path("hard.hdf5")))
	require.NoError(t, os.Link(p.path("run/policy.safetensors"), p.path("copy")))
	p.refuses("is also the input",
		"data convert log.csv --out soft.hdf5 --force",
		"data convert log.csv --out hard.hdf5 --force",
		"data convert log.csv --config data.yaml --out data.yaml --force",
		"data convert minari --out minari/data/metadata.json --force",
		"data convert minari/data/main_data.hdf5 --layout minari --out minari --force",
		"export run#0 --format onnx --out copy --force",
		"export run --format onnx --out run/run.json --force",
		"collect run --steps 5 --out mazes/m.txt --force",
		"eval run env.layout=maze.gif --video maze.gif --force",
		"import run/policy.pt --env Maze/medium env.layout=mazes/m.txt --out mazes/m.txt --force",
		tinyMazeRun+"env.layout=mazes/m.txt init=run#0 --out run --force",
		tinyMazeRun+"env.layout=mazes/m.txt init=copy --out run --force",
	)
}

func TestConvertKeepsTheFilesThatHDF5LinksTo(t *testing.T) {
	p := newProject(t)
	script := exec.CommandContext(t.Context(), testPython(t), "-c", `
import h5py, numpy as np, os
os.makedirs("theirs/data")
for name in "linked.h5", "source.h5", "theirs/data/main_data.hdf5":
    with h5py.File(name, "w") as f:
        f["x"] = np.arange(6.0).reshape(6, 1)
with h5py.File("middle.h5", "w") as f:
    layout = h5py.VirtualLayout((6, 1), "f8")
    layout[:] = h5py.VirtualSource("source.h5", "x", (6, 1))
    f.create_virtual_dataset("x", layout)
with h5py.File("log.h5", "w") as f:
    f["observations"], f["actions"] = h5py.ExternalLink("linked.h5", "x"), h5py.ExternalLink("middle.h5", "x")
`)
	script.Dir = p.dir
	output, err := script.CombinedOutput()
	require.NoError(t, err, string(output))
	const convert = "data convert log.h5 --force --out "
	p.refuses("is also the input", convert+"linked.h5", convert+"middle.h5", convert+"source.h5")
	p.refuses("was not written by Forage", "data convert log.csv --layout minari --out theirs --force")
}

func TestForceRemovesAllOfARunAndNothingElse(t *testing.T) {
	p := newProject(t)
	p.write("saving.yaml", "callbacks: [{id: evaluate, best: top/p}, {id: evaluate}, {id: checkpoint, every: 2, dir: kept}]\n")
	p.must(tinyMazeRun + "--config saving.yaml checkpoint.keep=2 --out run")
	mine := []string{"notes.txt", "model.safetensors", "paths.png", "kept/notes.txt", "agents/agent_2_steps.safetensors"}
	for _, name := range mine {
		p.write("run/"+name, "mine")
	}
	p.must(tinyClone + "log.tensorboard=false --out run --force")
	want := append(slices.Clip(mine), "run.json", "config.yaml", "metrics.csv", "policy.safetensors",
		"checkpoints/step-000000000.safetensors", "checkpoints/step-000000004.safetensors")
	assert.ElementsMatch(t, want, slices.Collect(maps.Keys(p.files("run"))))
	assert.NoDirExists(t, p.path("run/top"))

	// A copy of a policy is the user's too.
	p.write("run/best.safetensors", p.files("run")["policy.safetensors"])
	p.write("theirs/config.yaml", "mine")
	p.write("every.yaml", "callbacks: [{id: checkpoint, every: 2}]\n")
	p.refuses("was not written by this run",
		tinyClone+"--out theirs --force",
		tinyMazeRun+"--config saving.yaml --out run --force",
		tinyClone+"--config every.yaml --out run --force",
		"train mopo --data log.csv --steps 1 --out run --force")
	p.write("own.yaml", "callbacks: [{id: evaluate, best: run.json}]\n")
	p.refuses("one of the run's own files", tinyMazeRun+"--config own.yaml --out new")
	p.write("outside.yaml", "callbacks: [{id: evaluate, best: "+p.path("log.csv")+"}]\n")
	p.refuses("Forage did not write it", tinyMazeRun+"--config outside.yaml --out new --force")
	p.write("theirs/pendulum.hdf5", "mine")
	p.refuses("was not written by the demo", "demo --out theirs --force")
}

func TestARunThatContinuesKeepsAnotherTable(t *testing.T) {
	p := newProject(t)
	p.must(tinyClone + "log.csv=false --out run")
	p.write("run/metrics.csv", "step,mine\n1,2\n")
	p.refuses("was not written by this run", tinyClone+"--out run", tinyClone+"--out run --force")
	p.write("s.yaml", "steps: 1\ntasks: [{data: log.csv}]\nalgos: [bc]\n")
	p.write("lab/sweep.json", "{}")
	requireRefused(t, p.run("sweep s.yaml --out lab --force"), "sweep.json was not written by a sweep")
	assert.Equal(t, "{}", p.files("lab")["sweep.json"])
}

func TestAFailedWriteToStandardOutputIsAnError(t *testing.T) {
	p := newProject(t)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	require.NoError(t, err)
	defer full.Close()
	for _, line := range []string{"--version", "--help", "completion bash", "data info log.csv", tinyClone + "--out run", "inspect run", "report run"} {
		var stderr strings.Builder
		cmd := p.command(line)
		cmd.Stdout, cmd.Stderr = full, &stderr
		require.Error(t, cmd.Run(), line)
		assert.Equal(t, 1, cmd.ProcessState.ExitCode(), line)
		assert.Contains(t, stderr.String(), "no space left", line)
	}
}

func TestAClosedPipeSavesTheRun(t *testing.T) {
	p := newProject(t)
	cmd := p.command("train sac --env Pendulum-v1 --steps 1000000 --threads 1 hidden=[4] eval.episodes=1 eval.every=50 --out run")
	reader, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	for lines := bufio.NewScanner(reader); lines.Scan() && !strings.Contains(lines.Text(), "50"); {
	}
	require.NoError(t, reader.Close())
	require.Error(t, cmd.Wait())
	assert.Equal(t, 141, cmd.ProcessState.ExitCode())
	info, err := rundir.Read(p.path("run"))
	require.NoError(t, err)
	assert.Equal(t, rundir.Stopped, info.Status)
	assert.Positive(t, info.CheckpointStep)
	assert.Equal(t, info.Step, info.CheckpointStep)
}
