package motion

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/internal/testenv"
)

var humanoid = Humanoid()

func walk(t *testing.T) *Clip {
	c, err := humanoid.LoadClip(testenv.Sample(t, "motion/humanoid3d_walk.txt"), 10)
	require.NoError(t, err)
	return c
}

func at(c *Clip, seconds float64) *Posture {
	p := humanoid.NewPosture()
	c.At(seconds, p)
	return p
}

func TestTheBuiltInHumanoidIsDeepMimics(t *testing.T) {
	s, err := LoadSkeleton(testenv.Sample(t, "motion/humanoid3d.txt"))
	require.NoError(t, err)
	assert.Equal(t, humanoid, s)
	assert.Equal(t, []float64{45, 28, 43}, []float64{s.Mass(), float64(s.Freedoms()), float64(s.PoseSize)})
}

func TestBodiesOutOfOrderAreRefused(t *testing.T) {
	joints := []jointDef{{Type: free, Parent: -1}, {Type: ball}}
	bodies := []bodyDef{{Shape: "sphere", Mass: 1, Param0: 1}, {Shape: "sphere", Mass: 9, Param0: 1}}
	_, err := newSkeleton(joints, bodies)
	require.NoError(t, err)
	bodies[0].ID, bodies[1].ID = new(1.0), new(0.0)
	_, err = newSkeleton(joints, bodies)
	assert.ErrorContains(t, err, "in the order of their IDs")
}

func TestTheFirstFrameOfTheWalk(t *testing.T) {
	c := walk(t)
	p := at(c, 0)
	lowered := 0.847532 - p.Pose[2]
	assert.InDelta(t, 0.0061, lowered, 1e-3)
	for name, want := range map[string]Vec{
		"neck": {0.0472, -0.0173, 1.3048}, "right_wrist": {-0.1382, -0.2374, 0.8102}, "right_ankle": {0.2411, -0.0364, 0.0577}, "left_ankle": {-0.3474, 0.0351, 0.1139},
	} {
		got := p.Parts[humanoid.Find(name)].Place.Plus(Vec{0, 0, lowered})
		assert.InDeltaSlice(t, want[:], got[:], 1e-3, name)
	}
	assert.Len(t, c.poses, 305)
	assert.InDelta(t, 10.13, c.Length, 0.01)
	first, later := at(c, 0.3), at(c, 0.3+3*c.Cycle)
	assert.InDeltaSlice(t, first.Angles, later.Angles, 1e-9)
	assert.InDelta(t, 3*at(c, c.Cycle).Pose[0], later.Pose[0]-first.Pose[0], 1e-9)
}

// Velocities, of the joints and of the bodies, must be the slopes of the interpolated motion at any frame rate.
func TestVelocitiesAreSlopes(t *testing.T) {
	files, err := ClipFiles(testenv.Sample(t, "motion"))
	require.NoError(t, err)
	require.Len(t, files, 12)
	rng := rand.New(rand.NewPCG(1, 1))
	for _, file := range files {
		c, err := humanoid.LoadClip(file, 5)
		require.NoError(t, err)
		for range 20 {
			const dt = 1e-7
			now := c.Length * rng.Float64()
			a, b := at(c, now), at(c, now+dt)
			for i, part := range a.Parts {
				require.Less(t, b.Parts[i].Place.Minus(part.Place).Times(1/dt).Minus(part.Velocity).square(), 1e-6, file)
				require.Less(t, b.Parts[i].Turn.then(part.Turn.Inverse()).vector().Times(1/dt).Minus(part.Spin).square(), 1e-6, file)
			}
		}
		assert.InDelta(t, 1, at(c, c.times[3]-1e-9).Compare(at(c, c.times[3])).Turns, 1e-9)
		assert.Equal(t, at(c, c.Length).Pose, at(c, c.Length+5).Pose)
	}
}

