package agent_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
	"github.com/forage-rl/forage/algos/sac"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/classic"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/policy"
)

const (
	tinyPPO = "ppo env=CartPole-v1 num_envs=4 rollout_steps=5 batch_size=20 epochs=2 hidden=[8] rate_schedule=constant"
	tinySAC = "sac env=Pendulum-v1 num_envs=2 learning_starts=10 batch_size=8 hidden=[8] buffer_size=100"
)

func configure(t *testing.T, line string) *agent.Config {
	t.Helper()
	algorithm, err := algos.Lookup(strings.Fields(line)[0])
	require.NoError(t, err)
	return configureAs(t, algorithm, line)
}

// configureAs is configure for another version of the line's algorithm.
func configureAs(t *testing.T, algorithm agent.Algorithm, line string) *agent.Config {
	t.Helper()
	settings, err := agent.ParseSettings(append([]string{"eval.episodes=2", "threads=1"}, strings.Fields(line)[1:]...)...)
	require.NoError(t, err)
	c, err := agent.Configure(algorithm, settings)
	require.NoError(t, err)
	return c
}

func open(t *testing.T, c *agent.Config) *agent.Agent {
	t.Helper()
	a, err := agent.New(c)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, a.Close()) })
	return a
}

func trainFor(t *testing.T, a *agent.Agent, steps int64, callbacks ...agent.Callback) agent.Result {
	t.Helper()
	result, err := a.TrainFor(t.Context(), steps, callbacks...)
	require.NoError(t, err)
	return result
}

func maker(id string) func() (envs.Env, error) {
	return func() (envs.Env, error) { return registry.Make(id, nil) }
}

// diary notes the moments of the loop itself.
type diary []agent.Moment

func (d *diary) On(e *agent.Event) error {
	if e.Moment != agent.Logging && e.Moment != agent.Evaluated {
		*d = append(*d, e.Moment)
	}
	return nil
}

func TestStepsContinueOrStartAgain(t *testing.T) {
	a := open(t, configure(t, tinyPPO))
	var moments diary
	trainFor(t, a, 40, &moments)
	rollout := slices.Concat(diary{agent.RolloutStarted}, slices.Repeat(diary{agent.Stepped}, 5), diary{agent.RolloutEnded})
	assert.Equal(t, slices.Concat(diary{agent.Started}, rollout, rollout, diary{agent.Ended}), moments)
	assert.Equal(t, []int64{40, 2}, []int64{a.Step(), a.Updates()})

	// Steps are rounded up to whole ones of the four copies, and half a rollout is kept for the next call.
	assert.EqualValues(t, 52, trainFor(t, a, 9).Steps)
	split := trainFor(t, a, 28)
	assert.Equal(t, trainFor(t, open(t, configure(t, tinyPPO)), 80).WeightsSHA256, split.WeightsSHA256)

	require.NoError(t, a.ResetSteps())
	again := trainFor(t, a, 40)
	assert.Equal(t, []int64{0, 40, 2}, []int64{again.ResumedFrom, again.Steps, a.Updates()})
	assert.NotEqual(t, split.WeightsSHA256, again.WeightsSHA256)
}

func TestTheFirstCallSetsTheSchedule(t *testing.T) {
	line := tinyPPO + " rate_schedule=linear"
	planned, err := open(t, configure(t, line+" steps=80")).Train(t.Context())
	require.NoError(t, err)
	c := configure(t, line)
	c.Out = t.TempDir()
	assert.Equal(t, planned.WeightsSHA256, trainFor(t, open(t, c), 80).WeightsSHA256)
	info, err := rundir.Read(c.Out)
	require.NoError(t, err)
	assert.Equal(t, "80 80", fmt.Sprint(info.TargetSteps, " ", info.Settings["schedule_steps"]))
}

