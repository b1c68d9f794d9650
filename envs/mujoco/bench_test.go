package mujoco

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
)

// BenchmarkStep reports the environment's step rate as a share of the bare simulator's. The bare one
// repeats each step with the branch predictor warm, so the share errs on the low side.
func BenchmarkStep(b *testing.B) {
	for _, t := range []task{DefaultHopper().task(), DefaultWalker2d().task(), DefaultHalfCheetah().task(), DefaultAnt().task()} {
		b.Run(t.id, func(b *testing.B) {
			whole, obs, action := start(b, t.open)
			bare, _, _ := start(b, t.open)
			rng := rand.New(rand.NewPCG(1, 1))
			var wholeTime, bareTime time.Duration
			for b.Loop() {
				whole.Spec().Action.Sample(rng, action)
				began := time.Now()
				outcome, err := whole.Step(action, obs)
				wholeTime += time.Since(began)
				require.NoError(b, err)

				copy(bare.sim.ctrl, whole.sim.ctrl)
				began = time.Now()
				err = bare.sim.step(t.FrameSkip, false)
				bareTime += time.Since(began)
				require.NoError(b, err)

				if outcome.Ended() {
					seed := rng.Uint64()
					require.NoError(b, whole.Reset(seed, obs))
					require.NoError(b, bare.Reset(seed, obs))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N)/wholeTime.Seconds(), "steps/s")
			b.ReportMetric(bareTime.Seconds()/wholeTime.Seconds(), "of-bare-rate")
		})
	}
}

// BenchmarkVector reports the speed of eight hoppers on all cores against one.
func BenchmarkVector(b *testing.B) {
	needMuJoCo(b)
	const copies, burst = 8, 100
	var vectors [2]*envs.Vector
	for i, workers := range []int{1, 0} {
		v, err := envs.NewVector(DefaultHopper().New, envs.VectorConfig{Copies: copies, Workers: workers})
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, v.Close()) })
		vectors[i] = v
	}
	actions := make([]float32, copies*3)
	var spent [2]time.Duration
	for b.Loop() {
		for i, v := range vectors {
			began := time.Now()
			for range burst {
				_, err := v.Step(actions)
				require.NoError(b, err)
			}
			spent[i] += time.Since(began)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*burst*copies)/spent[1].Seconds(), "steps/s")
	b.ReportMetric(spent[0].Seconds()/spent[1].Seconds(), "x-one-core")
}
