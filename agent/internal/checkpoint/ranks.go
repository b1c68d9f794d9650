package checkpoint

import (
	"bytes"
	"fmt"
	"strings"
)

// rankPrefix starts the names of those tensors of a follower's checkpoint that differ from the leader's.
const rankPrefix = "rank%d."

// AddRank adds to the leader's snapshot what a follower has of its own.
func (p *Snapshot) AddRank(rank int, theirs *Saved) error {
	for _, t := range theirs.Tensors {
		switch at := indexOf(p.tensors, t.Name); {
		case at >= 0 && bytes.Equal(p.tensors[at].Data, t.Data):
		case strings.HasPrefix(t.Name, networksPrefix):
			return fmt.Errorf("rank %d no longer has rank 0's %s; the processes need the same kind of CPU or GPU", rank, t.Name)
		default:
			t.Name = fmt.Sprintf(rankPrefix, rank) + t.Name
			p.tensors = append(p.tensors, t)
		}
	}
	p.Loop.Ranks = rank + 1
	return nil
}

// BecomeRank is the reverse: it turns the leader's checkpoint into a follower's.
func (c *Saved) BecomeRank(rank int) {
	for _, t := range c.under(fmt.Sprintf(rankPrefix, rank)) {
		c.put(t)
	}
}
