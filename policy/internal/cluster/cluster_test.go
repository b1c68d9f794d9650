package cluster

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDistanceIsInStandardDeviations(t *testing.T) {
	// Along (1, 1) the standard deviation is 2√2, and along (1, -1) it is √2.
	points := slices.Repeat([][]float64{{13, 1}, {11, 3}, {7, -1}, {9, -3}}, 5000)
	all := Fit(points, 1, 0)
	assert.InDelta(t, 3, Distance(all, []float64{16, 6}), 1e-2)
	assert.InDelta(t, 6, Distance(all, []float64{16, -6}), 1e-2)
	assert.InDelta(t, math.Sqrt2, Distance(all, points[0]), 1e-2)
}

func TestALonePointIsNoCentre(t *testing.T) {
	all := Fit(append(slices.Repeat([][]float64{{0}, {1}}, 100), []float64{1000}), 3, 0.1)
	require.NotEmpty(t, all)
	assert.Greater(t, Distance(all, []float64{1000}), 5.0)
}
