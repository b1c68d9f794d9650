package ppo

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/suite"
	"github.com/forage-rl/forage/internal/testenv"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/tensorfile"
)

func weightsOf(t *testing.T, a *agent.Agent, prefix string) []tensorfile.Tensor {
	weights, err := a.Weights()
	require.NoError(t, err)
	return slices.DeleteFunc(weights, func(x tensorfile.Tensor) bool { return !strings.HasPrefix(x.Name, prefix) })
}

func TestEveryOptionPassesTheSuite(t *testing.T) {
	testenv.Slow(t)
	for _, c := range []suite.Case{
		{Discrete: true, Settings: []string{"recurrent=gru", "rate_schedule=linear", "max_ratio=3", "layer_norm=true"}},
		{Settings: []string{"recurrent=lstm", "rate_schedule=adaptive", "max_kl=0.05", "bounds_weight=0.1", "orthogonal=false"}},
	} {
		c.Algorithm, c.Device = Algorithm, torch.CPU
		for _, check := range suite.Checks() {
			if !strings.Contains(check.Name, "learns") {
				assert.NoError(t, check.Run(c), "%v: %s", c.Settings, check.Name)
			}
		}
	}
}

func TestATeamResumesInMidRollout(t *testing.T) {
	for settings, task := range map[string]team{
		"recurrent=gru critic_input=both rate_schedule=adaptive": {discrete: true},
		"frame_stack=3 rate_schedule=linear value_clip=0.2":      {},
	} {
		settings += " schedule_steps=150 steps="
		var resumed *agent.Agent
		dir := t.TempDir()
		for _, steps := range []string{"9", "24", "63", "150"} {
			if resumed != nil {
				require.NoError(t, resumed.Close())
			}
			config := configure(t, task, settings+steps)
			config.Out, config.Torch.Strict = dir, true
			resumed = train(t, config)
		}
		unbroken := configure(t, task, settings+"150")
		unbroken.Torch.Strict = true
		assert.Equal(t, weightsOf(t, train(t, unbroken), ""), weightsOf(t, resumed, ""), settings)
	}
}

func TestAnAgentThatIsDoneTeachesNothing(t *testing.T) {
	for _, settings := range []string{"steps=72", "steps=72 recurrent=gru"} {
		plain, shifted := train(t, configure(t, team{}, settings)), train(t, configure(t, team{idleShift: 7}, settings))
		assert.Equal(t, weightsOf(t, plain, ""), weightsOf(t, shifted, ""))
	}
}

func TestStatesChangeValuesButNotActions(t *testing.T) {
	var actions, values [][]float32
	for _, shift := range []float32{0, 1} {
		a := train(t, configure(t, team{stateShift: shift}, "steps=24 critic_input=state value_clip=0.2"))
		inspect(t, a, func(_ *torch.Scope, l *learner) {
			actions, values = append(actions, l.table.all.action.Floats()), append(values, l.table.all.value.Floats())
		})
	}
	assert.Equal(t, actions[0], actions[1])
	assert.NotEqual(t, values[0], values[1])
}

// Whichever way it acts, the learner must later find the probabilities that it drew with: then the
// mean of log π is minus the entropy. Clipped actions, a stale copy or a wrong normaliser would move it.
func TestActionsAreDrawnFromThePolicyThatIsTrained(t *testing.T) {
	for _, task := range []team{{}, {discrete: true}} {
		for _, onHost := range []bool{true, false} {
			config := configure(t, task, "num_envs=50 rollout_steps=40 batch_size=500 head_gain=1 learning_rate=0.03 steps=2000")
			a, v := train(t, config), vectorOf(t, config)
			inspect(t, a, func(s *torch.Scope, l *learner) {
				l.onHost = onHost
				for actions := make([]float32, len(l.drawn)); l.buffer.Len() < 4000; {
					l.Choose(v, actions)
					transitions, err := v.Step(actions)
					assert.NoError(t, err)
					l.Observe(actions, transitions)
				}
				l.frozen = true
				l.prepare(s)
				all := &l.table.all
				assert.InDelta(t, -l.terms(all).pi.Entropy().Mean().Item(), all.logProb.Mean().Item(), 0.05, "%+v, on the host: %v", task, onHost)
			})
		}
	}
}

