package data

import (
	"cmp"
	"slices"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
	"github.com/forage-rl/forage/space"
)

// Files are merged by name. Each is read in its own order, and its rows are then put in that of the leading file.

// leader returns the plan whose names the table takes: the first that has any.
func leader(plans []*source.Plan, of func(*source.Plan) source.Column) *source.Plan {
	return plans[max(0, slices.IndexFunc(plans, func(p *source.Plan) bool { return of(p).Parts().Names() != nil }))]
}

// fields describes one of the source's columns. A team's shape is only its agents.
func fields(p *source.Plan, of func(*source.Plan) source.Column) space.Fields {
	if parts := of(p).Parts(); p.Agents <= 1 || parts.Names() != nil {
		return parts
	}
	return nil
}

func observationsOf(p *source.Plan) source.Column { return p.ObservationArrays }
func actionsOf(p *source.Plan) source.Column      { return p.ActionArrays }

// lineUp finds how each source's columns become the table's, and refuses a source that cannot share it.
// Either half of a link is nil if the source has the table's order.
func lineUp(plans []*source.Plan) (links []space.Link, err error) {
	for _, p := range plans {
		observation, observationErr := follow(p, leader(plans, observationsOf), observationsOf, source.ObservationsRole)
		action, actionErr := follow(p, leader(plans, actionsOf), actionsOf, source.ActionsRole)
		if err := cmp.Or(agree(p, plans[0]), observationErr, actionErr); err != nil {
			return nil, about(p.Path, err)
		}
		links = append(links, space.Link{Observation: observation, Action: action})
	}
	return links, nil
}

// agree refuses a source that is of another task than the first.
func agree(p *source.Plan, first *source.Plan) error {
	switch {
	case max(1, p.Agents) != max(1, first.Agents):
		return source.Refusal("", "has %s, but %s has %s; merge only logs of one task", source.DescribeAgents(p.Agents), first.Path, source.DescribeAgents(first.Agents))
	case p.Variant != "" && first.Variant != "" && p.Variant != first.Variant:
		return source.Refusal("", "was recorded with %s, but %s with %s; merge only logs of one task", p.Variant, first.Path, first.Variant)
	case (p.RewardArrays == nil) != (first.RewardArrays == nil):
		return source.Refusal("rewards", "are in only one of this file and %s; to use both without rewards, set data.rewards=none", first.Path).Offering("data.rewards=none")
	}
	return nil
}

// follow returns the conversion of a column to the leader's, or nil if it needs none.
func follow(p *source.Plan, leader *source.Plan, of func(*source.Plan) source.Column, r source.Role) (*space.Conversion, error) {
	if p == leader {
		return nil, nil
	}
	own, theirs := of(p), of(leader)
	if own.Width() != theirs.Width() {
		return nil, source.Refusal(r.Key, "have %s, but those of %s have %s; merge only logs of one task, or choose what all have with data.%s",
			own, leader.Path, theirs, r.Key)
	}
	given, wanted := fields(p, of).Filled(own.Width(), 0), fields(leader, of).Filled(own.Width(), 0)
	if p.Options.Match == source.ByOrder {
		given = given.Unnamed()
	} else if given.Names() == nil && wanted.Names() != nil {
		return nil, source.Refusal(r.Key, "have no names, but those of %s have %s; if they are the same things in the same order, set data.match=order",
			leader.Path, theirs)
	}
	c, err := space.MatchAll(space.Side{Owner: "this file", Fields: given}, space.Side{Owner: leader.Path, Fields: wanted})
	if err != nil {
		return nil, source.Refusal(r.Key, "%v", explain(err))
	}
	if c.Identity() {
		return nil, nil
	}
	return c, nil
}

// reorder puts the rows of a source, which were just read, into the table's layout.
func (d *Dataset) reorder(p *source.Plan, plans []*source.Plan, link space.Link, from, to int) error {
	inPlace := func(c *space.Conversion, column []float32, width int) error {
		converted := make([]float32, width)
		for row := from; c != nil && column != nil && row < to; row++ {
			if err := c.Apply(converted, table.RowOf(column, row, width)); err != nil {
				return source.Refusal("", "row %d: %v", p.FileRow(row-from), err)
			}
			copy(table.RowOf(column, row, width), converted)
		}
		return nil
	}
	err := cmp.Or(
		inPlace(link.Observation, d.Observations, d.ObservationSize),
		inPlace(link.Observation, d.NextObservations, d.ObservationSize),
		inPlace(link.Action, d.Actions, d.ActionSize))
	// Messages name a number by its place in the table.
	if link.Observation != nil {
		if p.ObservationArrays = leader(plans, observationsOf).ObservationArrays; p.NextArrays != nil {
			p.NextArrays = p.ObservationArrays
		}
	}
	if link.Action != nil {
		p.ActionArrays = leader(plans, actionsOf).ActionArrays
	}
	return err
}
