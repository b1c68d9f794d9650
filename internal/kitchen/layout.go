package kitchen

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/forage-rl/forage/internal/suggest"
	"github.com/forage-rl/forage/internal/textfile"
)

// What a cell is.
const (
	floor, counter, pot, hatch   = '.', 'X', 'P', 'S'
	onionBox, tomatoBox, dishBox = 'O', 'T', 'D'
)

const (
	potSize  = 3
	maxCells = 1024
)

var classics = map[string]string{
	"cramped_room":             "XXPXX O..2O X1..X XDXSX",
	"asymmetric_advantages":    "XXXXXXXXX O.XSXOX.S X...P.1.X X2..P...X XXXDXDXXX",
	"coordination_ring":        "XXXPX X.1.P D2X.X O...X XOSXX",
	"forced_coordination":      "XXXPX O.X1P O2X.X D.X.X XXXSX",
	"counter_circuit_o_1order": "XXXPPXXX X..2...X D.XXXX.S X..1...X XXXOOXXX",
}

// Layouts returns the names of the five classic layouts, sorted.
func Layouts() []string { return slices.Sorted(maps.Keys(classics)) }

// Layout is a kitchen and its menu. It never changes, so games may share one.
type Layout struct {
	width, height int
	terrain       []byte // row by row, which is how cells are numbered
	starts        [2]int
	// By a soup's onions and tomatoes: what it earns, and how long it cooks.
	value, time [potSize + 1][potSize + 1]int
	// The shaped rewards.
	forPotting, forDish, forSoup int

	routes
}

// LoadLayout returns the classic layout of that name, or else reads a file. That is a plain grid, or
// the dictionary of an overcooked-ai .layout file.
func LoadLayout(name string) (*Layout, error) {
	if grid, known := classics[name]; known {
		return ParseLayout(strings.ReplaceAll(grid, " ", "\n"))
	}
	text, err := textfile.Read(name, 1<<20)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, "./") {
		return nil, suggest.Unknown("layout", name, Layouts())
	} else if err != nil {
		return nil, err
	}
	l, err := ParseLayout(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return l, nil
}

// Name returns the name of the classic layout that has this kitchen, wherever the cooks start, or "".
func (l *Layout) Name() string {
	for name, grid := range classics {
		if strings.Index(grid, " ") == l.width && strings.NewReplacer(" ", "", "1", ".", "2", ".").Replace(grid) == string(l.terrain) {
			return name
		}
	}
	return ""
}

var gridEntry = regexp.MustCompile(`(?s)["']grid["']\s*:\s*(?:"""|''')(.*?)(?:"""|''')`)

// ParseLayout is [LoadLayout] for the text of a file. A plain grid's one order is three onions.
func ParseLayout(text string) (*Layout, error) {
	l, grid, m := &Layout{}, text, menu{Orders: []order{{[]string{"onion", "onion", "onion"}}}}
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		at := gridEntry.FindStringSubmatchIndex(text)
		if at == nil {
			return nil, errors.New(`there is no "grid" between triple quotes`)
		}
		// Blanking each part out of the other keeps the lines' numbers.
		lines := func(text string) string { return strings.Repeat("\n", strings.Count(text, "\n")) }
		grid = lines(text[:at[2]]) + text[at[2]:at[3]]
		var err error
		if m, err = parseMenu(text[:at[0]] + `"grid": null` + lines(text[at[0]:at[1]]) + text[at[1]:]); err != nil {
			return nil, err
		}
	}
	if err := l.readGrid(grid); err != nil {
		return nil, err
	}
	l.findRoutes()
	return l, m.apply(l)
}

func (l *Layout) readGrid(grid string) error {
	var lines []int
	l.starts = [2]int{-1, -1}
	for i, row := range strings.Split(grid, "\n") {
		if row = strings.TrimSpace(row); row == "" {
			continue
		}
		for x, c := range []rune(row) {
			switch {
			case !strings.ContainsRune(" .XPSOTD12", c):
				return fmt.Errorf("line %d, cell %d: %q is none of X, P, S, O, T, D, 1, 2, and a space or a dot for the floor", i+1, x+1, c)
			case (c == '1' || c == '2') && l.starts[c-'1'] >= 0:
				return fmt.Errorf("line %d, cell %d: player %c is there twice", i+1, x+1, c)
			case c == '1' || c == '2':
				l.starts[c-'1'], c = len(l.terrain), floor
			case c == ' ':
				c = floor
			}
			l.terrain = append(l.terrain, byte(c))
		}
		if lines = append(lines, i+1); len(lines) == 1 {
			l.width = len(row)
		} else if len(row) != l.width {
			return fmt.Errorf("line %d has %d cells, but line %d has %d", i+1, len(row), lines[0], l.width)
		}
	}
	if l.height = len(lines); len(l.terrain) > maxCells {
		return fmt.Errorf("the grid has %d cells, more than the limit of %d", len(l.terrain), maxCells)
	}
	for cell, kind := range l.terrain {
		if x, y := l.position(cell); kind == floor && (x == 0 || y == 0 || x == l.width-1 || y == l.height-1) {
			return fmt.Errorf("line %d, cell %d: the edge must not be floor", lines[y], x+1)
		}
	}
	if player := slices.Index(l.starts[:], -1); player >= 0 {
		return fmt.Errorf("the grid has no %d, where that player starts", player+1)
	}
	for _, needed := range [][2]string{{"P", "pot"}, {"S", "hatch"}, {"D", "dishes"}, {"OT", "ingredients"}} {
		if !strings.ContainsAny(string(l.terrain), needed[0]) {
			return fmt.Errorf("the grid has no %c for its %s", needed[0][0], needed[1])
		}
	}
	return nil
}

func (l *Layout) position(cell int) (x, y int) { return cell % l.width, cell / l.width }

// neighbour returns the cell to the north, south, east or west.
func (l *Layout) neighbour(cell, direction int) int {
	return cell + [4]int{-l.width, l.width, 1, -1}[direction]
}
