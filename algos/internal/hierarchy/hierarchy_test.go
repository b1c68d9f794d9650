package hierarchy

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
)

// counter observes its step, and earns 1 for each.
type counter struct {
	envs.Env
	step, limit int
}

func (c *counter) Spec() envs.Spec {
	return envs.Spec{ID: "counter", Observation: envs.Unbounded(1), Action: envs.Symmetric(1), MaxSteps: c.limit}
}
func (c *counter) Reset(_ uint64, obs []float32) error { c.step, obs[0] = 0, 0; return nil }
func (c *counter) Close() error                        { return nil }
func (c *counter) Step(_, obs []float32) (envs.Outcome, error) {
	c.step++
	obs[0] = float32(c.step)
	return envs.Outcome{Reward: 1, Truncated: c.step == c.limit}, nil
}

// listener chooses a hundredth of the observation as its skill.
type listener struct {
	episodes  *Episodes
	high, low Record
	steps     []int64
}

func (*listener) ChooseSkill(_ int, obs []float32, _ bool, skill []float32) { skill[0] = obs[0] / 100 }

func (l *listener) Learn(y Yield) int {
	l.episodes.Add(y.High)
	l.high.Marks, l.low.Actions, l.steps = append(l.high.Marks, y.High.Marks...), append(l.low.Actions, y.Low.Actions...), append(l.steps, y.Steps)
	return 0
}

// play follows skills of 10 steps, whose action is the skill itself.
func play(t *testing.T, c Config, copies, limit, steps int) *listener {
	space := policy.ActionSpace{Low: []float32{-1}, High: []float32{1}}
	p := &policy.Policy{
		Observation: policy.ObservationSpace{Size: 1}, Action: space, Head: policy.Head{Output: policy.RescaleClip},
		Layers: []policy.Layer{{Kind: policy.JoinSkill, In: 1, Out: 2}, {Kind: policy.Linear, In: 2, Out: 1, Weight: []float32{0, 1}}},
		Skills: &policy.Skills{Size: 1, Steps: 10, Head: policy.Head{Output: policy.TanhRescale}, Layers: []policy.Layer{{Kind: policy.Linear, In: 1, Out: 1, Weight: []float32{0}}}},
	}
	l := &listener{episodes: NewEpisodes(1, 1, 2, 1000)}
	k, err := c.NewCollector(&agent.Setup{ObsSize: 1, NumEnvs: copies, Transform: replay.Transform{Actions: space, RewardScale: 0.5}}, p, l)
	require.NoError(t, err)
	v, err := envs.NewVector(func() (envs.Env, error) { return &counter{limit: limit}, nil }, envs.VectorConfig{Copies: copies})
	require.NoError(t, err)
	defer v.Close()
	actions := make([]float32, copies)
	for range steps {
		k.Choose(v, actions)
		step, err := v.Step(actions)
		require.NoError(t, err)
		k.Observe(actions, step)
	}
	return l
}

func TestAnEpisodeThatEndsInsideASkill(t *testing.T) {
	whole := play(t, Config{EveryEpisodes: 1}, 1, 25, 25)
	assert.Equal(t, []Mark{{Start: true}, {Reward: 5}, {Reward: 5}, {Reward: 2.5, Done: true}}, whole.high.Marks)
	assert.Equal(t, slices.Concat(make([]float32, 11), slices.Repeat([]float32{0.1}, 10), slices.Repeat([]float32{0.2}, 5)), whole.low.Actions)
	assert.Equal(t, []float32{0, 10, 20, 25}, whole.episodes.kept.Obs)
	assert.Equal(t, []float32{0, 0, 0.1, 0.2}, whole.episodes.kept.Skills)

	pieces := play(t, Config{EverySteps: 1}, 1, 25, 25)
	assert.Equal(t, []int64{10, 10, 5}, pieces.steps)
	assert.Equal(t, whole.episodes.kept, pieces.episodes.kept)
	assert.Equal(t, slices.Repeat([]float32{0, 10, 20, 25}, 6), play(t, Config{EverySteps: 1}, 3, 25, 70).episodes.kept.Obs)
}

func TestOvershootDoesNotBuildUp(t *testing.T) {
	l := play(t, Config{EverySteps: 25}, 1, 1000, 100)
	assert.Equal(t, []int64{30, 20, 30, 20}, l.steps)
	assert.False(t, l.episodes.Finished())
}

// episode has the observations first, first + 1 and so on.
func episode(first, skills int, done bool) (r Record) {
	for i := range skills + 1 {
		r.add(Mark{Start: i == 0, Done: done && i == skills, Terminated: done && i == skills}, []float32{float32(first + i)}, nil, []float32{0})
	}
	return r
}

func TestTheLastWindowIsTheLikeliest(t *testing.T) {
	const draws = 40_000
	e := NewEpisodes(1, 1, 5, 30)
	e.Add(episode(100, 4, true))
	require.ErrorContains(t, e.Check(), "a window is 5 skills, but the longest episode so far has 4")
	for _, piece := range []Record{episode(200, 20, true), episode(300, 9, false), episode(0, 20, true), episode(400, 9, false)} {
		e.Add(piece) // the first makes room for the third, and the others never finish
	}
	require.NoError(t, e.Check())
	rows, shares := make([]float32, 6*draws*4), map[float32]float64{}
	e.Draw(rand.New(rand.NewPCG(1, 1)), rows)
	for b := range draws {
		first, last := row(rows, 4, b), row(rows, 4, 5*draws+b)
		shares[first[0]] += 1.0 / draws
		require.Equal(t, first[0]+5, last[0])
		require.Equal(t, first[0] == 15, last[3] == 1)
	}
	require.Len(t, shares, 16)
	for start, share := range shares {
		assert.InDelta(t, map[bool]float64{true: 0.25, false: 0.05}[start == 15], share, 0.007)
	}
}
