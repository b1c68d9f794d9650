package mujoco

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/envtest"
	"github.com/forage-rl/forage/internal/testenv"
)

func walking(t testing.TB) Imitate {
	needMuJoCo(t)
	o := DefaultImitate()
	o.Motion = []string{testenv.Sample(t, "motion/humanoid3d_walk.txt")}
	return o
}

func begin(t testing.TB, o Imitate) (e *imitator, obs, action []float32) {
	e, err := o.open()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	obs = make([]float32, e.Spec().ObservationSize())
	require.NoError(t, e.Reset(0, obs))
	return e, obs, make([]float32, e.Spec().ActionSize())
}

func TestFollowingTheAnglesAloneFallsWithinASecond(t *testing.T) {
	e, obs, action := begin(t, walking(t))
	assert.Equal(t, []int{425, 34}, []int{len(obs), len(action)})
	got := make([]float64, 7)
	for i := range 16 {
		e.StartTest(i, 16)
		require.NoError(t, e.Reset(0, obs))
		var last envs.Outcome
		for err := error(nil); !last.Ended(); require.NoError(t, err) {
			last, err = e.Step(action, obs)
			got[0], got[1] = got[0]+1.0/16, got[1]+last.Reward/16
		}
		assert.True(t, last.Terminated && !last.Success)
		for k, x := range e.Details().Info {
			got[2+k] += x / 16
		}
	}
	// These were measured with MuJoCo's Python bindings, by another program.
	assert.InEpsilonSlice(t, []float64{25.5, 14.9, 0.215, 0.69, 0.79, 0.39, 0.14}, got, 0.1)
	t.Log(got)
}

func TestOurKinematicsAreMuJoCos(t *testing.T) {
	e, obs, action := begin(t, walking(t))
	for range 5 {
		_, err := e.Step(action, obs)
		require.NoError(t, err)
	}
	require.NoError(t, e.sim.forward())
	for body, name := range []string{"root", "chest", "neck", "right_shoulder", "right_elbow", "right_wrist", "left_shoulder", "left_elbow", "left_wrist", "right_hip", "right_knee", "right_ankle"} {
		part := e.now.Parts[e.body.Find(name)]
		assert.InDeltaSlice(t, e.sim.bodyPlaces[3*body+3:][:3], part.Place[:], 1e-9, name)
		assert.InDeltaSlice(t, e.sim.bodyTurns[4*body+4:][:4], part.Turn[:], 1e-9, name)
	}
}

func TestABlowUpEndsItsEpisodeSoundly(t *testing.T) {
	e, obs, action := begin(t, walking(t))
	after := make([]float32, len(obs))
	for _, force := range []float32{1e6, 1e30} {
		require.NoError(t, e.Reset(1, obs))
		action[28] = force
		outcome, err := e.Step(action, after)
		require.NoError(t, err)
		assert.Equal(t, envs.Outcome{Truncated: true, Unstable: true, HasSuccess: true}, outcome)
		assert.Equal(t, obs, after)
	}
}

func TestContextFramesAreOtherTargets(t *testing.T) {
	o := walking(t)
	o.Motion, o.ContextBefore, o.ContextAfter, o.RestShare, o.ByLength = []string{testenv.Sample(t, "motion")}, 1, 2, 0.3, true
	require.NoError(t, envtest.Check(o.New))
	o.RestShare = 0
	e, obs, _ := begin(t, o)
	require.Len(t, obs, 425+3*163)
	// The frame before the target is where the episode starts, so no joint or place differs.
	assert.InDeltaSlice(t, make([]float32, 28+45), obs[425:][:28+45], 1e-6)
	assert.Equal(t, obs, e.Details().State[:len(obs)])
}

func TestASkeletonOfTheUsersOwn(t *testing.T) {
	needMuJoCo(t)
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"lamp.json": `{"Skeleton": {"Joints": [{"Name": "foot", "Type": "none", "Parent": -1}, {"Name": "<arm>", "Type": "revolute", "Parent": 0, "AttachY": 0.1}]},
			"BodyDefs": [{"Shape": "box", "Mass": 40, "Param0": 1, "Param1": 0.2, "Param2": 1}, {"Shape": "capsule", "Mass": 0.1, "AttachY": 0.2, "Param0": 0.05, "Param1": 0.3}]}`,
		"nod.json": `{"Frames": [[1, 0,3,0, 1,0,0,0, 0], [0, 0,3,0, 1,0,0,0, 0.3]]}`,
	} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o666))
	}
	o := DefaultImitate()
	o.Motion = []string{"nod.json"}
	_, err := o.New()
	require.ErrorContains(t, err, "give env.skeleton")
	o.Skeleton, o.FallHeight = "lamp.json", 0
	e, obs, action := begin(t, o)
	for step := 1; step <= 30; step++ {
		outcome, err := e.Step(action, obs)
		require.NoError(t, err)
		require.Greater(t, outcome.Reward, 0.97)
		require.Equal(t, step == 30, outcome.Truncated && outcome.Success)
	}
}

// BenchmarkImitate is BenchmarkStep and BenchmarkVector for the humanoid. It needs `forage setup --motions`.
func BenchmarkImitate(b *testing.B) {
	whole, obs, action := begin(b, DefaultImitate())
	bare, _, _ := begin(b, DefaultImitate())
	var vectors [2]*envs.Vector
	for i := range vectors {
		v, err := envs.NewVector(DefaultImitate().New, envs.VectorConfig{Copies: 64, Workers: 1 + i})
		require.NoError(b, err)
		defer v.Close()
		vectors[i] = v
	}
	var spent [4]time.Duration
	timed := func(i int, f func() error) {
		began := time.Now()
		err := f()
		spent[i] += time.Since(began)
		require.NoError(b, err)
	}
	rng, actions := rand.New(rand.NewPCG(1, 1)), make([]float32, 64*len(action))
	for b.Loop() {
		for range 64 {
			var outcome envs.Outcome
			timed(0, func() (err error) { outcome, err = whole.Step(action, obs); return err })
			copy(bare.sim.ctrl, whole.sim.ctrl)
			timed(1, func() error { return bare.sim.step(imitateFrames, false) })
			if seed := rng.Uint64(); outcome.Ended() {
				timed(0, func() error { return whole.Reset(seed, obs) })
				require.NoError(b, bare.Reset(seed, obs))
			}
		}
		for i, v := range vectors {
			timed(2+i, func() error { _, err := v.Step(actions); return err })
		}
	}
	b.ReportMetric(float64(64*b.N)/spent[0].Seconds(), "steps/s")
	b.ReportMetric(spent[1].Seconds()/spent[0].Seconds(), "of-bare-rate")
	b.ReportMetric(spent[2].Seconds()/spent[3].Seconds(), "x-one-core")
}
