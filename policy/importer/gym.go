package importer

import (
	"github.com/forage-rl/forage/space"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// These read the pickled spaces of Gym and Gymnasium.

func spaceKind(space tensorfile.Value) string {
	_, kind := cutLast(space.Class())
	return kind
}

func boxBounds(box tensorfile.Value) (low, high []float32) {
	lowArray, hasLow := box.Get("low").Array()
	highArray, hasHigh := box.Get("high").Array()
	if !hasLow || !hasHigh || lowArray.Len() != highArray.Len() {
		return nil, nil
	}
	return lowArray.Float32(), highArray.Float32()
}

// gymActions takes the bounds of a Box, or returns the number of choices of a Discrete.
func (b *builder) gymActions(space tensorfile.Value) (choices int) {
	n, _ := space.Get("n").Number()
	start, _ := space.Get("start").Number()
	switch kind := spaceKind(space); {
	case kind == "Box":
		b.p.Action.Low, b.p.Action.High = boxBounds(space)
	case kind != "Discrete":
		b.failf("its actions are a %q space; only Box and Discrete are supported", kind)
	case start != 0:
		b.warnf("its actions start at %g, and Forage counts choices from 0", start)
		fallthrough
	default:
		return int(n)
	}
	return 0
}

// gymParts returns the parts of a Dict space in the order in which they are joined.
func (b *builder) gymParts(dict tensorfile.Value) (parts space.Fields) {
	if spaceKind(dict) != "Dict" {
		b.gymSize("the observation", dict)
		return nil
	}
	for name, part := range dict.Get("spaces").Fields() {
		if len(parts) == maxLayers {
			b.failf("its observation has more than %d parts", maxLayers)
			break
		}
		parts = append(parts, space.Field{Name: name, Size: b.gymSize(name, part)})
	}
	return parts
}

func (b *builder) gymSize(name string, space tensorfile.Value) int {
	low, _ := boxBounds(space)
	n, _ := space.Get("n").Number()
	pixels, _ := space.Get("low").Array()
	switch kind := spaceKind(space); {
	case kind == "Box" && pixels.DType == tensorfile.Uint8 && len(pixels.Shape) == 3:
		b.failf("%s is an image, which is not supported", name)
	case kind == "Box":
		return len(low)
	case kind == "MultiDiscrete":
		if sizes, ok := space.Get("nvec").Array(); ok {
			n = sizes.Sum()
		}
		fallthrough
	case kind == "Discrete":
		b.warnf("%s is a %s space, which the policy takes one-hot, as %g values", name, kind, n)
	}
	return int(n)
}
