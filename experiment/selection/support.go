package selection

import (
	"math"
	"slices"
)

// A policy is off the data at an observation if its action is further from all those logged nearby
// than the log's own actions usually are from each other's.
const (
	probes       = 500
	neighbours   = 32
	searchedRows = 50_000
	usualShare   = 0.95
	minReach     = 0.1  // in half-widths of the actions' range, for a log with no noise
	offDataLimit = 0.25 // the share of observations that earns a warning
)

type support struct {
	*log
	probes []int
	near   [][]int // each probe's neighbours
	reach  float64
}

func newSupport(l *log) *support {
	s := &support{log: l}
	searched := spread(l.rows, searchedRows)
	var own []float64
	for _, probe := range spread(l.rows, probes) {
		near := s.nearest(probe, searched)
		s.probes, s.near, own = append(s.probes, probe), append(s.near, near), append(own, s.gap(l.Actions, probe, near))
	}
	slices.Sort(own)
	if s.reach = minReach; l.Choices == 0 {
		s.reach = max(minReach, own[int(usualShare*float64(len(own)-1))])
	}
	return s
}

// spread picks up to n rows from all over. The golden ratio keeps them from falling in step with episodes of one length.
func spread(rows []int32, n int) (picked []int) {
	for i := range min(n, len(rows)) {
		if len(rows) > n {
			i = int((float64(i) + math.Mod(float64(i)*math.Phi, 1)) * float64(len(rows)) / float64(n))
		}
		picked = append(picked, int(rows[i]))
	}
	return picked
}

func (s *support) nearest(probe int, among []int) (rows []int) {
	var distances []float32
	for _, row := range among {
		var d float32
		there := s.obs(row)
		for i, x := range s.obs(probe) {
			gap := (x - there[i]) / s.scale[i]
			d += gap * gap
		}
		if row != probe && (len(rows) < neighbours || d < distances[neighbours-1]) {
			at, _ := slices.BinarySearch(distances, d)
			keep := min(neighbours, len(rows)+1)
			rows, distances = slices.Insert(rows, at, row)[:keep], slices.Insert(distances, at, d)[:keep]
		}
	}
	return rows
}

// gap is the root mean square distance from one of the actions to the closest logged at some rows. Choices are 0 or 1 apart.
func (s *support) gap(actions []float32, row int, rows []int) float64 {
	size, least := s.ActionSize, math.Inf(1)
	for _, other := range rows {
		squares := 0.0
		for i, a := range actions[row*size:][:size] {
			d := float64(a - s.Actions[other*size+i])
			if s.Choices > 0 {
				d = min(math.Abs(d), 1)
			} else {
				d /= float64(s.half[i])
			}
			squares += d * d
		}
		least = min(least, math.Sqrt(squares/float64(size)))
	}
	return least
}

func (s *support) shareOutside(actions []float32) float64 {
	outside := 0.0
	for i, probe := range s.probes {
		if min(s.gap(actions, probe, s.near[i]), s.gap(actions, probe, []int{probe})) > s.reach {
			outside++
		}
	}
	return outside / float64(len(s.probes))
}
