package maze

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/forage-rl/forage/internal/textfile"
)

// layout is a grid whose outermost cells are walls. Cells are numbered row by row.
type layout struct {
	rows, columns int
	wall          []bool
	start, goal   int
	// shift moves the walls along both axes, so that cell (i, j) has its centre at (i + shift, j + shift).
	shift float64
}

// medium is PointMaze's, from D4RL.
const medium = `
########
#S.##..#
#..#...#
##...###
#..#...#
#.#..#.#
#...#.G#
########`

// large is SkiMo's: a row is 40 bits, and a wall is 1.
const large = `
0002000100 2002340110 2202f7fd10 2202340138 2702200100 2002202138 7702342110 021ff7a110 7202342110 2242202110
2242202150 224727ff70 2240702150 2247002114 2242702384 22402a2004 20fffba384 00402a7104 0040200004 00e8007004
002ffe200e 10e8000200 104000020e 1040000204 b044000204 bfffe00204 b8bfffe204 00a4000204 3804a00204 101fbffa04
1004a00200 1004280200 101fefe700 100e280000 1000000700 100e005200 0144ffde00 7f7ff05200 0144000200 0000000200`

func largeLayout() (*layout, error) {
	var grid [][]byte
	for _, word := range strings.Fields(large) {
		bits, err := strconv.ParseUint(word, 16, 64)
		if err != nil {
			return nil, err
		}
		grid = append(grid, []byte(strings.NewReplacer("0", ".", "1", "#").Replace(fmt.Sprintf("%040b", bits))))
	}
	grid[10-1][24-1], grid[18-1][8-1] = 'S', 'G'
	l, err := parse(string(bytes.Join(grid, []byte("\n"))))
	if err == nil {
		l.shift = -0.2
	}
	return l, err
}

func read(path string) (*layout, error) {
	text, err := textfile.Read(path, 1<<20)
	if err != nil {
		return nil, err
	}
	l, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return l, nil
}

// parse reads a grid, and walls it in unless it is already.
func parse(text string) (*layout, error) {
	var grid []string
	for number, line := range strings.Split(text, "\n") {
		if line = strings.TrimRight(line, " \t"); line == "" {
			continue
		}
		if strings.Contains(line, " ") {
			return nil, fmt.Errorf("line %d has a space, which could be floor or only indent; write floor as a dot", number+1)
		}
		for column, c := range []rune(line) {
			if !strings.ContainsRune("#.SG", c) {
				return nil, fmt.Errorf("line %d, column %d: %q is none of # (a wall), . (floor), S (the start) and G (the goal)", number+1, column+1, c)
			}
		}
		if grid = append(grid, line); len(line) != len(grid[0]) {
			return nil, fmt.Errorf("line %d has %d cells, but the first row has %d", number+1, len(line), len(grid[0]))
		}
	}
	if all := strings.Join(grid, ""); strings.Count(all, "S") != 1 || strings.Count(all, "G") != 1 {
		return nil, fmt.Errorf("a maze needs one S and one G, and this has %d and %d", strings.Count(all, "S"), strings.Count(all, "G"))
	}
	edge := grid[0] + grid[len(grid)-1]
	for _, row := range grid {
		edge += row[:1] + row[len(row)-1:]
	}
	if strings.Trim(edge, "#") != "" {
		for i, row := range grid {
			grid[i] = "#" + row + "#"
		}
		border := []string{strings.Repeat("#", len(grid[0]))}
		grid = slices.Concat(border, grid, border)
	}
	all := strings.Join(grid, "")
	l := &layout{rows: len(grid), columns: len(grid[0]), start: strings.Index(all, "S"), goal: strings.Index(all, "G")}
	for _, c := range all {
		l.wall = append(l.wall, c == '#')
	}
	if l.routesTo(l.goal).moves[l.start] < 0 {
		return nil, errors.New("no route leads from S to G")
	}
	return l, nil
}

func (l *layout) neighbours(cell int) [4]int {
	return [4]int{cell - l.columns, cell + l.columns, cell - 1, cell + 1}
}

// routes holds the fewest moves from each cell to one target, or -1.
type routes struct {
	moves []int
	// reached is the cells that have a route, the target first.
	reached []int
}

func (l *layout) routesTo(target int) *routes {
	r := &routes{moves: make([]int, len(l.wall)), reached: make([]int, 0, len(l.wall))}
	r.find(l, target)
	return r
}

// find is a breadth-first search, which allocates nothing.
func (r *routes) find(l *layout, target int) {
	for i := range r.moves {
		r.moves[i] = -1
	}
	r.moves[target], r.reached = 0, append(r.reached[:0], target)
	for i := 0; i < len(r.reached); i++ {
		for _, next := range l.neighbours(r.reached[i]) {
			if !l.wall[next] && r.moves[next] < 0 {
				r.moves[next], r.reached = r.moves[r.reached[i]]+1, append(r.reached, next)
			}
		}
	}
}
