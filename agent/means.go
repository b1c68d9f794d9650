package agent

import "math"

// means gathers numbers on the host until the next log row, by their names there.
type means map[string]struct{ Sum, Count float64 }

// add passes over a value that is not finite, which a checkpoint could not hold.
func (m means) add(name string, value float64) {
	if entry := m[name]; !math.IsNaN(entry.Sum+value) && !math.IsInf(entry.Sum+value, 0) {
		entry.Sum, entry.Count = entry.Sum+value, entry.Count+1
		m[name] = entry
	}
}

// count is add for a figure that is a number of events, and so has no Count.
func (m means) count(name string) {
	entry := m[name]
	entry.Sum++
	m[name] = entry
}

func (m means) moveTo(values map[string]float64) {
	for name, entry := range m {
		values[name] = entry.Sum / max(1, entry.Count)
	}
	clear(m)
}
