package agent_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/internal/play"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
)

// quiz lasts one step. It shows a random number under each of its names, and pays for the answer.
type quiz struct {
	spec  envs.Spec
	shown []float32
	pay   func(target float32, action []float32) float64
}

func named(names string) (fields space.Fields) {
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, space.Field{Name: name, Size: 1})
	}
	return fields
}

// newQuiz asks for "push" to be the observation "target", and for "pull" to be 0.5.
func newQuiz(observes, acts string) *quiz {
	box := func(fields space.Fields) envs.Space {
		return envs.Box(slices.Repeat([]float32{-1}, len(fields)), slices.Repeat([]float32{1}, len(fields)))
	}
	seen, done := named(observes), named(acts)
	push := slices.Index(done.Names(), "push")
	return &quiz{
		spec: envs.Spec{ID: "Quiz", Observation: box(seen), Action: box(done), ObservationParts: seen, ActionParts: done, MaxSteps: 1},
		pay: func(target float32, action []float32) float64 {
			return -math.Abs(float64(action[push]-target)) - math.Abs(float64(action[1-push])-0.5)
		},
	}
}

func (q *quiz) make() (envs.Env, error)    { return new(*q), nil }
func (q *quiz) Spec() envs.Spec            { return q.spec }
func (q *quiz) SaveState() ([]byte, error) { return nil, nil }
func (q *quiz) RestoreState([]byte) error  { return nil }
func (q *quiz) Close() error               { return nil }

func (q *quiz) Reset(seed uint64, obs []float32) error {
	q.spec.Observation.Sample(rand.New(rand.NewPCG(seed, 0)), obs)
	q.shown = slices.Clone(obs)
	return nil
}

func (q *quiz) Step(action, _ []float32) (envs.Outcome, error) {
	target := q.shown[max(0, slices.Index(q.spec.ObservationParts.Names(), "target"))]
	return envs.Outcome{Reward: q.pay(target, action), Terminated: true}, q.spec.CheckAction(action)
}

