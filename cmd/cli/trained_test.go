package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/policy"
)

func TestWhatIsPassedOnHoldsNoAbsolutePath(t *testing.T) {
	p := newProject(t)
	layout := " env.layout=" + p.path("mazes/m.txt")
	p.must(tinyMazeRun + "--out runs/a" + layout)
	p.must(tinyMazeRun + "--out runs/b init=" + p.path("runs/a") + layout)
	p.must(tinyMazeRun + "--out runs/b2 --seed 1 init=" + p.path("runs/a") + layout)
	require.NoError(t, rundir.Write(p.path("runs/c"), rundir.Info{
		Algo: "bc", Data: []rundir.DataFile{{Path: p.path("log.csv")}}, Command: []string{p.path("forage"), "--data=" + p.path("log.csv")},
		Result: rundir.Result{Status: rundir.Failed, Error: "open " + p.path("log.csv") + ": gone"},
	}))

	// Release 0.1.0 saved whole paths, and no hashes.
	old, err := policy.Load(p.path("runs/a"))
	require.NoError(t, err)
	old.EnvOptions["layout"], old.EnvFiles = p.path("mazes/m.txt"), nil
	require.NoError(t, old.Save(p.path("old.safetensors")))

	p.must("collect old.safetensors --steps 40 --out " + p.path("out/log.hdf5"))
	p.must("export old.safetensors --out out/old.onnx")
	p.must("export old.safetensors --out out/old.pt")
	p.must("import " + p.path("out/old.pt") + " --out out/back.safetensors")
	p.must("import out/old.pt --env Maze/medium --out out/named.safetensors" + layout)
	p.must("eval out/back.safetensors --episodes 1")
	p.must("select runs --steps 2 --threads 1 --data " + p.path("out/log.hdf5") + " " + p.path("old.safetensors"))
	p.must("report " + p.path("runs") + " --out out/all")
	p.must("report " + p.path("runs/b") + " --out out/one")

	passedOn := p.files("out")
	for name, text := range p.files("runs") {
		if filepath.Base(name) == policy.FileName || strings.HasPrefix(name, "select-") {
			passedOn[name] = text
		}
	}
	require.Len(t, passedOn, 5+2*6+4)
	for name, text := range passedOn {
		assert.False(t, strings.Contains(text, filepath.Base(filepath.Dir(p.dir))), name)
	}
	assert.Contains(t, passedOn["all/report-runs.csv"], "open log.csv: gone")
}

func TestEvalChecksTheFilesOfTraining(t *testing.T) {
	p := newProject(t)
	p.must(tinyMazeRun + "env.layout=mazes/m.txt --out run")
	p.write("alone.safetensors", p.files("run")[policy.FileName])
	elsewhere := project{t: t, dir: t.TempDir()}
	elsewhere.write("mazes/m.txt", "S.G\n")
	for _, name := range []string{"run", "alone.safetensors"} {
		assert.Empty(t, elsewhere.must("eval --episodes 1 "+p.path(name)).stderr)
	}

	p.write("mazes/m.txt", "S...G\n")
	advice := "env.layout=" + p.path("mazes/m.txt")
	p.refuses("has changed since", "eval run", "eval alone.safetensors", "collect run --steps 5 --out log.hdf5")
	requireRefused(t, p.run("eval run"), advice)
	p.must("eval run --episodes 1 " + advice)
}

func TestEvalTellsOfAChangedPartner(t *testing.T) {
	p := newProject(t)
	savePartner := func(bias float32) {
		path := saveChooser(t, "MPE/simple_spread", 18, make([]float32, 90), bias, 0, 0, 0, 0)
		require.NoError(t, os.Rename(path, p.path("mate")))
	}
	savePartner(0)
	p.must("train dqn --env MPE/simple_spread team.partners=[mate] --out run" + tinyRun)
	const line = "eval run --partner mate --episodes 1"
	assert.NotContains(t, p.must(line).stderr, "has changed")
	savePartner(1)
	assert.Contains(t, p.must(line).stderr, "the partner mate has changed")
}

func TestOnlyTheUserNamesPythonModules(t *testing.T) {
	p := newProject(t)
	p.env = []string{"FORAGE_PYTHON=" + testPython(t), "PYTHONDONTWRITEBYTECODE=1"}
	p.write("plugin.py", "")
	p.write("mine.py", `
import importlib, gymnasium
from gymnasium.envs.classic_control import CartPoleEnv
open("imported", "w").close()
def make(plugin, size):
    importlib.import_module(plugin)
    return CartPoleEnv()
gymnasium.register("Pole-v0", make, max_episode_steps=5)
`)
	p.must("train dqn --env gym:mine:Pole-v0 env.plugin=plugin env.size=3 --out trained" + tinyRun)
	require.NoError(t, os.Rename(p.path("trained"), p.path("run")))
	p.must("eval run --episodes 1")
	require.NoError(t, os.Remove(p.path("imported")))

	require.NoError(t, os.CopyFS(p.path("copy"), os.DirFS(p.path("run"))))
	p.must("export run --out p.pt")
	p.must("import p.pt --out p.safetensors")
	p.refuses(`import the module "mine"`, "eval copy", "eval run/policy.safetensors", "collect p.safetensors --steps 5 --out log.hdf5")
	p.refuses("env.plugin=plugin", "eval copy --env gym:mine:Pole-v0")

	_, advice, _ := strings.Cut(p.run("eval copy --episodes 1").stderr, "\n  forage ")
	assert.Equal(t, "eval copy --episodes 1 --env gym:mine:Pole-v0 env.plugin=plugin\n", advice)
	p.must(advice)

	// Another policy in the user's own run is not the user's.
	other, err := policy.Load(p.path("run"))
	require.NoError(t, err)
	other.EnvOptions["plugin"] = "theirs"
	require.NoError(t, other.Save(p.path("run/"+policy.FileName)))
	p.refuses("env.plugin=theirs", "eval run")

	other.Env, other.EnvOptions = "gym:GymV26Environment-v0", map[string]string{"env_id": "mine:Pole-v0"}
	require.NoError(t, other.Save(p.path("p.safetensors")))
	p.refuses("env.env_id=mine:Pole-v0", "eval p.safetensors")
}
