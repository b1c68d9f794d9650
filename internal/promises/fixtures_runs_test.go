package promises

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// Runs are stopped inside an episode, a rollout and a log row.
const stopStep, lastStep = 14, 24

// tiny holds settings for whichever of these keys a run has.
var tiny = strings.Fields(`
	device=cpu threads=1 hidden=[3] batch_size=4 log.every=4 eval.every=12 eval.episodes=1 checkpoint.every=0
	env.max_episode_steps=4 num_envs=2 learning_starts=8 train_every=1 updates_per_step=1 critics=2 samples=2 heads=2
	rollout_steps=4 epochs=2 sequence_length=2 recurrent_size=2
	model.members=3 model.elites=2 model.hidden=[3] model.batch_size=8 model.max_epochs=1 model.every=2
	rollout.every=4 rollout.count=4 rollout.length=2 rollout.keep=2
	updates=2 episodes=2 hgg=true hgg.pool=5 fgi.length=2 umpo.branches=4 umpo.episodes=8 umpo.length=2
	latent_size=4 skill_size=2 window=2 every_steps=4 plan.iterations=1 plan.samples=8 plan.guided=2 plan.elites=2
	flow_steps=2 chunk=2 context=3 subgoal_size=2 subgoal_steps=2`)

// variants are the runs that store something which no algorithm does by default.
var variants = []string{
	"ppo-gru ppo env=CartPole-v1 recurrent=gru",
	"ppo-lstm ppo env=Pendulum-v1 recurrent=lstm frame_stack=2",
	"mappo-spread mappo env=MPE/simple_spread num_envs=1",
	"bc-apart bc data=datasets/discrete-team.hdf5 team.shared=false",
	"iql-tuned iql-online env=Pendulum-v1 data=datasets/continuous.hdf5 init=runs/iql-continuous",
	"iql-watched iql env=Pendulum-v1 data=datasets/continuous.hdf5 validation.share=0.3 checkpoint.every=6 checkpoint.keep=-1",
	"edac-layers edac data=datasets/continuous.hdf5 layer_norm=true residual=true dropout=0.1 hidden=[3,3] n_step=2 frame_stack=2",
	"sac-tuned sac env=Pendulum-v1 init=runs/iql-continuous",
	"drq-camera drq env=Toy/PointMass env.pixels=true env.pixels_size=16 data.image_size=4 encoder.features=2 frame_stack=2",
	"dqn-callbacks dqn env=CartPole-v1 callbacks=" + `[{"id":"success","window":3},{"id":"every","steps":12,"callbacks":[{"id":"checkpoint"}]},` +
		`{"id":"evaluate","every":6,"episodes":1,"after":[{"id":"stop_on_no_improvement","patience":9}]}]`,
}

// storeRuns starts every algorithm with each kind of action that it takes, and the variants.
func storeRuns(t *testing.T) {
	var runs []string
	for _, algorithm := range algos.All() {
		for discrete, takes := range []bool{algorithm.Continuous, algorithm.Discrete} {
			// A team's buffer is large, and the same for both kinds.
			if takes && (discrete == 1 || !algorithm.Team || !algorithm.Online) {
				runs = append(runs, fmt.Sprintf("%s-%s %[1]s %[3]s", algorithm.Name, actionKind(discrete == 1), taskFor(algorithm, discrete == 1)))
			}
		}
	}
	for _, run := range append(runs, variants...) {
		words := strings.Fields(run)
		t.Run(words[0], func(t *testing.T) {
			path := "runs/" + words[0]
			storeArguments(t, path, words[1], words[2:]...)
			storeRun(t, configure(t, path))
		})
	}
}

func taskFor(algorithm agent.Algorithm, discrete bool) string {
	switch {
	case !algorithm.Online && algorithm.Team:
		return "data=" + logPath(discrete, 2)
	case algorithm.Name == "skills":
		return "skill_horizon=2 data=" + logPath(discrete, 1)
	case algorithm.Name == "dt":
		return "hidden=[2] data=" + logPath(discrete, 1)
	case !algorithm.Online:
		return "data=" + logPath(discrete, 1)
	case algorithm.Team:
		return "env=MPE/simple_spread"
	case algorithm.Goals:
		return "env=Goal/World2D num_envs=1"
	case discrete:
		return "env=CartPole-v1"
	case algorithm.Follows != nil:
		return "env=Pendulum-v1 init=runs/" + algorithm.Follows.Name + "-continuous"
	}
	return "env=Pendulum-v1"
}

