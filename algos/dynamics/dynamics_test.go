package dynamics

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/actor"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/envs/pointmass"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// walk is a log of x' = x + 0.1 + a/100 with the reward 2x, from x near 0 until x passes 1. It stores no successors.
func walk(t *testing.T, changes ...func(*data.Columns)) *data.Dataset {
	t.Helper()
	rng, c := rand.New(rand.NewPCG(1, 1)), data.Columns{ObservationSize: 1, ActionSize: 1, ActionLow: []float32{-1}, ActionHigh: []float32{1}}
	for range 200 {
		for x := rng.Float32() / 10; x < 1; {
			a := 2*rng.Float32() - 1
			c.Observations, c.Actions, c.Rewards = append(c.Observations, x), append(c.Actions, a), append(c.Rewards, 2*x)
			x += 0.1 + a/100
			c.Terminated = append(c.Terminated, x >= 1)
		}
	}
	for _, change := range changes {
		change(&c)
	}
	d, err := data.New(c)
	require.NoError(t, err)
	return d
}

// idler has a world and a policy, and learns nothing.
type idler struct {
	*World
	policy    *actor.Actor
	preparing func(*World)
}

func (idler) Update(int64)         {}
func (l idler) Actor() agent.Actor { return l.policy }
func (l idler) State() agent.State {
	state := l.AddState(agent.State{Networks: nn.Group{"actor": l.policy}, Rest: nn.Group{}})
	state.Hooks[0].Prepare = func(number int64) (bool, error) {
		l.preparing(l.World)
		return l.prepare(number)
	}
	return state
}

type idlerConfig struct {
	world     Config
	preparing func(*World) // is called before each piece of the world's work
}

func (c *idlerConfig) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	policy, err := actor.New(s, run, actor.Config{Hidden: []int{4}, Head: actor.Squashed(-5, 2), Rate: 1e-3})
	if err != nil {
		return nil, err
	}
	w, err := NewWorld(s, run, c.world, policy)
	return idler{w, policy, c.preparing}, err
}

func idle(t *testing.T, adjust func(*agent.Config, *Config)) (*agent.Agent, error) {
	t.Helper()
	own := &idlerConfig{Config{Model: DefaultModel(), Ending: EndingConfig{Ending: "auto"}, Rollouts: Rollouts{Every: 100, Count: 500, Length: 20, Keep: 1}}, func(*World) {}}
	m := &own.world.Model
	m.Members, m.Elites, m.Hidden, m.BatchSize, m.LearningRate, m.MaxEpochs = 4, 2, []int{24, 24}, 64, 1e-2, 2
	c := agent.NewConfig(agent.Algorithm{Name: "idle", Continuous: true, Defaults: func(*agent.Config) agent.LearnerConfig { return own }})
	c.Dataset, c.Steps, c.Threads, c.NormalizeObservations = walk(t), 1, 1, false
	c.Reward.Normalize = false
	adjust(c, &own.world)
	a, err := agent.New(c)
	if err == nil {
		t.Cleanup(func() { assert.NoError(t, a.Close()) })
	}
	return a, err
}

func fitted(t *testing.T, adjust func(*agent.Config, *Config)) *agent.Agent {
	t.Helper()
	a, err := idle(t, adjust)
	require.NoError(t, err)
	_, err = a.Train(t.Context())
	require.NoError(t, err)
	return a
}

func inspect(t *testing.T, a *agent.Agent, f func(s *torch.Scope, w *World)) {
	t.Helper()
	require.NoError(t, a.Do(func(s *torch.Scope, l agent.Learner, _ *agent.Setup) { f(s, l.(idler).World) }))
}

func model(t *testing.T, a *agent.Agent) (tensors []tensorfile.Tensor) {
	t.Helper()
	inspect(t, a, func(s *torch.Scope, w *World) { tensors = nn.Save(s, w.Model.fitted()) })
	return tensors
}

