package selection

import (
	"fmt"
	"math"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
)

// A plant sums up its actions. So over a window of rows, an action's mean can be told from what the observations did
// in it and after it, whoever chose the action and however. Where it cannot, the action offsets something that the log
// lacks, as the integral term of a controller does. The estimators then take the action for a sign of that disturbance
// and miss its effect, and so cannot see that a policy is unstable.
const (
	// driftLimit is the share of an action's variance that may be left. Clipped actions and other bends leave up to 0.05.
	driftLimit = 0.1
	// An action that has nothing to do with the observations is no such case. Their changes, from the row before up to
	// couplingRows ahead, must explain this share of the variance of its own.
	couplingLimit, couplingRows = 0.1, 8

	// A regression takes at most so many cases, and needs so many for each of its inputs.
	mostCases, casesPerInput = 2000, 3
)

// driftWindows are tried in turn. The longer clears an action whose effect is late.
var driftWindows = []int{20, 50}

// Drift says which action of a log offsets a disturbance that the log lacks, or returns "". It is silent
// on discrete actions, on images, and where the episodes are too short or too few to tell.
func Drift(d *data.Dataset) (finding string, err error) {
	if d.Choices > 0 || len(d.Cameras) > 0 {
		return "", nil
	}
	err = torch.RunWith(torch.Options{Device: torch.CPU, Threads: 1}, func(s *torch.Scope) {
		var least []float64
		for _, window := range driftWindows {
			shares := untoldShares(s, d, window)
			for i := range min(len(least), len(shares)) {
				least[i] = min(least[i], shares[i])
			}
			if least == nil {
				least = shares
			}
		}
		for i, share := range least {
			if share > driftLimit && coupling(s, d, i) > couplingLimit {
				finding = fmt.Sprintf("%.0f%% of the variance of %s is a slow drift that the observations do not show, "+
					"so it seems to offset a disturbance that is not logged, as a controller's integral term does", 100*share, actionName(d, i))
				return
			}
		}
	})
	return finding, err
}

// untoldShares returns, for each action, the part of its variance that lies in its windows' means and cannot be told
// from the observations, the rewards and the other actions. It returns nil with too few windows.
func untoldShares(s *torch.Scope, d *data.Dataset, window int) (shares []float64) {
	o, a := d.ObservationSize, d.ActionSize
	firsts := casesOf(d, 2*window+1, window)
	if len(firsts) < casesPerInput*(4*o+a+3) {
		return nil
	}
	var seen, acted []float64
	echoes := echoes(d)
	for _, first := range firsts {
		for _, row := range []int{first, first + window} {
			for _, rows := range []int{1, window} {
				seen = appendMeans(seen, d.Observations, o, row, rows)
				for _, column := range echoes {
					seen[len(seen)-o+column] = 0
				}
			}
			if d.Rewards != nil {
				seen = appendMeans(seen, d.Rewards, 1, row, window)
			}
		}
		acted = appendMeans(acted, d.Actions, a, first, window)
	}
	n := len(firsts)
	left := residuals(torch.From(s, seen, n, len(seen)/n), torch.From(s, acted, n, a))
	rows := casesOf(d, 1, 1)
	for i := range a {
		// Where several actions do one job, only what they add up to shows.
		others := left.Clone()
		others.Select(1, i).Fill(0)
		variance := residuals(others, left.Narrow(1, i, 1)).Square().Sum().Item() / float64(n-len(seen)/n-a)
		var all data.Moments
		for _, row := range rows {
			all.Add(float64(d.Actions[row*a+i]))
		}
		if shares = append(shares, 0); !all.Constant() {
			shares[i] = min(1, variance/math.Pow(all.Std(), 2))
		}
	}
	return shares
}

// echoes returns the columns of the observation that only repeat the previous action, and so say nothing of its effect.
func echoes(d *data.Dataset) (columns []int) {
	rows := casesOf(d, 2, 1)
	for column := range d.ObservationSize {
		for action := range d.ActionSize {
			same := 0
			for _, row := range rows {
				if d.Observations[(row+1)*d.ObservationSize+column] == d.Actions[row*d.ActionSize+action] {
					same++
				}
			}
			if 10*same >= 9*len(rows) {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

// coupling returns the share of the variance of an action's changes that the observations' changes around it explain.
func coupling(s *torch.Scope, d *data.Dataset, action int) float64 {
	o, a := d.ObservationSize, d.ActionSize
	firsts := casesOf(d, couplingRows+3, 1)
	var moves, changes []float64
	for _, first := range firsts {
		for at := first * o; at < (first+couplingRows+2)*o; at++ {
			moves = append(moves, float64(d.Observations[at+o]-d.Observations[at]))
		}
		changes = append(changes, float64(d.Actions[(first+2)*a+action]-d.Actions[(first+1)*a+action]))
	}
	n, inputs := len(firsts), len(moves)/len(firsts)
	if n < casesPerInput*inputs {
		return 0
	}
	y := torch.From(s, changes, n, 1)
	left := residuals(torch.From(s, moves, n, inputs), y).Square().Sum().Item() / float64(n-inputs-1)
	return 1 - left/y.Std(0).Square().Item()
}

// residuals returns what is left of y, [n,k], after least squares on a constant and x, [n,m], which need not have full rank.
func residuals(x, y torch.Tensor) torch.Tensor {
	const leastSingular = 1e-6 // of the greatest, which is above the rounding of the log's numbers
	x, y = x.Sub(x.Mean(0)), y.Sub(y.Mean(0))
	x = x.Div(x.Std(0).AtLeast(math.SmallestNonzeroFloat32))
	return y.Sub(x.MatMul(x.Scope().Op("linalg_pinv", x, leastSingular).MatMul(y)))
}

// casesOf returns the first rows of some stretches of a length, a stride apart, that each lie within an episode.
// They may span dropped rows, since the plant ran on through those.
func casesOf(d *data.Dataset, length, stride int) (picked []int) {
	var all []int
	row := 0
	for i, e := range d.Episodes {
		if !e.Resumes() || i == 0 || d.Episodes[i-1].End != e.Start {
			row = e.Start
		}
		for ; row+length <= e.End; row += stride {
			all = append(all, row)
		}
	}
	for _, i := range spread(len(all), mostCases) {
		picked = append(picked, all[i])
	}
	return picked
}

func appendMeans(into []float64, column []float32, width, first, rows int) []float64 {
	for j := range width {
		sum := 0.0
		for row := first; row < first+rows; row++ {
			sum += float64(column[row*width+j])
		}
		into = append(into, sum/float64(rows))
	}
	return into
}

func actionName(d *data.Dataset, index int) string {
	at := 0
	for _, field := range d.ActionParts {
		if at == index && field.Size == 1 && field.Name != "" {
			return fmt.Sprintf("the action %q", field.Name)
		}
		at += field.Size
	}
	return fmt.Sprint("value ", index, " of the action")
}
