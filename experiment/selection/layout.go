package selection

import (
	"errors"
	"fmt"
	"slices"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
)

// fits says why a policy cannot act on a dataset's observations, or returns nil.
func fits(p *policy.Policy, d *data.Dataset) error {
	if d.Agents > 1 || p.Teammates != nil {
		return errors.New("only single agents can be ranked, on a log of one")
	}
	_, err := d.LinkTo(p.WithHistory().Layout())
	return err
}

// sharedLayout returns the data's layout, with room for the discrete actions that only a candidate has.
func sharedLayout(d *data.Dataset, candidates []Candidate) (space.Layout, error) {
	layout := d.Layout()
	for _, candidate := range candidates {
		if err := fits(candidate.Policy, d); err != nil {
			return layout, fmt.Errorf("%s: %w", candidate.Name, err)
		}
		if layout.Choices() == 0 {
			continue
		}
		theirs := candidate.Policy.Action.Fields().Unnamed()
		if c, err := space.Match(space.Side{Fields: theirs}, space.Side{Fields: layout.Action}); err == nil && c.CheckChoices() != nil {
			layout.Action = slices.Clone(layout.Action)
			layout.Action[0].Choices = []space.Choice{union(layout.Action[0].Choices[0], theirs[0].Choices[0])}
		}
	}
	return layout, nil
}

func union(choices ...space.Choice) space.Choice {
	var values []int
	for _, c := range choices {
		for i := range c.N {
			values = append(values, c.Value(i))
		}
	}
	return space.Among(values)
}
