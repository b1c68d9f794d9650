package kitchen

// FeatureSize is the number of a cook's features.
const FeatureSize = 2*blockSize + 4

const (
	blockSize = 46
	channels  = 26
)

// Features writes the [FeatureSize] numbers of cook 0 and then those of cook 1: the cook's own block, the
// partner's, the offset to the partner, and the cook's position. As in the original at its default
// settings, things on counters do not show in them.
func (g *Game) Features(into []float32) {
	clear(into)
	for i, c := range g.cooks {
		own, other := into[i*FeatureSize:][:FeatureSize], into[(1-i)*FeatureSize:][:FeatureSize]
		g.block(c, own[:blockSize])
		copy(other[blockSize:], own[:blockSize])
		g.offset(c, g.cooks[1-i].cell(), own[2*blockSize:])
		x, y := g.layout.position(c.cell())
		own[2*blockSize+2], own[2*blockSize+3] = float32(x), float32(y)
	}
}

func (g *Game) offset(c cook, cell int, into []float32) {
	if cell >= 0 {
		x, y := g.layout.position(cell)
		fromX, fromY := g.layout.position(c.cell())
		into[0], into[1] = float32(x-fromX), float32(y-fromY)
	}
}

func indicator(b bool) float32 {
	if b {
		return 1
	}
	return 0
}

func (g *Game) block(c cook, f []float32) {
	l := g.layout
	near := &l.sights[c.pose]
	if f[c.facing()] = 1; c.held.kind != nothing {
		f[3+c.held.kind] = 1
	}
	for i, box := range [...]struct {
		kind item
		cell int
	}{{onion, near.onion}, {tomato, near.tomato}, {dish, near.dish}} {
		if c.held.kind != box.kind {
			g.offset(c, box.cell, f[8+2*i:])
		}
	}
	f[16], f[17] = float32(c.held.onions), float32(c.held.tomatoes)
	g.offset(c, near.hatch, f[18:])
	for i, cell := range near.pots {
		if cell < 0 {
			break
		}
		o, p := g.objects[cell], f[22+10*i:]
		p[0], p[1], p[2] = 1, indicator(o.kind == nothing), indicator(o.started || o.size() == potSize)
		p[3], p[4] = indicator(g.ticksLeft(o) > 0), indicator(g.ready(o))
		p[5], p[6], p[7] = float32(o.onions), float32(o.tomatoes), float32(g.ticksLeft(o))
		g.offset(c, cell, p[8:])
	}
	for direction := range 4 {
		f[42+direction] = indicator(l.terrain[l.neighbour(c.cell(), direction)] != floor)
	}
}

var (
	terrainChannel = [256]int{pot: 10, counter: 11, onionBox: 12, tomatoBox: 13, dishBox: 14, hatch: 15}
	itemChannel    = [...]int{dish: 22, onion: 23, tomato: 24}
)

// LosslessSize returns the number of values that [Game.Lossless] has for a cook.
func (l *Layout) LosslessSize() int { return len(l.terrain) * channels }

// Lossless writes [width, height, 26] numbers for each cook. The last channel says that time is short.
func (g *Game) Lossless(into []float32, urgent bool) {
	l, size := g.layout, len(into)/2
	clear(into)
	at := func(cook, cell int) []float32 {
		x, y := l.position(cell)
		return into[cook*size+(x*l.height+y)*channels:][:channels]
	}
	show := func(cell int, o object) {
		switch f, inPot := at(0, cell), l.terrain[cell] == pot; {
		case o.kind == soup && inPot && !o.started:
			f[16], f[17] = float32(o.onions), float32(o.tomatoes)
		case o.kind == soup:
			f[18], f[19], f[20], f[21] = float32(o.onions), float32(o.tomatoes), float32(g.ticksLeft(o)), indicator(!inPot || g.ready(o))
		case o.kind != nothing:
			f[itemChannel[o.kind]] = 1
		}
	}
	for cell, kind := range l.terrain {
		f := at(0, cell)
		if f[25] = indicator(urgent); kind != floor {
			f[terrainChannel[kind]] = 1
		}
		show(cell, g.objects[cell])
	}
	for _, c := range g.cooks {
		show(c.cell(), c.held)
	}
	copy(into[size:], into[:size])
	for i, c := range g.cooks {
		own, other := at(i, c.cell()), at(1-i, c.cell())
		own[0], own[2+c.facing()], other[1], other[6+c.facing()] = 1, 1, 1, 1
	}
}