func TestAStopComesAtOnceAndReachesTheWholeList(t *testing.T) {
	a := open(t, configure(t, tinyPPO))
	before := trainFor(t, a, 0)
	var moments diary
	third := agent.CallbackFunc(func(e *agent.Event) error {
		if e.Moment == agent.Stepped && e.Agent.Step() == 12 {
			return fmt.Errorf("%w: enough", agent.ErrStop)
		}
		return nil
	})
	result := trainFor(t, a, 40, third, &moments)
	assert.Equal(t, diary{agent.Started, agent.RolloutStarted, agent.Stepped, agent.Stepped, agent.Stepped, agent.Ended}, moments)
	assert.Equal(t, []any{int64(12), "stopped: enough", before.WeightsSHA256}, []any{result.Steps, result.StoppedBy, result.WeightsSHA256})
	assert.Equal(t, trainFor(t, open(t, configure(t, tinyPPO)), 40).WeightsSHA256, trainFor(t, a, 28).WeightsSHA256)
}

func TestACallbackThatFailsLeavesTheRunSaved(t *testing.T) {
	c := configure(t, tinySAC+" steps=40")
	c.Out = t.TempDir()
	a, boom := open(t, c), errors.New("boom")
	_, err := a.Train(t.Context(), agent.CallbackFunc(func(e *agent.Event) error {
		if !e.Every(20) {
			return nil
		}
		_, nested := e.Agent.Train(e.Context)
		assert.ErrorContains(t, nested, "a callback cannot")
		return boom
	}))
	require.ErrorIs(t, err, boom)
	assert.ErrorContains(t, err, "keeps its checkpoint of step 20")
	require.NoError(t, a.Close())

	resumed, err := open(t, c).Train(t.Context())
	require.NoError(t, err)
	assert.Equal(t, trainFor(t, open(t, configure(t, tinySAC)), 40).WeightsSHA256, resumed.WeightsSHA256)
}

func TestAnEndedContextStopsInGoodOrder(t *testing.T) {
	a := open(t, configure(t, tinySAC+" steps=40"))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := a.Train(ctx, agent.CallbackFunc(func(e *agent.Event) error {
		if e.Every(20) {
			cancel()
		}
		return nil
	}))
	require.ErrorIs(t, err, context.Canceled)
	assert.EqualValues(t, 20, a.Step())
	assert.Equal(t, trainFor(t, open(t, configure(t, tinySAC)), 40).WeightsSHA256, trainFor(t, a, 20).WeightsSHA256)
}

func TestALoadedAgentGoesOnBitForBit(t *testing.T) {
	for _, line := range []string{tinyPPO + " recurrent=gru sequence_length=5", tinySAC} {
		first, path := open(t, configure(t, line)), filepath.Join(t.TempDir(), "new", "agent.safetensors")
		trainFor(t, first, 52)
		var stream bytes.Buffer
		require.NoError(t, errors.Join(first.Save(path), first.Write(&stream)))
		fromFile, fromStream := open(t, configure(t, line+" seed=1")), open(t, configure(t, line+" seed=2"))
		require.NoError(t, errors.Join(fromFile.Load(path), fromStream.Read(&stream)))

		want := trainFor(t, first, 48).WeightsSHA256
		assert.Equal(t, want, trainFor(t, fromFile, 48).WeightsSHA256, line)
		assert.Equal(t, want, trainFor(t, fromStream, 48).WeightsSHA256, line)
	}
}