func TestRewardsWorkedOutOnPaper(t *testing.T) {
	c := walk(t)
	target := at(c, 0.4)
	terms := func(change func(pose []float64)) Terms {
		p := at(c, 0.4)
		change(p.Pose)
		p.Update()
		return p.Compare(target)
	}
	assert.InDelta(t, 1, terms(func(pose []float64) {
		for i := 3; i < 11; i++ {
			pose[i] *= -1
		}
	}).Reward(), 1e-12)
	assert.InDelta(t, 0.94331, terms(func(pose []float64) { pose[0] += 0.1 }).Reward(), 1e-5)
	assert.InDelta(t, 0.66494, terms(func(pose []float64) { pose[humanoid.Bodies[humanoid.Find("left_knee")].pose] -= 0.5 }).Joints, 1e-5)
}

func TestNothingDependsOnWhereBothAre(t *testing.T) {
	c, rng := walk(t), rand.New(rand.NewPCG(2, 2))
	for range 20 {
		p, target := at(c, rng.Float64()), at(c, rng.Float64())
		see := func() []float32 { return p.ObserveSpeeds(p.Observe(nil, target), target) }
		seen, reward, turn := see(), p.Compare(target).Reward(), rotation(Vec{0, 0, 7 * rng.Float64()})
		for _, q := range []*Posture{p, target} {
			place, root, velocity := turn.Apply(Vec(q.Pose)).Plus(Vec{3, -8}), turn.then(Quat(q.Pose[3:])), turn.Apply(Vec(q.Speed))
			copy(q.Pose, slices.Concat(place[:], root[:]))
			copy(q.Speed, velocity[:])
			q.Update()
		}
		require.Len(t, seen, 425+34)
		require.InDeltaSlice(t, seen, see(), 1e-5)
		require.InDelta(t, reward, p.Compare(target).Reward(), 1e-9)
	}
}

func TestActionsAreResiduals(t *testing.T) {
	p, target := humanoid.NewPosture(), at(walk(t), 0.2)
	left := rotation(Vec{0, 0, math.Pi / 2})
	copy(p.Pose[3:], left[:])
	p.Update()
	action, servos, wrench := make([]float32, 34), make([]float64, 28), make([]float64, 6)
	action[0], action[28], action[33] = 10, 1, 2
	p.Drive(action, target, 31.85, servos, wrench)
	assert.Equal(t, append([]float64{math.Pi / 2}, target.Angles[1:]...), servos)
	assert.InDeltaSlice(t, []float64{0, 31.85, 0, 0, 0, 63.7}, wrench, 1e-9)
}

func TestBadClipsAreRefusedByTheirFrame(t *testing.T) {
	const limb = "1,0,0,0,0,1,0,0,0,1,0,0,0,0"
	const row = "[0.05,0,0.9,0,1,0,0,0,1,0,0,0,1,0,0,0," + limb + "," + limb + "]"
	load := func(second string) error {
		path := filepath.Join(t.TempDir(), "clip.txt")
		require.NoError(t, os.WriteFile(path, []byte("\ufeff{\"Frames\": [\r\n"+row+",\r\n"+second+",\r\n"+row+"]}"), 0o666))
		_, err := humanoid.LoadClip(path, 0)
		return err
	}
	require.NoError(t, load(row))
	for change, want := range map[[2]string]string{
		{"0.9,", ""}:                           "clip.txt: frame 1: it has 43 values, but this skeleton needs 44",
		{"0.9,0,1,0,0,0,1", "0.9,0,1,0,0,0,0"}: "frame 1: the quaternion of chest is zero",
		{"0.9", "NaN"}:                         "frame 1: a value is not finite",
		{"0.9", "-Infinity"}:                   "frame 1: a value is not finite",
		{"0.9", "1e999"}:                       "frame 1: a value is not finite",
		{"0.9", "null"}:                        "frame 1: value 2 is missing",
		{"0.05", "0"}:                          "frame 1: it lasts 0 seconds",
		{"0.9", "0.9 0"}:                       "line 3",
	} {
		assert.ErrorContains(t, load(strings.Replace(row, change[0], change[1], 1)), want)
	}
}

func TestClipsAreDrawnByWeight(t *testing.T) {
	for uniform, want := range map[float64]int{0: 1, 0.24: 1, 0.26: 3, 0.999: 3} {
		assert.Equal(t, want, Draw([]float64{0, 1, 0, 3}, uniform))
	}
}