// storeArguments keeps what follows "forage train", so that a later release repeats this one's command.
func storeArguments(t *testing.T, path, algo string, pairs ...string) {
	c, err := agent.Configure(must(algos.Lookup(algo)), must(agent.ParseSettings(pairs...)))
	require.NoError(t, err)
	keys := c.Values()
	fitting := slices.DeleteFunc(slices.Clone(tiny), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		_, has := keys[key]
		return !has
	})
	require.NoError(t, os.MkdirAll(filepath.Dir("arguments/"+path), 0o777))
	words := slices.Concat([]string{algo, fmt.Sprint("steps=", lastStep)}, fitting, pairs)
	require.NoError(t, os.WriteFile("arguments/"+path, []byte(strings.Join(words, " ")+"\n"), 0o666))
}

// configure returns the run at a path as its arguments, and then any more, describe it.
func configure(t *testing.T, path string, more ...string) *agent.Config {
	words := append(strings.Fields(string(must(os.ReadFile("arguments/"+path)))), more...)
	algorithm, err := algos.Lookup(words[0])
	require.NoError(t, err)
	c, err := agent.Configure(algorithm, must(agent.ParseSettings(words[1:]...)))
	require.NoError(t, err)
	if filepath.Dir(path) == "runs" {
		c.Out = path
	}
	return c
}

func newAgent(t *testing.T, c *agent.Config) *agent.Agent {
	a, err := agent.New(c)
	require.NoError(t, err)
	t.Cleanup(func() { a.Close() })
	return a
}

// interrupt trains until stopStep, and then stops as for a signal.
func interrupt(t *testing.T, c *agent.Config) *agent.Agent {
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"forage", "train", c.Algorithm.Name} // run.json keeps them.
	a := newAgent(t, c)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err := a.Train(ctx, agent.CallbackFunc(func(*agent.Event) error {
		if a.Step() >= stopStep {
			stop()
		}
		return nil
	}))
	require.ErrorIs(t, err, agent.ErrInterrupted)
	require.Less(t, a.Step(), int64(lastStep))
	require.Positive(t, a.Updates(), "its optimisers hold nothing yet; add settings to tiny")
	return a
}

// storeRun leaves an interrupted run without its older checkpoint and its pictures, which take room
// and hold nothing that is read again.
func storeRun(t *testing.T, c *agent.Config) {
	require.NoError(t, interrupt(t, c).Close())
	checkpoints := must(filepath.Glob(c.Out + "/checkpoints/*"))
	for _, file := range append(must(filepath.Glob(c.Out+"/*.png")), checkpoints[:len(checkpoints)-1]...) {
		require.NoError(t, os.Remove(file))
	}
}

func openRun(t *testing.T, path string) values {
	c := configure(t, path)
	var said strings.Builder
	c.Progress = &said
	a := newAgent(t, c)
	found := describeAgent(t, a, path)
	require.NoError(t, a.Close())
	assert.NotRegexp(t, "damaged|missing|has no state", said.String())

	// The settings in the folder must still do for --config.
	_, err := agent.Configure(c.Algorithm, must(config.ReadFile(filepath.Join(path, "config.yaml"))))
	require.NoError(t, err)

	info, err := rundir.Read(path)
	require.NoError(t, err)
	found["record"] = []any{info.Algo, info.Env, info.Seed, info.Status, info.Step, info.TargetSteps, info.CheckpointStep}
	found["log"] = describeLog(t, path, lastStep)
	policies := slices.Concat(must(filepath.Glob(path+"/policy.*")), must(filepath.Glob(path+"/best.*")), must(filepath.Glob(path+"/policies/*")))
	for _, file := range policies {
		found[strings.TrimPrefix(file, path+"/")] = openPolicy(t, file)["actions"]
	}
	if _, takes := c.Values()["model.from"]; takes && !c.Algorithm.Online {
		// Another seed would fit another model.
		c := configure(t, path, "model.from="+path, "seed=1", "steps=1")
		c.Out = t.TempDir()
		must(newAgent(t, c).Train(t.Context()))
		found["model"] = digestTensors(must(tensorfile.Open(filepath.Join(c.Out, "model.safetensors"))).Tensors)
		assert.Equal(t, digestTensors(must(tensorfile.Open(filepath.Join(path, "model.safetensors"))).Tensors), found["model"])
	}
	return found
}