// answers writes a log of perfect answers with those columns. A level is 20 below a target of 0, and 35 above.
func answers(t *testing.T, columns string) string {
	rng, names := rand.New(rand.NewPCG(1, 2)), strings.Fields(columns)
	text := strings.Join(names, ",") + ",terminal\n"
	for range 400 {
		target := 2*rng.Float64() - 1
		row := map[string]float64{
			"obs_target": target, "obs_noise": 2*rng.Float64() - 1, "action_push": 0.98*target + 0.02*rng.NormFloat64()/3,
			"action_pull": 0.5 + 0.01*rng.Float64(), "action_level": 27.5 + math.Copysign(7.5, target),
		}
		for _, name := range names {
			text += fmt.Sprint(row[name], ",")
		}
		text += "1\n"
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

const (
	cloneQuickly = "bc hidden=[16] learning_rate=0.01 batch_size=64 eval.episodes=50 data="
	inLogOrder   = "obs_target obs_noise action_push action_pull"
	inOtherOrder = "obs_noise obs_target action_pull action_push"
	nearlyRight  = -0.15 // a swap of either pair costs more than 0.6
)

func policyOf(t *testing.T, a *agent.Agent) *policy.Policy {
	t.Helper()
	p, err := a.Policy()
	require.NoError(t, err)
	return p
}

func returnOf(t *testing.T, p *policy.Policy, q *quiz, byOrder bool) float64 {
	t.Helper()
	e, err := agent.Evaluate(t.Context(), p, q, agent.EvalOptions{Episodes: 50, ByOrder: byOrder})
	require.NoError(t, err)
	return e.ReturnMean
}

func TestDataTasksAndPoliciesMeetByName(t *testing.T) {
	same, swapped := newQuiz("target noise", "push pull"), newQuiz("noise target", "pull push")
	c := configure(t, cloneQuickly+answers(t, inLogOrder)+" validation.data="+answers(t, inOtherOrder))
	c.NewEnv = swapped.make
	a := open(t, c)
	result := trainFor(t, a, 400)
	assert.Greater(t, result.Figures["return_mean"], nearlyRight)
	assert.Less(t, result.Figures["validation/action_error"], 0.05)
	assert.NotZero(t, result.Figures["validation/action_error"])

	p := policyOf(t, a)
	assert.Greater(t, returnOf(t, p, same, false), nearlyRight)
	assert.Greater(t, returnOf(t, p, swapped, false), nearlyRight)
	assert.Greater(t, returnOf(t, p, newQuiz("more noise target", "pull push"), false), nearlyRight)

	t.Run("other names are refused unless taken in order", func(t *testing.T) {
		renamed := newQuiz("aim din", "push pull")
		assert.ErrorContains(t, play.Fits(p, renamed.spec), `has "obs_target", but Quiz has only "aim", "din"`)
		assert.Greater(t, returnOf(t, p, renamed, true), nearlyRight)

		c := configure(t, cloneQuickly+answers(t, inLogOrder))
		c.NewEnv = renamed.make
		_, err := agent.New(c)
		assert.ErrorContains(t, err, "data.match=order")
		c.DataOptions.Match = "order"
		assert.Greater(t, trainFor(t, open(t, c), 400).Figures["return_mean"], nearlyRight)
	})
	t.Run("a run starts from a policy in another order", func(t *testing.T) {
		for _, line := range []string{cloneQuickly + answers(t, inOtherOrder), "td3 learning_starts=0 buffer_size=100 batch_size=8 freeze_actor=99 eval.episodes=50"} {
			c := configure(t, line)
			c.NewEnv, c.InitPolicy = swapped.make, p
			assert.Greater(t, trainFor(t, open(t, c), 20).Figures["return_mean"], nearlyRight, line)
		}
	})
	t.Run("a recording is in the task's order", func(t *testing.T) {
		d, err := agent.Record(t.Context(), swapped, agent.RecordOptions{Policy: p, Steps: 1})
		require.NoError(t, err)
		assert.Equal(t, []string{"noise", "target"}, d.ObservationParts.Names())
		assert.InDeltaSlice(t, []float32{0.5, d.Observations[1]}, d.Actions, 0.15)
	})
	t.Run("an agent moves to a task in another order, but takes no weights in one", func(t *testing.T) {
		require.NoError(t, a.SetEnv(same.make, 0))
		assert.Greater(t, trainFor(t, a, 1).Figures["return_mean"], nearlyRight)

		saved := filepath.Join(t.TempDir(), "agent")
		require.NoError(t, a.Save(saved))
		other := open(t, configure(t, cloneQuickly+answers(t, inOtherOrder)))
		assert.ErrorContains(t, other.Load(saved), "another order")
		assert.ErrorContains(t, other.LoadPolicy(p), "another order")
	})
}

func TestSetPointsAreAChoiceAmongThoseLogged(t *testing.T) {
	c := configure(t, cloneQuickly+answers(t, "obs_target action_level"))
	a := open(t, c)
	trainFor(t, a, 200)
	assert.Equal(t, 2, policyOf(t, a).Action.Choices)
	actions, err := a.Act([]float32{-0.5, 0.5})
	require.NoError(t, err)
	assert.Equal(t, []float32{20, 35}, actions)

	// The choices are part of a checkpoint.
	c = configure(t, cloneQuickly+answers(t, "obs_target action_level"))
	c.Out = t.TempDir()
	for c.Steps = 2; c.Steps <= 4; c.Steps += 2 {
		continued, err := agent.New(c)
		require.NoError(t, err)
		_, err = continued.Train(t.Context())
		require.NoError(t, errors.Join(err, continued.Close()))
	}

	// This task takes the index of one of the levels 20 to 39.
	levels := newQuiz("target", "level")
	levels.spec.Action = envs.Discrete(20)
	levels.spec.ActionParts = space.Fields{{Size: 1, Encoding: space.Index, Choices: []space.Choice{{N: 20, Start: 20}}}}
	levels.pay = func(target float32, action []float32) float64 {
		return -math.Abs(float64(action[0]) - 7.5 - math.Copysign(7.5, float64(target)))
	}
	assert.Greater(t, returnOf(t, policyOf(t, a), levels, false), -1.0)
	levels.spec.ActionParts[0].Choices[0].Start = 21
	assert.ErrorContains(t, play.Fits(policyOf(t, a), levels.spec), "20 is not one of the choices 21 to 40")
}

func TestATransposedObservationIsRefused(t *testing.T) {
	grid := func(shape ...int) *quiz {
		q := newQuiz("a b c d e f", "push pull")
		q.spec.ObservationParts = space.Fields{{Size: 6, Shape: shape}}
		return q
	}
	c := configure(t, tinySAC)
	c.Env, c.EnvOptions, c.NewEnv = "", nil, grid(2, 3).make
	p := policyOf(t, open(t, c))
	assert.NoError(t, play.Fits(p, grid(2, 3).spec))
	assert.ErrorContains(t, play.Fits(p, grid(3, 2).spec), "transpose")
}

// restricted is a quiz with two choices among three options, of which it allows only the first and the last.
type restricted struct{ *quiz }

func (restricted) Details() envs.Details {
	return envs.Details{ScoreMask: []bool{true, false, false, false, false, true}}
}

func TestMasksReachSeveralChoices(t *testing.T) {
	q := newQuiz("target", "a b c d e f")
	q.spec.MaskedScores, q.spec.ActionParts = true, space.Fields{{Size: 6, Encoding: space.Scores, Choices: []space.Choice{{N: 3}, {N: 3}}}}
	q.pay = func(_ float32, action []float32) float64 {
		chosen := make([]float32, 2)
		q.spec.ActionParts.Decode(chosen, action)
		return float64(10*chosen[0] + chosen[1])
	}
	c := configure(t, tinySAC+" eval.noise=1 eval.episodes=20")
	c.Env, c.EnvOptions, c.NewEnv = "", nil, func() (envs.Env, error) { return restricted{new(*q)}, nil }
	a := open(t, c)
	assert.Equal(t, 2.0, trainFor(t, a, 20).Figures["return_mean"])
	assert.True(t, policyOf(t, a).Masked)

	random, err := agent.Record(t.Context(), restricted{q}, agent.RecordOptions{Steps: 20})
	require.NoError(t, err)
	assert.Equal(t, slices.Repeat([]float32{2}, 20), random.Rewards)
}
