package report

import (
	"cmp"
	"slices"

	"github.com/forage-rl/forage/experiment/stats"
)

const (
	iqmResamples         = 50_000
	improvementResamples = 2_000

	// maxLeaders is as many lines as colour can tell apart, and keeps the pairs few enough to read.
	maxLeaders = 7
)

func (r *report) scores(group int, m measure) (scores stats.Scores, runs, tasks int) {
	for _, t := range r.tasks {
		values := scoresOf(t.byGroup[group], m)
		scores, runs, tasks = append(scores, values), runs+len(values), tasks+min(1, len(values))
	}
	return scores, runs, tasks
}

// unscaled returns the tasks that have returns which cannot all be normalised.
func (r *report) unscaled() []*task {
	return slices.DeleteFunc(r.tasksWith(rawReturn), func(t *task) bool {
		return len(scoresOf(t.runs, normalized)) == len(scoresOf(t.runs, rawReturn))
	})
}

func (r *report) summarize() {
	switch {
	case len(r.unscaled()) > 0:
		r.measure = rawReturn
	case len(r.tasksWith(normalized)) > 0:
		r.measure = normalized
	case len(r.tasksWith(actionError)) > 0:
		r.measure = actionError
	}
	r.Measure = r.measure.key
	for i := range r.Groups {
		g := &r.Groups[i]
		scores, runs, tasks := r.scores(i, r.measure)
		iqm := scores.IQM(iqmResamples)
		g.Runs, g.Tasks, g.Mean = runs, tasks, Number(scores.Mean())
		g.IQM, g.Low, g.High = Number(iqm.Value), Number(iqm.Low), Number(iqm.High)
	}
}

// hasInterval reports whether some task has several runs to redraw.
func (g Group) hasInterval() bool { return g.Runs > g.Tasks }

// ranking returns the groups that cover the most tasks first, and among them the best.
func (r *report) ranking() []int {
	order := make([]int, len(r.Groups))
	for i := range order {
		order[i] = i
	}
	if r.measure.ranked {
		slices.SortStableFunc(order, func(i, j int) int {
			a, b := r.Groups[i], r.Groups[j]
			return cmp.Or(cmp.Compare(b.Tasks, a.Tasks), cmp.Compare(b.IQM, a.IQM))
		})
	}
	return order
}

// pickLeaders takes the best group of each algorithm before any second one, so that a large grid
// does not crowd out its baseline.
func (r *report) pickLeaders() []int {
	var firsts, others []int
	seen := map[string]bool{}
	ranking := r.ranking()
	for _, i := range ranking {
		if algo := r.Groups[i].Algo; seen[algo] {
			others = append(others, i)
		} else {
			seen[algo], firsts = true, append(firsts, i)
		}
	}
	chosen := append(firsts, others...)[:min(maxLeaders, len(ranking))]
	return slices.DeleteFunc(ranking, func(i int) bool { return !slices.Contains(chosen, i) })
}

// repeatedReturns leaves out the tasks with one run. Two single runs would give a probability of 0 or 1, however close they are.
func (r *report) repeatedReturns(group int) stats.Scores {
	returns, _, _ := r.scores(group, rawReturn)
	for task, runs := range returns {
		if len(runs) == 1 {
			returns[task] = nil
		}
	}
	return returns
}

func (r *report) compare() {
	r.leaders, r.Improvements = r.pickLeaders(), []Improvement{}
	for n, i := range r.leaders {
		x := r.repeatedReturns(i)
		for _, j := range r.leaders[n+1:] {
			y := r.repeatedReturns(j)
			pair := Improvement{Group: r.Groups[i].Name, Over: r.Groups[j].Name}
			for task := range x {
				pair.Tasks += min(1, len(x[task]), len(y[task]))
			}
			if pair.Tasks == 0 {
				continue
			}
			p := stats.Improvement(x, y, improvementResamples)
			if p.Value < 0.5 {
				pair.Group, pair.Over = pair.Over, pair.Group
				p = stats.Estimate{Value: 1 - p.Value, Low: 1 - p.High, High: 1 - p.Low}
			}
			pair.Probability, pair.Low, pair.High = Number(p.Value), Number(p.Low), Number(p.High)
			r.Improvements = append(r.Improvements, pair)
		}
	}
}
