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

// An imagined observation is off the data if it is further from all the log's than nearly all of those are from the rest, by a margin.
const (
	visitedRows  = 4000
	otherTime    = 10 // rows
	strideShare  = 0.99
	strideMargin = 1.25
)

type support struct {
	*log
	probes []int
	near   [][]int // each probe's neighbours
	reach  float64

	visited []int   // some of the log's rows
	stride  float32 // the squared distance beyond which an observation is like none of those
}

func newSupport(l *log) *support {
	s := &support{log: l}
	searched := l.spreadRows(searchedRows)
	var own []float64
	for _, probe := range l.spreadRows(probes) {
		near := s.nearest(probe, searched)
		s.probes, s.near, own = append(s.probes, probe), append(s.near, near), append(own, s.gap(l.Actions, probe, near))
	}
	s.measureStride()
	slices.Sort(own)
	if s.reach = minReach; l.Choices == 0 {
		s.reach = max(minReach, own[int(usualShare*float64(len(own)-1))])
	}
	return s
}

func (l *log) spreadRows(n int) []int {
	rows := spread(len(l.rows), n)
	for i, item := range rows {
		rows[i] = int(l.rows[item])
	}
	return rows
}

// distance is squared, in the columns' scales.
func (l *log) distance(a, b []float32) (d float32) {
	for i, x := range a {
		gap := (x - b[i]) / l.scales.Scale[i]
		d += gap * gap
	}
	return d
}

// measureStride finds how far the log's own observations lie from those of other times.
func (s *support) measureStride() {
	s.visited = s.spreadRows(visitedRows)
	var own []float32
	for _, probe := range s.probes {
		least := float32(math.Inf(1))
		for _, row := range s.visited {
			if row < probe-otherTime || row > probe+otherTime {
				least = min(least, s.distance(s.obs(probe), s.obs(row)))
			}
		}
		own = append(own, least)
	}
	slices.Sort(own)
	s.stride = strideMargin * strideMargin * own[int(strideShare*float64(len(own)-1))]
}

// hasVisited reports whether the log has an observation like this one.
func (s *support) hasVisited(obs []float32) bool {
	return slices.ContainsFunc(s.visited, func(row int) bool { return s.distance(obs, s.obs(row)) <= s.stride })
}

func (s *support) nearest(probe int, among []int) (rows []int) {
	var distances []float32
	for _, row := range among {
		if d := s.distance(s.obs(probe), s.obs(row)); row != probe && (len(rows) < neighbours || d < distances[neighbours-1]) {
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
