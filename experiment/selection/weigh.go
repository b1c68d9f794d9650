package selection

import (
	"cmp"
	"fmt"
	"math"

	"github.com/forage-rl/forage/experiment/stats"
)

// evidence is what the estimators found of one policy.
type evidence struct {
	fitted   fitted
	imagined imagined
	offData  float64
}

// baseline is the log's own value.
type baseline struct {
	Interval
	earned []float64 // by each fit's weights
	fitted fitted
}

func (j *Judge) newBaseline(own fitted) baseline {
	earned := j.sample.means(j.sample.starts, j.earned(own))
	return baseline{interval(earned), earned, own}
}

// doubt is what a policy may lose where the log cannot vouch for it. Wholly off the data, that is a standard
// deviation of the rewards at every step. It grows with the square, since a near miss is mostly interpolated well.
func (j *Judge) doubt(offData, strays float64) float64 {
	share := min(1, offData+strays)
	return share * share * j.log.valueScale(j.config.Discount).stake
}

// screened is the model's estimate, less its deviation and the doubt.
func (j *Judge) screened(im imagined, offData float64) float64 {
	mean, std := stats.MeanStd(j.sample.means(im.starts, im.values))
	return mean - std - j.doubt(offData, im.strays)/2
}

// weigh joins the two estimators. Each fit is compared with the log under the same bootstrap weights, so
// that what is merely luck in the starts cancels.
func (j *Judge) weigh(c Candidate, e evidence, base baseline) Ranked {
	byQ, byModel := j.sample.means(j.sample.starts, e.fitted.values), j.overAllStarts(e.imagined, base.fitted)
	unsettled, doubt := math.Abs(e.fitted.unsettled), j.doubt(e.offData, e.imagined.strays)
	q, model, scale := interval(byQ), interval(byModel), j.log.valueScale(j.config.Discount)
	// The surer estimator counts for more, but neither alone: its fits may all be wrong alike.
	qWidth, modelWidth := q.High-q.Estimate+unsettled, model.High-model.Estimate
	modelShare := min(max(qWidth/cmp.Or(qWidth+modelWidth, 1), 0.25), 0.75)
	join := func(q, model Interval, zero float64) Interval {
		possible := func(x float64) float64 { return min(max(x, scale.low-zero), scale.high-zero) }
		// Where they differ, both may be wrong the same way, and policies that learned from the log are mostly overrated.
		gap := math.Abs(q.Estimate - model.Estimate)
		return Interval{
			Estimate: possible(q.Estimate + modelShare*(model.Estimate-q.Estimate) - doubt/2),
			Low:      possible(min(q.Low-unsettled, model.Low) - gap/2 - doubt),
			High:     possible(max(q.High+unsettled, model.High)),
		}
	}
	value := join(q, model, 0)
	r := Ranked{
		Policy: c.Name, Group: c.Group, Estimate: value.Estimate, Low: value.Low, High: value.High,
		Gain:    join(interval(minus(byQ, base.earned)), interval(minus(byModel, base.earned)), base.Estimate),
		FittedQ: q.Estimate, Model: model.Estimate, OffData: e.offData,
	}
	switch {
	case e.offData > offDataLimit:
		r.Warning = fmt.Sprintf("it leaves the data's actions at %.0f%% of the observations, so its estimate is an extrapolation", 100*e.offData)
	case unsettled > settledShare*scale.stake:
		r.Warning = fmt.Sprintf("its fitted value has not settled, and would still move by about %.2g; raise steps, or lower discount", unsettled)
	}
	return r
}

// A fit has settled if further backups would move it by less than this share of what is at stake.
const settledShare = 0.1

// overAllStarts returns each member's value of a policy. Its few starts may be easier or harder than the rest, which
// the log's own fitted values show. So those serve as a control variate.
func (j *Judge) overAllStarts(im imagined, own fitted) []float64 {
	var control []float64
	for fit := range j.config.Fits {
		for _, at := range im.picked {
			control = append(control, own.values[fit*len(j.sample.starts)+at])
		}
	}
	controlMean, controlStd := stats.MeanStd(control)
	covariance := 0.0
	for i, x := range control {
		covariance += (x - controlMean) * im.values[i] / float64(len(control)-1)
	}
	slope := min(1, max(0, covariance/cmp.Or(controlStd*controlStd, 1)))

	values := j.sample.means(im.starts, im.values)
	for fit, luck := range minus(j.sample.means(im.starts, control), j.sample.means(j.sample.starts, own.values)) {
		values[fit] -= slope * luck
	}
	return values
}

func minus(a, b []float64) []float64 {
	differences := make([]float64, len(a))
	for i := range a {
		differences[i] = a[i] - b[i]
	}
	return differences
}

// interval takes the fits' deviation as the estimate's own, as a bootstrap does.
func interval(values []float64) Interval {
	mean, std := stats.MeanStd(values)
	half := stats.Student(len(values)) * std
	return Interval{mean, mean - half, mean + half}
}
