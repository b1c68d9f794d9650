package report

import (
	"math"
	"slices"

	"github.com/forage-rl/forage/experiment/internal/plot"

	"github.com/forage-rl/forage/agent/rundir"
)

// maxPoints is about as many as a chart's width can show, and bounds the size of the page.
const maxPoints = 120

// series is the finite values that one run logged under one name, by rising step.
type series struct {
	steps  []int64
	values []float64
}

func readCurves(dir string) (map[string]series, error) {
	metrics, err := rundir.ReadMetrics(dir)
	if err != nil {
		return nil, err
	}
	curves := map[string]series{}
	for _, name := range metrics.Names {
		var s series
		for _, row := range metrics.Rows {
			if value, has := row.Values[name]; has && plot.Finite(value) {
				s.steps, s.values = append(s.steps, row.Step), append(s.values, value)
			}
		}
		if s.steps != nil {
			curves[name] = s
		}
	}
	return curves, nil
}

// drawn leaves out failed runs, whose numbers would swamp their group's, unless there is no other run.
func (r *report) drawn(runs []*run) []*run {
	return slices.DeleteFunc(slices.Clone(runs), func(run *run) bool { return run.Status == rundir.Failed && !r.single() })
}

// at interpolates the series, and reports false outside the steps that it covers.
func (s series) at(step int64) (float64, bool) {
	i, found := slices.BinarySearch(s.steps, step)
	if found {
		return s.values[i], true
	} else if i == 0 || i == len(s.steps) {
		return 0, false
	}
	part := float64(step-s.steps[i-1]) / float64(s.steps[i]-s.steps[i-1])
	return (1-part)*s.values[i-1] + part*s.values[i], true
}

// point is the mean and the extremes over the runs that reached a step.
type point struct{ step, mean, low, high float64 }

// band lays the runs' curves over each other. It keeps the first and the last step, and evenly
// spaced ones between.
func band(runs []*run, name string) []point {
	var steps []int64
	for _, run := range runs {
		steps = append(steps, run.curves[name].steps...)
	}
	slices.Sort(steps)
	steps = slices.Compact(steps)
	points := make([]point, min(len(steps), maxPoints))
	for i := range points {
		step := steps[i*(len(steps)-1)/max(1, len(points)-1)]
		p, n := point{step: float64(step), low: math.Inf(1), high: math.Inf(-1)}, 0.0
		for _, run := range runs {
			if value, ok := run.curves[name].at(step); ok {
				n++
				p.mean, p.low, p.high = p.mean+(value-p.mean)/n, min(p.low, value), max(p.high, value)
			}
		}
		points[i] = p
	}
	return points
}
