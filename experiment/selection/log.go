package selection

import (
	"cmp"
	"fmt"
	"math"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
)

// log is a dataset with the scales that the estimators see it in.
type log struct {
	*data.Dataset
	rows, next []int32        // as [data.Dataset.Usable] gives them. Their places in rows are called items.
	columns    []data.Moments // of the observations
	changes    []data.Moments // of each of their columns over a step; then of the rewards that go on, and of those that terminate
	scales     policy.Normalizer
	actions    policy.ActionSpace
	middle     []float32 // of continuous ones
	half       []float32
}

func newLog(d *data.Dataset) (*log, error) {
	if d.Rewards == nil {
		return nil, fmt.Errorf("%s: there are no rewards to estimate returns from; %s", dataName(d), d.RewardAdvice())
	}
	if len(d.Cameras) > 0 {
		return nil, fmt.Errorf("%s has images, and the estimators take only vectors; forage fit judges policies on such data through "+
			"an encoder that they share, and forage eval judges them in a simulator", dataName(d))
	}
	l := &log{Dataset: d}
	if l.rows, l.next = d.Usable(); len(l.rows) == 0 {
		return nil, fmt.Errorf("%s has no transition with a known next observation", dataName(d))
	}
	l.columns, _ = replay.ObservationStatistics(d)
	l.scales = replay.Standardize(l.columns)
	l.changes = l.measureChanges()
	if l.actions.Choices = d.Choices; d.Choices == 0 {
		l.actions.Low, l.actions.High = d.ActionRange()
		l.middle, l.half = replay.Middle(l.actions)
	}
	return l, nil
}

func (l *log) measureChanges() []data.Moments {
	moments := make([]data.Moments, l.ObservationSize+2)
	for item, row := range l.rows {
		if l.Terminated[row] {
			moments[l.ObservationSize+1].Add(float64(l.Rewards[row]))
			continue
		}
		moments[l.ObservationSize].Add(float64(l.Rewards[row]))
		for i, x := range l.obs(int(row)) {
			if l.scales.Scale[i] != replay.Ignored {
				moments[i].Add(float64(l.nextObs(item)[i] - x))
			}
		}
	}
	return moments
}

func (l *log) obs(row int) []float32 {
	return l.Observations[row*l.ObservationSize:][:l.ObservationSize]
}

func (l *log) action(row int) []float32 { return l.Actions[row*l.ActionSize:][:l.ActionSize] }

// nextObs means nothing for an item that terminated.
func (l *log) nextObs(item int) []float32 {
	if l.NextObservations == nil {
		return l.obs(int(l.next[item]))
	}
	return l.NextObservations[int(l.rows[item])*l.ObservationSize:][:l.ObservationSize]
}

// actionWidth is the length of an action as an input of a network.
func (l *log) actionWidth() int { return cmp.Or(l.Choices, l.ActionSize) }

// encode writes an action as such an input: one-hot, or within ±1 over the log's range.
func (l *log) encode(into, action []float32) {
	if l.Choices > 0 {
		clear(into[:l.Choices])
		into[int(action[0])] = 1
		return
	}
	for i, x := range action {
		into[i] = (x - l.middle[i]) / l.half[i]
	}
}

// A stretch is the items of one episode, from first up to but without end.
type stretch struct {
	first, end int
	continues  bool // it only goes on past a terminal, or past dropped rows
}

func (l *log) stretches() (all []stretch) {
	item := 0
	for _, e := range l.Episodes {
		s := stretch{first: item, continues: e.Continues() || e.Resumes()}
		for item < len(l.rows) && int(l.rows[item]) < e.End {
			item++
		}
		if s.end = item; s.end > s.first {
			all = append(all, s)
		}
	}
	return all
}

// spread picks up to n of the numbers below count, from all over. The golden ratio keeps them from falling in step
// with episodes of one length.
func spread(count, n int) (picked []int) {
	for i := range min(n, count) {
		if count > n {
			i = int((float64(i) + math.Mod(float64(i)*math.Phi, 1)) * float64(count) / float64(n))
		}
		picked = append(picked, i)
	}
	return picked
}

// dataName is what messages call a dataset. One that was made in memory has no path.
func dataName(d *data.Dataset) string { return cmp.Or(d.Sources[0].Path, "the data") }
