package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/forage-rl/forage/experiment/internal/plot"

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
	X, Y         []plot.Tick
	Dots         []dot
	Fresh        *plot.Tick // The winner's score on fresh seeds.
}

type dot struct {
	X, Y, Label   string
	Early, Winner bool // Early ones were stopped before the longest.
}

func (s *search) charts() searchCharts {
	all := searchCharts{Title: s.title(), Halved: s.Rounds > 1}
	scored := slices.DeleteFunc(slices.Clone(s.trials), func(t trial) bool { return !plot.Finite(t.score) })
	if len(scored) == 0 {
		return all
	}
	fresh := float64(s.summary().Fresh)
	scores := []float64{fresh}
	for _, t := range scored {
		scores = append(scores, t.score)
	}
	y := plot.Fit(scores, false, plot.Bottom, plot.Top)
	for _, key := range s.keys() {
		c := scatter{Key: key, Measure: s.measure(), Y: y.Ticks()}
		if plot.Finite(fresh) {
			c.Fresh = &plot.Tick{At: y.At(fresh), Label: figure(fresh)}
		}
		var place func(trial) string
		if s.Draws[key] == manifest.Choice {
			c.X, place = choiceAxis(s.trials, key)
		} else {
			c.X, place = numberAxis(s.trials, key, s.Draws[key] == manifest.Log)
		}
		for _, t := range slices.Backward(scored) { // The leaders are drawn last, so on top.
			label := fmt.Sprintf("%s: %s at step %d", t.Group, figure(t.score), t.steps)
			c.Dots = append(c.Dots, dot{place(t), y.At(t.score), label, t.steps < scored[0].steps, t.Group == s.Winner})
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

func numberAxis(trials []trial, key string, log bool) ([]plot.Tick, func(trial) string) {
	var values, powers []float64
	for _, t := range trials {
		value := number(t.setting(key))
		values, powers = append(values, value), append(powers, math.Log10(value))
	}
	x := plot.Fit(values, false, plot.Left, plot.Right)
	if log && slices.Max(values) >= leastLogRange*slices.Min(values) {
		x = plot.Fit(powers, false, plot.Left, plot.Right)
		x.Log = true
	}
	return x.Ticks(), func(t trial) string { return x.At(number(t.setting(key))) }
}

func choiceAxis(trials []trial, key string) (ticks []plot.Tick, place func(trial) string) {
	var choices []string
	for _, t := range trials {
		choices = append(choices, t.setting(key))
	}
	slices.SortFunc(choices, func(a, b string) int {
		return cmp.Or(cmp.Compare(number(a), number(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	choices = slices.Compact(choices)
	x := plot.Axis{Low: -0.5, High: float64(len(choices)) - 0.5, Start: plot.Left, End: plot.Right}
	for i, choice := range choices {
		ticks = append(ticks, plot.Tick{At: x.At(float64(i)), Label: choice})
	}
	return ticks, func(t trial) string { return ticks[slices.Index(choices, t.setting(key))].At }
}
