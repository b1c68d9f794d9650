package selection

import (
	"math"
	"slices"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// view is the log as an estimator sees it: so many of the latest frames. With several, a frame is an observation
// and the action that led to it, so that an effect that comes late can be told from its cause.
type view struct {
	*log
	frames int
	framed *data.Dataset     // whose observations are single frames
	units  policy.Normalizer // of the joined frames
}

func (l *log) newView(frames int) *view {
	v := &view{log: l, frames: frames, framed: l.Dataset, units: l.scales}
	if frames == 1 {
		return v
	}
	framed, o := *l.Dataset, l.ObservationSize
	width := o + l.actionWidth()
	framed.ObservationSize, framed.Observations = width, make([]float32, len(l.Terminated)*width)
	if l.NextObservations != nil {
		framed.NextObservations = make([]float32, len(framed.Observations))
	}
	for _, e := range l.Episodes {
		for row := e.Start; row < e.End; row++ {
			frame := framed.Observations[row*width:]
			if copy(frame, l.obs(row)); row > e.Start {
				l.encode(frame[o:], l.action(row-1))
			}
			if l.NextObservations != nil {
				next := framed.NextObservations[row*width:]
				copy(next, l.NextObservations[row*o:][:o])
				l.encode(next[o:], l.action(row))
			}
		}
	}
	v.framed = &framed
	v.units.Shift = slices.Repeat(slices.Concat(l.scales.Shift, make([]float32, l.actionWidth())), frames)
	v.units.Scale = slices.Repeat(slices.Concat(l.scales.Scale, slices.Repeat([]float32{1}, l.actionWidth())), frames)
	return v
}

func (v *view) width() int  { return v.framed.ObservationSize }
func (v *view) inputs() int { return v.frames * v.width() }

func (v *view) transform() replay.Transform {
	return replay.Transform{Actions: v.actions, Observations: v.units}
}

const weightColumn = "weights"

// store returns the items, with the weights that each fit gives them. The weights are [blocks,fits].
func (v *view) store(s *torch.Scope, weights []float32, fits int, blockOf []int32) (*replay.Store, error) {
	store, err := replay.New(s, v.framed, v.transform(), replay.Request{History: v.frames})
	if err == nil {
		store.Put(weightColumn, torch.Column{Table: s.Floats(weights, len(weights)/fits, fits), Through: torch.Share(s, blockOf)})
	}
	return store, err
}

// features returns what turns standardised frames into a network's inputs. An earlier observation becomes its
// difference from the latest, in units of the usual change, since a slow column looks alike in all frames.
func (v *view) features(s *torch.Scope) func(torch.Tensor) torch.Tensor {
	if v.frames == 1 {
		return func(obs torch.Tensor) torch.Tensor { return obs }
	}
	n := v.inputs()
	mix := make([]float32, n*n)
	for input := range n {
		column, age := input%v.width(), v.frames-1-input/v.width()
		if mix[input*n+input] = 1; age == 0 || column >= v.ObservationSize || v.changes[column].Constant() {
			continue
		}
		usual := v.changes[column].Std() * math.Sqrt(float64(age))
		gain := float32(min(maxGain, float64(v.scales.Scale[column])/usual))
		mix[input*n+input], mix[(input+age*v.width())*n+input] = gain, -gain
	}
	matrix := s.Floats(mix, n, n)
	return func(obs torch.Tensor) torch.Tensor { return obs.MatMul(matrix).Clamp(-replay.Clip, replay.Clip) }
}

// maxGain keeps the rounding of a column that hardly moves from becoming an input.
const maxGain = 1000
