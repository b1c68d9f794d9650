package gym_test

import (
	"bufio"
	"fmt"
	"image/color"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/classic"
	"github.com/forage-rl/forage/envs/envtest"
	"github.com/forage-rl/forage/envs/gym"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/space"
)

// usePython makes tasks.py a module of the working folder, and returns a way to read what Python printed.
func usePython(t testing.TB) (printed func() string) {
	python := os.Getenv("FORAGE_TEST_PYTHON")
	if python == "" {
		testenv.Missing(t, "FORAGE_TEST_PYTHON is not set")
	}
	t.Setenv("FORAGE_PYTHON", python)
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	t.Chdir(filepath.Join(testenv.Root(), "envs/gym/testdata"))
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	stderr := os.Stderr
	os.Stderr = log
	t.Cleanup(func() { os.Stderr = stderr; assert.NoError(t, log.Close()) })
	return func() string {
		text, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		return string(text)
	}
}

func maker(t testing.TB, id string, args ...string) func() (envs.Env, error) {
	options, err := registry.Options(id)
	require.NoError(t, err)
	settings, err := config.ParseArgs(args)
	require.NoError(t, err)
	require.NoError(t, config.Bind(config.Section{Prefix: "env.", Struct: options}).Apply(settings))
	return func() (envs.Env, error) { return registry.Make(id, options) }
}

func vector(t testing.TB, newEnv func() (envs.Env, error), copies, workers int) *envs.Vector {
	v, err := envs.NewVector(newEnv, envs.VectorConfig{Copies: copies, Workers: workers, Seed: 1})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, v.Close()) })
	return v
}

// gone reports whether a process has ended. One that awaits its parent has.
func gone(pid float32) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", int(pid)))
	return err != nil || strings.Contains(string(stat), ") Z ")
}

func assertGone(t *testing.T, pids ...float32) {
	for _, pid := range pids {
		assert.Eventually(t, func() bool { return gone(pid) }, 30*time.Second, 10*time.Millisecond)
	}
}

// shortSeeds gives an environment the seeds that Python gets.
type shortSeeds struct{ envs.Env }

func (s shortSeeds) Reset(seed uint64, obs []float32) error { return s.Env.Reset(seed%(1<<31), obs) }

func TestAVectorInPythonPlaysLikeTheBuiltInOne(t *testing.T) {
	usePython(t)
	stacked := func(newEnv func() (envs.Env, error)) func() (envs.Env, error) {
		return func() (envs.Env, error) {
			env, err := newEnv()
			require.NoError(t, err)
			return envs.StackFrames(env, 2)
		}
	}
	theirs := vector(t, stacked(maker(t, "gym:CartPole-v1", "env.max_episode_steps=15")), 5, 2)
	ours := vector(t, stacked(func() (envs.Env, error) {
		env, err := classic.CartPole{MaxEpisodeSteps: 15}.New()
		return shortSeeds{env}, err
	}), 5, 1)
	assert.Equal(t, ours.Spec().Observation, theirs.Spec().Observation)

	rng, actions := rand.New(rand.NewPCG(1, 2)), make([]float32, 5)
	for n := range 100 {
		if n == 50 { // Python cannot restore an episode, so each copy goes on with its next.
			require.True(t, theirs.Spec().Unsaved)
			saved, err := theirs.SaveState()
			require.NoError(t, err)
			require.NoError(t, theirs.Restart(9))
			require.NoError(t, theirs.RestoreState(saved))
			for i := range actions {
				require.NoError(t, ours.Reset(i))
			}
		}
		for i := range actions {
			actions[i] = float32(rng.IntN(2))
		}
		want, err := ours.Step(actions)
		require.NoError(t, err)
		got, err := theirs.Step(actions)
		require.NoError(t, err)
		require.Equal(t, want.Outcomes, got.Outcomes)
		require.InDeltaSlice(t, want.Next, got.Next, 1e-6)
		require.InDeltaSlice(t, ours.Observations(), theirs.Observations(), 1e-6)
	}
	assert.Zero(t, testing.AllocsPerRun(50, func() { _, _ = theirs.Step(actions) }))
}

