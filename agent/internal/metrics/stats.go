// Package metrics gathers a run's numbers between two rows of its log, and notices when they stop being finite.
package metrics

import (
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

const (
	maxStats = 128
	// historyRows is the most updates between two reads of the statistics, each of which waits for a GPU.
	historyRows = 256
)

// Log carries statistics from steps to the log. Steps write the newest value of each into a
// slot on the device, and the loop copies the slots to a row of history after every update. Reading
// many rows at once still shows the very update at which a value stopped being finite.
type Log struct {
	latest, history torch.Tensor
	slots, rows     []torch.Tensor     // views of those two
	unread          int                // rows
	steps           [historyRows]int64 // of each row
	Tally
	Means Means
}

// Tally is the part that a checkpoint holds. A statistic that an update does not renew, such as a
// delayed actor's loss, counts again with its last value.
type Tally struct {
	Names  []string  `json:"names"`
	Latest []float32 `json:"latest"`
	Sums   []float64 `json:"sums"`   // since the last log row
	Counts []int     `json:"counts"` // negative while there are unread rows from before the statistic's first
}

// New returns an empty log, owned by s.
func New(s *torch.Scope) *Log {
	l := &Log{Means: Means{}, latest: s.Zeros(maxStats), history: s.Zeros(historyRows, maxStats)}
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

// Record is called inside a step, so its order must not be the map's.
func (l *Log) Record(prefix string, stats map[string]torch.Tensor) {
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

// AfterUpdate notes the statistics of an update at step.
func (l *Log) AfterUpdate(step int64) error {
	l.rows[l.unread].Set(l.latest)
	l.steps[l.unread] = step
	if l.unread++; l.unread < historyRows {
		return nil
	}
	return l.Read()
}

// Read adds up the unread rows.
func (l *Log) Read() error {
	if l.unread == 0 {
		return nil
	}
	var values []float32
	l.history.Scope().With(func(*torch.Scope) { values = l.history.Narrow(0, 0, l.unread).Narrow(1, 0, len(l.Names)).Floats() })
	for row := 0; l.unread > 0; row, l.unread = row+1, l.unread-1 {
		l.Latest, values = values[:len(l.Names)], values[len(l.Names):]
		for i, x := range l.Latest {
			if value := float64(x); math.IsNaN(value) || math.IsInf(value, 0) {
				return Diverged("%s became %v at step %d", l.Names[i], value, l.steps[row])
			}
			if l.Counts[i]++; l.Counts[i] > 0 {
				l.Sums[i] += float64(x)
			}
		}
	}
	return nil
}

// TakeStats returns the mean of each statistic over the rows read since the last call.
func (l *Log) TakeStats() map[string]float64 {
	means := map[string]float64{}
	for i, name := range l.Names {
		if l.Counts[i] > 0 {
			means["train/"+name] = l.Sums[i] / float64(l.Counts[i])
		}
		l.Sums[i], l.Counts[i] = 0, 0
	}
	return means
}

// Restore takes over what a checkpoint holds.
func (l *Log) Restore(saved Tally) {
	l.Tally = saved
	for i, x := range saved.Latest {
		l.slots[i].Fill(float64(x))
	}
}

// ToLogUnits converts those of a learner's statistics whose names say what they are measured in.
func ToLogUnits(values map[string]float64, t replay.Transform, discount float64) {
	for name, x := range values {
		switch path.Base(name) {
		case "q_mean":
			values[name] = t.LogValue(x, discount)
		case "gap", "inconsistency":
			values[name] = x / t.RewardScale
		case "critic_loss", "value_loss", "q_loss":
			values[name] = x / (t.RewardScale * t.RewardScale)
		}
	}
}

// Divergence is the error of a run whose numbers are no longer finite.
type Divergence struct{ error }

// Diverged formats one.
func Diverged(format string, args ...any) error { return Divergence{fmt.Errorf(format, args...)} }

// AllFinite reports whether there are values, and all are finite.
func AllFinite(values []float32) bool {
	for _, x := range values {
		if !(-math.MaxFloat32 <= x && x <= math.MaxFloat32) {
			return false
		}
	}
	return len(values) > 0
}
