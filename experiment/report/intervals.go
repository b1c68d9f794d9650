package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/experiment/internal/plot"
)

// intervalPlot is a row per estimate, with positions in per cent of the plot's width.
type intervalPlot struct {
	Rows  []intervalRow
	Ticks []plot.Tick
	Mark  *plot.Tick // A value to compare with.
}

type intervalRow struct {
	Group           int
	Leader          bool
	Name, Over      string
	Value, Interval string
	At, Low, High   string
}

func (r *report) iqmPlot() *intervalPlot {
	if r.Measure == "" || r.single() {
		return nil
	}
	tasks, data := r.tasksWith(r.measure), math.NaN()
	if len(tasks) == 1 {
		data = tasks[0].reference(r.measure)
	}
	values := []float64{data}
	for _, g := range r.Groups {
		values = append(values, float64(g.Low), float64(g.IQM), float64(g.High))
	}
	x := plot.Fit(values, false, 3, 97)
	drawn := &intervalPlot{Ticks: x.Ticks()}
	if plot.Finite(data) {
		drawn.Mark = &plot.Tick{At: x.At(data), Label: "The dashed line is the data's own, " + r.measure.format(data, data) + "."}
	}
	for _, i := range r.ranking() {
		g := r.Groups[i]
		if iqm := float64(g.IQM); plot.Finite(iqm) {
			if g.Tasks < len(tasks) {
				g.Name += " *"
			}
			drawn.Rows = append(drawn.Rows, intervalRow{
				Group: i, Leader: slices.Contains(r.leaders, i), Name: g.Name, Value: r.measure.format(iqm, iqm), Interval: r.interval(g),
				At: x.At(iqm), Low: x.At(float64(g.Low)), High: x.At(float64(g.High)),
			})
		}
	}
	return drawn
}

func (r *report) improvementPlot() *intervalPlot {
	if len(r.Improvements) == 0 {
		return nil
	}
	x := plot.Axis{Low: 0, High: 1, Start: 4, End: 96}
	drawn := &intervalPlot{Ticks: x.Ticks(), Mark: &plot.Tick{At: x.At(0.5)}}
	for _, p := range r.Improvements {
		index := func(name string) int {
			return slices.IndexFunc(r.Groups, func(g Group) bool { return g.Name == name })
		}
		row := intervalRow{
			Group: index(p.Group), Leader: true, Name: p.Group, Over: p.Over, Value: fmt.Sprintf("%.2f", p.Probability),
			Interval: fmt.Sprintf("[%.2f, %.2f]", p.Low, p.High),
			At:       x.At(float64(p.Probability)), Low: x.At(float64(p.Low)), High: x.At(float64(p.High)),
		}
		if p.Tasks < len(r.tasksWith(rawReturn)) {
			row.Over += " (on " + count(p.Tasks, "task") + ")"
		}
		drawn.Rows = append(drawn.Rows, row)
	}
	return drawn
}
