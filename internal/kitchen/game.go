// Package kitchen is the rules of Overcooked, which the environment plays by and recorded trials are
// replayed with. Rules and observations match the Python package overcooked-ai, value for value.
package kitchen

import "slices"

// Prefix starts the id of every Overcooked environment.
const Prefix = "Overcooked/"

// Variant names some dynamics in an environment's spec and in a dataset.
func Variant(dynamics string) string { return "env.dynamics=" + dynamics }

// The actions. The first four are also the directions that a cook can face.
const (
	North = iota
	South
	East
	West
	Stay
	Interact
	// Actions is their number.
	Actions
)

type item int

// The order is that of the features.
const (
	nothing item = iota
	onion
	soup
	dish
	tomato
)

// An object lies on a counter, is in a pot, or is held.
type object struct {
	kind             item
	onions, tomatoes int // of a soup
	// A soup in a pot is idle until it is started, and then cooks until its ticks reach the recipe's.
	started bool
	ticks   int
}

func (o object) size() int { return o.onions + o.tomatoes }

type cook struct {
	pose pose
	held object
}

func (c cook) cell() int   { return c.pose / 4 }
func (c cook) facing() int { return c.pose % 4 }

// Game is the state of a kitchen. Nothing in it is random, and it never ends.
type Game struct {
	layout  *Layout
	old     bool
	cooks   [2]cook
	objects []object // by cell
}

// Rewards are what each cook earned in a step. Sparse ones are for soups served, and shaped ones for
// the steps on the way. Shaped rewards can be farmed with worthless soups, so judge by the sparse.
type Rewards struct{ Sparse, Shaped [2]int }

// Weighted returns each cook's sparse reward plus a multiple of its shaped one.
func (r Rewards) Weighted(shaping float64) (rewards [2]float64) {
	for i := range rewards {
		rewards[i] = float64(r.Sparse[i]) + shaping*float64(r.Shaped[i])
	}
	return rewards
}

// NewGame returns the start of a game. Under the old dynamics a pot starts by itself when it is full;
// under the new ones a cook starts it, full or not.
func NewGame(l *Layout, oldDynamics bool) *Game {
	g := &Game{layout: l, old: oldDynamics, objects: make([]object, len(l.terrain))}
	g.Reset()
	return g
}

// Reset goes back to the start.
func (g *Game) Reset() {
	g.cooks = [2]cook{{pose: 4*g.layout.starts[0] + North}, {pose: 4*g.layout.starts[1] + North}}
	clear(g.objects)
}

// Equal reports whether two games of one layout are in the same state.
func (g *Game) Equal(other *Game) bool {
	return g.cooks == other.cooks && slices.Equal(g.objects, other.objects)
}

func (g *Game) ticksLeft(o object) int {
	if !o.started {
		return 0
	}
	return g.layout.time[o.onions][o.tomatoes] - o.ticks
}

func (g *Game) ready(o object) bool { return o.started && g.ticksLeft(o) == 0 }

// Step takes an action for each cook. First they interact, cook 0 before cook 1; then both move;
// then the pots cook.
func (g *Game) Step(actions [2]int) (r Rewards) {
	promising := 0 // pots that a dish may be fetched for. One that is full but idle does not count.
	for _, cell := range g.layout.pots {
		if o := g.objects[cell]; o.started || o.kind == soup && o.size() < potSize {
			promising++
		}
	}
	for i, action := range actions {
		if action == Interact {
			r.Sparse[i], r.Shaped[i] = g.interact(&g.cooks[i], promising)
		}
	}
	g.cooks[0].pose, g.cooks[1].pose = g.moved(actions)
	for _, cell := range g.layout.pots {
		o := &g.objects[cell]
		if o.started = o.started || g.old && o.size() == potSize; g.ticksLeft(*o) > 0 {
			o.ticks++
		}
	}
	return r
}

func (g *Game) interact(c *cook, promising int) (sparse, shaped int) {
	l := g.layout
	faced := l.neighbour(c.cell(), c.facing())
	there, held := &g.objects[faced], c.held.kind
	switch kind := l.terrain[faced]; {
	case kind == counter && (held == nothing || there.kind == nothing):
		c.held, *there = *there, c.held
	case kind == onionBox && held == nothing:
		c.held.kind = onion
	case kind == tomatoBox && held == nothing:
		c.held.kind = tomato
	case kind == dishBox && held == nothing:
		if g.dishesHeld() < promising && !g.onCounter(dish) {
			shaped = l.forDish
		}
		c.held.kind = dish
	case kind == pot && held == nothing && there.kind == soup && !g.old:
		there.started = true
	case kind == pot && held == dish && g.ready(*there):
		c.held, *there, shaped = object{kind: soup, onions: there.onions, tomatoes: there.tomatoes}, object{}, l.forSoup
	case kind == pot && (held == onion || held == tomato) && !there.started && there.size() < potSize:
		if held == onion {
			there.onions++
		} else {
			there.tomatoes++
		}
		c.held, there.kind, shaped = object{}, soup, l.forPotting
	case kind == hatch && held == soup:
		c.held, sparse = object{}, l.value[c.held.onions][c.held.tomatoes]
	}
	return sparse, shaped
}

func (g *Game) dishesHeld() (n int) {
	for _, c := range g.cooks {
		if c.held.kind == dish {
			n++
		}
	}
	return n
}

func (g *Game) onCounter(kind item) bool {
	return slices.ContainsFunc(g.layout.counters, func(cell int) bool { return g.objects[cell].kind == kind })
}

// moved returns the poses after the actions. Cooks who would meet or swap both stay, but still turn.
func (g *Game) moved(actions [2]int) (first, second pose) {
	var to [2]pose
	for i, c := range g.cooks {
		if to[i] = c.pose; actions[i] < Stay {
			to[i] = g.layout.after(c.pose, actions[i])
		}
	}
	a, b := g.cooks[0].cell(), g.cooks[1].cell()
	if to[0]/4 == to[1]/4 || to[0]/4 == b && to[1]/4 == a {
		return 4*a + to[0]%4, 4*b + to[1]%4
	}
	return to[0], to[1]
}
