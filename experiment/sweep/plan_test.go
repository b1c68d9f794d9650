package sweep

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/config"
)

// enterLab moves into a folder whose lab/ holds two small logs.
func enterLab(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("lab", 0o777))
	for _, name := range []string{"a", "b"} {
		c := data.Columns{ObservationSize: 1, ActionSize: 1}
		for i := range 20 {
			x := float32(i*int(name[0])%7) / 7
			c.Observations, c.Actions, c.Rewards = append(c.Observations, x), append(c.Actions, -x), append(c.Rewards, x*x)
		}
		d, err := data.New(c)
		require.NoError(t, err)
		require.NoError(t, d.WriteD4RL("lab/"+name+".hdf5"))
	}
}

func load(t *testing.T, text string, options Options) (*Plan, error) {
	require.NoError(t, os.WriteFile("lab/s.yaml", []byte(text), 0o666))
	return Load(t.Context(), "lab/s.yaml", options)
}

func mustLoad(t *testing.T, text string) *Plan {
	t.Helper()
	p, err := load(t, text, Options{})
	require.NoError(t, err)
	return p
}

const nineRuns = `steps: 2e4
seeds: [0, 1, 2]
tasks:
  - {data: a.hdf5, score: {min: -1, max: 3}}
set: {hidden: [64, 64]}
algos:
  bc: {}
  iql:
    grid: {expectile: [0.7, 9e-1]}
`

func TestPlanMultipliesTheFile(t *testing.T) {
	enterLab(t)
	p := mustLoad(t, nineRuns)
	require.Len(t, p.runs, 9)
	assert.Equal(t, manifest.Run{Folder: "a_iql_expectile=0.9_seed1", Task: "a", Algo: "iql", Group: "iql expectile=0.9", Seed: 1, Steps: 20000}, p.runs[7].Run)
	assert.Equal(t, []manifest.Task{{Name: "a", Score: &manifest.Range{Min: -1, Max: 3}}}, p.manifest.Tasks)
	assert.Regexp(t, `^data: \["?/.*/lab/a.hdf5"?\]\nexpectile: 0.9\nhidden: \[64,64\]\nseed: 1\nsteps: 20000\n$`, p.runs[7].Config)
	assert.NoDirExists(t, "runs")

	windows := mustLoad(t, "\ufeff"+strings.ReplaceAll(nineRuns, "\n", "\r\n\r\n"))
	assert.Equal(t, p.manifest, windows.manifest)
}

func TestTheMostSpecificSettingWins(t *testing.T) {
	enterLab(t)
	p := mustLoad(t, `
x-small: &small {batch_size: 1, beta: 1, max_weight: 1, freeze_actor: 1}
steps: 10
tasks:
  - data: a.hdf5
  - data: [a.hdf5, b.hdf5]
    steps: 20
    set: {max_weight: 3, freeze_actor: 3}
    algos:
      iql: {freeze_actor: 4, seeds: [7]}
      wide: false
      more: {algo: iql}
set: *small
algos:
  iql: {set: {beta: 2, max_weight: 2}}
  wide: {algo: iql, grid: {hidden: [[8, 8]]}}
`)
	var got []string
	for _, r := range p.runs {
		v := r.values
		got = append(got, fmt.Sprintln(r.Folder, r.Group, r.Steps, v["batch_size"], v["beta"], v["max_weight"], v["freeze_actor"]))
	}
	assert.Equal(t, []string{
		"a_iql_seed0 iql 10 1 2 2 1\n",
		"a_wide_hidden=8,8_seed0 wide hidden=[8,8] 10 1 1 1 1\n",
		"a+b_iql_seed7 iql 20 1 2 3 4\n",
		"a+b_more_seed0 more 20 1 1 3 3\n",
	}, got)
}

