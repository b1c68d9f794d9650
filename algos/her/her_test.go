package her

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

const tiny = "env=Goal/World2D env.max_episode_steps=5 hidden=[8] batch_size=20 updates=2 episodes=2 learning_starts=10 eval.episodes=1 threads=1 " +
	"fgi.length=3 umpo.branches=10 model.hidden=[8] model.batch_size=8 model.max_epochs=1 model.every=2 hgg.pool=4 "

func configure(algorithm agent.Algorithm, line string) (*agent.Config, error) {
	settings, err := agent.ParseSettings(strings.Fields(line)...)
	if err != nil {
		return nil, err
	}
	return agent.Configure(algorithm, settings)
}

func trained(t *testing.T, line, out string, inspect func(s *torch.Scope, l *learner)) agent.Result {
	t.Helper()
	c, err := configure(MapGo, tiny+line)
	require.NoError(t, err)
	c.Out = out
	a, err := agent.New(c)
	require.NoError(t, err)
	defer a.Close()
	result, err := a.Train(t.Context())
	require.NoError(t, err)
	if inspect != nil {
		require.NoError(t, a.Do(func(s *torch.Scope, l agent.Learner, _ *agent.Setup) { inspect(s, l.(*learner)) }))
	}
	return result
}

func TestTheTargetKeepsToPossibleReturns(t *testing.T) {
	require.NoError(t, torch.Run(func(s *torch.Scope) {
		assert.InDeltaSlice(t, []float32{-50, -1, -10.8}, target(s.Full(-1, 3), s.Floats([]float32{-80, 3, -10}), 0.98).Floats(), 1e-5)
	}))
}

func TestTheNormalizer(t *testing.T) {
	trained(t, "steps=0", "", func(s *torch.Scope, l *learner) {
		probe := s.Floats([]float32{10, 7.02, 2, 0}, 1, 4)
		assert.Equal(t, []float32{5, 5, 2, 0}, l.normalizer.Apply(probe).Floats())
		l.normalizer.Absorb(s.Floats([]float32{1, 7, 1, 0, 3, 7, 3, 0}, 2, 4), s.Full(1, 2))
		assert.InDeltaSlice(t, []float32{5, 2, 0, 0}, l.normalizer.Apply(probe).Floats(), 1e-4)
	})
}

func TestEverySwitchCountsAndResumesExactly(t *testing.T) {
	testenv.Slow(t)
	var hashes []string
	for i := range 8 {
		line := fmt.Sprintf("hgg=%v fgi=%v umpo=%v num_envs=%d ", i&1 > 0, i&2 > 0, i&4 > 0, 2)
		whole, out := trained(t, line+"steps=60", "", nil).WeightsSHA256, filepath.Join(t.TempDir(), "run")
		trained(t, line+"steps=24", out, nil)
		assert.Equal(t, whole, trained(t, line+"steps=60", out, nil).WeightsSHA256, line)
		assert.NotContains(t, hashes, whole, line)
		hashes = append(hashes, whole)
	}
}

func TestImaginingChangesNothingReal(t *testing.T) {
	result := trained(t, "epochs=2 cycles=2", "", func(s *torch.Scope, l *learner) {
		moments, branches := nn.Save(s, l.normalizer), l.imagined.Len()
		assert.Equal(t, 70*3, branches, "a generation for each episode from the end of the warm-up")
		l.counts.Branched--
		_, err := l.prepare(0)
		require.NoError(t, err)
		assert.Equal(t, []int{branches + 10*3, 8, 40}, []int{l.imagined.Len(), l.real.Episodes(), l.real.Len()})
		assert.Equal(t, moments, nn.Save(s, l.normalizer))
	})
	assert.Equal(t, []float64{40, 2, 2}, []float64{float64(result.Steps), result.Figures["epoch"], result.Figures["cycle"]})
}

// The gripper's fingers all but stand still, so an error of a centimetre there is an input of a hundred deviations.
func TestImaginedStepsHaveTheSizeOfRealOnes(t *testing.T) {
	trained(t, "env=Goal/FetchReach env.max_episode_steps=50 learning_starts=100 steps=110 umpo.branches=200 model.hidden=[32,32]", "", func(s *torch.Scope, l *learner) {
		spread := func(x torch.Tensor) torch.Tensor { return x.Sub(x.Mean(0)).Square().Mean(0).Sqrt() }
		logged, imagined := l.real.Rows(l.realRows(s, 500)), l.imagined.Sample(l.goalDraws, 500)
		limits := spread(l.withoutGoal(logged.Obs)).Floats()
		for i, step := range spread(l.withoutGoal(imagined.NextObs.Sub(imagined.Obs))).Floats() {
			assert.Less(t, step, 2*limits[i]+1e-5, "value %d", i)
		}
	})
}

func TestHGGExploresTowardPlacesThatWereReached(t *testing.T) {
	trained(t, "hgg=true steps=40 fgi=false umpo=false", "", func(s *torch.Scope, l *learner) {
		var reached [][]float32
		for i := range l.real.Episodes() {
			first, length := l.real.Episode(i)
			b := l.real.Rows(s.Arange(length).Add(s.Int(first)))
			if goal := l.desired(b.Obs).Floats()[:2]; i < 2 {
				assert.Greater(t, goal[0], float32(17), "the first cycle has the task's goals")
			} else {
				assert.Contains(t, reached, goal)
			}
			reached = slices.AppendSeq(reached, slices.Chunk(l.achieved(torch.Cat(0, b.Obs, b.NextObs)).Floats(), 2))
		}
	})
}

func TestTasksThatDoNotSuitAreRefused(t *testing.T) {
	for line, message := range map[string]string{
		"env=Pendulum-v1":                  "needs a task with goals",
		"env=Goal/World2D frame_stack=2":   "frame_stack",
		"env=Goal/World2D fgi.length=101":  "fgi.length is 101, more than the 100 steps",
		tiny + "umpo.length=6":             "umpo.length is 6, more than the 5 steps",
		"env=Goal/World2D energy=true":     "an object's place",
		"env=Goal/World2D preset=publishd": `did you mean "published"`,
	} {
		c, err := configure(MapGo, line)
		if err == nil {
			_, err = c.Check(nil)
		}
		assert.ErrorContains(t, err, message)
	}
	c, err := configure(MapGo, "env=Goal/FetchPush preset=published")
	require.NoError(t, err)
	assert.Equal(t, []int64{750_000, 2500}, []int64{c.Steps, c.Eval.Every})
}

func TestGymnasiumsGoalTasksWork(t *testing.T) {
	testenv.Python(t, "-c", "import gymnasium_robotics")
	t.Setenv("FORAGE_PYTHON", os.Getenv("FORAGE_TEST_PYTHON"))
	trained(t, "env=gym:gymnasium_robotics:FetchReach-v4 steps=30 hgg=false", "", func(_ *torch.Scope, l *learner) {
		assert.Equal(t, []int{0, 3, 3}, []int{l.task.Achieved, l.task.Desired, l.task.Size})
		assert.InDelta(t, 0.05, l.task.Threshold, 1e-6)
		assert.Positive(t, l.imagined.Len())
	})
	_, err := agent.Make(Algorithm, "env=gym:gymnasium_robotics:FetchReachDense-v4")
	assert.ErrorContains(t, err, "sparse compute_reward")
}
