// Package stats compares algorithms from a few runs on each of several tasks, as in "Deep
// Reinforcement Learning at the Edge of the Statistical Precipice" (arXiv:2108.13264).
//
// A mean over runs follows its outliers, and a median ignores most of the runs. The interquartile
// mean lies between: the mean of the middle half. Its uncertainty comes from a stratified
// bootstrap, which redraws the runs of each task but never the tasks. So an interval says what
// other seeds might give on these tasks, and nothing about other tasks. With few runs on a task
// it is too narrow, and with one it has no width.
//
// Values must be finite. A statistic of no values is NaN.
package stats

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// Scores holds an algorithm's final scores by task and then by run. Tasks may differ in their
// number of runs, and one with none is passed over.
type Scores [][]float64

// Estimate is a statistic with its 95% percentile bootstrap interval. The same scores always give
// the same interval.
type Estimate struct{ Value, Low, High float64 }

// MeanStd returns the mean and the sample standard deviation, which is NaN for one value.
func MeanStd(values []float64) (mean, std float64) {
	if len(values) == 0 {
		return math.NaN(), math.NaN()
	}
	n, squares := float64(len(values)), 0.0
	for _, v := range values {
		mean += v
	}
	mean /= n
	for _, v := range values {
		squares += (v - mean) * (v - mean)
	}
	if len(values) == 1 {
		return mean, math.NaN()
	}
	return mean, math.Sqrt(squares / (n - 1))
}

// Mean returns the mean of the tasks' means, so that each task weighs the same.
func (s Scores) Mean() float64 {
	var means []float64
	for _, runs := range s {
		if len(runs) > 0 {
			mean, _ := MeanStd(runs)
			means = append(means, mean)
		}
	}
	mean, _ := MeanStd(means)
	return mean
}

// IQM returns the interquartile mean: of all n scores, the floor(n/4) lowest and highest are
// dropped and the rest averaged. The interval is from that many resamples; 50,000 is customary.
func (s Scores) IQM(resamples int) Estimate {
	// A resample is a count of draws for each score, so the scores are sorted only once.
	type score struct {
		value float64
		task  int
	}
	var sorted []score
	for task, runs := range s {
		for _, value := range runs {
			sorted = append(sorted, score{value, task})
		}
	}
	slices.SortStableFunc(sorted, func(a, b score) int { return cmp.Compare(a.value, b.value) })
	strata := make([][]int, len(s))
	for i, score := range sorted {
		strata[score.task] = append(strata[score.task], i)
	}
	from := len(sorted) / 4
	to := len(sorted) - from
	return bootstrap(strata, resamples, func(draws []int) float64 {
		sum, seen := 0.0, 0
		for i, count := range draws {
			sum += sorted[i].value * float64(max(0, min(seen+count, to)-max(seen, from)))
			seen += count
		}
		return sum / float64(to-from)
	})
}

// Improvement returns the probability that a run of x scores above a run of y on a task drawn at
// random, where a tie counts half. Both list the same tasks, and only those on which both have runs
// count. Scores are compared within a task alone, so they need no common scale. The interval
// redraws x and y independently; 2,000 resamples are customary.
func Improvement(x, y Scores, resamples int) Estimate {
	// Each run of x beats a leading part of the sorted runs of y, and ties with the part after that.
	type rank struct{ below, notAbove int }
	type duel struct {
		ranks  []rank
		rivals int
	}
	var duels []duel
	var strata [][]int
	total := 0
	for task := range min(len(x), len(y)) {
		if len(x[task]) == 0 || len(y[task]) == 0 {
			continue
		}
		rivals := slices.Sorted(slices.Values(y[task]))
		d := duel{rivals: len(rivals)}
		for _, value := range slices.Sorted(slices.Values(x[task])) {
			below, _ := slices.BinarySearch(rivals, value)
			notAbove, _ := slices.BinarySearch(rivals, math.Nextafter(value, math.Inf(1)))
			d.ranks = append(d.ranks, rank{below, notAbove})
		}
		duels = append(duels, d)
		for _, size := range []int{len(d.ranks), d.rivals} {
			stratum := make([]int, size)
			for i := range stratum {
				stratum[i] = total + i
			}
			strata, total = append(strata, stratum), total+size
		}
	}
	drawnBefore := make([]int, total+1)
	return bootstrap(strata, resamples, func(draws []int) float64 {
		sum := 0.0
		for _, d := range duels {
			n, halves := len(d.ranks), 0
			for i, count := range draws[n : n+d.rivals] {
				drawnBefore[i+1] = drawnBefore[i] + count
			}
			for i, r := range d.ranks {
				halves += draws[i] * (drawnBefore[r.below] + drawnBefore[r.notAbove])
			}
			sum += float64(halves) / float64(2*n*d.rivals)
			draws = draws[n+d.rivals:]
		}
		return sum / float64(len(duels))
	})
}

// bootstrap redraws the items of each stratum with replacement. Items are numbered from 0 across
// all strata, and statistic is told how often each was drawn.
func bootstrap(strata [][]int, resamples int, statistic func(draws []int) float64) Estimate {
	draws := slices.Repeat([]int{1}, len(slices.Concat(strata...)))
	estimate := Estimate{statistic(draws), math.NaN(), math.NaN()}
	if len(draws) == 0 || resamples < 1 {
		return estimate
	}
	random := rand.New(rand.NewPCG(0, 0))
	results := make([]float64, resamples)
	for i := range results {
		clear(draws)
		for _, items := range strata {
			for range items {
				draws[items[random.IntN(len(items))]]++
			}
		}
		results[i] = statistic(draws)
	}
	slices.Sort(results)
	estimate.Low, estimate.High = quantile(results, 0.025), quantile(results, 0.975)
	return estimate
}

// quantile interpolates between the two nearest of the sorted values, as NumPy does.
func quantile(sorted []float64, q float64) float64 {
	whole, part := math.Modf(q * float64(len(sorted)-1))
	below, above := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return below + part*(above-below)
}

// Student returns the factor of a 95% interval whose deviation was measured on n values, at least two.
func Student(n int) float64 {
	if few := []float64{12.706, 4.303, 3.182, 2.776}; n-2 < len(few) {
		return few[n-2]
	}
	freedom := float64(n - 1)
	return 1.96 + 2.4/freedom + 3/(freedom*freedom) // within 0.01 of the quantile
}
