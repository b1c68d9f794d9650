package fit

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/forage-rl/forage/experiment/selection"
)

// explain says in plain words what the result means.
func (r *Result) explain() (lines []string) {
	chosen := r.candidate(r.Chosen)
	switch {
	case r.Gain == nil:
		lines = []string{
			"Undecided: the log has no rewards, so no policy can be compared with it.",
			fmt.Sprintf("The policy is %s, which %s, and matches held-out actions best. To look for a better one, name a reward with data.rewards.", chosen.Name, chosen.About),
		}
	case r.Verdict == Better:
		lines = []string{
			fmt.Sprintf("Better than the log by %s to %s.", number(r.Gain.Low), number(r.Gain.High)),
			fmt.Sprintf("The policy is %s, which %s. %s", chosen.Name, chosen.About, r.comparison()),
		}
	default:
		lines = []string{"Undecided: the log cannot show that any candidate beats it.", r.explainCaution(chosen)}
	}
	if r.Gain != nil {
		lines = append(lines, r.explainDiscount())
	}
	for _, c := range r.Candidates {
		switch {
		case c.Status == Failed:
			lines = append(lines, fmt.Sprintf("The candidate %s diverged, and was dropped.", c.Name))
		case c.Status == Finalist && c.losesTo(*r.candidate(cloneName)):
			lines = append(lines, fmt.Sprintf("In the environment %s scores less than the clone, so it could not be chosen.", c.Name))
		case c.Status == Finalist && chosen.losesTo(c):
			lines = append(lines, fmt.Sprintf("In the environment %s scores %s, and the chosen policy %s. If you trust that more than the log, take %[1]s from the folder %[4]s.",
				c.Name, number(c.Return.Estimate), number(chosen.Return.Estimate), policiesDir))
		}
	}
	if r.Verdict == Better {
		lines = append(lines, "This is an estimate. It holds if the log records all that the operators acted on, so try the policy with care.")
	} else if r.Gain != nil {
		lines = append(lines, "Nothing here shows a reason to replace the controller that made the log.")
	}
	return lines
}

func (r *Result) comparison() string {
	text := fmt.Sprintf("It is expected to earn %s, where the log earned %s.", number(*r.Estimate), number(*r.LogEstimate))
	if r.Starts == selection.AllStarts && r.endless {
		perStep := 1 - r.Discount
		text += fmt.Sprintf(" That is about %s a step, against %s.", number(*r.Estimate*perStep), number(*r.LogEstimate*perStep))
	}
	return text
}

func (r *Result) explainCaution(chosen *Candidate) string {
	why := "the most cautious candidate that is not expected to be worse"
	if r.Gain.High < 0 {
		why = "the most cautious candidate, though it may not keep up with the log, and no other is expected to"
	}
	return fmt.Sprintf("The policy is %s, which %s. It is %s. %s More data, with more varied actions, would help to decide.",
		chosen.Name, chosen.About, why, r.comparison())
}

func (r *Result) explainDiscount() string {
	steps := math.Round(1 / (1 - r.Discount))
	ahead := fmt.Sprintf("%g steps", steps)
	if r.period > 0 {
		ahead += ", or " + duration(time.Duration(steps)*r.period)
	}
	return fmt.Sprintf("The estimates are sums of rewards under a discount of %g, which looks ahead about %s. To look further, raise discount.", r.Discount, ahead)
}

func duration(d time.Duration) string {
	for _, unit := range []struct {
		name string
		size time.Duration
	}{{"days", 24 * time.Hour}, {"hours", time.Hour}, {"minutes", time.Minute}} {
		if d >= 2*unit.size {
			return fmt.Sprintf("%.3g %s", float64(d)/float64(unit.size), unit.name)
		}
	}
	return fmt.Sprintf("%.3g seconds", d.Seconds())
}

// number keeps three digits, and writes ordinary sizes out.
func number(x float64) string {
	short := strconv.FormatFloat(x, 'g', 3, 64)
	if size := math.Abs(x); size >= 100 && size < 1e9 {
		rounded, _ := strconv.ParseFloat(short, 64) // It was just written.
		return strconv.FormatFloat(rounded, 'f', 0, 64)
	}
	return short
}

func span(i selection.Interval) string { return number(i.Low) + " to " + number(i.High) }

// Table returns the log and the candidates as rows of text, under a row of headings.
func (r *Result) Table() [][]string {
	rows := [][]string{{"Candidate", "Estimate", "95% interval", "Off the data", "Held-out error", "In the environment", "Outcome"}}
	if r.Log != nil {
		rows = append(rows, []string{"the log", number(r.Log.Estimate), span(*r.Log), "", "", "", ""})
	}
	for _, c := range r.Candidates {
		row := []string{c.Name, "", "", "", "", "", c.outcome(r.Chosen)}
		if c.Estimates != nil {
			row[1], row[2], row[3] = number(c.Estimate), span(c.Interval), fmt.Sprintf("%.0f%%", 100*c.OffData)
		}
		if c.HeldOutError != nil && r.Log == nil {
			row[4] = number(*c.HeldOutError)
		}
		if c.Return != nil {
			row[5] = number(c.Return.Estimate) + " ± " + number(c.Return.High-c.Return.Estimate)
		}
		rows = append(rows, row)
	}
	for column := len(rows[0]) - 1; column > 0; column-- {
		if slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			continue
		}
		for i, row := range rows {
			rows[i] = slices.Delete(row, column, column+1)
		}
	}
	return rows
}

func (c Candidate) outcome(chosen string) string {
	switch {
	case c.Name == chosen:
		return "chosen"
	case c.Status == Stopped:
		return "stopped early"
	case c.Status == Failed:
		return "diverged"
	}
	return string(c.Status)
}
