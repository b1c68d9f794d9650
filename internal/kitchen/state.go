package kitchen

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

type storedObject struct {
	Name        string
	Position    [2]int
	Ingredients []struct{ Name string } `json:"_ingredients"`
	Tick        *int                    `json:"cooking_tick"`
	OlderTick   *int                    `json:"_cooking_tick"`
}

var (
	itemNames    = []string{onion: "onion", soup: "soup", dish: "dish", tomato: "tomato"}
	orientations = [][2]int{North: {0, -1}, South: {0, 1}, East: {1, 0}, West: {-1, 0}}
)

// ActionOf returns the action that the original writes as a step (dx, dy), or -1.
func ActionOf(dx, dy int) int {
	if dx == 0 && dy == 0 {
		return Stay
	}
	return slices.Index(orientations, [2]int{dx, dy})
}

// SetState takes the JSON of one of overcooked-ai's states. After an error the game must be set again.
func (g *Game) SetState(text []byte) error {
	var state struct {
		Players []struct {
			Position, Orientation [2]int
			Held                  *storedObject `json:"held_object"`
		}
		Objects []storedObject
	}
	if err := json.Unmarshal(text, &state); err != nil {
		return err
	}
	if len(state.Players) != 2 {
		return fmt.Errorf("there are %d players, not 2", len(state.Players))
	}
	g.Reset()
	var errs []error
	for i, p := range state.Players {
		cell, facing := g.cellAt(p.Position, floor), slices.Index(orientations, p.Orientation)
		if cell < 0 || facing < 0 {
			return fmt.Errorf("player %d cannot stand at %v, facing %v", i, p.Position, p.Orientation)
		}
		if g.cooks[i].pose = 4*cell + facing; p.Held != nil {
			errs = append(errs, g.read(*p.Held, &g.cooks[i].held, false))
		}
	}
	for _, o := range state.Objects {
		cell := max(g.cellAt(o.Position, counter), g.cellAt(o.Position, pot))
		if cell < 0 {
			return fmt.Errorf("the %s at %v is neither on a counter nor in a pot", o.Name, o.Position)
		}
		errs = append(errs, g.read(o, &g.objects[cell], g.layout.terrain[cell] == pot))
	}
	return errors.Join(errs...)
}

// cellAt returns the cell at a position if it is of that kind, or -1.
func (g *Game) cellAt(p [2]int, kind byte) int {
	l := g.layout
	if p[0] < 0 || p[0] >= l.width || p[1] < 0 || p[1] >= l.height || l.terrain[p[1]*l.width+p[0]] != kind {
		return -1
	}
	return p[1]*l.width + p[0]
}

func (g *Game) read(stored storedObject, o *object, inPot bool) (err error) {
	if o.kind = item(slices.Index(itemNames, stored.Name)); o.kind <= nothing || inPot && o.kind != soup {
		return fmt.Errorf("there can be no %q at %v", stored.Name, stored.Position)
	}
	if o.kind != soup {
		return nil
	}
	var recipe order
	for _, ingredient := range stored.Ingredients {
		recipe.Ingredients = append(recipe.Ingredients, ingredient.Name)
	}
	o.onions, o.tomatoes, err = recipe.count()
	if tick := *cmp.Or(stored.Tick, stored.OlderTick, new(-1)); inPot && tick >= 0 {
		o.started, o.ticks = true, min(tick, g.layout.time[o.onions][o.tomatoes])
	}
	return err
}

// Values returns the whole state as numbers.
func (g *Game) Values() []float64 {
	values := []float64{float64(g.cooks[0].pose), float64(g.cooks[1].pose)}
	for _, o := range append([]object{g.cooks[0].held, g.cooks[1].held}, g.objects...) {
		values = append(values, float64(o.kind), float64(o.onions), float64(o.tomatoes), float64(indicator(o.started)), float64(o.ticks))
	}
	return values
}

// SetValues is the reverse of [Game.Values].
func (g *Game) SetValues(values []float64) {
	var all []object
	for v := range slices.Chunk(values[2:], 5) {
		all = append(all, object{item(v[0]), int(v[1]), int(v[2]), v[3] == 1, int(v[4])})
	}
	g.cooks, g.objects = [2]cook{{int(values[0]), all[0]}, {int(values[1]), all[1]}}, all[2:]
}
