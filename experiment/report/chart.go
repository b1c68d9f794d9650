package report

import (
	"slices"
	"strings"

	"github.com/forage-rl/forage/experiment/internal/plot"
)

// chart is the curves of one logged name on one task.
type chart struct {
	Title, Label string
	X, Y, Scores []plot.Tick // Scores is the normalised scale, on the right.
	Lines        []line
	Data         *plot.Tick // The data's own return.
}

type line struct {
	Group      int
	Name       string
	Leader     bool
	Mean, Band string // Lists of points.
	X, Y       string // The last point, which is all that shows of a curve of one.
}

func (r *report) chart(t *task, name, title, label string) *chart {
	bands := make([][]point, len(r.Groups))
	var values []float64
	x := plot.Axis{High: 1, Start: plot.Left, End: plot.Right}
	for i, runs := range t.byGroup {
		bands[i] = band(r.drawn(runs), name)
		for _, p := range bands[i] {
			values, x.High = append(values, p.low, p.high), max(x.High, p.step)
		}
	}
	isReturn := name == rawReturn.logged
	if isReturn {
		values = append(values, t.dataReturn)
	}
	y := plot.Fit(values, !strings.HasPrefix(name, "eval/"), plot.Bottom, plot.Top)
	c := &chart{Title: title, Label: label, X: x.Ticks(), Y: y.Ticks()}
	if y.Log {
		c.Label = strings.TrimSpace(label + " (log scale)")
	}
	if isReturn && plot.Finite(t.dataReturn) {
		c.Data = &plot.Tick{At: y.At(t.dataReturn), Label: figure(t.dataReturn)}
	}
	if low, ok := t.scale.Normalize(y.Low); ok && isReturn {
		high, _ := t.scale.Normalize(y.High)
		c.Scores = plot.Axis{Low: low, High: high, Start: y.Start, End: y.End}.Ticks()
	}

	var leaders []line
	for i, points := range bands {
		if len(points) == 0 {
			continue
		}
		l := line{Group: i, Name: r.Groups[i].Name, Leader: slices.Contains(r.leaders, i)}
		var mean, upper, lower []string
		for _, p := range points {
			l.X, l.Y = x.At(p.step), y.At(p.mean)
			mean = append(mean, l.X+","+l.Y)
			upper, lower = append(upper, l.X+","+y.At(p.high)), append(lower, l.X+","+y.At(p.low))
		}
		if l.Mean = strings.Join(mean, " "); !slices.Equal(upper, lower) {
			slices.Reverse(lower)
			l.Band = strings.Join(append(upper, lower...), " ")
		}
		if l.Leader {
			leaders = append(leaders, l)
		} else {
			c.Lines = append(c.Lines, l)
		}
	}
	c.Lines = append(c.Lines, leaders...) // Drawn last, so on top.
	return c
}