func TestAGridOverridesATaskWithAWarning(t *testing.T) {
	enterLab(t)
	var said strings.Builder
	p, err := load(t, "tasks: [{data: a.hdf5, set: {beta: 9}}]\nalgos: {iql: {grid: {beta: [1]}}}", Options{Progress: &said})
	require.NoError(t, err)
	assert.Equal(t, 1.0, p.runs[0].values["beta"])
	assert.Contains(t, said.String(), "s.yaml:1: beta does not apply to iql")
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	enterLab(t)
	p := mustLoad(t, "tasks: [{data: a.hdf5}]\nalgos: {bc: {grid: {validation.data: [b.hdf5]}}}")
	assert.Equal(t, "bc validation.data=b.hdf5", p.runs[0].Group)
	assert.Regexp(t, `validation.data: \["?/.*/lab/b.hdf5`, p.runs[0].Config)

	require.NoError(t, os.WriteFile("lab/robot.xml", nil, 0o666))
	for path, text := range map[string]string{"lab/walk/run.json": "{}", "lab/run/a.txt": `{"Frames": []}`, "lab/cramped_room/run.json": "{}"} {
		require.NoError(t, os.Mkdir(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	}
	for _, c := range []struct{ env, key, value, want string }{
		{"Humanoid/imitate", "env.motion", "walk", "^walk$"},
		{"Humanoid/imitate", "env.motion", "run", "^/.*/lab/run$"},
		{"Hopper-v5", "env.xml_file", "robot.xml", "^/.*/lab/robot.xml$"},
		{"gym:Hopper-v5", "env.xml_file", "hopper.xml", "^hopper.xml$"}, // Gymnasium looks among its own models.
		{"Maze/medium", "env.layout", "maze.txt", "^/.*/lab/maze.txt$"},
		{"Overcooked/cramped_room", "data.layout", "mine.layout", "^/.*/lab/mine.layout$"},
		{"Overcooked/cramped_room", "data.layout", "cramped_room", "^cramped_room$"},
	} {
		task := taskEntry{layer: layer{set: config.Settings{config.New("env", c.env, ""), config.New("seed", 0, ""), config.New(c.key, c.value, "")}}}
		settings, _, err := p.file.locateSettings(task.set, pathKeys(p.runs[0].config.Algorithm, task))
		require.NoError(t, err)
		located, _ := settings.Last(c.key)
		assert.Regexp(t, c.want, located.Text())
	}
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	enterLab(t)
	require.NoError(t, os.WriteFile("lab/text.hdf5", []byte{0, 1, 2}, 0o666))
	const task = "  - {data: a.hdf5, score: {min: -1, max: 3}}"
	for _, c := range []struct {
		old, with string
		line      int
		says      string
	}{
		{"steps:", "stepz:", 1, `did you mean "steps"`},
		{"2e4", "many", 1, "not a finite number"},
		{"2e4", "", 1, "needs a plain value"},
		{"[0, 1, 2]", "3", 2, "takes a list"},
		{"[0, 1, 2]", "[]", 2, "at least one seed"},
		{"[0, 1, 2]", "[0, -1]", 2, "at least 0"},
		{"[0, 1, 2]", "[0, 1, 1]", 2, "two runs would be named a_bc_seed1"},
		{task, "  []", 3, "at least one task"},
		{task, "  - a.hdf5", 4, "key: value"},
		{task, "  - {name: x}", 4, "neither data nor env"},
		{task, task + "\n" + task, 5, `both named "a"`},
		{task, task + "\n  - {name: A, data: b.hdf5}", 8, "two runs would be named A_bc_seed0"},
		{"a.hdf5", "c.hdf5", 4, "c.hdf5: no such file"},
		{"a.hdf5", "text.hdf5", 4, "text.hdf5"},
		{"data:", "date:", 4, `did you mean "data"`},
		{"a.hdf5,", "a.hdf5, env: Pendulum-v0,", 4, `did you mean "Pendulum-v1"`},
		{"a.hdf5,", "a.hdf5, env: Pendulum-v1,", 4, "Pendulum-v1"},
		{"max: 3", "max: -1", 4, "a greater max"},
		{"hidden:", "hiden:", 5, `did you mean "hidden"`},
		{"hidden: [64, 64]", "seed: 3", 5, "list seeds"},
		{"hidden: [64, 64]", "steps: 3", 5, "already set at lab/s.yaml:1"},
		{"hidden: [64, 64]", "expectile: 0.8", 5, "for bc on a"},
		{"hidden: [64, 64]", "init: gone", 5, "gone: no such file"},
		{"bc:", "bcc:", 7, `did you mean "bc"`},
		{"bc: {}", "bc: 3", 7, "key: value"},
		{"grid:", "gird:", 9, `did you mean "grid"`},
		{"{expectile: [0.7, 9e-1]}", "{}", 9, "the grid is empty"},
		{"[0.7, 9e-1]", "[]", 9, "grid of expectile is empty"},
		{"9e-1", "0.70", 9, "two runs would be named"},
		{"9e-1", "1.5", 9, "1.5"},
		{"[0.7, 9e-1]", "&x [" + strings.Repeat("1,", 99) + "1], beta: *x, discount: *x", 8, "more than 100000 runs"},
		{"steps: 2e4", "slurm: {runs_per_job: 0}", 1, "at least 1"},
		{"steps: 2e4", "slurm: {options: {array: 0-9}}", 1, "--array"},
		{"steps: 2e4", "slurm: {options: {p: short}}", 1, "long name"},
		{"steps: 2e4", "slurm: {partition: short}", 1, "options"},
	} {
		_, err := load(t, strings.Replace(nineRuns, c.old, c.with, 1), Options{})
		if assert.ErrorContains(t, err, c.says, c.with) {
			assert.Regexp(t, fmt.Sprintf(`^lab/s.yaml:%d: `, c.line), err.Error())
		}
	}
	for text, says := range map[string]string{"": "no tasks", "tasks: [{data: a.hdf5}]": "no algorithm", "- a": "key: value"} {
		_, err := load(t, text, Options{})
		assert.ErrorContains(t, err, says)
	}
}

func TestAFolderOfOtherFilesNeedsForce(t *testing.T) {
	enterLab(t)
	_, err := load(t, nineRuns, Options{Out: "lab"})
	assert.ErrorContains(t, err, "holds other files")
	_, err = load(t, nineRuns, Options{Out: "lab", Force: true})
	assert.NoError(t, err)
	_, err = load(t, nineRuns, Options{Out: "lab/a.hdf5", Force: true})
	assert.ErrorContains(t, err, "cannot write a sweep there")
}

func TestNamesArePlainAndDistinct(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune(`a é/.-=[]'$`))))
	rapid.Check(t, func(t *rapid.T) {
		a, b := text.Draw(t, "a"), text.Draw(t, "b")
		name := plainName(a, 20)
		require.Regexp(t, `^[\pL\pN_,][\pL\pN._=+,-]*$`, name)
		require.LessOrEqual(t, len(name), 27)
		require.True(t, filepath.IsLocal(name))
		// Only a list's brackets are dropped without a hash.
		if a != b && !strings.ContainsAny(a+b, "[]") {
			require.NotEqual(t, name, plainName(b, 20))
		}
	})
}

