package data

import (
	"cmp"
	"slices"

	"github.com/forage-rl/forage/space"
)

// Files are merged by name. Each is read in its own order, and its rows are then put in that of the leading file.

// leader returns the plan whose names the table takes: the first that has any.
func leader(plans []*plan, of func(*plan) column) *plan {
	return plans[max(0, slices.IndexFunc(plans, func(p *plan) bool { return of(p).parts().Names() != nil }))]
}

// fields describes one of the source's columns. A team's shape is only its agents.
func (p *plan) fields(of func(*plan) column) space.Fields {
	if parts := of(p).parts(); p.agents <= 1 || parts.Names() != nil {
		return parts
	}
	return nil
}

func observationsOf(p *plan) column { return p.observations }
func actionsOf(p *plan) column      { return p.actions }

// lineUp finds how each source's columns become the table's, and refuses a source that cannot share it.
func lineUp(plans []*plan, o *Options) error {
	for _, p := range plans[min(1, len(plans)):] {
		if err := p.agree(plans[0]); err != nil {
			return about(p.Path, err)
		}
	}
	for _, p := range plans {
		var err error
		if p.toTable.Observation, err = p.follow(leader(plans, observationsOf), observationsOf, observationsRole, o); err != nil {
			return about(p.Path, err)
		}
		if p.toTable.Action, err = p.follow(leader(plans, actionsOf), actionsOf, actionsRole, o); err != nil {
			return about(p.Path, err)
		}
	}
	return nil
}

// agree refuses a source that is of another task than the first.
func (p *plan) agree(first *plan) error {
	switch {
	case max(1, p.agents) != max(1, first.agents):
		return refusal("", "has %s, but %s has %s; merge only logs of one task", describeAgents(p.agents), first.Path, describeAgents(first.agents))
	case p.variant != "" && first.variant != "" && p.variant != first.variant:
		return refusal("", "was recorded with %s, but %s with %s; merge only logs of one task", p.variant, first.Path, first.variant)
	case (p.rewards == nil) != (first.rewards == nil):
		problem := refusal("rewards", "are in only one of this file and %s; to use both without rewards, set data.rewards=none", first.Path)
		problem.Remedy = "data.rewards=none"
		return problem
	}
	return nil
}

// follow returns the conversion of a column to the leader's, or nil if it needs none.
func (p *plan) follow(leader *plan, of func(*plan) column, r role, o *Options) (*space.Conversion, error) {
	if p == leader {
		return nil, nil
	}
	own, theirs := of(p), of(leader)
	if own.width() != theirs.width() {
		return nil, refusal(r.key, "have %s, but those of %s have %s; merge only logs of one task, or choose what all have with data.%s",
			own, leader.Path, theirs, r.key)
	}
	fields, wanted := p.fields(of).Filled(own.width(), 0), leader.fields(of).Filled(own.width(), 0)
	if o.InOrder() {
		fields = fields.Unnamed()
	} else if fields.Names() == nil && wanted.Names() != nil {
		return nil, refusal(r.key, "have no names, but those of %s have %s; if they are the same things in the same order, set data.match=order",
			leader.Path, theirs)
	}
	c, err := space.MatchAll(space.Side{Owner: "this file", Fields: fields}, space.Side{Owner: leader.Path, Fields: wanted})
	if err != nil {
		return nil, refusal(r.key, "%v", explain(err))
	}
	if c.Identity() {
		return nil, nil
	}
	return c, nil
}

// reorder puts the rows of a source, which were just read, into the table's layout.
func (r *reader) reorder(p *plan, plans []*plan, from int) error {
	inPlace := func(c *space.Conversion, column []float32, width int) error {
		converted := make([]float32, width)
		for row := from; c != nil && column != nil && row < r.row; row++ {
			if err := c.Apply(converted, rowOf(column, row, width)); err != nil {
				return refusal("", "row %d: %v", p.fileRow(row-from), err)
			}
			copy(rowOf(column, row, width), converted)
		}
		return nil
	}
	err := cmp.Or(
		inPlace(p.toTable.Observation, r.Observations, r.ObservationSize),
		inPlace(p.toTable.Observation, r.NextObservations, r.ObservationSize),
		inPlace(p.toTable.Action, r.Actions, r.ActionSize))
	// Messages name a number by its place in the table.
	if p.toTable.Observation != nil {
		if p.observations = leader(plans, observationsOf).observations; p.next != nil {
			p.next = p.observations
		}
	}
	if p.toTable.Action != nil {
		p.actions = leader(plans, actionsOf).actions
	}
	return err
}