func TestARefusedLoadChangesNothing(t *testing.T) {
	dir := t.TempDir()
	for name, line := range map[string]string{"wide": tinyPPO + " hidden=[9]", "sac": tinySAC, "acrobot": tinyPPO + " env=Acrobot-v1", "cut": tinyPPO} {
		require.NoError(t, open(t, configure(t, line)).Save(filepath.Join(dir, name)))
	}
	require.NoError(t, os.Truncate(filepath.Join(dir, "cut"), 5000))
	a := open(t, configure(t, tinyPPO))
	trainFor(t, a, 12)
	for name, want := range map[string]string{
		"wide": `"networks.actor.0.bias" has the shape [9]`, "sac": "trained by sac, not ppo", "acrobot": "has 6 numbers, but this agent has 4", "cut": "damaged", "none": "no such file",
	} {
		assert.ErrorContains(t, a.Load(filepath.Join(dir, name)), want)
	}
	assert.ErrorContains(t, a.SetEnv(maker("Acrobot-v1"), 2), "has 4 numbers, but Acrobot-v1 has 6")
	assert.Equal(t, trainFor(t, open(t, configure(t, tinyPPO)), 40).WeightsSHA256, trainFor(t, a, 28).WeightsSHA256)

	c := configure(t, tinyPPO)
	c.Out = t.TempDir()
	assert.ErrorContains(t, open(t, c).ResetSteps(), "one unbroken run")
}

func TestSetEnvKeepsWhatWasLearned(t *testing.T) {
	for _, line := range []string{tinyPPO + " env=MPE/simple_spread recurrent=gru sequence_length=5", tinySAC} {
		c := configure(t, line)
		a := open(t, c)
		before := trainFor(t, a, 52)
		var saved bytes.Buffer
		require.NoError(t, a.Write(&saved))
		other := open(t, configure(t, line+" num_envs=9"))
		require.NoError(t, errors.Join(a.SetEnv(maker(c.Env), 9), other.Read(&saved)))

		for _, changed := range []*agent.Agent{a, other} {
			same, updates := trainFor(t, changed, 0), changed.Updates()
			assert.Equal(t, []any{before.WeightsSHA256, before.Figures}, []any{same.WeightsSHA256, same.Figures})
			assert.EqualValues(t, 52+45, trainFor(t, changed, 45).Steps)
			assert.Greater(t, changed.Updates(), updates)
		}
	}
}

func TestLoadPolicyChangesOnlyTheActor(t *testing.T) {
	for _, line := range []string{tinyPPO, tinySAC} {
		a, donor := open(t, configure(t, line)), open(t, configure(t, line+" seed=1"))
		trainFor(t, a, 40)
		trainFor(t, donor, 40)
		p, errPolicy := donor.Policy()
		wide, errWide := open(t, configure(t, line+" hidden=[9]")).Policy()
		before, errWeights := a.Weights()
		require.NoError(t, errors.Join(errPolicy, errWide, errWeights))
		assert.ErrorContains(t, a.LoadPolicy(wide), "does not fit the actor")
		require.NoError(t, a.LoadPolicy(p))

		now, errPolicy := a.Policy()
		after, errWeights := a.Weights()
		require.NoError(t, errors.Join(errPolicy, errWeights))
		assert.Equal(t, []any{p.Layers, p.Normalizer}, []any{now.Layers, now.Normalizer})
		for i, w := range after {
			assert.Equal(t, !strings.HasPrefix(w.Name, "actor"), bytes.Equal(w.Data, before[i].Data), w.Name)
		}
		assert.EqualValues(t, 80, trainFor(t, a, 40).Steps)
	}
}

func TestActKeepsAMemoryForEachRow(t *testing.T) {
	a := open(t, configure(t, tinyPPO+" env=Pendulum-v1 recurrent=gru sequence_length=5 head_gain=1"))
	act := func(starts ...bool) []float32 {
		actions, err := a.ActWith([]float32{1, 0, 1, 1, 0, 1}, agent.ActOptions{Starts: starts})
		require.NoError(t, err)
		return actions
	}
	first, second, third := act(), act(), act()
	assert.NotEqual(t, first[0], second[0])
	a.Reset()
	assert.Equal(t, [][]float32{first, second, {first[0], third[1]}}, [][]float32{act(), act(), act(true, false)})
	_, err := a.Act([]float32{1, 0})
	assert.ErrorContains(t, err, "2 numbers are not rows of the 3")
}

type failingLogger struct{ rows, closes int }