func TestResettingOneCopyClearsOnlyItsMemory(t *testing.T) {
	config := configure(t, team{}, "recurrent=gru")
	v := vectorOf(t, config)
	inspect(t, open(t, config), func(_ *torch.Scope, l *learner) {
		actions := make([]float32, len(l.drawn))
		l.Choose(v, actions)
		_, err := v.Step(actions)
		assert.NoError(t, err)
		assert.NoError(t, v.Reset(0))

		l.Choose(v, actions)
		remembering := l.memory.Floats()
		l.memory.Fill(0)
		l.Choose(v, actions)
		blank, perCopy := l.memory.Floats(), len(remembering)/v.Len()
		assert.Equal(t, blank[:perCopy], remembering[:perCopy])
		assert.NotEqual(t, blank[perCopy:2*perCopy], remembering[perCopy:2*perCopy])
	})
}

func TestRates(t *testing.T) {
	for kl, want := range map[float64]float64{0.02: 2e-4, 0.003: 4.5e-4, 0.016: 3e-4} {
		assert.InDelta(t, want, adapted(3e-4, kl, 0.008), 1e-12)
	}
	assert.Equal(t, []float64{1e-6, 1e-2}, []float64{adapted(1e-6, 1, 0.008), adapted(1e-2, 0, 0.008)})

	for steps, want := range map[string]float64{"24": 3e-3, "96": 3e-3 / 4, "144": 3e-3 * 3 / 4} {
		config := configure(t, team{}, "rate_schedule=linear schedule_steps=96 steps="+steps)
		inspect(t, train(t, config), func(_ *torch.Scope, l *learner) { assert.InDelta(t, want, l.rate, 1e-12) })
	}
}

// The agent itself refuses a learner that does not begin by acting like its initial policy.
func TestInitTakesThePoliciesOfOtherTools(t *testing.T) {
	weights := func(n int) (values []float32) {
		for i := range n {
			values = append(values, float32(math.Sin(float64(n+i*i)))/2)
		}
		return values
	}
	linear := func(in, out int) policy.Layer {
		return policy.Layer{Kind: policy.Linear, In: in, Out: out, Weight: weights(in * out), Bias: weights(out)}
	}
	norm, relu := policy.Layer{Kind: policy.LayerNorm, Epsilon: 1e-5}, policy.Layer{Kind: policy.ReLU}
	gru := policy.Layer{Kind: policy.GRU, In: 4, Out: 4, Weight: weights(48), StateWeight: weights(48)}
	for name, p := range map[string]policy.Policy{
		"Stable-Baselines3": {
			Layers: []policy.Layer{linear(3, 4), {Kind: policy.Tanh}, linear(4, 2)}, Head: policy.Head{Output: policy.Clip, LogStd: []float32{-1, 0}},
			Normalizer: policy.Normalizer{Shift: []float32{1, 2, 3}, Scale: []float32{2, 1, 3}, Clip: 1},
		},
		"OpenRL": {
			Layers: []policy.Layer{norm, linear(3, 4), relu, norm, linear(4, 4), norm, gru, norm, linear(4, 2)},
			Head:   policy.Head{Output: policy.Clip, LogStd: []float32{0, 0}},
		},
		"SAC": {Layers: []policy.Layer{linear(3, 4), relu, linear(4, 4)}, Head: policy.Head{Output: policy.TanhRescale, LogStdOutput: true, MinLogStd: -5, MaxLogStd: 2}},
		"BC":  {Layers: []policy.Layer{linear(3, 4), relu, linear(4, 2)}, Head: policy.Head{Output: policy.TanhRescale}},
	} {
		p.Observation.Size, p.Action.Low, p.Action.High = 3, []float32{-2, -2}, []float32{2, 2}
		config := configure(t, team{}, "steps=48")
		config.Init = filepath.Join(t.TempDir(), "policy.safetensors")
		require.NoError(t, p.Save(config.Init), name)
		tuned, err := train(t, config).Policy()
		require.NoError(t, err, name)

		require.Len(t, tuned.Layers, len(p.Layers), name)
		assert.NotEqual(t, p.Layers[len(p.Layers)/2-1], tuned.Layers[len(p.Layers)/2-1], name)
		if p.Normalizer.Shift != nil {
			assert.Equal(t, p.Normalizer, tuned.Normalizer, name)
		}
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"recurrent=gru sequence_length=3": "does not divide",
		"recurrent=gru batch_size=3":      "cannot hold a sequence",
		"max_ratio=1.1":                   "max_ratio",
		"rollout_steps=1e12":              "rollout_steps=1000000000000",
	} {
		_, err := agent.New(configure(t, team{}, settings))
		assert.ErrorContains(t, err, want)
	}
}

func TestTunedSettingsAreValid(t *testing.T) {
	for env := range tuned {
		settings, err := agent.ParseSettings("env=" + env)
		require.NoError(t, err)
		_, err = agent.Configure(Algorithm, settings)
		assert.NoError(t, err, env)
	}
}
