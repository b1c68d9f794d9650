// Package clock reads the times that loggers and spreadsheets write.
package clock

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The values of data.date_order that settle it.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// Unreadable ends the message for a text that [Dates.Add] refuses.
const Unreadable = "is no time like those above it, such as 2026-12-31T14:05:00, 31/12/2026 14:05 or Unix time; " +
	"repair it, or check data.date_order"

// layouts returns those of the days with every kind of time after them, and those of a time of day alone.
func layouts(days ...string) (all []string) {
	clocks := []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05PM", "3:04PM"}
	days = append([]string{"2006-1-2", "2006/1/2", "2006.1.2", "2-Jan-2006", "2-Jan-06", "2 Jan 2006", "Jan 2, 2006"}, days...)
	for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " MST", " -0700 MST"} {
		for _, day := range days {
			for _, clock := range clocks {
				all = append(all, day+"T"+clock+zone, day+" "+clock+zone, day+", "+clock+zone)
			}
		}
		all = append(all, "20060102T150405"+zone)
	}
	return slices.Concat(days, clocks, all)
}

// A reading is the times that texts stand for, if day and month are in one order.
type reading struct {
	layouts []string // the one that fitted last is first
	times   []float64
	failed  bool
}

func (r *reading) add(text string) {
	for i := 0; !r.failed && i < len(r.layouts); i++ {
		if t, err := time.ParseInLocation(r.layouts[i], text, time.UTC); err == nil {
			layout := r.layouts[i]
			copy(r.layouts[1:i+1], r.layouts[:i])
			r.layouts[0], r.times = layout, append(r.times, microseconds(t))
			return
		}
	}
	r.times, r.failed = nil, true
}

// microseconds counts from 1970, or from midnight for a time with no date.
func microseconds(t time.Time) float64 {
	if t.Year() == 0 {
		t = t.AddDate(1970, 0, 0)
	}
	return float64(t.UnixMicro())
}

// Dates reads a column of dates, in which any row may show whether the day or the month comes first.
type Dates struct {
	dayFirst, monthFirst reading
	swappable            string // the first text that is another date in each order
}

// NewDates returns a reader for an order, or for both. Dates with points have the day first, unless the order says otherwise.
func NewDates(order string) *Dates {
	d := &Dates{}
	d.dayFirst = reading{layouts: layouts("2/1/2006", "2/1/06", "2-1-2006", "2.1.2006", "2.1.06"), failed: order == MonthFirst}
	days := []string{"1/2/2006", "1/2/06", "1-2-2006"}
	if order == MonthFirst {
		days = append(days, "1.2.2006", "1.2.06")
	}
	d.monthFirst = reading{layouts: layouts(days...), failed: order == DayFirst}
	return d
}

// Add reads a text, and reports whether some order fits it and all before it. An empty one is NaN.
func (d *Dates) Add(text string) bool {
	for _, r := range []*reading{&d.dayFirst, &d.monthFirst} {
		if text != "" {
			r.add(strings.ToUpper(text))
		} else if !r.failed {
			r.times = append(r.times, math.NaN())
		}
	}
	a, b := d.dayFirst.times, d.monthFirst.times
	if d.swappable == "" && text != "" && a != nil && b != nil && a[len(a)-1] != b[len(b)-1] {
		d.swappable = strings.Clone(text)
	}
	return !d.dayFirst.failed || !d.monthFirst.failed
}

// Times returns microseconds. If both orders fit every text, it takes the one whose times lie closer together, and returns an error too.
func (d *Dates) Times() ([]float64, error) {
	switch {
	case d.dayFirst.failed:
		return d.monthFirst.times, nil
	case d.monthFirst.failed || d.swappable == "":
		return d.dayFirst.times, nil
	}
	err := fmt.Errorf("day and month could be swapped, in %q and every other row; set data.date_order=%s if the day is first, "+
		"or data.date_order=%s if the month is", d.swappable, DayFirst, MonthFirst)
	if span(d.dayFirst.times) < span(d.monthFirst.times) {
		return d.dayFirst.times, err
	}
	return d.monthFirst.times, err
}

// bounds passes over NaN.
func bounds(times []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, t := range times {
		if !math.IsNaN(t) {
			low, high = min(low, t), max(high, t)
		}
	}
	return low, high
}

func span(times []float64) float64 {
	low, high := bounds(times)
	return high - low
}

const day = 24 * time.Hour

var (
	unitSuffix = regexp.MustCompile(`[ _(\[]([a-zµ]+)[)\]]?$`)
	units      = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "sec": time.Second, "seconds": time.Second, "min": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hours": time.Hour, "days": day,
	}
)

// FromNumbers turns a column of numbers into microseconds, in place, and reports whether its name or its values tell the unit.
func FromNumbers(name string, times []float64) bool {
	if fromDigits(times) {
		return true
	}
	unit := unitOf(name, times)
	for i := 0; unit > 0 && i < len(times); i++ {
		if times[i] *= float64(unit) / float64(time.Microsecond); unit == day {
			times[i] = 1e3 * math.Round(times[i]/1e3) // a spreadsheet's clock has milliseconds
		}
	}
	return unit > 0
}

func unitOf(name string, times []float64) time.Duration {
	if match := unitSuffix.FindStringSubmatch(strings.ToLower(name)); match != nil && units[match[1]] > 0 {
		return units[match[1]]
	}
	const earliest, latest = 6e8, 4e9 // Unix time in 1989 and 2096
	low, high := bounds(times)
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		if perSecond := float64(time.Second / unit); low >= earliest*perSecond && high <= latest*perSecond {
			return unit
		}
	}
	const firstSerial, lastSerial = 32874, 54789 // a spreadsheet's numbers for 1990 and 2050
	if low >= firstSerial && high <= lastSerial && high-low <= 2*float64(len(times)) {
		return day
	}
	return 0
}

// fromDigits converts numbers that spell dates, such as 20261231 and 20261231140500, if all of them do.
func fromDigits(times []float64) bool {
	const layout, leastDigits = "20060102150405", 8
	var dates []float64
	for _, x := range times {
		if !math.IsNaN(x) {
			digits := strconv.FormatFloat(x, 'f', -1, 64)
			t, err := time.Parse(layout[:min(len(layout), max(leastDigits, len(digits)&^1))], digits)
			if err != nil || t.Year() < 1970 || t.Year() > 2099 {
				return false
			}
			x = microseconds(t)
		}
		dates = append(dates, x)
	}
	copy(times, dates)
	return true
}
