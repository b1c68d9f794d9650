package report

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// The plotting area inside a chart's viewBox, which page.html sets to 400 by 250.
const (
	plotLeft, plotRight = 46, 366
	plotTop, plotBottom = 16, 216
)

// axis maps the values from low to high onto the positions from start to end.
type axis struct {
	low, high  float64
	start, end float64
	log        bool // low and high are then powers of ten.
}

type tick struct{ At, Label string }

// fit returns an axis that holds the finite values with a margin.
func fit(values []float64, mayLog bool, start, end float64) axis {
	values = slices.DeleteFunc(values, func(x float64) bool { return !finite(x) })
	a := axis{start: start, end: end}
	if len(values) > 0 {
		const limit = 1e300 // Beyond it, the axis's length would overflow.
		a.low, a.high = min(limit, max(-limit, slices.Min(values))), max(-limit, min(limit, slices.Max(values)))
	}
	// One diverged run would otherwise flatten every other curve.
	if a.log = mayLog && a.low > 0 && a.high > 100*a.low; a.log {
		a.low, a.high = math.Log10(a.low), math.Log10(a.high)
	}
	margin := (a.high - a.low) / 25
	if margin <= 1e-9*math.Abs(a.high)+1e-300 {
		margin = max(math.Abs(a.high)/10, 0.01)
	}
	a.low, a.high = a.low-margin, a.high+margin
	return a
}

func (a axis) at(value float64) string {
	if a.log {
		value = math.Log10(value)
	}
	part := min(1, max(0, (value-a.low)/(a.high-a.low)))
	return strconv.FormatFloat(a.start+part*(a.end-a.start), 'f', 1, 64)
}

// ticks returns up to seven round values.
func (a axis) ticks() (ticks []tick) {
	least := math.Abs(a.high-a.low) / 6
	if !finite(least) || least == 0 {
		return nil
	}
	step := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= least {
			step *= factor
			break
		}
	}
	if a.log {
		step = max(1, step)
	}
	first := math.Ceil(min(a.low, a.high) / step)
	for i := range 7 {
		value := (first + float64(i)) * step
		if value > max(a.low, a.high) {
			break
		}
		if a.log {
			value = math.Pow(10, value)
		}
		ticks = append(ticks, tick{a.at(value), tickLabel(value)})
	}
	return ticks
}

func tickLabel(x float64) string {
	short := func(x float64) string { return strconv.FormatFloat(x, 'g', 6, 64) }
	switch size := math.Abs(x); {
	case size >= 1e9:
		mantissa, exponent, _ := strings.Cut(short(x), "e+")
		return mantissa + "e" + strings.TrimPrefix(exponent, "0")
	case size >= 1e6:
		return short(x/1e6) + "M"
	case size >= 1e4:
		return short(x/1e3) + "k"
	}
	return short(x)
}

// chart is the curves of one logged name on one task.
type chart struct {
	Title, Label string
	X, Y, Scores []tick // Scores is the normalised scale, on the right.
	Lines        []line
	Data         *tick // The data's own return.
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
	x := axis{high: 1, start: plotLeft, end: plotRight}
	for i, runs := range t.byGroup {
		bands[i] = band(r.drawn(runs), name)
		for _, p := range bands[i] {
			values, x.high = append(values, p.low, p.high), max(x.high, p.step)
		}
	}
	isReturn := name == rawReturn.logged
	if isReturn {
		values = append(values, t.dataReturn)
	}
	y := fit(values, !strings.HasPrefix(name, "eval/"), plotBottom, plotTop)
	c := &chart{Title: title, Label: label, X: x.ticks(), Y: y.ticks()}
	if y.log {
		c.Label = strings.TrimSpace(label + " (log scale)")
	}
	if isReturn && finite(t.dataReturn) {
		c.Data = &tick{y.at(t.dataReturn), figure(t.dataReturn)}
	}
	if low, ok := t.scale.Normalize(y.low); ok && isReturn {
		high, _ := t.scale.Normalize(y.high)
		c.Scores = axis{low: low, high: high, start: y.start, end: y.end}.ticks()
	}

	var leaders []line
	for i, points := range bands {
		if len(points) == 0 {
			continue
		}
		l := line{Group: i, Name: r.Groups[i].Name, Leader: slices.Contains(r.leaders, i)}
		var mean, upper, lower []string
		for _, p := range points {
			l.X, l.Y = x.at(p.step), y.at(p.mean)
			mean = append(mean, l.X+","+l.Y)
			upper, lower = append(upper, l.X+","+y.at(p.high)), append(lower, l.X+","+y.at(p.low))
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