func TestTaxiKeepsTheContractWithItsMasks(t *testing.T) {
	usePython(t)
	first, err := maker(t, "gym:Taxi-v3")()
	require.NoError(t, err)
	defer first.Close()
	assert.True(t, first.Spec().Masked)
	assert.Equal(t, "Box(500) in [0, 1]", first.Spec().Observation.String())
	require.NoError(t, envtest.Check(first.(interface{ Sibling() (envs.Env, error) }).Sibling))
}

func TestAUsersEnvironment(t *testing.T) {
	printed := usePython(t)
	env, err := maker(t, "gym:tasks:Echo-v0", "env.gain=2.0", "env.map.size=[3,4]", "env.info_sums=cost", "env.info_finals=height")()
	require.NoError(t, err)
	assert.Equal(t, envs.Spec{
		ID: "gym:tasks:Echo-v0", Unsaved: true, Info: []envs.InfoKey{{Name: "cost", Summed: true}, {Name: "height"}},
		Observation: envs.Box([]float32{0, 0, 0, 0, -1, -1}, []float32{1, 1, 1, float32(math.Inf(1)), 9, 9}),
		ObservationParts: space.Fields{
			{Name: "arm.0", Size: 3, Type: "int64", Encoding: space.OneHot, Choices: []space.Choice{{N: 3, Start: 1}}},
			{Name: "arm.1", Size: 1}, {Name: "goal", Size: 2},
		},
		Action: envs.Symmetric(1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2),
		ActionParts: space.Fields{
			{Name: "grip", Size: 2, Type: "int64", Encoding: space.Scores, Choices: []space.Choice{{N: 2, Start: 5}}},
			{Name: "keys", Size: 5, Type: "int64", Encoding: space.Scores, Choices: []space.Choice{{N: 2}, {N: 3}}},
			{Name: "lamps", Size: 2, Type: "int8", Encoding: space.Signs}, {Name: "move", Size: 2},
		},
	}, env.Spec())

	rate, err := env.(envs.Rendered).StartRendering()
	require.NoError(t, err)
	assert.InDelta(t, 12, rate, 0)
	obs := make([]float32, 6)
	require.NoError(t, env.Reset(0, obs))
	for n, want := range []envs.Outcome{{Reward: 1.5}, {Reward: 1.5, Terminated: true, Success: true, HasSuccess: true}} {
		outcome, err := env.Step([]float32{0, 1, 1, 0, -1, 0, 1, 0.5, -0.5, 1.5, -2}, obs)
		require.NoError(t, err)
		assert.Equal(t, want, outcome)
		assert.Equal(t, []float32{0, 1, 0, float32(n + 1), 7, 8}, obs)
		assert.Equal(t, []float64{0.5, float64(n + 1)}, envs.DetailsOf(env).Info)
	}
	frame, err := env.(envs.Rendered).Render()
	require.NoError(t, err)
	assert.Equal(t, "(3,2)", frame.Bounds().Size().String())
	assert.Equal(t, color.RGBA{15, 16, 17, 255}, frame.At(2, 1))

	require.NoError(t, env.Close())
	require.ErrorContains(t, env.Reset(0, obs), "closed")
	assert.Contains(t, printed(), `{"gain": 2.0, "map": {"size": [3, 4]}}`)
	assert.Contains(t, printed(), `{'grip': 6, 'keys': [0, 2], 'lamps': [1, 0], 'move': [1.5, -2.0]}`)
	assert.True(t, strings.HasSuffix(printed(), "closed\n"), printed())
}

func TestAFaultInPythonIsAnErrorAndLeavesNoProcess(t *testing.T) {
	for fault, want := range map[string]struct{ err, printed string }{
		"raise":  {`ValueError: the arm is stuck \(.*tasks.py:\d+\)$`, "Traceback"},
		"exit":   {`ended without an answer \(exit status 1\)`, "no licence"},
		"crash":  {`ended without an answer \(signal: segmentation fault`, "tasks.py"},
		"nan":    {"bad observation: value 0 is NaN", ""},
		"reward": {"the reward is NaN", ""},
		"short":  {`an observation has the shape \(1,\), but observation_space declares \(2,\)`, ""},
	} {
		t.Run(fault, func(t *testing.T) {
			printed := usePython(t)
			v := vector(t, maker(t, "gym:tasks:Faulty-v0", "env.fault="+fault), 2, 1)
			pids := v.Observations()
			assert.InDelta(t, pids[0], pids[2], 0, "the copies share a process")
			_, err := v.Step([]float32{0, 1})
			require.Error(t, err)
			assert.Regexp(t, "gym:tasks:Faulty-v0: .*"+want.err, err.Error())
			assert.Contains(t, printed(), want.printed)
			_, err = v.SaveState()
			require.NoError(t, err, "the run can still be saved")
			require.NoError(t, v.Close())
			assertGone(t, pids...)
		})
	}
}

