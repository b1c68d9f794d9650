package her

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/torch"
)

// climbed inspects a learner with one episode, which is at (0, t) at step t, takes the action (t, t), and wants (-7, -7).
// World2D's observations are (x, y, goal x, goal y).
func climbed(t *testing.T, steps int, settings string, inspect func(s *torch.Scope, l *learner)) {
	trained(t, fmt.Sprintf("steps=0 env.max_episode_steps=%d %s", steps, settings), "", func(s *torch.Scope, l *learner) {
		var obs, actions []float32
		for t := range steps + 1 {
			obs, actions = append(obs, 0, float32(t), -7, -7), append(actions, float32(t), float32(t))
		}
		l.task = &envs.Goals{Desired: 2, Size: 2, Threshold: 0.1}
		l.store(obs, actions[:2*steps])
		inspect(s, l)
	})
}

// rightward is a model in which every step goes 1 along x.
func rightward(calls *int) dream {
	return func(obs torch.Tensor) (action, next torch.Tensor) {
		*calls++
		next = obs.Clone()
		next.Select(1, 0).Set(obs.Select(1, 0).Plus(1))
		return obs.Narrow(1, 0, 2), next
	}
}

// rowsOf returns each transition's observation, its next one and its reward.
func (l *learner) rowsOf(b replay.Batch) [][]float32 {
	return slices.Collect(slices.Chunk(torch.Cat(1, b.Obs, b.NextObs, l.reward(b.NextObs).Unsqueeze(1)).Floats(), 9))
}

func TestHERTakesGoalsOnlyFromTheFuture(t *testing.T) {
	const draws = 30_000
	for settings, want := range map[string]map[float32]float64{
		"her.ratio=0.8": {-7: 0.2, 2: 0.8 / 3, 3: 0.8 / 3, 4: 0.8 / 3}, "her.strategy=final her.ratio=1": {4: 1},
	} {
		climbed(t, 4, settings, func(s *torch.Scope, l *learner) {
			shares := map[float32]float64{}
			for _, row := range l.rowsOf(l.hindsight(s.Full(1, draws).To(torch.Int64))) {
				x, y := row[2], row[3]
				shares[y] += 1.0 / draws
				if reward := map[bool]float32{true: 0, false: -1}[y == 2]; !slices.Equal(row, []float32{0, 1, x, y, 0, 2, x, y, reward}) {
					t.Fatalf("step 1 became %v", row)
				}
			}
			assert.InDeltaMapValues(t, want, shares, 0.01)
			assert.Equal(t, []float32{-7, -7}, l.desired(l.real.Rows(s.Arange(1)).Obs).Floats())
		})
	}
}

func TestFGIImaginesOnlyTheGoal(t *testing.T) {
	const draws = 40_000
	for length, want := range map[int]float64{10: 0.3258, 30: 0.6577} {
		climbed(t, 100, fmt.Sprint("fgi.length=", length), func(s *torch.Scope, l *learner) {
			calls, imagined := 0, 0.0
			for _, row := range l.rowsOf(l.foresight(l.realRows(s, draws), rightward(&calls))) {
				k, now := row[2], row[1]
				if k == 0 {
					require.Greater(t, row[3], now)
					continue
				}
				imagined++
				if int(k) > min(length, 100-int(now)) || !slices.Equal(row, []float32{0, now, k, now + 1, 0, now + 1, k, now + 1, -1}) {
					t.Fatalf("step %v became %v", now, row)
				}
			}
			assert.InDelta(t, want, imagined/draws, 0.01)
			assert.Equal(t, length, calls)
		})
	}
	climbed(t, 3, "fgi.steering=own", func(s *torch.Scope, l *learner) {
		var goals []float32
		l.foresight(s.Arange(3).Narrow(0, 2, 1), func(obs torch.Tensor) (_, _ torch.Tensor) {
			goals = l.desired(obs).Floats()
			return obs, obs
		})
		assert.Equal(t, []float32{-7, -7}, goals)
	})
}

func TestBranchesKeepTheirGoalsAndTheOldestGiveWay(t *testing.T) {
	climbed(t, 5, "umpo.length=2 umpo.episodes=2", func(s *torch.Scope, l *learner) {
		calls := 0
		l.branch(s.Floats([]float32{0, 1, 5, 5, 0, 2, 6, 6, float32(math.NaN()), 3, 7, 7, 0, 4, 2, 4}, 4, 4), rightward(&calls))
		assert.Equal(t, []int{2, 4, 5}, []int{calls, l.imagined.Len(), l.real.Len()})
		assert.Equal(t, [][]float32{
			{0, 4, 2, 4, 1, 4, 2, 4, -1}, {1, 4, 2, 4, 2, 4, 2, 4, 0}, {0, 2, 6, 6, 1, 2, 6, 6, -1}, {1, 2, 6, 6, 2, 2, 6, 6, -1},
		}, l.rowsOf(l.imagined.Rows(s.Arange(4))))
	})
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
		pool := [][][]float32{{{0, 0, 9, 9}, {0, stride, 9, 9}}}
		goals := defaults().hggGoals(&envs.Goals{Desired: 2, Size: 2}, pool, [][]float32{{0, 0, 0, 8}, {0, 0, 0, 9}}, 10*(1-0.98), func(obs []float32) []float32 {
			assert.Equal(t, []float32{0, 0, 0, 0, 0, 0, 0, stride}, obs)
			return []float32{0, -50}
		})
		assert.Equal(t, [][]float32{{0, want}, {0, want}}, goals)
	}
}

func TestEpisodesAreDrawnByTheirEnergy(t *testing.T) {
	energyOf := func(xs ...float32) float32 {
		var path [][]float32
		for _, x := range xs {
			path = append(path, []float32{x, 0, 0.4})
		}
		return float32(energy(&envs.Goals{Size: 3}, path))
	}
	slow, fast := energyOf(0, 0, 0.02, 0.04), energyOf(0, 0.08, 0.16)
	assert.InDeltaSlice(t, []float32{0.125, 0.5}, []float32{slow, fast}, 1e-6)

	// The third episode takes some rows of the first, which is then not drawn.
	climbed(t, 3, "buffer_episodes=2", func(s *torch.Scope, l *learner) {
		l.store(slices.Repeat([]float32{1}, 4*4), make([]float32, 3*2))
		l.store(slices.Repeat([]float32{2}, 3*4), make([]float32, 2*2))
		mean := func() float64 { return l.real.Rows(l.realRows(s, 20_000)).Obs.Mean().Item() }
		assert.InDelta(t, 1.5, mean(), 0.01)
		copy(l.energies, []float32{slow, fast})
		assert.InDelta(t, 1.8, mean(), 0.01)
	})
}