// The mass's motion is linear and soon learned, and its reward is a sharp peak. Rewards have a variance
// of 1 and are one of five values, so a model that learns nothing of them has an error of 0.2.
func TestAnEasyMotionDoesNotCrowdOutTheReward(t *testing.T) {
	env, err := pointmass.Default().New()
	require.NoError(t, err)
	d, err := agent.Record(t.Context(), env, agent.RecordOptions{Steps: 10_000})
	require.NoError(t, err)
	a := fitted(t, func(run *agent.Config, c *Config) {
		run.Dataset, run.NormalizeObservations, run.Reward.Normalize = d, true, true
		c.Model.Members, c.Model.LearningRate, c.Model.MaxEpochs = 2, 3e-3, 15
	})
	inspect(t, a, func(_ *torch.Scope, w *World) { assert.Less(t, w.Model.holdoutError(), 0.02) })
}

// MOPO's penalty is the predicted deviation, so that must follow the input however long the fit is.
func TestThePredictedDeviationFollowsTheNoise(t *testing.T) {
	const quiet, noisy = 0.005, 0.05
	a := fitted(t, func(run *agent.Config, c *Config) {
		run.Dataset = walk(t, func(c *data.Columns) {
			rng := rand.New(rand.NewPCG(2, 2))
			for i, x := range c.Observations {
				deviation := quiet
				if x > 0.7 {
					deviation = noisy
				}
				c.Rewards[i] = float32(deviation * rng.NormFloat64())
			}
		})
		c.Ending.Ending, c.Model.Tolerance, c.Model.MaxEpochs, c.Model.Patience = "never", 0, 60, 60
	})
	inspect(t, a, func(s *torch.Scope, w *World) {
		p := w.Model.Predict(s.Floats([]float32{0.3, 0.85}, 2, 1), s.Zeros(2, 1))
		deviations := p.Std().Select(-1, 1).Mean(0).Floats()
		assert.InEpsilon(t, noisy, deviations[1], 0.3)
		assert.Less(t, deviations[0], deviations[1]/3)
	})
}

func TestAFitStopsOnceEveryValueIsExplained(t *testing.T) {
	const limit, tolerance = 12, 0.2
	fit := func(tolerance float64, change func(c *data.Columns)) (epochs int64, unexplained []float32) {
		a := fitted(t, func(run *agent.Config, c *Config) {
			run.Dataset = walk(t, change)
			c.Ending.Ending, c.Model.Tolerance, c.Model.MaxEpochs, c.Model.Patience = "never", tolerance, limit, limit
		})
		inspect(t, a, func(s *torch.Scope, w *World) {
			_, unexplained = w.Model.heldOutErrors(s, newHoldout(int64(w.run.Buffer().Len()), w.cfg.Model.Holdout))
			epochs = w.Model.progress.Epoch
		})
		return epochs, unexplained
	}
	epochs, unexplained := fit(tolerance, func(*data.Columns) {})
	assert.Less(t, epochs, int64(limit))
	assert.Less(t, slices.Min(unexplained), float32(tolerance))

	epochs, _ = fit(0, func(*data.Columns) {})
	assert.EqualValues(t, limit, epochs, "with no tolerance")

	// Rewards of pure noise are small beside the rest, and yet all their variance is unexplained.
	epochs, unexplained = fit(tolerance, func(c *data.Columns) {
		rng := rand.New(rand.NewPCG(2, 2))
		for i := range c.Rewards {
			c.Rewards[i] = rng.Float32() / 100
		}
	})
	assert.EqualValues(t, limit, epochs, "with rewards that cannot be learned")
	assert.Greater(t, slices.Min(unexplained), float32(0.9))
}

