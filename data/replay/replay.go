// Package replay keeps transitions on a device, and draws batches from them there.
//
// A learner sees the same scales whatever the log's units: standardised observations, actions in
// [-1, 1], and rewards as its settings shape them. The tables stay as they were logged, and a
// [Transform] is applied to the drawn rows. So on the CPU a buffer shares the dataset's memory.
//
// A [Buffer] holds a dataset, a [Growing] one what is played, and a [Recent] one what a model imagines.
// Each gives the same [Batch], so an update need not know where its transitions came from.
package replay

import (
	"errors"
	"fmt"
	"slices"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// Batch is B transitions, in a learner's units.
type Batch struct {
	Obs    torch.Tensor // [B,O]
	Action torch.Tensor // [B,A] in [-1, 1], or [B] int64 indices

	// The rest is absent from a buffer of demonstrations.
	Reward     torch.Tensor // [B]
	NextObs    torch.Tensor // [B,O], from the same episode; it means nothing where Terminated is 1
	Terminated torch.Tensor // [B]: 1 where nothing more can be earned. A time limit is 0.

	NextMask torch.Tensor // [B,K]: 1 for each choice allowed at NextObs. It is absent if the task forbids none.

	// NextAction is only in the batches of [NewWithNextActions].
	NextAction torch.Tensor
}

// Join returns the transitions of b followed by those of more, without masks or next actions.
func (b Batch) Join(more Batch) Batch {
	return Batch{
		Obs: torch.Cat(0, b.Obs, more.Obs), Action: torch.Cat(0, b.Action, more.Action), Reward: torch.Cat(0, b.Reward, more.Reward),
		NextObs: torch.Cat(0, b.NextObs, more.NextObs), Terminated: torch.Cat(0, b.Terminated, more.Terminated),
	}
}

// Buffer holds a dataset on the device of the scope that owns it.
type Buffer struct {
	columns  []torch.Column // in the order of Batch's fields
	count    torch.Tensor
	size     int
	clip     float64
	discrete bool
	masked   bool
}

// New returns a buffer of the dataset's usable transitions.
func New(s *torch.Scope, d *data.Dataset, t Transform) (*Buffer, error) {
	if d.Rewards == nil {
		return nil, errors.New("the data has no rewards")
	}
	rows, next := d.Usable()
	if len(rows) == 0 {
		return nil, errors.New("the data has no transition to learn a value from: every episode is one step, cut short with no next observation")
	}
	n := len(d.Terminated)
	if err := checkRoom(s, len(d.Observations)+len(d.NextObservations)+len(d.Actions)+2*n+2*len(rows)); err != nil {
		return nil, err
	}
	b := newBuffer(s, d, t, rows)
	through, successor := b.columns[0].Through, b.columns[0]
	if d.NextObservations != nil {
		successor.Table = torch.Share(s, d.NextObservations, n, d.ObservationSize)
	} else {
		successor.Through = torch.Share(s, next)
	}
	terminated := s.Make(func(s *torch.Scope) torch.Tensor { return torch.Share(s, d.Terminated).To(torch.Float32) })
	b.columns = append(b.columns,
		torch.Column{Table: torch.Share(s, d.Rewards), Through: through, Shift: s.Full(-t.RewardShift / t.RewardScale), Scale: s.Full(1 / t.RewardScale)},
		successor,
		torch.Column{Table: terminated, Through: through})
	return b, nil
}

// NewWithNextActions is [New] with the logged answer to each NextObs too. An episode's last row has
// none, and repeats its own action.
func NewWithNextActions(s *torch.Scope, d *data.Dataset, t Transform) (*Buffer, error) {
	b, err := New(s, d, t)
	if err != nil {
		return nil, err
	}
	_, next := d.Usable()
	following := b.columns[1]
	following.Through = torch.Share(s, next)
	b.columns = append(b.columns, following)
	return b, nil
}

// NewDemonstrations returns a buffer of every row's observation and action alone.
func NewDemonstrations(s *torch.Scope, d *data.Dataset, t Transform) (*Buffer, error) {
	rows := make([]int32, 0, d.Len())
	for _, episode := range d.Episodes {
		for row := episode.Start; row < episode.End; row++ {
			rows = append(rows, int32(row))
		}
	}
	if err := checkRoom(s, len(d.Observations)+len(d.Actions)+len(rows)); err != nil {
		return nil, err
	}
	return newBuffer(s, d, t, rows), nil
}

func newBuffer(s *torch.Scope, d *data.Dataset, t Transform, rows []int32) *Buffer {
	n, through := len(d.Terminated), torch.Share(s, rows)
	obs := torch.Column{Table: torch.Share(s, d.Observations, n, d.ObservationSize), Through: through}
	if t.Observations.Shift != nil {
		obs.Shift, obs.Scale = s.Floats(t.Observations.Shift), s.Floats(t.Observations.Scale)
	}
	action := torch.Column{Through: through}
	if t.Actions.Discrete() {
		action.Table = torch.Share(s, d.Actions)
	} else {
		middle, half := Middle(t.Actions)
		action.Table, action.Shift, action.Scale = torch.Share(s, d.Actions, n, d.ActionSize), s.Floats(middle), s.Floats(half)
	}
	b := &Buffer{columns: []torch.Column{obs, action}, count: s.Int(int64(len(rows))), size: len(rows), discrete: t.Actions.Discrete()}
	// Most data lies within the clip, and then no batch need pay for it.
	if n := t.Observations; n.Clip > 0 && (n.Shift == nil || reachesClip(n, d.Observations) || reachesClip(n, d.NextObservations)) {
		b.clip = float64(n.Clip)
	}
	return b
}

func reachesClip(n policy.Normalizer, observations []float32) bool {
	for obs := range slices.Chunk(observations, len(n.Shift)) {
		for i, x := range obs {
			if gap, limit := x-n.Shift[i], n.Clip*n.Scale[i]; gap > limit || gap < -limit {
				return true
			}
		}
	}
	return false
}

// Middle returns the centre and the half-width of each pair of bounds: an action a is (a - middle) / half
// to a learner. An action that never varies gets a half-width of 1.
func Middle(space policy.ActionSpace) (middle, half []float32) {
	for i, low := range space.Low {
		middle, half = append(middle, low/2+space.High[i]/2), append(half, space.High[i]/2-low/2)
		if half[i] == 0 {
			half[i] = 1
		}
	}
	return middle, half
}

func checkRoom(s *torch.Scope, numbers int) error {
	if free, known := s.FreeMemory(); known {
		return roomFor(4*int64(numbers), free, s.Device())
	}
	return nil
}

func roomFor(need, free int64, device torch.Device) error {
	if need <= free {
		return nil
	}
	const gibibyte = 1 << 30
	return fmt.Errorf("the data needs %.2f GiB on %s, which has %.2f GiB free; use less data, another GPU, or --device cpu",
		float64(need)/gibibyte, device, float64(free)/gibibyte)
}

// Len returns the number of transitions that can be drawn.
func (b *Buffer) Len() int { return b.size }

// Sample draws n transitions uniformly, with replacement. It may be part of a [torch.Step].
func (b *Buffer) Sample(g *torch.Generator, n int) Batch {
	return b.batch(g.DrawRows(n, b.count, b.columns...))
}

// Rows returns the transitions at a vector of int64 indices below [Buffer.Len].
func (b *Buffer) Rows(indices torch.Tensor) Batch {
	return b.batch(torch.PickRows(indices, b.count, b.columns...))
}

func (b *Buffer) batch(drawn []torch.Tensor) Batch {
	batch := Batch{Obs: b.clipped(drawn[0]), Action: drawn[1]}
	if b.discrete {
		batch.Action = batch.Action.To(torch.Int64)
	}
	if len(drawn) > 2 {
		batch.Reward, batch.NextObs, batch.Terminated = drawn[2], b.clipped(drawn[3]), drawn[4]
	}
	if b.masked {
		batch.NextMask = drawn[5]
	} else if len(drawn) > 5 {
		batch.NextAction = drawn[5].To(batch.Action.DType())
	}
	return batch
}

func (b *Buffer) clipped(obs torch.Tensor) torch.Tensor {
	if b.clip == 0 {
		return obs
	}
	return obs.Clamp(-b.clip, b.clip)
}
