// Package minifloat decodes the floats that are narrower than Go's.
package minifloat

import "math"

// Half decodes IEEE binary16.
func Half(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), int(bits&1023)
	switch {
	case exponent == 31 && fraction != 0:
		return math.NaN()
	case exponent == 31:
		return math.Inf(-int(bits >> 15))
	}
	return smallFloat(bits>>15 != 0, exponent, fraction, 10, 15)
}

// E4M3 decodes the 8-bit float that has no infinities.
func E4M3(bits byte) float64 {
	if bits&127 == 127 {
		return math.NaN()
	}
	return smallFloat(bits>>7 != 0, int(bits>>3&15), int(bits&7), 3, 7)
}

func smallFloat(negative bool, exponent, fraction, fractionBits, bias int) float64 {
	if exponent > 0 {
		fraction |= 1 << fractionBits
	}
	v := math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits)
	if negative {
		return -v
	}
	return v
}
