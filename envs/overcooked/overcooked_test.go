package overcooked

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/kitchen"
)

func open(t testing.TB, o Options) (*env, []float32) {
	t.Helper()
	made, err := o.New()
	require.NoError(t, err)
	obs := make([]float32, made.Spec().ObservationSize())
	require.NoError(t, made.Reset(0, obs))
	return made.(*env), obs
}

func TestScriptedCooksServeInEveryKitchen(t *testing.T) {
	score := func(o Options) (total float64) {
		k, obs := open(t, o)
		for action := make([]float32, 2); k.steps < o.MaxEpisodeSteps; {
			k.ScriptedAction(action)
			outcome, err := k.Step(action, obs)
			require.NoError(t, err)
			total += outcome.Reward
		}
		return total
	}
	for _, name := range Layouts() {
		for _, dynamics := range []string{"new", "old"} {
			o := Default(name)
			o.Dynamics = dynamics
			t.Log(name, dynamics, score(o))
			assert.GreaterOrEqual(t, score(o), 80.0, "%s, %s", name, dynamics)
		}
	}
	hasty := Default("asymmetric_advantages")
	hasty.Hasty = true
	assert.Zero(t, score(hasty))
}

func TestTheLastChannelWarnsOfTheLast40Steps(t *testing.T) {
	o := Default("cramped_room")
	o.Observation = "lossless"
	k, obs := open(t, o)
	for steps, urgent := range map[int]float32{360: 0, 361: 1} {
		k.steps = steps
		k.observe(obs)
		assert.Equal(t, urgent, obs[25], steps)
	}
}

func BenchmarkStep(b *testing.B) {
	k, obs := open(b, Default("asymmetric_advantages"))
	rng, action := rand.New(rand.NewPCG(1, 2)), make([]float32, 2)
	for b.Loop() {
		action[0], action[1] = float32(rng.IntN(kitchen.Actions)), float32(rng.IntN(kitchen.Actions))
		outcome, err := k.Step(action, obs)
		if outcome.Ended() {
			err = k.Reset(0, obs)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
