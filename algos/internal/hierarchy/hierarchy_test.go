package hierarchy

import (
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
	joiner    Joiner
	episodes  [][]replay.Transition
	high, low Record
	steps     []int64
}

func (*listener) ChooseSkill(_ int, obs []float32, _ bool, skill []float32) { skill[0] = obs[0] / 100 }

func (l *listener) Learn(y Yield) int {
	l.episodes = append(l.episodes, l.joiner.Add(y.High)...)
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
	l := &listener{joiner: Joiner{ObsSize: 1, SkillSize: 1}}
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
	assert.Equal(t, [][]replay.Transition{{
		{Obs: []float32{0}, Action: []float32{0}, NextObs: []float32{10}, Reward: 5, First: true},
		{Obs: []float32{10}, Action: []float32{0.1}, NextObs: []float32{20}, Reward: 5},
		{Obs: []float32{20}, Action: []float32{0.2}, NextObs: []float32{25}, Reward: 2.5, Last: true},
	}}, whole.episodes)

	pieces := play(t, Config{EverySteps: 1}, 1, 25, 25)
	assert.Equal(t, []int64{10, 10, 5}, pieces.steps)
	assert.Equal(t, whole.episodes, pieces.episodes)
	assert.Equal(t, slices.Repeat(whole.episodes, 6), play(t, Config{EverySteps: 1}, 3, 25, 70).episodes)
}

func TestOvershootDoesNotBuildUp(t *testing.T) {
	l := play(t, Config{EverySteps: 25}, 1, 1000, 100)
	assert.Equal(t, []int64{30, 20, 30, 20}, l.steps)
	assert.Empty(t, l.episodes)
}

func TestAnEpisodeThatIsGivenUpNeverFinishes(t *testing.T) {
	var piece Record
	for i, mark := range []Mark{{Start: true}, {}, {Start: true}, {Done: true, Terminated: true}} {
		piece.add(mark, []float32{float32(i)}, nil, []float32{0})
	}
	want := replay.Transition{Obs: []float32{2}, Action: []float32{0}, NextObs: []float32{3}, Terminated: true, First: true, Last: true}
	assert.Equal(t, [][]replay.Transition{{want}}, (&Joiner{ObsSize: 1, SkillSize: 1}).Add(piece))
}
