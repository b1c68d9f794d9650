// Package plot has what the reports' pages share: their style, and the axes of their charts.
package plot

import (
	_ "embed"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Style is a page's CSS.
//
//go:embed page.css
var Style string

// Finite reports whether a value can be drawn.
func Finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// The plotting area inside a chart's viewBox, which pages set to 400 by 250.
const (
	Left   = 46
	Right  = 366
	Top    = 16
	Bottom = 216
)

// Axis maps the values from Low to High onto the positions from Start to End.
type Axis struct {
	Low, High  float64
	Start, End float64
	Log        bool // Low and High are then powers of ten.
}

// Tick is a position with its label.
type Tick struct{ At, Label string }

// Fit returns an axis that holds the finite values with a margin.
func Fit(values []float64, mayLog bool, start, end float64) Axis {
	values = slices.DeleteFunc(values, func(x float64) bool { return !Finite(x) })
	a := Axis{Start: start, End: end}
	if len(values) > 0 {
		const limit = 1e300 // Beyond it, the axis's length would overflow.
		a.Low, a.High = min(limit, max(-limit, slices.Min(values))), max(-limit, min(limit, slices.Max(values)))
	}
	// One diverged run would otherwise flatten every other curve.
	if a.Log = mayLog && a.Low > 0 && a.High > 100*a.Low; a.Log {
		a.Low, a.High = math.Log10(a.Low), math.Log10(a.High)
	}
	margin := (a.High - a.Low) / 25
	if margin <= 1e-9*math.Abs(a.High)+1e-300 {
		margin = max(math.Abs(a.High)/10, 0.01)
	}
	a.Low, a.High = a.Low-margin, a.High+margin
	return a
}

func (a Axis) At(value float64) string {
	if a.Log {
		value = math.Log10(value)
	}
	part := min(1, max(0, (value-a.Low)/(a.High-a.Low)))
	return strconv.FormatFloat(a.Start+part*(a.End-a.Start), 'f', 1, 64)
}

// Ticks returns up to seven round values.
func (a Axis) Ticks() (ticks []Tick) {
	least := math.Abs(a.High-a.Low) / 6
	if !Finite(least) || least == 0 {
		return nil
	}
	step := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= least {
			step *= factor
			break
		}
	}
	if a.Log {
		step = max(1, step)
	}
	first := math.Ceil(min(a.Low, a.High) / step)
	for i := range 7 {
		value := (first + float64(i)) * step
		if value > max(a.Low, a.High) {
			break
		}
		if a.Log {
			value = math.Pow(10, value)
		}
		ticks = append(ticks, Tick{a.At(value), tickLabel(value)})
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
