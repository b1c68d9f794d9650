package envs

import (
	"github.com/forage-rl/forage/space"
)

// ScoreMaskSize returns the length of [Details].ScoreMask.
func (s Spec) ScoreMaskSize() int {
	if !s.MaskedScores {
		return 0
	}
	size := s.ActionParts.Options()
	for _, part := range s.ActionParts {
		if part.Encoding == space.Signs {
			size += 2 * part.Size
		}
	}
	return s.NumAgents() * size
}

// Forbid changes every agent's action into the best one that a [Details].ScoreMask allows. An empty mask allows all.
func (s Spec) Forbid(action []float32, scoreMask []bool) {
	if len(scoreMask) == 0 {
		return
	}
	options := s.ActionParts.Options()
	for agent := range s.NumAgents() {
		own, mask := row(action, s.Action.Size(), agent), row(scoreMask, len(scoreMask)/s.NumAgents(), agent)
		s.ActionParts.Forbid(own, mask[:options])
		fixSwitches(s.ActionParts, own, mask[options:])
	}
}

func fixSwitches(parts space.Fields, action []float32, mask []bool) {
	for _, part := range parts {
		for i := 0; i < part.Size && part.Encoding == space.Signs; i++ {
			if mayBeOff, mayBeOn := mask[0], mask[1]; !mayBeOn {
				action[i] = -1
			} else if !mayBeOff {
				action[i] = 1
			}
			mask = mask[2:]
		}
		action = action[part.Size:]
	}
}

// Forbid applies [Spec.Forbid] to the next actions of every copy. [Vector.Step] sends whatever it is given.
func (v *Vector) Forbid(actions []float32) {
	for i, size := 0, len(v.scoreMasks)/v.Len(); i < v.Len() && size > 0; i++ {
		v.spec.Forbid(row(actions, v.sizes.action, i), row(v.scoreMasks, size, i))
	}
}
