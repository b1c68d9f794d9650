package agent_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/algos/sac"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// run trains in a folder, and lets it go.
func run(t *testing.T, c *agent.Config, dir string) (agent.Result, error) {
	t.Helper()
	c.Out = dir
	a, err := agent.New(c)
	if err != nil {
		return agent.Result{}, err
	}
	result, err := a.Train(t.Context())
	return result, errors.Join(err, a.Close())
}

func mustRun(t *testing.T, c *agent.Config, dir string) agent.Result {
	t.Helper()
	result, err := run(t, c, dir)
	require.NoError(t, err)
	return result
}

func TestAKeyThatARunLacksHadItsDefault(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, configure(t, tinySAC+" steps=20"), dir)
	info, err := rundir.Read(dir)
	require.NoError(t, err)
	for _, key := range []string{"discount", "reward.scale", "env.g", "callbacks", "eval.noise"} {
		require.Contains(t, info.Settings, key)
		delete(info.Settings, key)
	}
	record, err := json.Marshal(info)
	require.NoError(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "run.json"), record, 0o666)))

	changes, err := configure(t, tinySAC+" steps=20").Changes(info)
	require.NoError(t, err)
	assert.Empty(t, changes)
	_, err = run(t, configure(t, tinySAC+" steps=40 discount=0.5 reward.scale=2 env.g=9"), dir)
	assert.ErrorContains(t, err, "discount was 0.99 and is now 0.5; env.g was 10 and is now 9; reward.scale was 1 and is now 2")
	continued := mustRun(t, configure(t, tinySAC+" steps=40"), dir)
	assert.EqualValues(t, 20, continued.ResumedFrom)
	assert.Equal(t, mustRun(t, configure(t, tinySAC+" steps=40"), "").WeightsSHA256, continued.WeightsSHA256)
}

func TestARunKeepsTheDefaultsOfItsDay(t *testing.T) {
	later := sac.Algorithm
	later.Tuned = map[string][]string{"Pendulum-v1": append(slices.Clone(later.Tuned["Pendulum-v1"]), "discount=0.5")}
	later.Defaults = func(c *agent.Config) agent.LearnerConfig {
		c.Reward.Scale = 3
		return sac.Algorithm.Defaults(c)
	}
	dir, line := t.TempDir(), tinySAC+" reward.shift=1"
	mustRun(t, configure(t, line+" steps=20"), dir)
	for _, steps := range []string{" steps=30", " steps=40"} {
		c := configureAs(t, later, line+steps)
		assert.Equal(t, mustRun(t, configure(t, line+steps), "").WeightsSHA256, mustRun(t, c, dir).WeightsSHA256)
		assert.Equal(t, 0.5, c.Values()["discount"], "the caller's config stays its own")
	}

	_, err := run(t, configureAs(t, later, line+" steps=40 discount=0.5"), dir)
	assert.ErrorContains(t, err, "discount was 0.99 and is now 0.5")
	_, err = run(t, configureAs(t, later, tinySAC+" steps=40"), dir)
	assert.ErrorContains(t, err, "reward.shift was 1 and is now 0")
	_, err = run(t, configure(t, line+" steps=40 env=MountainCarContinuous-v0"), dir)
	require.ErrorContains(t, err, "env was Pendulum-v1 and is now MountainCarContinuous-v0")
	assert.NotContains(t, err.Error(), "schedule_steps")
	c := configure(t, line+" steps=40")
	c.Reward.Scale = 2
	_, err = run(t, c, dir)
	assert.ErrorContains(t, err, "reward.scale was 1 and is now 2")
}

// grown is SAC as a later version might have it, with more state and another metric.
type grown struct{ sac.Config }

type grownLearner struct {
	agent.OnlineLearner
	run   *agent.Setup
	extra nn.Parameter
	seen  int
}

func (c *grown) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	run.Generator("extra")
	run.Rand("extra")
	l, err := c.Config.NewLearner(s, run)
	if err != nil {
		return nil, err
	}
	return &grownLearner{OnlineLearner: l.(agent.OnlineLearner), run: run, extra: nn.NewParameter(s, 7, 1)}, nil
}

func (l *grownLearner) Update(number int64) {
	l.OnlineLearner.Update(number)
	l.run.Log("extra", l.extra.Item())
}

func (l *grownLearner) State() agent.State {
	state := l.OnlineLearner.State()
	state.Rest["extra"] = l.extra
	if state.Host == nil {
		state.Host = map[string]any{}
	}
	state.Host["seen"] = &l.seen
	return state
}

func TestStateAndMetricsThatARunLacksStartAfresh(t *testing.T) {
	later := sac.Algorithm
	later.Defaults = func(c *agent.Config) agent.LearnerConfig { return &grown{*sac.Algorithm.Defaults(c).(*sac.Config)} }
	dir, line := t.TempDir(), tinySAC+" log.every=20"
	mustRun(t, configure(t, line+" steps=20"), dir)
	want := mustRun(t, configure(t, line+" steps=40"), "").WeightsSHA256

	loaded := open(t, configureAs(t, later, line))
	require.NoError(t, loaded.Load(dir))
	assert.Equal(t, want, trainFor(t, loaded, 20).WeightsSHA256)

	var said strings.Builder
	c := configureAs(t, later, line+" steps=40")
	c.Progress = &said
	assert.Equal(t, want, mustRun(t, c, dir).WeightsSHA256)
	assert.Contains(t, said.String(), "has no generator.extra, host.seen, random.extra, state.extra; these start afresh")
	m, err := rundir.ReadMetrics(dir)
	require.NoError(t, err)
	steps, values := m.Series("train/extra")
	assert.Equal(t, []any{[]int64{40}, []float64{7}}, []any{steps, values})
	assert.ErrorContains(t, open(t, configure(t, line)).Load(dir), "state.extra", "state is never dropped")
}

