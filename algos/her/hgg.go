package her

import (
	"math"
	"slices"

	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/torch"
)

// leastMove is how far an episode must take the achieved goal to join the pool.
const leastMove = 0.01

// pooled returns the observations of each of the pool's episodes.
func (l *learner) pooled() (paths [][][]float32) {
	for i := max(0, l.pool.Episodes()-l.cfg.HGG.Pool); i < l.pool.Episodes(); i++ {
		l.scope.With(func(s *torch.Scope) {
			first, length := l.pool.Episode(i)
			b := l.pool.Rows(s.Arange(length).Add(s.Int(first)))
			obs := torch.Cat(0, b.Obs.Narrow(0, 0, 1), b.NextObs).Floats()
			paths = append(paths, slices.Collect(slices.Chunk(obs, l.run.ObsSize)))
		})
	}
	return paths
}

// hggGoals is hindsight goal generation (Ren et al., arXiv:1906.04279). It returns a goal to explore toward for each
// task, given by its first observation: a place that an old episode reached, as near the task's own goal as the
// policy is likely to get. Each task gets another entry of the pool, which is repeated up to its full size, at the least total cost.
//
// The function gives the clipped values of rows of observations, and reach is D (1 - γ), for the
// largest distance D from a start to its goal.
func (c *Config) hggGoals(rule *envs.Goals, pool [][][]float32, tasks [][]float32, reach float64, values func(obs []float32) []float32) [][]float32 {
	costs, best := make([][]float64, len(tasks)), make([][][]float32, len(tasks))
	for _, path := range pool {
		starts := slices.Repeat(path[0], len(path))
		for t, obs := range path {
			copy(rule.DesiredIn(row(starts, len(path), t)), rule.AchievedIn(obs))
		}
		v := values(starts)
		for j, task := range tasks {
			least, at := math.Inf(1), 0
			for t, obs := range path {
				if d := envs.Distance(rule.AchievedIn(obs), rule.DesiredIn(task)) - float64(v[t])*reach/c.HGG.Lipschitz; d < least {
					least, at = d, t
				}
			}
			// A value that is not a number must not keep the assignment from ending.
			cost := min(c.HGG.StartWeight*envs.Distance(rule.AchievedIn(path[0]), rule.AchievedIn(task))+least, math.MaxFloat32)
			costs[j], best[j] = append(costs[j], cost), append(best[j], rule.AchievedIn(path[at]))
		}
	}
	for j := range costs {
		costs[j] = slices.Repeat(costs[j], max(c.HGG.Pool, len(tasks))/len(pool)+1)[:max(c.HGG.Pool, len(tasks))]
	}
	goals := make([][]float32, len(tasks))
	for j, entry := range assign(costs) {
		goals[j] = slices.Clone(best[j][entry%len(pool)])
	}
	return goals
}

// assign gives each row a column of its own at the least total cost, by shortest augmenting paths
// (the Hungarian method). There are at least as many columns as rows.
func assign(costs [][]float64) (columnOf []int) {
	columns := len(costs[0])
	rowOf, rowPrice, price := slices.Repeat([]int{-1}, columns), make([]float64, len(costs)), make([]float64, columns)
	columnOf = make([]int, len(costs))
	for start := range costs {
		distance, from, settled := slices.Repeat([]float64{math.Inf(1)}, columns), make([]int, columns), make([]bool, columns)
		end, length := -1, 0.0
		for row := start; row >= 0; row = rowOf[end] {
			end = -1
			for j := range columns {
				if settled[j] {
					continue
				}
				if d := length + costs[row][j] - rowPrice[row] - price[j]; d < distance[j] {
					distance[j], from[j] = d, row
				}
				if end < 0 || distance[j] < distance[end] {
					end = j
				}
			}
			settled[end], length = true, distance[end]
		}
		// New prices keep every reduced cost from being negative.
		rowPrice[start] += length
		for j := range columns {
			if settled[j] && j != end {
				rowPrice[rowOf[j]], price[j] = rowPrice[rowOf[j]]+length-distance[j], price[j]-length+distance[j]
			}
		}
		for row := -1; row != start; {
			row = from[end]
			rowOf[end], columnOf[row], end = row, end, columnOf[row]
		}
	}
	return columnOf
}
