package metrics

import (
	"math"

	"github.com/forage-rl/forage/envs"
)

// Means gathers numbers on the host until the next log row, by their names there.
type Means map[string]struct{ Sum, Count float64 }

// Add passes over a value that is not finite, which a checkpoint could not hold.
func (m Means) Add(name string, value float64) {
	if entry := m[name]; !math.IsNaN(entry.Sum+value) && !math.IsInf(entry.Sum+value, 0) {
		entry.Sum, entry.Count = entry.Sum+value, entry.Count+1
		m[name] = entry
	}
}

// MoveTo adds the means to a row, and starts again.
func (m Means) MoveTo(values map[string]float64) {
	for name, entry := range m {
		values[name] = entry.Sum / max(1, entry.Count)
	}
	clear(m)
}

// Merge adds another process's numbers.
func (m Means) Merge(other Means) {
	for name, entry := range other {
		entry.Sum, entry.Count = entry.Sum+m[name].Sum, entry.Count+m[name].Count
		m[name] = entry
	}
}

// AddEpisodes notes the episodes of a task that have just ended, and returns their number.
func (m Means) AddEpisodes(t envs.Transitions, task *envs.Spec) (ended int64) {
	for i, outcome := range t.Outcomes {
		if !outcome.Ended() {
			continue
		}
		ended++
		m.Add("episode/return", t.Returns[i])
		m.Add("episode/length", float64(t.Lengths[i]))
		if outcome.Unstable {
			events := m["episode/unstable"] // With no Count, the row has their number.
			events.Sum++
			m["episode/unstable"] = events
		}
		if outcome.HasSuccess {
			m.Add("episode/success_rate", Indicator(outcome.Success))
		}
		for k, key := range task.Info {
			m.Add("episode/info/"+key.Name, t.EpisodeInfo[i*len(task.Info)+k])
		}
	}
	return ended
}

// Indicator is 1 for true and 0 for false.
func Indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
