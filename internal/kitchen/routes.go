package kitchen

import (
	"math"
	"slices"
)

const unreachable = math.MaxInt16

// A pose is 4 cell + facing.
type pose = int

// routes are the shortest ways through a kitchen, as if the cook were alone in it.
type routes struct {
	pots, counters []int
	// distance holds, for a pose and a cell, the fewest actions until the cook faces that cell.
	distance [][]int16
	// sights holds what the features say of each pose.
	sights []sight
}

// A sight is the nearest cells of each kind, or -1 for none.
type sight struct {
	onion, tomato, dish, hatch int
	pots                       [2]int
}

func (l *Layout) after(p pose, direction int) pose {
	if next := l.neighbour(p/4, direction); l.terrain[next] == floor {
		return 4*next + direction
	}
	return p&^3 + direction
}

func (l *Layout) findRoutes() {
	cells := map[byte][]int{}
	for cell, kind := range l.terrain {
		cells[kind] = append(cells[kind], cell)
	}
	l.pots, l.counters = cells[pot], cells[counter]
	l.distance, l.sights = make([][]int16, 4*len(l.terrain)), make([]sight, 4*len(l.terrain))
	for _, cell := range cells[floor] {
		for p := 4 * cell; p < 4*cell+4; p++ {
			l.distance[p] = l.search(p, -1)
			nearest := func(kind byte, but int) int {
				return l.nearest(p, func(cell int) bool { return l.terrain[cell] == kind && cell != but })
			}
			first := nearest(pot, -1)
			l.sights[p] = sight{nearest(onionBox, -1), nearest(tomatoBox, -1), nearest(dishBox, -1), nearest(hatch, -1), [2]int{first, nearest(pot, first)}}
		}
	}
}

// search returns a row of distance, with one cell blocked.
func (l *Layout) search(start pose, blocked int) []int16 {
	toFace, steps := slices.Repeat([]int16{unreachable}, len(l.terrain)), map[pose]int16{start: 0}
	for queue := []pose{start}; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		faced := l.neighbour(p/4, p%4)
		toFace[faced] = min(toFace[faced], steps[p])
		for direction := range 4 {
			next := l.after(p, direction)
			if _, seen := steps[next]; !seen && next/4 != blocked {
				steps[next], queue = steps[p]+1, append(queue, next)
			}
		}
	}
	return toFace
}

// nearest returns the closest of the wanted cells that can be reached, or -1. Of equals, the first wins.
func (l *Layout) nearest(p pose, wanted func(cell int) bool) int {
	best, least := -1, int16(unreachable)
	for cell, distance := range l.distance[p] {
		if distance < least && wanted(cell) {
			best, least = cell, distance
		}
	}
	return best
}
