// Package nprand draws the numbers that numpy.random.default_rng(seed) draws, so that a seed
// starts the same episode here as in Gymnasium.
package nprand

import (
	"math"
	"math/bits"
)

// Generator is PCG64: a 128-bit linear congruential generator with the XSL-RR output function.
type Generator struct{ state, increment uint128 }

type uint128 struct{ hi, lo uint64 }

func (a uint128) add(b uint128) uint128 {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	return uint128{a.hi + b.hi + carry, lo}
}

func (a uint128) mul(b uint128) uint128 {
	hi, lo := bits.Mul64(a.lo, b.lo)
	return uint128{hi + a.hi*b.lo + a.lo*b.hi, lo}
}

// New returns the generator of a seed.
func New(seed uint64) Generator {
	w := spread(seed)
	g := Generator{increment: uint128{w[2]<<1 | w[3]>>63, w[3]<<1 | 1}}
	g.state = g.increment.add(uint128{w[0], w[1]})
	g.next()
	return g
}

// spread is NumPy's SeedSequence: it hashes the seed into a pool of four words, mixes each word
// into the others, and hashes the pool again on the way out.
func spread(seed uint64) (out [4]uint64) {
	hash := func(value uint32, key *uint32, multiplier uint32) uint32 {
		value ^= *key
		*key *= multiplier
		value *= *key
		return value ^ value>>16
	}
	const inMultiplier, outMultiplier = 0x931e8875, 0x58f38ded
	inKey, outKey := uint32(0x43b0d7e5), uint32(0x8b51f9dd)

	pool := [4]uint32{uint32(seed), uint32(seed >> 32)}
	for i := range pool {
		pool[i] = hash(pool[i], &inKey, inMultiplier)
	}
	for from := range pool {
		for to := range pool {
			if from != to {
				mixed := 0xca01f9dd*pool[to] - 0x4973f715*hash(pool[from], &inKey, inMultiplier)
				pool[to] = mixed ^ mixed>>16
			}
		}
	}
	for i := range 8 {
		out[i/2] |= uint64(hash(pool[i%4], &outKey, outMultiplier)) << (32 * (i % 2))
	}
	return out
}

func (g *Generator) next() uint64 {
	g.state = g.state.mul(uint128{0x2360ed051fc65da4, 0x4385df649fccf645}).add(g.increment)
	return bits.RotateLeft64(g.state.hi^g.state.lo, -int(g.state.hi>>58))
}

func (g *Generator) unit() float64 { return float64(g.next()>>11) / (1 << 53) }

// Uniform returns a number from [low, high), with NumPy's bits.
func (g *Generator) Uniform(low, high float64) float64 {
	return low + float64((high-low)*g.unit()) // the conversion forbids a fused multiply-add
}

// The ziggurat (Marsaglia and Tsang, 2000) covers the bell curve with 256 layers of equal area.
// Layer 0 is the base, which holds the tail; the others run from the top down.
const tailStart = 3.6541528853610087963519472518

var layerWidth = func() (width [256]float64) {
	area := tailStart*bell(tailStart) + math.Sqrt(math.Pi/2)*math.Erfc(tailStart/math.Sqrt2)
	width[0], width[255] = area/bell(tailStart), tailStart
	for i := 254; i > 0; i-- {
		width[i] = math.Sqrt(-2 * math.Log(area/width[i+1]+bell(width[i+1])))
	}
	return width
}()

func bell(x float64) float64 { return math.Exp(-0.5 * x * x) }

// Normal returns a standard normal number. It is NumPy's but for the last few bits, because the
// layers are computed here and tabulated there.
func (g *Generator) Normal() float64 {
	for {
		r := g.next()
		layer, negative, size := uint8(r), r>>8&1, r>>9&(1<<52-1)
		x := float64(size) / (1 << 52) * layerWidth[layer]
		above := layerWidth[layer-1] // the base wraps round to the layer that rests on it
		if layer == 1 {
			above = 0
		}
		switch {
		case x < above:
		case layer == 0:
			x, negative = g.tail(), size>>8&1
		case (bell(above)-bell(layerWidth[layer]))*g.unit()+bell(layerWidth[layer]) >= bell(x):
			continue
		}
		if negative == 1 {
			return -x
		}
		return x
	}
}

func (g *Generator) tail() float64 {
	for {
		x := -math.Log1p(-g.unit()) / tailStart
		if y := -math.Log1p(-g.unit()); 2*y > x*x {
			return tailStart + x
		}
	}
}
