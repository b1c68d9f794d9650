package skimo

import (
	"math"

	"github.com/forage-rl/forage/data/replay"
)

// prizes are the greatest rewards so far, of the skills that go on and of those that terminate. The fields are exported for encoding/binary.
//
// A critic that fits a rare reward overshoots beside it. Those values back each other up, and the policy then lingers
// before the goal, which pays less. So no target takes a next value above what the prizes can add up to.
type prizes struct{ Going, Ending float64 }

func noPrizes() prizes { return prizes{math.Inf(-1), math.Inf(-1)} }

func (p *prizes) add(skill replay.Transition) {
	if skill.Terminated {
		p.Ending = max(p.Ending, skill.Reward)
	} else {
		p.Going = max(p.Going, skill.Reward)
	}
}

// ceiling is the greater of ending at once and going on for ever. A return that does some of each lies between.
func (p prizes) ceiling(discount float64) float64 {
	if discount == 1 {
		return math.Inf(1)
	}
	return max(p.Ending, p.Going/(1-discount))
}