func TestAFileIsKnownByItsContent(t *testing.T) {
	home, away, dir := t.TempDir(), t.TempDir(), t.TempDir()
	write := func(path, text string) { require.NoError(t, os.WriteFile(path, []byte(text), 0o666)) }
	maze := func(settings string) *agent.Config {
		return configure(t, tinySAC+" env=Maze/medium env.max_episode_steps=5 "+settings)
	}
	t.Chdir(home)
	write("m.txt", "S..G\n")
	mustRun(t, maze("env.layout=m.txt steps=20"), dir)
	p, err := policy.Load(dir)
	require.NoError(t, err)
	assert.Equal(t, "m.txt", p.EnvOptions["layout"], "a policy holds no absolute path")

	t.Chdir(away)
	assert.EqualValues(t, 20, mustRun(t, maze("env.layout=m.txt steps=22"), dir).ResumedFrom)
	write("copy.txt", "S..G\n")
	assert.EqualValues(t, 22, mustRun(t, maze("env.layout=copy.txt steps=24"), dir).ResumedFrom)
	write("copy.txt", "G..S\n")
	_, err = run(t, maze("env.layout=copy.txt steps=26"), dir)
	require.Error(t, err)
	assert.Regexp(t, `env.layout was .*copy.txt \(hash \w{16}\)" and is now .*copy.txt \(hash \w{16}\)`, err.Error())
}

func TestPartnersAndInitAreKnownByTheirWeights(t *testing.T) {
	t.Chdir(t.TempDir())
	team := tinyPPO + " env=MPE/simple_spread"
	save := func(seed, origin string) {
		p, err := open(t, configure(t, team+" seed="+seed)).Policy()
		require.NoError(t, err)
		p.Origin = origin
		require.NoError(t, p.Save("p.safetensors"))
	}
	line := team + " init=p.safetensors team.partners=[p.safetensors#0] steps=20"
	save("1", "one version")
	mustRun(t, configure(t, line), "run")
	save("1", "another")
	assert.EqualValues(t, 20, mustRun(t, configure(t, line), "run").ResumedFrom)
	save("2", "another")
	_, err := run(t, configure(t, line), "run")
	assert.ErrorContains(t, err, "team.partners was")
}

// Having a cache at all decides the model's seed.
func TestAModelCacheMayMoveButNotComeOrGo(t *testing.T) {
	for before, allowed := range map[string]map[string]bool{"a": {"b": true, "": false}, "": {"b": false}} {
		info := &rundir.Info{Algo: "mopo", Settings: configure(t, "mopo model.cache="+before).Values()}
		for now, want := range allowed {
			changes, err := configure(t, "mopo model.cache="+now).Changes(info)
			require.NoError(t, err)
			require.Len(t, changes, 1)
			assert.Equal(t, want, changes[0].Free, changes[0].Text)
		}
	}
}

func TestOnlyClipsMakeAFolderOfClips(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	write := func(path, text string) {
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)))
	}
	changes := func(motion string, info *rundir.Info) []rundir.Change {
		changes, err := configure(t, "bc env=Humanoid/imitate env.motion="+motion).Changes(info)
		require.NoError(t, err)
		return changes
	}
	info := &rundir.Info{Algo: "bc", Env: "Humanoid/imitate", Settings: configure(t, "bc env=Humanoid/imitate env.motion=walk").Values()}
	write("walk/run.json", "{}")
	assert.Empty(t, changes("walk", info), "a run folder is no folder of clips")

	const clip = `{"Frames": []}`
	own := filepath.Join(home, "own")
	info.Settings["env.motion"], info.Files = []any{own}, map[string]string{own: fmt.Sprintf("%x", sha256.Sum256([]byte(clip)))}
	write("own/a.TXT", clip)
	write("own/README.txt", "notes")
	write("own/.a.txt", clip)
	assert.Empty(t, changes("own", info))
	write("own/a.TXT", clip+" ")
	assert.Len(t, changes("own", info), 1)
}

func TestARunThatAppearsWhileTheInputsAreReadIsContinued(t *testing.T) {
	dir, c := t.TempDir(), configure(t, tinySAC+" steps=40")
	overtake := sync.OnceFunc(func() { mustRun(t, configure(t, tinySAC+" steps=20"), dir) })
	c.NewEnv = func() (envs.Env, error) {
		overtake()
		return maker("Pendulum-v1")()
	}
	assert.EqualValues(t, 20, mustRun(t, c, dir).ResumedFrom)
	info, err := rundir.Read(dir)
	require.NoError(t, err)
	assert.Equal(t, "20", fmt.Sprint(info.Settings["schedule_steps"]), "the schedule is that of the first start")
}
