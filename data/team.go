package data

import (
	"cmp"
	"fmt"
	"slices"
)

// NumAgents returns the number of agents in a row, which is at least 1.
func (c *Columns) NumAgents() int { return max(1, c.Agents) }

// Seats returns a team's log as single agents' episodes: those of all the seats together, and those of
// each, which share that table. With common, each earns the sum of these seats' rewards. Every seat has
// the same rows and episodes, so one index draws the same moment from each.
func (d *Dataset) Seats(seats []int, common bool) (all *Dataset, each []*Dataset) {
	n, rows := d.NumAgents(), d.Len()
	o, a := d.ObservationSize/n, d.ActionSize/n
	part := func(column []float32, width int) []float32 {
		if column == nil {
			return nil
		}
		values := make([]float32, 0, len(seats)*rows*width)
		for _, seat := range seats {
			for _, row := range d.rowsOf(column, n*width) {
				values = append(values, row[seat*width:][:width]...)
			}
		}
		return values
	}
	rewards := d.AgentRewards
	if n == 1 {
		rewards = d.Rewards
	}
	all = &Dataset{Sources: d.Sources, Columns: Columns{
		ObservationSize: o, ActionSize: a, Choices: d.Choices, Variant: d.Variant,
		Observations: part(d.Observations, o), NextObservations: part(d.NextObservations, o), Actions: part(d.Actions, a), Rewards: part(rewards, 1),
	}}
	if d.ActionLow != nil {
		all.ActionLow, all.ActionHigh = d.ActionLow[:a], d.ActionHigh[:a]
	}
	for row := 0; common && d.Rewards != nil && row < rows; row++ {
		var total float32
		for i := range seats {
			total += all.Rewards[i*rows+row]
		}
		for i := range seats {
			all.Rewards[i*rows+row] = total
		}
	}
	for range seats {
		for _, e := range d.Episodes {
			all.Terminated, all.Truncated = append(all.Terminated, d.Terminated[e.Start:e.End]...), append(all.Truncated, d.Truncated[e.Start:e.End]...)
			if e.Start, e.End = len(all.Terminated)-e.Len(), len(all.Terminated); all.Rewards != nil {
				e.Return = sum(all.Rewards[e.Start:e.End])
			}
			all.Episodes = append(all.Episodes, e)
		}
	}
	for i := range seats {
		each = append(each, all.stretch(i*rows, rows, all.Episodes[i*len(d.Episodes):][:len(d.Episodes)]))
	}
	return all, each
}

// stretch returns some rows, which hold these episodes, as a dataset whose table starts there.
func (d *Dataset) stretch(start, rows int, episodes []Episode) *Dataset {
	part := *d
	for _, column := range []*[]float32{&part.Observations, &part.NextObservations, &part.Actions, &part.Rewards} {
		width := len(*column) / len(d.Terminated)
		*column = (*column)[start*width:][:rows*width]
	}
	part.Terminated, part.Truncated, part.Episodes = d.Terminated[start:][:rows], d.Truncated[start:][:rows], slices.Clone(episodes)
	for i := range part.Episodes {
		part.Episodes[i].Start, part.Episodes[i].End = episodes[i].Start-start, episodes[i].End-start
	}
	return &part
}

// sumRewards fills in the team's rewards, from a row on.
func (d *Dataset) sumRewards(from, to int) {
	for row := from; row < to; row++ {
		d.Rewards[row] = float32(sum(rowOf(d.AgentRewards, row, d.Agents)))
	}
}

// checkAgents refuses a segment of a team's log in which some array has no axis for the agents.
func (g *segment) checkAgents(agents int) error {
	if len(g.observations) > 1 || len(g.actions) > 1 {
		return refusal("observations", "a team's observations and actions must each be one array, of the shape [steps, %d, size]", agents)
	}
	for _, a := range slices.Concat(g.observations, g.next, g.actions, []*array{g.rewards}) {
		if a != nil && (len(a.shape) < 2 || a.shape[1] != agents) {
			return refusal(a.name, "has the shape %v, but its second axis must be the %d agents", a.shape, agents)
		}
	}
	return nil
}

// readTeamFlags reads a flag for each agent. They must agree, since a row is one step of all.
func readTeamFlags(a *array, flags []bool, r role) error {
	flat, agents := *a, a.width()
	flat.shape = []int{len(flags) * agents}
	each := make([]bool, len(flags)*agents)
	if err := readFlags(&flat, each, r); err != nil {
		return refusal(a.name, "has a value that is neither 0 nor 1; repair it, or name another column with data.%s=NAME, or none", r.key)
	}
	for row := range flags {
		own := rowOf(each, row, agents)
		if flags[row] = own[0]; slices.Contains(own, !own[0]) {
			return refusal(a.name, "row %d ends the episode for only some agents, which is not supported; give one flag a step", row)
		}
	}
	return nil
}

func describeAgents(n int) string {
	return cmp.Or(map[int]string{0: "one agent", 1: "one agent"}[n], fmt.Sprint(n, " agents"))
}
