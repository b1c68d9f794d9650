package selection

import (
	"cmp"
	"fmt"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
)

// log is a dataset with the scales that the fits see it in.
type log struct {
	*data.Dataset
	rows         []int32   // as [data.Dataset.Usable] gives them
	shift, scale []float32 // of observations
	actions      policy.ActionSpace
	half         []float32 // of continuous ones
}

func newLog(d *data.Dataset) (*log, error) {
	l := &log{Dataset: d}
	if l.rows, _ = d.Usable(); len(l.rows) == 0 {
		return nil, fmt.Errorf("%s has no transition with a known next observation", dataName(d))
	}
	columns, _ := replay.ObservationStatistics(d)
	normalizer := replay.Standardize(columns)
	l.shift, l.scale = normalizer.Shift, normalizer.Scale
	if l.actions.Choices = d.Choices; d.Choices == 0 {
		l.actions.Low, l.actions.High = d.ActionRange()
		_, l.half = replay.Middle(l.actions)
	}
	return l, nil
}

func (l *log) obs(row int) []float32 {
	return l.Observations[row*l.ObservationSize:][:l.ObservationSize]
}

// answers are a policy's actions at each row's observation, and at the one that followed it.
type answers struct {
	now, next []float32
	frames    int // that the policy sees at once
}

// answers walks a policy along the logged episodes, so one with memory or stacked frames sees their history.
func (l *log) answers(p *policy.Policy) (answers, error) {
	p, size, o := p.WithHistory(), l.ActionSize, l.ObservationSize
	a := answers{make([]float32, len(l.Actions)), make([]float32, len(l.Actions)), max(1, p.History)}
	actor, err := p.NewActor()
	if err != nil {
		return a, err
	}
	link, err := l.LinkTo(p.Layout())
	if err != nil {
		return a, err
	}
	logged, seen := link.Action.Reverse(), make([]float32, p.Observation.Size)
	act := func(obs, into []float32) error {
		if err := link.Observation.Apply(seen, obs); err != nil {
			return err
		}
		if _, err := actor.Act(seen); err != nil {
			return err
		}
		return logged.Apply(into[:size], actor.Encoded())
	}
	for _, e := range l.Episodes {
		actor.Reset()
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
