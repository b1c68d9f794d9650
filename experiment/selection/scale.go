package selection

import (
	"cmp"
	"math"

	"github.com/forage-rl/forage/data"
)

// valueScale is what the log's rewards say of returns. A network's output x stands for the value middle + unit x,
// so that one rate suits any rewards.
type valueScale struct {
	middle, unit float64
	low, high    float64 // no return lies outside these
	steps        float64 // that count, if episodes end at the log's average rate
	stake        float64 // about how far a good return is from a poor one
}

func (l *log) valueScale(discount float64) valueScale {
	going, ending := l.changes[l.ObservationSize], l.changes[l.ObservationSize+1]
	ends := l.endRate()
	mean := (1-ends)*going.Mean + ends*ending.Mean
	v := valueScale{steps: 1 / (1 - discount*(1-ends)), low: math.Inf(1), high: math.Inf(-1)}

	// A return lies between the rewards of going on for ever, and that of ending at once.
	include := func(rewards data.Moments, times float64) {
		if rewards.Count > 0 {
			v.low, v.high = min(v.low, times*rewards.Min), max(v.high, times*rewards.Max)
		}
	}
	include(going, 1/(1-discount))
	include(ending, 1)

	between := ends * (1 - ends) * (going.Mean - ending.Mean) * (going.Mean - ending.Mean)
	spread := math.Sqrt((going.Squares+ending.Squares)/float64(len(l.rows)) + between)
	if ends > 0 {
		spread = max(spread, math.Abs(mean))
	}
	v.middle, v.stake = mean*v.steps, min(spread*v.steps, v.high-v.low)
	v.unit = cmp.Or(v.stake/10, 1)
	return v
}

// endRate is the share of the items that terminate.
func (l *log) endRate() float64 { return l.changes[l.ObservationSize+1].Count / float64(len(l.rows)) }