func (l *failingLogger) Log(int64, map[string]float64) error { l.rows++; return errors.New("no route") }
func (l *failingLogger) Close() error                        { l.closes++; return nil }

func TestALoggerThatFailsDoesNotEndTheRun(t *testing.T) {
	t.Setenv("FORAGE_PYTHON", "false")
	var said strings.Builder
	c, broken := configure(t, tinySAC+" log.every=10 log.wandb=offline"), &failingLogger{}
	c.Loggers, c.Progress, c.Out = []agent.Logger{broken}, &said, t.TempDir()
	a := open(t, c)
	assert.EqualValues(t, 40, trainFor(t, a, 40).Steps)
	require.NoError(t, a.Close())
	assert.Equal(t, failingLogger{1, 1}, *broken)
	assert.Contains(t, said.String(), "warning: no route; the run goes on")
	assert.Contains(t, said.String(), "Weights & Biases ended (exit status 1)")
}

func TestEachLogCanBeSwitchedOff(t *testing.T) {
	for _, on := range [][3]bool{{true, true, true}, {false, true, false}, {true, false, false}, {false, false, false}} {
		var said strings.Builder
		dir := t.TempDir()
		for _, steps := range []int{20, 40} {
			c := configure(t, fmt.Sprintf("%s steps=%d log.every=10 log.csv=%t log.tensorboard=%t log.console=%t", tinySAC, steps, on[0], on[1], on[2]))
			c.Out, c.Progress = dir, &said
			a := open(t, c)
			_, err := a.Train(t.Context())
			require.NoError(t, errors.Join(err, a.Close()))
		}
		found := func(pattern string) bool {
			names, _ := filepath.Glob(filepath.Join(dir, pattern))
			return len(names) > 0
		}
		assert.Equal(t, on, [3]bool{found("metrics.csv"), found("events.*"), strings.Contains(said.String(), "eval/return_mean")})
		assert.NotContains(t, said.String(), "warning")
		m, err := rundir.ReadMetrics(dir)
		require.NoError(t, err)
		steps, _ := m.Series("train/critic_loss")
		assert.Equal(t, on[0] || on[1], slices.Equal(steps, []int64{20, 30, 40}), steps)
	}
}

func TestDiscountedReturn(t *testing.T) {
	// Pushed ever left, the pole falls after n steps of reward 1, which are worth 2 - 2^(1-n) at a discount of a half.
	left := &policy.Policy{
		Observation: policy.ObservationSpace{Size: 4}, Action: policy.ActionSpace{Choices: 2}, Head: policy.Head{Output: policy.Argmax},
		Layers: []policy.Layer{{Kind: policy.Linear, In: 4, Out: 2, Weight: make([]float32, 8), Bias: []float32{1, 0}}},
	}
	env, err := registry.Make("CartPole-v1", nil)
	require.NoError(t, err)
	e, err := agent.Evaluate(t.Context(), left, env, agent.EvalOptions{Episodes: 1, Discount: 0.5})
	require.NoError(t, err)
	assert.Equal(t, 2-2/float64(int(1)<<int(e.LengthMean)), *e.DiscountedReturn)
}

type ownSettings []string

func (s ownSettings) Pairs() []string { return s }

func TestSettingsMayBeAProgramsOwn(t *testing.T) {
	parsed, err := agent.ParseSettings("hidden=[3,4]", "seed=1", "seed=2")
	require.NoError(t, err)
	c, err := agent.Configure(sac.Algorithm, ownSettings(parsed.Pairs()))
	require.NoError(t, err)
	assert.Equal(t, []any{[]int{3, 4}, int64(2)}, []any{c.Learner.(*sac.Config).Hidden, c.Seed})
}

func TestAnEnvironmentsOptionsMayBeAValue(t *testing.T) {
	c, options := configure(t, tinySAC), classic.DefaultPendulum()
	options.MaxEpisodeSteps = 7
	c.EnvOptions = options
	assert.Equal(t, 7, open(t, c).Task().MaxSteps)
}