func TestUpdatesMatchPyTorch(t *testing.T) {
	a, err := idle(t, func(_ *agent.Config, c *Config) { c.Model.WeightDecay = 0.5 })
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "start.safetensors")
	var b nn.StateDict
	inspect(t, a, func(s *torch.Scope, w *World) {
		m := w.Model
		m.begin(s)
		rows := m.run.Buffer().Sample(s.Generator(1), m.rows.Len())
		b = nn.StateDict{"obs": rows.Obs, "action": rows.Action, "reward": rows.Reward, "next": rows.NextObs, "terminated": rows.Terminated}
		file, err := os.Create(path)
		require.NoError(t, err)
		defer file.Close()
		require.NoError(t, tensorfile.WriteSafetensors(file, nn.Save(s, nn.Group{"": m.fitted(), "batch": b}), nil))
		for range 3 {
			m.learn(rows)
		}
	})
	var want map[string][]float64
	require.NoError(t, json.Unmarshal(testenv.Python(t, "testdata/reference.py", path), &want))
	require.Len(t, want, 8)
	for _, got := range model(t, a) {
		if values, trained := want[got.Name]; trained {
			assert.InDeltaSlice(t, values, got.Float64(), 1e-4, got.Name)
			delete(want, got.Name)
		}
	}
	assert.Empty(t, want)
}

func TestTerminalRowsTeachTerminationAndNotDynamics(t *testing.T) {
	inspect(t, fitted(t, func(_ *agent.Config, c *Config) { c.Model.MaxEpochs = 30 }), func(s *torch.Scope, w *World) {
		xs := []float32{0.2, 0.6, 0.96}
		p := w.Model.Predict(s.Floats(xs, 3, 1), s.Zeros(3, 1))
		means, ends := p.Mean.Rows(w.Model.elites).Mean(0).Floats(), p.EndLogit.Rows(w.Model.elites).Sigmoid().Mean(0).Floats()
		for i, x := range xs {
			// The stand-in successor of a terminal row is no step of 0.1.
			assert.InDeltaSlice(t, []float32{0.1, 2 * x}, means[2*i:][:2], 0.03)
		}
		assert.InDeltaSlice(t, []float32{0, 0, 1}, ends, 0.1)
	})
}

func TestMembersEndAtTheirBestAndOnlyElitesImagine(t *testing.T) {
	inspect(t, fitted(t, func(_ *agent.Config, c *Config) { c.Model.MaxEpochs, c.Model.Patience = 0, 2 }), func(s *torch.Scope, w *World) {
		m := w.Model
		assert.EqualValues(t, 2, m.progress.Stale)
		errors, _ := m.heldOutErrors(s, newHoldout(int64(m.run.Buffer().Len()), m.cfg.Holdout))
		for member, now := range errors {
			assert.InEpsilon(t, m.errors[member], now, 1e-5)
		}

		// Member i predicts the reward i, for certain.
		p := Prediction{Mean: s.Arange(4).To(torch.Float32).Reshape(4, 1, 1).Expand(4, 200, 2), LogVar: s.Full(-2000, 4, 200, 2), EndLogit: s.Zeros(4, 200)}
		_, reward, _ := m.Sample(p, s.Zeros(200, 1), s.Generator(1))
		drawn := slices.Compact(slices.Sorted(slices.Values(reward.Floats())))
		require.Len(t, drawn, 2)
		for _, member := range drawn {
			assert.LessOrEqual(t, m.errors[int(member)], slices.Sorted(slices.Values(m.errors))[1])
		}
	})
}

func TestARolloutAddsNothingAfterItEnds(t *testing.T) {
	a := fitted(t, func(run *agent.Config, c *Config) {
		run.NormalizeObservations, c.Model.MaxEpochs = true, 10
		c.Ending.Alive = [][]*float64{{new(0.0), nil, new(0.5)}}
		c.Penalty = func(p Prediction) torch.Tensor { return p.Mean.Scope().Full(100, p.Mean.Shape()[1]) }
	})
	inspect(t, a, func(s *torch.Scope, w *World) {
		state, n := w.imagined.State(), w.run.Transform.Observations
		next, rewards, terminated, ended := state["next_obs"].Floats(), state["reward"].Floats(), state["terminated"].Floats(), 0
		for row := range int(state["added"].Item()) {
			assert.Equal(t, next[row]*n.Scale[0]+n.Shift[0] >= 0.5, terminated[row] == 1)
			assert.InDelta(t, -99, rewards[row], 2)
			ended += int(terminated[row])
		}
		assert.Equal(t, 500, ended)
	})
}

