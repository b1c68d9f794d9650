package data

import (
	"fmt"
	"math"
)

// Moments describe a stream of numbers. The zero value has seen none.
type Moments struct {
	Count float64 `json:"count"`
	Mean  float64 `json:"mean"`
	// Squares is the sum of the squared distances from the mean.
	Squares float64 `json:"squares"`
	Min     float64 `json:"min"`
	Max     float64 `json:"max"`
}

// Add takes in one number, by Welford's method.
func (m *Moments) Add(x float64) {
	if m.Count == 0 || x < m.Min {
		m.Min = x
	}
	if m.Count == 0 || x > m.Max {
		m.Max = x
	}
	m.Count++
	gap := x - m.Mean
	m.Mean += gap / m.Count
	m.Squares += gap * (x - m.Mean)
}

// Std returns the standard deviation, over N as NumPy's is.
func (m Moments) Std() float64 { return math.Sqrt(m.Squares / max(1, m.Count)) }

// Reach returns the largest distance of a number from the mean.
func (m Moments) Reach() float64 { return max(m.Max-m.Mean, m.Mean-m.Min) }

// Constant reports whether the numbers differ by no more than a few roundings to float32.
func (m Moments) Constant() bool { return m.Max-m.Min <= 0x1p-21*math.Abs(m.Mean) }

// ObservationMoments returns the mean and the standard deviation of each number of an observation.
func (d *Dataset) ObservationMoments() (mean, std []float32) {
	for _, m := range d.ColumnMoments() {
		mean, std = append(mean, float32(m.Mean)), append(std, float32(m.Std()))
	}
	return mean, std
}

// ColumnMoments returns the moments of each number of an observation, over the episodes' rows. Those of an image are zero.
func (d *Dataset) ColumnMoments() []Moments {
	columns := make([]Moments, d.ObservationSize)
	for _, values := range d.rowsOf(d.Observations, d.ObservationSize) {
		for j, x := range values {
			columns[j].Add(float64(x))
		}
	}
	for _, image := range d.ObservationParts.Images() {
		columns[image.At] = Moments{}
	}
	return columns
}

// CheckRewardsAreUsable fails if the rewards that tell policies apart all lie outside [Dataset.Usable]. The dataset must have some.
func (d *Dataset) CheckRewardsAreUsable() error {
	var usable Moments
	ends := false
	for _, e := range d.Episodes {
		for _, reward := range d.Rewards[e.Start:d.usableEnd(e)] {
			usable.Add(float64(reward))
		}
		if !usable.Constant() {
			return nil
		}
		ends = ends || d.Terminated[e.End-1]
	}
	// Where episodes end, even a constant reward says that they should be long, or short.
	if usable.Count == 0 || usable.Mean != 0 && ends || d.RewardMoments().Constant() {
		return nil
	}
	return fmt.Errorf("every reward other than %g is on the last row of an episode that timed out, which has no next observation and so teaches no value; "+
		"if the task ends there, name those rows with data.terminals, and if it goes on, do not cut the episodes there", usable.Mean)
}

// RewardMoments returns the moments of the episodes' rewards. The dataset must have some.
func (d *Dataset) RewardMoments() (m Moments) {
	for _, reward := range d.rowsOf(d.Rewards, 1) {
		m.Add(float64(reward[0]))
	}
	return m
}
