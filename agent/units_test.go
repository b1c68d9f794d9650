package agent_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/policy"
)

// sensorLog writes a log whose action and reward follow from x and from what a sensor reads.
func sensorLog(t *testing.T, read func(*rand.Rand) float64, answer func(x, sensor float64) float64) string {
	rng, text := rand.New(rand.NewPCG(3, 4)), "obs_x,obs_sensor,action,reward,terminal\n"
	for range 1000 {
		x, sensor := 2*rng.Float64()-1, read(rng)
		text += fmt.Sprintf("%g,%g,%g,%g,1\n", x, sensor, answer(x, sensor)+0.01*rng.NormFloat64(), x*x)
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestASensorThatStoodStillMayMove(t *testing.T) {
	for name, read := range map[string]func(*rand.Rand) float64{
		"constant":   func(*rand.Rand) float64 { return 4 },
		"flickering": func(rng *rand.Rand) float64 { return 4 + 0.01*float64(rng.IntN(10)/9) },
	} {
		a := open(t, configure(t, cloneQuickly+sensorLog(t, read, func(x, _ float64) float64 { return x / 2 })))
		trainFor(t, a, 300)
		actions, err := a.Act([]float32{0.5, 4, 0.5, 3.99, 0.5, 3.9, 0.5, 400})
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float32{0.25, 0.25, 0.25, 0.25}, actions, 0.03, name)
	}
}

func TestANarrowColumnThatMattersIsUsed(t *testing.T) {
	kelvin := func(rng *rand.Rand) float64 { return 293 + 2*float64(rng.IntN(2)) }
	a := open(t, configure(t, cloneQuickly+sensorLog(t, kelvin, func(x, level float64) float64 { return x/4 + level - 294 })))
	trainFor(t, a, 300)
	actions, err := a.Act([]float32{0, 293, 0, 295})
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float32{-1, 1}, actions, 0.1)
}

func TestAnExtendedRunLearnsAlthoughItsRateHadDecayed(t *testing.T) {
	log := sensorLog(t, (*rand.Rand).Float64, func(x, _ float64) float64 { return x / 2 })
	dir, line := t.TempDir(), "iql hidden=[16] learning_rate=0.01 batch_size=64 data="+log
	mustRun(t, configure(t, line+" steps=5"), dir)
	mustRun(t, configure(t, line+" steps=600"), dir)
	p, err := policy.Load(dir)
	require.NoError(t, err)
	actor, err := p.NewActor()
	require.NoError(t, err)
	action, err := actor.Act([]float32{0.6, 0.5})
	require.NoError(t, err)
	assert.InDelta(t, 0.3, action[0], 0.05)
}
