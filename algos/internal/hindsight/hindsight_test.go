package hindsight

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/envs"
)

// plane has observations (x, y, goal x, goal y), and actions of one number.
func plane(horizon int) Shape {
	return Shape{&envs.Goals{Desired: 2, Size: 2, Threshold: 0.1}, 4, 1, horizon}
}

// climb is a ring of one episode, which is at (0, t) at step t, takes the action t, and wants (-7, -7).
func climb(steps int) *Episodes {
	var obs, actions []float32
	for t := range steps + 1 {
		obs, actions = append(obs, 0, float32(t), -7, -7), append(actions, float32(t))
	}
	b := NewEpisodes(plane(steps), 1)
	b.Add(obs, actions[:steps])
	return b
}

// rightward is a model in which every step goes 1 along x.
func rightward(calls *int) Imagine {
	return func(obs []float32) (actions, next []float32) {
		*calls++
		next = slices.Clone(obs)
		for row := range slices.Chunk(next, 4) {
			row[0]++
		}
		return make([]float32, len(obs)/4), next
	}
}

func TestHERTakesGoalsOnlyFromTheFuture(t *testing.T) {
	b, rng := climb(4), rand.New(rand.NewPCG(1, 1))
	before := slices.Clone(b.obs)
	steps := slices.DeleteFunc(b.Draw(rng, 120_000), func(s Step) bool { return s.T != 1 })
	HER{"future", 0.8}.Relabel(rng, steps)
	shares := map[float32]float64{}
	for _, s := range steps {
		y := s.Goal[1]
		shares[y] += 1 / float64(len(steps))
		if len(shares) < 5 && rng.IntN(100) == 0 {
			reward := map[bool]float32{true: 0, false: -1}[y == 2]
			require.Equal(t, []float32{0, 1, s.Goal[0], y, 0, 2, s.Goal[0], y, 1, reward}, s.AppendRow(nil))
		}
	}
	assert.InDeltaMapValues(t, map[float32]float64{-7: 0.2, 2: 0.8 / 3, 3: 0.8 / 3, 4: 0.8 / 3}, shares, 0.01)
	HER{"final", 1}.Relabel(rng, steps)
	assert.False(t, slices.ContainsFunc(steps, func(s Step) bool { return s.Goal[1] != 4 }))
	assert.Equal(t, before, b.obs)
}

func TestFGIImaginesOnlyTheGoal(t *testing.T) {
	b, rng := climb(100), rand.New(rand.NewPCG(1, 1))
	for length, want := range map[int]float64{10: 0.3258, 30: 0.6577} {
		steps, calls, imagined := b.Draw(rng, 40_000), 0, 0.0
		FGI{Length: length, Steering: "hindsight"}.Relabel(rng, steps, rightward(&calls))
		for _, s := range steps {
			k, now := s.Goal[0], float32(s.T)
			if k == 0 {
				require.Greater(t, s.Goal[1], now)
				continue
			}
			imagined++
			if row := s.AppendRow(nil); int(k) > min(length, 100-s.T) || !slices.Equal(row, []float32{0, now, k, now + 1, 0, now + 1, k, now + 1, now, -1}) {
				t.Fatalf("step %d became %v", s.T, row)
			}
		}
		assert.InDelta(t, want, imagined/float64(len(steps)), 0.01)
		assert.Equal(t, length, calls)
	}
	FGI{Length: 100, Steering: "own"}.Relabel(rng, b.Draw(rng, 1), func(obs []float32) (_, _ []float32) {
		assert.Equal(t, []float32{-7, -7}, obs[2:])
		return nil, obs
	})
}

func TestBranchesStartAtRealStatesAndTheOldestGiveWay(t *testing.T) {
	logged, imagined, rng, calls := climb(5), NewEpisodes(plane(3), 1200), rand.New(rand.NewPCG(1, 1)), 0
	for generation := range 13 {
		from := logged.Draw(rng, 100)
		for i := range from {
			from[i].Goal = []float32{float32(generation), float32(i)}
		}
		imagined.Branch(from, rightward(&calls))
		require.Equal(t, 100*min(12, generation+1), imagined.Len())
		for i, s := range from {
			y, g := float32(s.T), s.Goal
			require.Equal(t, []float32{0, y, g[0], g[1], 1, y, g[0], g[1], 2, y, g[0], g[1], 3, y, g[0], g[1]}, imagined.Episode(generation%12*100+i).Obs)
		}
	}
	assert.Equal(t, []int{3 * 13, 1}, []int{calls, logged.Len()})
}

func TestTheAssignmentIsExact(t *testing.T) {
	assert.Equal(t, []int{1, 0}, assign([][]float64{{1, 2}, {2, 10}}))
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.IntRange(1, 4).Draw(t, "rows")
		columns := rapid.IntRange(rows, 6).Draw(t, "columns")
		costs := rapid.SliceOfN(rapid.SliceOfN(rapid.Float64Range(-5, 5), columns, columns), rows, rows).Draw(t, "costs")
		var least func(row, taken int) float64
		least = func(row, taken int) (best float64) {
			if row == rows {
				return 0
			}
			best = math.Inf(1)
			for j, cost := range costs[row] {
				if taken>>j&1 == 0 {
					best = min(best, cost+least(row+1, taken|1<<j))
				}
			}
			return best
		}
		total, chosen := 0.0, assign(costs)
		for i, j := range chosen {
			total += costs[i][j]
		}
		require.InDelta(t, least(0, 0), total, 1e-9)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(chosen))), rows)
	})
}

func TestAnUnlikelyGoalCostsItsValueTimesTheReach(t *testing.T) {
	// V = -50, D = 10, L = 5 and γ = 0.98 add 2 to the distance of the episode's last place.
	for stride, want := range map[float32]float32{1.99: 0, 2.01: 2.01} {
		pool := NewEpisodes(plane(1), 1)
		pool.Add([]float32{0, 0, 9, 9, 0, stride, 9, 9}, []float32{0})
		goals := HGG{StartWeight: 3, Lipschitz: 5, Pool: 3}.Goals(pool, [][]float32{{0, 0, 0, 8}, {0, 0, 0, 9}}, 10*(1-0.98), func(obs []float32) []float32 {
			assert.Equal(t, []float32{0, 0, 0, 0, 0, 0, 0, stride}, obs)
			return []float32{0, -50}
		})
		assert.Equal(t, [][]float32{{0, want}, {0, want}}, goals)
	}
}

func TestEpisodesAreDrawnByTheirEnergy(t *testing.T) {
	b, rng := NewEpisodes(Shape{&envs.Goals{Desired: 3, Size: 3}, 6, 1, 3}, 2), rand.New(rand.NewPCG(1, 1))
	add := func(xs ...float32) float64 {
		var obs []float32
		for _, x := range xs {
			obs = append(obs, x, 0, 0.4, 0, 0, 0)
		}
		return b.Add(obs, xs[1:]).Energy()
	}
	longShare := func() float64 {
		return float64(len(slices.DeleteFunc(b.Draw(rng, 20_000), func(s Step) bool { return s.Len() < 3 }))) / 20_000
	}
	add(0, 0, 0, 0)
	add(0, 0, 0)
	assert.InDelta(t, 0.5, longShare(), 0.01)
	slow := add(0, 0, 0.02, 0.04)
	b.Prioritize(slow)
	fast := add(0, 0.08, 0.16)
	b.Prioritize(fast)
	assert.InDeltaSlice(t, []float64{0.125, 0.5, 0.2}, []float64{slow, fast, longShare()}, 0.01)
}
