package fit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/internal/plot"
)

const (
	chartedActions = 8
	tracedRows     = 200
	bins           = 24
)

// actionCharts set one value of the policy's actions against the logged one: along a stretch of the log, and over all of it.
type actionCharts struct {
	Name          string
	Trace, Shares chart
}

// chart has SVG points or paths for the log and the policy.
type chart struct {
	X, Y           []plot.Tick
	Logged, Chosen string
}

// actionColumn returns one value of the episodes' actions, with a choice as the value that it stands for.
func actionColumn(d *data.Dataset, actions []float32, i int) (values []float64) {
	layout := d.Layout()
	for _, e := range d.Episodes {
		for row := e.Start; row < e.End; row++ {
			x := float64(actions[row*d.ActionSize+i])
			if d.Choices > 0 {
				x = float64(layout.Action[0].Choices[0].Value(int(x)))
			}
			values = append(values, x)
		}
	}
	return values
}

func chartActions(d *data.Dataset, acted []float32) (charts []actionCharts, more int) {
	names := valueNames(d.ActionParts, d.ActionSize, "action")
	for i, name := range names[:min(len(names), chartedActions)] {
		logged, chosen := actionColumn(d, d.Actions, i), actionColumn(d, acted, i)
		charts = append(charts, actionCharts{name, trace(logged, chosen), shares(logged, chosen)})
	}
	return charts, len(names) - len(charts)
}

func trace(logged, chosen []float64) chart {
	from := (len(logged) - tracedRows) / 2
	logged, chosen = logged[from:][:tracedRows], chosen[from:][:tracedRows]
	x := plot.Axis{Low: float64(from), High: float64(from + tracedRows), Start: plot.Left, End: plot.Right}
	y := plot.Fit(slices.Concat(logged, chosen), false, plot.Bottom, plot.Top)
	points := func(values []float64) string {
		var text strings.Builder
		for i, value := range values {
			fmt.Fprintf(&text, "%s,%s ", x.At(float64(from+i)), y.At(value))
		}
		return text.String()
	}
	return chart{x.Ticks(), y.Ticks(), points(logged), points(chosen)}
}

// shares are histograms in per cent of the rows, with the two bars of a bin side by side.
func shares(logged, chosen []float64) chart {
	x := plot.Fit(slices.Concat(logged, chosen), false, plot.Left, plot.Right)
	width := (x.High - x.Low) / bins
	count := func(values []float64) []float64 {
		percents := make([]float64, bins)
		for _, value := range values {
			percents[min(bins-1, int((value-x.Low)/width))] += 100 / float64(len(values))
		}
		return percents
	}
	left, right := count(logged), count(chosen)
	y := plot.Axis{High: 1.05 * max(slices.Max(left), slices.Max(right)), Start: plot.Bottom, End: plot.Top}
	bars := func(percents []float64, offset float64) string {
		var path strings.Builder
		for bin, percent := range percents {
			from := x.Low + (float64(bin)+offset)*width
			fmt.Fprintf(&path, "M%s %dV%sH%sV%dZ", x.At(from), plot.Bottom, y.At(percent), x.At(from+0.42*width), plot.Bottom)
		}
		return path.String()
	}
	return chart{x.Ticks(), y.Ticks(), bars(left, 0.08), bars(right, 0.5)}
}