func TestAModelIsFittedOnceAndReused(t *testing.T) {
	cache, first := t.TempDir(), filepath.Join(t.TempDir(), "run")
	want := model(t, fitted(t, func(run *agent.Config, c *Config) { run.Out, c.Reuse.Cache = first, cache }))
	for _, reuse := range []Reuse{{Cache: cache}, {From: first}} {
		a := fitted(t, func(run *agent.Config, c *Config) { run.Seed, c.Reuse = 5, reuse })
		assert.Equal(t, want, model(t, a))
		inspect(t, a, func(_ *torch.Scope, w *World) { assert.Zero(t, w.Model.progress.Epoch) })
	}

	for name, change := range map[string]func(*agent.Config){
		"observations": func(run *agent.Config) { run.NormalizeObservations = true },
		"actions":      func(run *agent.Config) { run.Action.High = []float32{2} },
		"rewards":      func(run *agent.Config) { run.Reward.Scale = 2 },
	} {
		_, err := idle(t, func(run *agent.Config, c *Config) { change(run); c.Reuse.From = first })
		assert.ErrorContains(t, err, "other units", name)
		assert.NotEqual(t, want, model(t, fitted(t, func(run *agent.Config, c *Config) { change(run); c.Reuse.Cache = cache })), name)
	}
}

func TestAFitThatIsStoppedGoesOnBitForBit(t *testing.T) {
	out := filepath.Join(t.TempDir(), "run")
	adjust := func(run *agent.Config, c *Config) { run.Out, c.Model.MaxEpochs = out, 4 }
	ctx, stop := context.WithCancel(t.Context())
	a, err := idle(t, func(run *agent.Config, c *Config) {
		adjust(run, c)
		run.Learner.(*idlerConfig).preparing = func(w *World) {
			if w.Model.progress.Epoch == 1 {
				stop()
			}
		}
	})
	require.NoError(t, err)
	_, err = a.Train(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, a.Close())
	assert.Equal(t, model(t, fitted(t, func(_ *agent.Config, c *Config) { c.Model.MaxEpochs = 4 })), model(t, fitted(t, adjust)))
}

func TestARowThatWasTrainedOnIsNeverHeldOutLater(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, most := rapid.Int64Range(5, 2000).Draw(t, "rows"), rapid.IntRange(1, 100).Draw(t, "most")
		early, late := newHoldout(rows, most), newHoldout(rows+rapid.Int64Range(0, 5000).Draw(t, "more"), most)
		require.LessOrEqual(t, float64(len(early.rows())), math.Min(float64(most), float64(rows)/5))
		for _, row := range late.rows() {
			require.True(t, row >= rows/5*5 || early.has(row))
		}
	})
}

func TestTheFirstBoundsOfTheLogVariance(t *testing.T) {
	a, err := idle(t, func(*agent.Config, *Config) {})
	require.NoError(t, err)
	inspect(t, a, func(s *torch.Scope, w *World) {
		last := w.Model.net.Layers()[2]
		last.Weight.Fill(0)
		for raw, want := range map[float64]float64{0: -0.474, -100: -10, 100: 0.50003} {
			last.Bias.Fill(raw)
			assert.InDelta(t, want, w.Model.Predict(s.Zeros(1, 1), s.Zeros(1, 1)).LogVar.Mean().Item(), 1e-5)
		}
	})
}

func TestAFitThatNeverImprovesStopsAfterItsPatience(t *testing.T) {
	inspect(t, fitted(t, func(_ *agent.Config, c *Config) {
		c.Model.MaxEpochs, c.Model.Patience, c.Model.LearningRate = 0, 6, 1e-30
	}), func(s *torch.Scope, w *World) {
		m := w.Model
		assert.EqualValues(t, 7, m.progress.Epoch)
		m.weights().Select(0, int(m.ranked()[3])).Fill(math.NaN())
		next, _, _ := m.Sample(m.Predict(s.Zeros(100, 1), s.Zeros(100, 1)), s.Zeros(100, 1), s.Generator(1))
		assert.False(t, math.IsNaN(next.Sum().Item()), "a member that is no elite must not reach a sample")
	})
}
