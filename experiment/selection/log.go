package selection

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
)

// log is a dataset with the scales that the fits see it in.
type log struct {
	*data.Dataset
	rows, next   []int32 // as [data.Dataset.Usable] gives them
	choices      int
	shift, scale []float32 // of observations
	middle, half []float32 // of continuous actions
}

func newLog(d *data.Dataset, choices int) (*log, error) {
	l := &log{Dataset: d, choices: choices}
	if l.rows, l.next = d.Usable(); len(l.rows) == 0 {
		return nil, fmt.Errorf("%s has no transition with a known next observation", dataName(d))
	}
	columns, _ := replay.ObservationStatistics(d)
	normalizer := replay.Standardize(columns)
	l.shift, l.scale = normalizer.Shift, normalizer.Scale
	if choices == 0 {
		low, high := d.ActionRange()
		l.middle, l.half = replay.Middle(policy.ActionSpace{Low: low, High: high})
	}
	return l, nil
}

func (l *log) obs(row int) []float32 {
	return l.Observations[row*l.ObservationSize:][:l.ObservationSize]
}

// answers are a policy's actions at each row's observation, and at the one that followed it.
type answers struct{ now, next []float32 }

// answers walks a policy along the logged episodes, so one with memory or stacked frames sees their history.
func (l *log) answers(p *policy.Policy) (answers, error) {
	size, o := l.ActionSize, l.ObservationSize
	a := answers{make([]float32, len(l.Actions)), make([]float32, len(l.Actions))}
	actor, err := p.NewActor()
	if err != nil {
		return a, err
	}
	var frames []float32
	act := func(obs, into []float32) error {
		copy(frames, frames[o:])
		copy(frames[len(frames)-o:], obs)
		action, err := actor.Act(frames)
		copy(into[:size], action)
		return err
	}
	for _, e := range l.Episodes {
		actor.Reset()
		frames = slices.Repeat(l.obs(e.Start), max(1, p.Observation.Frames))
		for row := e.Start; row < e.End && err == nil; row++ {
			err = act(l.obs(row), a.now[row*size:])
		}
		copy(a.next[e.Start*size:], a.now[(e.Start+1)*size:e.End*size])
		if last := e.End - 1; err == nil && l.NextObservations != nil {
			err = act(l.NextObservations[last*o:][:o], a.next[last*size:])
		}
		if err != nil {
			return a, err
		}
	}
	return a, nil
}

// dataName is what messages call a dataset. One that was made in memory has no path.
func dataName(d *data.Dataset) string { return cmp.Or(d.Sources[0].Path, "the data") }
