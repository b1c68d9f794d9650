package kitchen

// Script has each cook walk to its next job by a shortest way, and do it. They cook the most
// valuable soup, and pass things over a counter where a wall parts them. Hasty cooks also start pots
// that are not full. Cooks who are stuck move as their random numbers say.
func (g *Game) Script(hasty bool, random [2]uint64) (actions [2]int) {
	var chosen [2]int
	stuck := true
	for i, c := range g.cooks {
		// Cook 1 gives way, by going round cook 0 where it can.
		chosen[i] = g.toward(c.pose, g.job(c, g.cooks[1-i], hasty), [2]int{-1, g.cooks[0].cell()}[i])
	}
	a, b := g.moved(chosen)
	for i, to := range [2]pose{a, b} {
		stuck = stuck && to == g.cooks[i].pose
	}
	for i, c := range g.cooks {
		// When one stands in the other's way, they shuffle about until it is free.
		if actions[i] = chosen[i]; stuck && (chosen[0] < Stay || chosen[1] < Stay) && (chosen[i] != Interact || c.held.kind != nothing) {
			actions[i] = int(random[i] % Interact)
		}
	}
	return actions
}

func (g *Game) toward(p pose, cell, avoided int) int {
	if cell < 0 {
		return Stay
	}
	l := g.layout
	distance := func(p pose) int16 { return l.distance[p][cell] }
	if avoided >= 0 && l.distance[p][avoided] < unreachable && l.search(p, avoided)[cell] < unreachable {
		distance = func(from pose) int16 {
			if from/4 == avoided {
				return unreachable
			}
			return l.search(from, avoided)[cell]
		}
	}
	for direction, now := 0, distance(p); direction < 4; direction++ {
		if distance(l.after(p, direction)) < now {
			return direction
		}
	}
	return Interact
}

// job returns the cell that a cook should use next, or -1.
func (g *Game) job(c, partner cook, hasty bool) int {
	l := g.layout
	first := func(wishes ...func(cell int) bool) int {
		for _, wanted := range wishes {
			if cell := l.nearest(c.pose, wanted); cell >= 0 {
				return cell
			}
		}
		return -1
	}
	is := func(kind byte) func(int) bool { return func(cell int) bool { return l.terrain[cell] == kind } }
	pots := func(wanted func(o object) bool) func(int) bool {
		return func(cell int) bool { return l.terrain[cell] == pot && wanted(g.objects[cell]) }
	}
	shared := func(kind item) func(int) bool {
		return func(cell int) bool {
			return l.terrain[cell] == counter && g.objects[cell].kind == kind && l.distance[partner.pose][cell] < unreachable
		}
	}
	started := pots(func(o object) bool { return o.started })
	switch held := c.held.kind; held {
	case soup:
		return first(is(hatch), shared(nothing))
	case dish:
		return first(pots(g.ready), started, is(pot), shared(nothing))
	case onion, tomato:
		takes := func(size int) func(int) bool {
			return pots(func(o object) bool { return o.size() == size && l.lacks(o, held) })
		}
		if cell := first(takes(2), takes(1), takes(0)); cell >= 0 || first(is(pot)) >= 0 && partner.held.kind != held {
			return max(cell, first(func(other int) bool { return cell < 0 && l.terrain[other] == pot }))
		}
		// A cook who cannot use it hands it over, or frees a hand for the dish.
		return first(shared(nothing), is(pot))
	}
	if cell := first(pots(func(o object) bool {
		return !g.old && o.kind == soup && !o.started && (hasty || o.size() == potSize || !l.lacks(o, onion) && !l.lacks(o, tomato))
	})); cell >= 0 {
		return cell
	}
	cooking, next, cooks := false, onion, first(is(pot)) >= 0
	for _, cell := range l.pots {
		o := g.objects[cell]
		if cooking = cooking || o.started; l.lacks(o, tomato) && !l.lacks(o, onion) {
			next = tomato
		}
	}
	if cooking && partner.held.kind != dish && (cooks || !g.onCounter(dish)) {
		next = dish
	}
	if !cooks && g.onCounter(next) {
		return first(shared(soup)) // the last one has not been taken yet
	}
	return first(is([...]byte{onion: onionBox, tomato: tomatoBox, dish: dishBox}[next]), shared(next))
}

// lacks reports whether a pot needs one more of an ingredient to hold the most valuable soup.
func (l *Layout) lacks(o object, ingredient item) bool {
	onions, tomatoes := 0, 0
	for i, row := range l.value {
		for j, value := range row {
			if value > l.value[onions][tomatoes] {
				onions, tomatoes = i, j
			}
		}
	}
	return !o.started && o.size() < potSize && (ingredient == onion && o.onions < onions || ingredient == tomato && o.tomatoes < tomatoes)
}