func TestAFolderIsNamedForNoAbsolutePath(t *testing.T) {
	assert.Regexp(t, `^a\.pt-\w{6}$`, lastName(0, "/home/ann/a.pt"))
	assert.NotEqual(t, lastName(0, "/home/ann/a.pt"), lastName(0, "/home/bob/a.pt"))
	assert.Equal(t, "runs/a", lastName(0, "runs/a"))
}

// A claim that no longer loads should not wait for a day of training to show it.
func TestClaimsAreSweepFiles(t *testing.T) {
	paths, err := filepath.Glob("../../reproduce/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var keys map[string]any
		require.NoError(t, yaml.Unmarshal(text, &keys))
		if len(keys) == 1 { // Its checks are all commands, and it has no runs.
			assert.Contains(t, keys, "x-claim")
			continue
		}
		file, err := readFile(path)
		require.NoError(t, err)
		assert.NoError(t, (&planner{file: file, warn: func(message string) { t.Error(message) }}).expand())
	}
}

func TestAFolderStandsForTheFileInItsOwnProject(t *testing.T) {
	enterLab(t)
	p, err := load(t, nineRuns, Options{Out: "lab/runs/s"})
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll("lab/runs/s", 0o777))
	require.NoError(t, p.manifest.Write())
	require.NoError(t, os.CopyFS("copy", os.DirFS("lab")))
	require.NoError(t, os.CopyFS("alone", os.DirFS("lab/runs/s")))
	uses := func(dir, file string) {
		var said strings.Builder
		p, err := Load(t.Context(), dir, Options{Progress: &said})
		require.NoError(t, err)
		file, err = filepath.Abs(file)
		require.NoError(t, err)
		assert.Equal(t, []string{file, dir}, []string{p.file.path, p.options.Out})
		assert.Contains(t, said.String(), "The sweep file is "+file)
	}
	uses("lab/runs/s", "lab/s.yaml")
	uses("copy/runs/s", "copy/s.yaml")
	uses("alone", "lab/s.yaml")
	require.NoError(t, os.Rename("lab", "moved"))
	uses("moved/runs/s", "moved/s.yaml")
	_, err = Load(t.Context(), "alone", Options{})
	assert.ErrorContains(t, err, "lab/s.yaml; name the file, with --out alone")
}

func TestPublishedScoresReachTheManifest(t *testing.T) {
	enterLab(t)
	const text = "tasks: [{data: a.hdf5, published: {return_mean: {iql: 3.5}, source: a paper}}]\nalgos: [bc]"
	assert.Equal(t, []manifest.Published{{Name: "iql", Measure: "return_mean", Value: 3.5, Source: "a paper"}}, mustLoad(t, text).manifest.Tasks[0].Published)
	_, err := load(t, strings.Replace(text, "{return_mean: {iql: 3.5}", "{iql: 3.5", 1), Options{})
	assert.ErrorContains(t, err, "the keys here are normalized_score, return_mean, source, success_rate")
}
