package halving

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhoGoesOn(t *testing.T) {
	nan, pass := math.NaN(), math.Inf(1)
	for name, c := range map[string]struct {
		scores []float64
		next   []int
	}{
		"half, rounded up":          {[]float64{5, 1, 4, 2, 3}, []int{0, 2, 4}},
		"ties":                      {[]float64{0, 0, 0, -1}, []int{0, 1, 2}},
		"failures count, and drop":  {[]float64{nan, -7, nan, -9}, []int{1, 3}},
		"fewer left than places":    {[]float64{nan, nan, nan, -9}, []int{3}},
		"the unjudged take no room": {[]float64{pass, 1, pass, 2}, []int{0, 2, 3}},
		"only the unjudged":         {[]float64{pass, pass}, []int{0, 1}},
		"nobody":                    {[]float64{nan, nan}, nil},
	} {
		assert.Equal(t, c.next, Round{[]int{0, 1, 2, 3, 4}, c.scores}.promoted(2), name)
	}
}

func TestTheWinnerIsTheBestOfTheLastRound(t *testing.T) {
	waiting := errors.New("waiting")
	run := func(byRound ...[]float64) (Result, error) {
		return Schedule{Rounds: 2, Factor: 2}.Run(t.Context(), 4, func(_ context.Context, round int, _ []int) ([]float64, error) {
			if round == len(byRound) {
				return nil, waiting
			}
			return byRound[round], nil
		})
	}
	first := []float64{1, 9, 2, 8}
	for want, last := range map[int][]float64{3: {3, 4}, 1: {-3, math.NaN()}, -1: {math.NaN(), math.NaN()}} {
		result, err := run(first, last)
		require.NoError(t, err)
		assert.Equal(t, want, result.Winner)
	}
	result, err := run(first)
	require.ErrorIs(t, err, waiting)
	assert.Equal(t, Result{Rounds: []Round{{[]int{0, 1, 2, 3}, first}}, Winner: -1}, result)

	_, err = run(first, first)
	require.ErrorContains(t, err, "2 candidates, but got 4 scores")
	_, err = Schedule{Rounds: 2}.Run(t.Context(), 4, nil)
	require.ErrorContains(t, err, "at least 2")
}
