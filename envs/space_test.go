package envs_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/envs"
)

var inf = float32(math.Inf(1))

func TestCheckSaysWhatIsWrong(t *testing.T) {
	box, choice := envs.Symmetric(1, 1), envs.Discrete(3)
	require.EqualError(t, box.Check([]float32{0}), "it has 1 values, not 2")
	require.EqualError(t, box.Check([]float32{0, inf - inf}), "value 1 is NaN")
	require.EqualError(t, box.Check([]float32{-inf, 0}), "value 0 is -Inf")
	require.EqualError(t, choice.Check([]float32{3}), "3 is not a whole number from 0 to 2")
	require.EqualError(t, choice.Check([]float32{1.5}), "1.5 is not a whole number from 0 to 2")

	require.NoError(t, box.Check([]float32{0, 7}))
	assert.False(t, box.Contains([]float32{0, 7}))
	assert.True(t, box.Contains([]float32{-1, 1}))
}

func TestSamplesLieInTheSpace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Float32Range(-3e38, 3e38).Draw(t, "a"), rapid.Float32Range(-3e38, 3e38).Draw(t, "b")
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for _, space := range []envs.Space{
			envs.Box([]float32{min(a, b), a, -inf, -inf, a}, []float32{max(a, b), inf, b, inf, a}),
			envs.Discrete(rapid.IntRange(1, 100).Draw(t, "n")),
		} {
			x := make([]float32, space.Size())
			space.Sample(rng, x)
			require.True(t, space.Contains(x), "%v", x)
		}
	})
}

func TestSamplesHaveTheRightMeans(t *testing.T) {
	const draws = 20_000
	rng := rand.New(rand.NewPCG(1, 2))
	box := envs.Box([]float32{2, 5, -inf, -inf}, []float32{4, inf, 5, inf})
	x, means := make([]float32, 5), make([]float32, 5)
	for range draws {
		box.Sample(rng, x[:4])
		envs.Discrete(4).Sample(rng, x[4:])
		for i, v := range x {
			means[i] += v / draws
		}
	}
	assert.InDeltaSlice(t, []float32{3, 6, 4, 0, 1.5}, means, 0.03)
}

func TestSpacesDescribeThemselves(t *testing.T) {
	assert.Equal(t, "Discrete(2)", envs.Discrete(2).String())
	assert.Equal(t, "Box(2) in [-0.4, 0.4]", envs.Symmetric(0.4, 0.4).String())
	assert.Equal(t, "Box(2)", envs.Symmetric(1, 8).String())
	assert.Equal(t, "Box(3)", envs.Unbounded(3).String())
}

func TestNormalize(t *testing.T) {
	score, ok := envs.ScoreRange{Min: -20, Max: 180}.Normalize(30)
	assert.True(t, ok)
	assert.InDelta(t, 25, score, 0)
	_, ok = envs.ScoreRange{}.Normalize(30)
	assert.False(t, ok)
}

func TestATypesExtremeIsNoBound(t *testing.T) {
	extremes := []float32{math.MaxFloat32, math.MaxFloat32 / 2, math.MaxInt32, math.MaxInt64}
	assert.Equal(t, envs.Unbounded(4), envs.Symmetric(extremes...))
	assert.InDelta(t, math.MaxFloat32, extremes[0], 0, "the caller's slice stays as it was")
	assert.Equal(t, []float32{255, 1e9}, envs.Symmetric(255, 1e9).High)
}
