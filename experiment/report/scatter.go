package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/forage-rl/forage/experiment/manifest"
)

// leastLogRange is the ratio from which a logarithmic axis has a power of ten to label.
const leastLogRange = 10

// searchCharts is the score of a search's trials against each key that it draws.
type searchCharts struct {
	Title  string
	Halved bool
	Charts []scatter
}

type scatter struct {
	Key, Measure string
	X, Y         []tick
	Dots         []dot
	Fresh        *tick // The winner's score on fresh seeds.
}

type dot struct {
	X, Y, Label   string
	Early, Winner bool // Early ones were stopped before the longest.
}

func (s *search) charts() searchCharts {
	all := searchCharts{Title: s.title(), Halved: s.Rounds > 1}
	scored := slices.DeleteFunc(slices.Clone(s.trials), func(t trial) bool { return !finite(t.score) })
	if len(scored) == 0 {
		return all
	}
	fresh := float64(s.summary().Fresh)
	scores := []float64{fresh}
	for _, t := range scored {
		scores = append(scores, t.score)
	}
	y := fit(scores, false, plotBottom, plotTop)
	for _, key := range s.keys() {
		c := scatter{Key: key, Measure: s.measure(), Y: y.ticks()}
		if finite(fresh) {
			c.Fresh = &tick{y.at(fresh), figure(fresh)}
		}
		var place func(trial) string
		if s.Draws[key] == manifest.Choice {
			c.X, place = choiceAxis(s.trials, key)
		} else {
			c.X, place = numberAxis(s.trials, key, s.Draws[key] == manifest.Log)
		}
		for _, t := range slices.Backward(scored) { // The leaders are drawn last, so on top.
			label := fmt.Sprintf("%s: %s at step %d", t.Group, figure(t.score), t.steps)
			c.Dots = append(c.Dots, dot{place(t), y.at(t.score), label, t.steps < scored[0].steps, t.Group == s.Winner})
		}
		all.Charts = append(all.Charts, c)
	}
	return all
}

// number returns 0 for text that is none.
func number(text string) float64 {
	x, _ := strconv.ParseFloat(text, 64)
	return x
}

func numberAxis(trials []trial, key string, log bool) ([]tick, func(trial) string) {
	var values, powers []float64
	for _, t := range trials {
		value := number(t.setting(key))
		values, powers = append(values, value), append(powers, math.Log10(value))
	}
	x := fit(values, false, plotLeft, plotRight)
	if log && slices.Max(values) >= leastLogRange*slices.Min(values) {
		x = fit(powers, false, plotLeft, plotRight)
		x.log = true
	}
	return x.ticks(), func(t trial) string { return x.at(number(t.setting(key))) }
}

func choiceAxis(trials []trial, key string) (ticks []tick, place func(trial) string) {
	var choices []string
	for _, t := range trials {
		choices = append(choices, t.setting(key))
	}
	slices.SortFunc(choices, func(a, b string) int {
		return cmp.Or(cmp.Compare(number(a), number(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	choices = slices.Compact(choices)
	x := axis{low: -0.5, high: float64(len(choices)) - 0.5, start: plotLeft, end: plotRight}
	for i, choice := range choices {
		ticks = append(ticks, tick{x.at(float64(i)), choice})
	}
	return ticks, func(t trial) string { return ticks[slices.Index(choices, t.setting(key))].At }
}