func TestMistakesInMakingAreNamed(t *testing.T) {
	printed := usePython(t)
	for want, args := range map[string][]string{
		"Did you mean: `CartPole`?":             {"gym:Cartpole-v1"},
		"No module named 'task'":                {"gym:task:Echo-v0"},
		"unexpected keyword argument 'gravity'": {"gym:Pendulum-v1", "env.gravity=3"},
		"needs an id":                           {"gym:"},
		"a.b cannot be set inside it":           {"gym:Pendulum-v1", "env.a=1", "env.a.b=2"},
	} {
		_, err := maker(t, args[0], args[1:]...)()
		assert.ErrorContains(t, err, want)
	}
	assert.Empty(t, printed())
	t.Setenv("FORAGE_PYTHON", "no-such-python")
	_, err := gym.Options{ID: "Taxi-v3"}.New()
	require.ErrorContains(t, err, "FORAGE_PYTHON must name a Python program")
}

func TestPythonOutlivesTheSignalsThatStopARun(t *testing.T) {
	usePython(t)
	v := vector(t, maker(t, "gym:tasks:Faulty-v0"), 1, 1)
	pid := int(v.Observations()[0])
	group, err := syscall.Getpgid(pid)
	require.NoError(t, err)
	assert.NotEqual(t, syscall.Getpgrp(), group, "a terminal's Ctrl-C goes to our group")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1} {
		require.NoError(t, syscall.Kill(pid, signal))
		_, err := v.Step([]float32{0})
		require.NoError(t, err, signal)
	}
}

func TestAHungPythonEndsWhenItsParentIsKilled(t *testing.T) {
	if os.Getenv("FORAGE_TEST_HANG") != "" {
		v := vector(t, maker(t, "gym:tasks:Faulty-v0", "env.fault=hang"), 1, 1)
		fmt.Println(int(v.Observations()[0]), int(v.Observations()[1]))
		_, err := v.Step([]float32{1})
		t.Fatal(err)
	}
	usePython(t)
	self, err := os.Executable()
	require.NoError(t, err)
	parent := exec.Command(self, "-test.run="+t.Name())
	parent.Env = append(os.Environ(), "FORAGE_TEST_HANG=1")
	out, err := parent.StdoutPipe()
	require.NoError(t, err)
	parent.Stderr = parent.Stdout
	require.NoError(t, parent.Start())
	var python, helper float32
	var word string
	_, err = fmt.Fscan(bufio.NewReader(out), &python, &helper, &word)
	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	require.NoError(t, err)
	require.Equal(t, "hanging", word)
	assertGone(t, python, helper)
}

// BenchmarkVector shows what stepping many copies with one message saves.
func BenchmarkVector(b *testing.B) {
	usePython(b)
	for _, copies := range []int{1, 16} {
		v, actions := vector(b, maker(b, "gym:CartPole-v1"), copies, 1), make([]float32, copies)
		b.Run(fmt.Sprint(copies), func(b *testing.B) {
			for b.Loop() {
				_, err := v.Step(actions)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.N*copies)/b.Elapsed().Seconds(), "steps/s")
		})
	}
}

// This needs a Python with gymnasium, so its output is not checked.
func Example() {
	options := gym.Options{ID: "FrozenLake-v1", Arguments: map[string]any{"is_slippery": false}}
	vector, err := envs.NewVector(options.New, envs.VectorConfig{Copies: 8, Workers: 1})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer vector.Close()
	fmt.Println(vector.Spec().Observation, vector.Spec().Action)
	// Output: Box(16) in [0, 1] Discrete(4)
}
