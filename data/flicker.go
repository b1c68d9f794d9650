package data

import "math"

const (
	// A column is nearly constant if its range is below faintRange of its level, or below
	// narrowRange of it with no more distinct values than there are bands.
	faintRange, narrowRange = 1e-3, 0.05
	bands                   = 16
	// rareShare of the rows is so few that each unbroken stretch of them is one event.
	rareShare = 0.02
	// standardErrors is how far a band's mean action or reward must lie from the overall mean to be evidence.
	standardErrors = 4
)

// Flickers reports whether a number of the observation, whose moments are m, is a constant with noise in
// its last digits: a sensor that reads 4.00 and sometimes 4.01. A set-point of 293 K or 295 K is just as
// narrow, so a column counts as noise only if neither the actions nor the rewards vary with it.
func (d *Dataset) Flickers(column int, m Moments) bool {
	span, level := m.Max-m.Min, math.Abs(m.Mean)
	if m.Constant() || span > narrowRange*level || span > faintRange*level && !d.hasFewValues(column) {
		return false
	}
	bandOf := func(row int) int {
		x := float64(d.Observations[row*d.ObservationSize+column])
		return min(bands-1, int(bands*(x-m.Min)/span))
	}
	for i := range d.ActionSize {
		if d.variesByBand(d.Actions, d.ActionSize, i, bandOf) {
			return false
		}
	}
	return d.Rewards == nil || !d.variesByBand(d.Rewards, 1, 0, bandOf)
}

func (d *Dataset) hasFewValues(column int) bool {
	seen := map[float32]bool{}
	for _, values := range d.rowsOf(d.Observations, d.ObservationSize) {
		if seen[values[column]] = true; len(seen) > bands {
			return false
		}
	}
	return true
}

// variesByBand reports whether one number of a table's rows has another mean in some band than overall.
func (d *Dataset) variesByBand(values []float32, width, index int, bandOf func(row int) int) bool {
	var all Moments
	var within [bands]Moments
	var stretches [bands]float64
	previous := -1
	for row, values := range d.rowsOf(values, width) {
		band := bandOf(row)
		all.Add(float64(values[index]))
		within[band].Add(float64(values[index]))
		if band != previous {
			stretches[band]++
		}
		previous = band
	}
	for band, m := range within {
		samples := m.Count
		if m.Count < rareShare*all.Count {
			samples = stretches[band]
		}
		if math.Abs(m.Mean-all.Mean)*math.Sqrt(samples) > standardErrors*all.Std() {
			return true
		}
	}
	return false
}
