package agent

import (
	"fmt"
	"math"
	"slices"

	"github.com/forage-rl/forage/torch"
)

const (
	maxStats = 128
	// historyRows is the most updates between two reads of the statistics, each of which waits for a GPU.
	historyRows = 256
)

// statLog carries statistics from steps to the log. Steps write the newest value of each into a
// slot on the device, and the loop copies the slots to a row of history after every update. Reading
// many rows at once still shows the very update at which a value stopped being finite.
type statLog struct {
	latest, history torch.Tensor
	slots, rows     []torch.Tensor     // views of those two
	unread          int                // rows
	steps           [historyRows]int64 // of each row
	tally
}

// tally is the part that a checkpoint holds. A statistic that an update does not renew, such as a
// delayed actor's loss, counts again with its last value.
type tally struct {
	Names  []string  `json:"names"`
	Latest []float32 `json:"latest"`
	Sums   []float64 `json:"sums"`   // since the last log row
	Counts []int     `json:"counts"` // negative while there are unread rows from before the statistic's first
}

func newStatLog(s *torch.Scope) *statLog {
	l := &statLog{latest: s.Zeros(maxStats), history: s.Zeros(historyRows, maxStats)}
	s.With(func(*torch.Scope) {
		for i := range maxStats {
			l.slots = append(l.slots, s.Keep(l.latest.Select(0, i)))
		}
		for i := range historyRows {
			l.rows = append(l.rows, s.Keep(l.history.Select(0, i)))
		}
	})
	return l
}

// record is called inside a step, so its order must not be the map's.
func (l *statLog) record(prefix string, stats Stats) {
	names := make([]string, 0, maxStats)
	for name := range stats {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		slot := slices.Index(l.Names, prefix+name)
		if slot < 0 {
			if slot = len(l.Names); slot == maxStats {
				panic(&torch.Error{Op: "Stats", Cause: fmt.Sprintf("a learner may have %d statistics at most", maxStats)})
			}
			l.Names, l.Sums, l.Counts = append(l.Names, prefix+name), append(l.Sums, 0), append(l.Counts, -l.unread)
		}
		l.slots[slot].Set(stats[name])
	}
}

// afterUpdate notes the statistics of an update at step.
func (l *statLog) afterUpdate(step int64) error {
	l.rows[l.unread].Set(l.latest)
	l.steps[l.unread] = step
	if l.unread++; l.unread < historyRows {
		return nil
	}
	return l.read()
}

// read adds up the unread rows.
func (l *statLog) read() error {
	if l.unread == 0 {
		return nil
	}
	var values []float32
	l.history.Scope().With(func(*torch.Scope) { values = l.history.Narrow(0, 0, l.unread).Narrow(1, 0, len(l.Names)).Floats() })
	for row := 0; l.unread > 0; row, l.unread = row+1, l.unread-1 {
		l.Latest, values = values[:len(l.Names)], values[len(l.Names):]
		for i, x := range l.Latest {
			if value := float64(x); math.IsNaN(value) || math.IsInf(value, 0) {
				return divergence{fmt.Sprintf("%s became %v at step %d", l.Names[i], value, l.steps[row])}
			}
			if l.Counts[i]++; l.Counts[i] > 0 {
				l.Sums[i] += float64(x)
			}
		}
	}
	return nil
}

// takeMeans returns the mean of each statistic over the rows read since the last call.
func (l *statLog) takeMeans() map[string]float64 {
	means := map[string]float64{}
	for i, name := range l.Names {
		if l.Counts[i] > 0 {
			means["train/"+name] = l.Sums[i] / float64(l.Counts[i])
		}
		l.Sums[i], l.Counts[i] = 0, 0
	}
	return means
}

func (l *statLog) restore(saved tally) {
	l.tally = saved
	for i, x := range saved.Latest {
		l.slots[i].Fill(float64(x))
	}
}
