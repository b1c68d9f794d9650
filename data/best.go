package data

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
)

// Continues reports whether the episode goes on from the one before, past a terminal, as a
// robomimic demonstration does after its success. Returns, rankings and splits take such episodes as one.
func (e Episode) Continues() bool { return e.is(continues) }

// recordings yields each episode together with those that continue it, as one.
func (d *Dataset) recordings() iter.Seq[Episode] {
	return func(yield func(Episode) bool) {
		for i := 0; i < len(d.Episodes); {
			whole := d.Episodes[i]
			for i++; i < len(d.Episodes) && d.Episodes[i].Continues(); i++ {
				whole.End, whole.Return = d.Episodes[i].End, whole.Return+d.Episodes[i].Return
			}
			if !yield(whole) {
				return
			}
		}
	}
}

// only returns the dataset of the episodes that lie in these recordings.
func (d *Dataset) only(recordings []Episode) *Dataset {
	slices.SortFunc(recordings, func(a, b Episode) int { return a.Start - b.Start })
	return d.Filter(func(e Episode) bool {
		for len(recordings) > 0 && recordings[0].End <= e.Start {
			recordings = recordings[1:]
		}
		return len(recordings) > 0 && recordings[0].Start <= e.Start
	})
}

// Within returns the episodes whose returns are from low to high. It shares the table.
func (d *Dataset) Within(low, high float64) *Dataset {
	if math.IsInf(low, -1) && math.IsInf(high, 1) {
		return d
	}
	return d.only(slices.DeleteFunc(slices.Collect(d.recordings()), func(e Episode) bool { return !(e.Return >= low && e.Return <= high) }))
}

// Best returns the given share of the episodes, at least one, with the highest returns. An episode that
// was cut short, and did not terminate, is credited with what the others went on to earn from that
// step, so a fragment gains nothing from the costs that it was spared. It shares the table.
func (d *Dataset) Best(share float64) *Dataset {
	if share >= 1 || d.Rewards == nil || len(d.Episodes) == 0 {
		return d.Highest(share)
	}
	rest := d.returnsToGo()
	score := func(e Episode) float64 {
		if d.Terminated[e.End-1] {
			return e.Return
		}
		return e.Return + rest[e.Len()]
	}
	// Rounding must not decide between equals, as when every step earns the same.
	return d.top(share, func(a, b Episode) int {
		return cmp.Or(cmp.Compare(float32(score(b)), float32(score(a))), cmp.Compare(b.Return, a.Return))
	})
}

// Highest is [Dataset.Best] by the returns as they were logged, whatever the episodes' lengths.
func (d *Dataset) Highest(share float64) *Dataset {
	return d.top(share, func(a, b Episode) int { return cmp.Compare(b.Return, a.Return) })
}

// top keeps the first share of the episodes in an order. Of equals the earlier wins.
func (d *Dataset) top(share float64, order func(a, b Episode) int) *Dataset {
	if share >= 1 {
		return new(*d)
	}
	ranked := slices.SortedStableFunc(d.recordings(), order)
	return d.only(ranked[:min(countOf(share, len(ranked)), len(ranked))])
}

// returnsToGo returns, for each number of steps taken, what an episode that is still under way earns from there
// on average. As in the Kaplan-Meier estimator, each step is judged by the episodes that were recorded at it.
func (d *Dataset) returnsToGo() []float64 {
	longest := 0
	for e := range d.recordings() {
		longest = max(longest, e.Len())
	}
	steps := make([]struct{ episodes, rewards, terminals float64 }, longest)
	for e := range d.recordings() {
		for t, reward := range d.Rewards[e.Start:e.End] {
			steps[t].episodes++
			steps[t].rewards += float64(reward)
		}
		if d.Terminated[e.End-1] {
			steps[e.Len()-1].terminals++
		}
	}
	rest := make([]float64, longest+1)
	for t, step := range slices.Backward(steps) {
		rest[t] = (step.rewards + (step.episodes-step.terminals)*rest[t+1]) / step.episodes
	}
	return rest
}

// KeptByReturn begins the notice of [Dataset.KeptOf].
const KeptByReturn = "the episodes that are kept by return"

// KeptOf returns a notice of how much of a dataset this part of it has.
func (d *Dataset) KeptOf(all *Dataset) Problem {
	message := fmt.Sprintf("%s, %d of %d, have %d of the %d rows", KeptByReturn, len(d.Episodes), len(all.Episodes), d.Len(), all.Len())
	return Problem{Severity: Warning, Rows: []int{}, Count: d.Len(), Message: message}
}
