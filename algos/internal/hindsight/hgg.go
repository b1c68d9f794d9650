package hindsight

import (
	"math"
	"slices"

	"github.com/forage-rl/forage/envs"
)

// HGG is hindsight goal generation (Ren et al., arXiv:1906.04279).
// Package her explains its settings.
type HGG struct {
	StartWeight float64
	Lipschitz   float64
	Pool        int
	Jitter      float64
}

// Goals returns a goal to explore toward for each task, given by its first observation: a place that
// an old episode reached, as near the task's own goal as the policy is likely to get. Each task gets
// another entry of the pool, which is repeated up to its full size, at the least total cost.
//
// The function gives the clipped values of rows of observations, and reach is D (1 - γ), for the
// largest distance D from a start to its goal.
func (c HGG) Goals(pool *Episodes, tasks [][]float32, reach float64, values func(obs []float32) []float32) [][]float32 {
	costs, best := make([][]float64, len(tasks)), make([][][]float32, len(tasks))
	var obs []float32
	for i := range pool.Len() {
		e := pool.Episode(i)
		obs = obs[:0]
		for t := range e.Len() + 1 {
			obs = Step{Episode: e, Goal: e.Achieved(t)}.AppendObs(obs, 0)
		}
		v := values(obs)
		for j, task := range tasks {
			least, at := math.Inf(1), 0
			for t := range v {
				if d := envs.Distance(e.Achieved(t), pool.DesiredIn(task)) - float64(v[t])*reach/c.Lipschitz; d < least {
					least, at = d, t
				}
			}
			// A value that is not a number must not keep the assignment from ending.
			cost := min(c.StartWeight*envs.Distance(e.Achieved(0), pool.AchievedIn(task))+least, math.MaxFloat32)
			costs[j], best[j] = append(costs[j], cost), append(best[j], e.Achieved(at))
		}
	}
	for j := range costs {
		costs[j] = slices.Repeat(costs[j], max(c.Pool, len(tasks))/pool.Len()+1)[:max(c.Pool, len(tasks))]
	}
	goals := make([][]float32, len(tasks))
	for j, entry := range assign(costs) {
		goals[j] = slices.Clone(best[j][entry%pool.Len()])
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
