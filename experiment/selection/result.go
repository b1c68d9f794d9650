package selection

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/experiment/stats"
)

// Interval is an estimate with the bounds of its 95% interval.
type Interval struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// Ranked is the verdict on one policy.
type Ranked struct {
	Policy   string  `json:"policy"`
	Group    string  `json:"group,omitempty"`
	Estimate float64 `json:"estimate"`
	// Low and High bound a 95% interval.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Gain is how much more it earns than the log.
	Gain Interval `json:"gain"`
	// FittedQ and Model are the two estimators' own figures.
	FittedQ float64 `json:"fitted_q"`
	Model   float64 `json:"model"`
	// OffData is the share of the log's observations at which the policy acts as the log does nowhere near.
	OffData float64 `json:"off_data"`
	// Warning says why the estimate may be far off, if there is a reason to think so.
	Warning string `json:"warning,omitempty"`
}

// Group is what a new seed of one setting is expected to earn.
type Group struct {
	Name string `json:"name"`
	Runs int    `json:"runs"`
	Interval
}

// Result is a ranking, best first.
type Result struct {
	Ranking []Ranked `json:"ranking"`
	// Log is what the log itself earned. A ranking of release 0.1.0 has none.
	Log Interval `json:"log,omitzero"`
	// Groups are those with several seeds, best first.
	Groups []Group `json:"groups,omitempty"`
	// Decided says that the first policy's interval lies above all the others, that it has no warning, and that there is no drift.
	Decided bool `json:"decided"`
	// Drift is the finding of [Drift], if there is one. No estimate can then be trusted.
	Drift    string  `json:"drift,omitempty"`
	Discount float64 `json:"discount"`
	// Starts and History are the values that those keys came to.
	Starts  string        `json:"starts,omitempty"`
	History int           `json:"history,omitempty"`
	Data    []data.Source `json:"data"`
	// Problems are what the audit repaired or noticed in the data.
	Problems data.Problems `json:"problems,omitempty"`
}

// Verdict says in a sentence what the ranking shows.
func (r *Result) Verdict() string {
	first, rivals := r.Ranking[0], r.rivals()
	switch {
	case r.Drift != "":
		return fmt.Sprintf("Not decided, and no estimate can be trusted: %s.", r.Drift)
	case rivals > 0:
		return fmt.Sprintf("Not decided: the interval of %s overlaps %d more.", first.Policy, rivals)
	case !r.Decided:
		return fmt.Sprintf("Not decided: %s leads, but %s.", first.Policy, first.Warning)
	}
	return fmt.Sprintf("Decided: %s.", first.Policy)
}

// Meaning says what an estimate is.
func (r *Result) Meaning() string {
	from := "the first rows of the log's episodes"
	if r.Starts == AllStarts {
		from = "all the log's rows"
	}
	return fmt.Sprintf("returns from %s, discounted by %g", from, r.Discount)
}

func (r *Result) rivals() (n int) {
	for _, other := range r.Ranking[1:] {
		if other.High >= r.Ranking[0].Low {
			n++
		}
	}
	return n
}

// poolSeeds takes the mean of each group's runs. The estimators' errors are much the same for all of them, so
// those do not shrink, and the seeds' own spread adds to them.
func poolSeeds(ranking []Ranked) (groups []Group) {
	for i, first := range ranking {
		same := func(r Ranked) bool { return r.Group == first.Group }
		if first.Group == "" || slices.IndexFunc(ranking, same) < i {
			continue
		}
		var estimates []float64
		var below, above float64
		for _, r := range ranking {
			if same(r) {
				estimates, below, above = append(estimates, r.Estimate), below+r.Estimate-r.Low, above+r.High-r.Estimate
			}
		}
		if n := float64(len(estimates)); n > 1 {
			mean, std := stats.MeanStd(estimates)
			seeds := stats.Student(len(estimates)) * std / math.Sqrt(n)
			pooled := Interval{mean, mean - math.Hypot(below/n, seeds), mean + math.Hypot(above/n, seeds)}
			groups = append(groups, Group{first.Group, len(estimates), pooled})
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(b.Estimate, a.Estimate) })
	return groups
}
