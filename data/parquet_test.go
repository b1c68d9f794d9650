package data_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/internal/testenv"
)

func TestParquetReadsLikeTheSameCSV(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	testenv.Python(t, "testdata/tables.py", dir)
	args := []string{"data.time=when", "data.episode=batch", "data.rewards=-cost", "data.bad_rows=blanks"}
	want := prepare(t, in("log.csv"), nil, args...)
	require.Equal(t, []int{700, 300, 500, 499, 1000}, lengths(want))

	paths, err := filepath.Glob(in("same_*"))
	require.NoError(t, err)
	require.Len(t, paths, 21)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			got := prepare(t, path, nil, args...)
			got.ObservationParts = want.ObservationParts
			assert.True(t, assert.ObjectsAreEqual(want.Columns, got.Columns))
			assert.Equal(t, 5*time.Minute, got.Period)
		})
	}
	assert.Equal(t, want.Sources[0].Hash, prepare(t, in("same_snappy.parquet"), nil, args...).Sources[0].Hash)
	assert.Equal(t, want.Observations[1], load(t, in("same_list.parquet"), "data.rewards=obs[1]").Rewards[0])

	requireRefused(t, []string{in("ragged.parquet")}, nil, "obs: row 2999 has 2 numbers")
	requireRefused(t, []string{in("empty.parquet")}, nil, "no rows")
	requireRefused(t, []string{in("same_none.parquet")}, []string{"data.observations=remark"}, `"fine" is not a number`)

	whole, err := os.ReadFile(in("same_none.parquet"))
	require.NoError(t, err)
	requireRefused(t, []string{saveText(t, string(whole[:len(whole)/2]))}, nil, "truncated")
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		damaged := slices.Clone(whole)
		for range 5 {
			damaged[rng.IntN(len(damaged))] = byte(rng.Uint32())
		}
		if _, err := data.Load([]string{saveText(t, string(damaged))}, keys(t, args...)); err != nil {
			require.ErrorAs(t, err, new(data.Problem))
		}
	}
}
