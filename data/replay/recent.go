package replay

import (
	"fmt"

	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
)

// Recent holds the last few rounds of transitions that are made on the device, such as a model's.
// They are in a learner's units already, with continuous actions. The host never learns how many
// there are, so adding and drawing may both be part of a [torch.Step].
type Recent struct {
	table    torch.Tensor // a ring of whole transitions, and one more row that takes the unwanted
	capacity torch.Tensor
	added    torch.Tensor // rows, ever
	starts   torch.Tensor // the value of added when each retained round began

	obsSize, actionSize int
}

// NewRecent returns a buffer, owned by s, for that many rounds of at most roundSize transitions.
func NewRecent(s *torch.Scope, obsSize, actionSize, rounds, roundSize int) (*Recent, error) {
	width := 2*obsSize + actionSize + 2
	if bytes := 4 * float64(rounds) * float64(roundSize) * float64(width); bytes > 64<<30 {
		return nil, fmt.Errorf("the imagined transitions would need %.0f GiB", bytes/(1<<30))
	}
	rows := rounds * roundSize
	if err := checkRoom(s, rows*width); err != nil {
		return nil, fmt.Errorf("with room for %d imagined transitions, %w", rows, err)
	}
	return &Recent{
		table: s.Zeros(rows+1, width), capacity: s.Int(int64(rows)), added: s.Int(0), obsSize: obsSize, actionSize: actionSize,
		starts: s.Make(func(s *torch.Scope) torch.Tensor { return s.Zeros(rounds).To(torch.Int64) }),
	}, nil
}

// BeginRound starts a round, in place of the oldest. Call it between steps.
func (b *Recent) BeginRound() {
	b.starts.Select(0, int(b.starts.Scope().Op("argmin", b.starts).Item())).Set(b.added)
}

// Add appends the transitions at which the bools of keep, [B], are true.
func (b *Recent) Add(t Batch, keep torch.Tensor) {
	s, counted := keep.Scope(), keep.To(torch.Int64)
	before := s.Op("cumsum", counted, 0).Sub(counted)
	places := s.Op("remainder.Tensor", before.Add(b.added), b.capacity).Where(keep, b.capacity)
	s.Op("index_copy_", b.table, 0, places, torch.Cat(1, t.Obs, t.Action, t.NextObs, t.Reward.Unsqueeze(1), t.Terminated.Unsqueeze(1)))
	b.table.Select(0, -1).Fill(0) // which of several rows lands there is up to the threads
	b.added.Set(b.added.Add(counted.Sum()))
}

// Sample draws n transitions uniformly, with replacement. There must be at least one.
func (b *Recent) Sample(g *torch.Generator, n int) Batch {
	oldest := b.starts.Min()
	offsets := b.table.Scope().Op("remainder.Tensor", g.Ints(1<<62, n), b.added.Sub(oldest))
	rows, o, a := torch.PickRows(offsets.Add(oldest), b.capacity, torch.Column{Table: b.table})[0], b.obsSize, b.actionSize
	return Batch{
		Obs: rows.Narrow(1, 0, o), Action: rows.Narrow(1, o, a), NextObs: rows.Narrow(1, o+a, o),
		Reward: rows.Select(1, -2), Terminated: rows.Select(1, -1),
	}
}

// State implements [nn.Stateful].
func (b *Recent) State() nn.StateDict {
	return nn.StateDict{"table": b.table, "added": b.added, "starts": b.starts}
}