// describeLog stands for the rows up to a step.
func describeLog(t *testing.T, path string, step int64) string {
	log, err := rundir.ReadMetrics(path)
	require.NoError(t, err)
	var numbers []float64
	for _, row := range log.Rows {
		for _, name := range slices.Sorted(maps.Keys(row.Values)) {
			if row.Step <= step {
				numbers = append(numbers, float64(row.Step), row.Values[name])
			}
		}
	}
	require.NotEmpty(t, numbers)
	return digest(numbers)
}

// describeAgent checks that an agent holds all of the checkpoint at a path: saved again, it gives the
// same optimisers, buffers, generators and simulators, byte for byte.
func describeAgent(t *testing.T, a *agent.Agent, path string) values {
	stored, err := rundir.ReadCheckpoint(path)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "agent.safetensors")
	require.NoError(t, a.Save(file))
	again, held := must(rundir.ReadCheckpoint(file)), map[string]string{}
	for _, tensor := range again.Tensors {
		held[tensor.Name] = content(tensor)
	}
	for _, tensor := range stored.Tensors {
		assert.Equal(t, content(tensor), held[tensor.Name], "%s was not restored", tensor.Name)
	}
	assert.Empty(t, losses("state", decoded(stored.State), decoded(again.State)))

	p, err := a.Policy()
	require.NoError(t, err)
	observations := wave(p.Inputs()*max(p.Seats(), a.Task().NumAgents()), 1)
	if len(p.Cameras) > 0 {
		observations = slices.Repeat(observe(p.Observation, 1), max(p.History, 1))
	}
	return values{
		"counts":  []int64{a.Step(), a.Updates(), a.Episodes()},
		"weights": digestTensors(must(a.Weights())),
		"actions": must(a.Act(observations)),
	}
}

// content stands for a checkpoint's tensor. One that is a policy file counts by its weights, since
// that also has outputs, whose last bits depend on the CPU.
func content(tensor tensorfile.Tensor) string {
	if p, err := policy.Read(bytes.NewReader(tensor.Data)); err == nil {
		return digestTensors(p.StateDict())
	}
	return digest(tensor.Data)
}

func digestTensors(tensors []tensorfile.Tensor) string {
	var data []any
	for _, tensor := range tensors {
		data = append(data, tensor.Data)
	}
	return digest(data...)
}

// resumeRun works on a copy, because other runs began from this one as it is.
func resumeRun(t *testing.T, original string) {
	c, path := configure(t, original), t.TempDir()
	require.NoError(t, os.CopyFS(path, os.DirFS(original)))
	c.Out = path
	a := newAgent(t, c)
	step := a.Step()
	log := describeLog(t, path, step)
	finish(t, a)
	require.NoError(t, a.Close())
	assert.Equal(t, rundir.Done, must(rundir.Read(path)).Status)
	assert.Equal(t, log, describeLog(t, path, step), "the log lost rows")
	assert.NotEqual(t, log, describeLog(t, path, a.Step()), "the log did not grow")
}

// finish trains to the end. The weights then depend on the CPU and the kernels, so none are recorded.
func finish(t *testing.T, a *agent.Agent) {
	step, weights := a.Step(), digestTensors(must(a.Weights()))
	result, err := a.Train(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int64{step, a.Target()}, []int64{result.ResumedFrom, result.Steps})
	assert.NotEqual(t, weights, digestTensors(must(a.Weights())), "it learned nothing more")
}

func storeAgents(t *testing.T) {
	for _, algo := range []string{"ppo", "sac"} {
		path := "agents/" + algo + ".safetensors"
		storeArguments(t, path, algo, "env=Pendulum-v1")
		require.NoError(t, interrupt(t, configure(t, path)).Save(path))
	}
}

// loadAgent begins with another seed, so that nothing is right by default.
func loadAgent(t *testing.T, path string) *agent.Agent {
	a := newAgent(t, configure(t, path, "seed=1"))
	require.NoError(t, a.Load(path))
	return a
}

func openAgent(t *testing.T, path string) values { return describeAgent(t, loadAgent(t, path), path) }

func resumeAgent(t *testing.T, path string) { finish(t, loadAgent(t, path)) }
