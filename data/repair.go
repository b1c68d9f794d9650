package data

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/forage-rl/forage/data/internal/number"
)

// repair applies the options that change what was read.
func (d *Dataset) repair(plans []*plan, o *Options) error {
	if d.ObservationSize == 0 || len(d.Episodes) == 0 {
		return nil
	}
	if slices.Equal(o.NextObservations, []string{none}) {
		d.NextObservations = nil // a T+1 layout has filled them
		for i := range d.Episodes {
			d.Episodes[i].HasFinal, d.Sources[d.Episodes[i].source].successors = false, absent
		}
	}
	d.relabelTerminals(o)
	if o.EpisodeLength > 0 {
		d.recut(func(e Episode, row int) bool { return (row-e.Start+1)%o.EpisodeLength == 0 })
		d.relabelTerminals(o) // a piece of joined episodes may now be as long as the time limit
	}
	// Both are judged against what is usual in the data, which cutting changes.
	for o.BadRows == cut && d.dropBadRows() {
	}
	for o.Jumps == cut && d.cutAtJumps() {
	}
	if len(d.Episodes) == 0 {
		return about(plans[0].Path, refusal("", "data.bad_rows=cut leaves no rows; leave out the column that is bad in all of them"))
	}
	if err := d.typeActions(plans, o); err != nil {
		return err
	}
	return d.mapActions(o)
}

func (d *Dataset) relabelTerminals(o *Options) {
	for _, e := range d.Episodes {
		if last := e.End - 1; d.Terminated[last] && (o.Terminals == asTimeouts || e.Len() == o.TimeLimit) {
			d.Terminated[last], d.Truncated[last] = false, true
		}
	}
}

// recut ends episodes after the rows that ends accepts.
func (d *Dataset) recut(ends func(e Episode, row int) bool) {
	episodes := d.Episodes
	d.Episodes = nil
	for _, e := range episodes {
		d.addEpisodes(e, func(row int) bool { return ends(e, row) })
	}
}

// marked gathers rows from each source, and reports whether there were any.
func (d *Dataset) marked(find func(source *Dataset) []int) (marks []bool, found bool) {
	marks = make([]bool, len(d.Terminated))
	for i := range d.Sources {
		if source := d.from(i); len(source.Episodes) > 0 {
			for _, row := range find(source) {
				marks[row], found = true, true
			}
		}
	}
	return marks, found
}

func (d *Dataset) cutAtJumps() bool {
	jumps, found := d.marked(func(source *Dataset) []int {
		return append(source.disagreeingSuccessors(), source.jumps(source.motion())...)
	})
	d.recut(func(_ Episode, row int) bool { return jumps[row] })
	return found
}

// dropBadRows removes rows from the table. What came before each is a truncated episode.
func (d *Dataset) dropBadRows() bool {
	bad, found := d.marked(func(source *Dataset) (rows []int) {
		for _, f := range source.badValues() {
			rows = append(rows, f.rows...)
		}
		return append(rows, source.blankTail()...)
	})
	if !found {
		return false
	}
	d.recut(func(e Episode, row int) bool { return row+1 < e.End && bad[row] != bad[row+1] })
	d.Episodes = slices.DeleteFunc(d.Episodes, func(e Episode) bool { return bad[e.Start] })
	row := 0
	for i, e := range d.Episodes {
		d.Episodes[i].Start, d.Episodes[i].End = row, row+e.Len()
		row += e.Len()
	}
	d.Observations, d.NextObservations = without(d.Observations, bad), without(d.NextObservations, bad)
	d.Actions, d.Rewards = without(d.Actions, bad), without(d.Rewards, bad)
	d.AgentRewards = without(d.AgentRewards, bad)
	d.Terminated, d.Truncated = without(d.Terminated, bad), without(d.Truncated, bad)
	return true
}

// without closes a column up over the marked rows, in place.
func without[T any](column []T, marks []bool) []T {
	kept, width := column[:0], len(column)/len(marks)
	for row, marked := range marks {
		if !marked {
			kept = append(kept, rowOf(column, row, width)...)
		}
	}
	return kept
}

const (
	maxChoices = 1 << 20
	// Whole numbers this large are more likely a setting, such as a motor's speed, than a choice.
	guessedChoices = 64
)

// typeActions decides whether actions are discrete: as the user says, else as the files do, else
// by their values.
func (d *Dataset) typeActions(plans []*plan, o *Options) error {
	kind, choices := o.ActionType, o.Choices
	if kind != discrete && kind != continuous {
		var declared *plan
		for _, p := range plans {
			if declared != nil && p.actionType != "" && p.actionType != declared.actionType {
				return about(p.Path, refusal("actions", "are %s, but those of %s are %s; set data.action_type", p.actionType, declared.Path, declared.actionType))
			} else if p.actionType != "" {
				declared, kind = p, p.actionType
			}
		}
		if o.Choices > 0 {
			kind = discrete
		} else if len(o.ScaledActions)+len(o.ClipActions) > 0 {
			kind = continuous
		}
	}
	if kind == continuous || kind != discrete && d.ActionSize > d.NumAgents() {
		return nil
	}
	if d.ActionSize > d.NumAgents() {
		return about(plans[0].Path, refusal("actions", "have %d numbers a row, but a discrete action is one index; "+
			"choose its column with data.actions, or set data.action_type=continuous", d.ActionSize))
	}
	low, high, whole := float32(maxChoices), float32(0), true
	for _, x := range d.Actions {
		if isIndex(x, maxChoices) {
			low, high = min(low, x), max(high, x)
		} else if isFinite(float64(x)) {
			whole = false
		}
	}
	integers := !strings.HasPrefix(plans[0].actions[0].dtype, "float")
	if kind != discrete && !(whole && (integers && low == 0 || high > 0 && high < guessedChoices)) {
		return nil
	}
	for _, p := range plans {
		if o.Choices == 0 {
			choices = max(choices, p.choices)
		}
	}
	if d.Choices, d.ActionLow, d.ActionHigh = choices, nil, nil; choices == 0 {
		d.Choices = int(high) + 1
	}
	return nil
}

func isIndex(x float32, choices int) bool {
	return x >= 0 && x < float32(choices) && float64(x) == math.Trunc(float64(x))
}

// mapActions takes stored actions to the task's units and bounds.
func (d *Dataset) mapActions(o *Options) error {
	for _, step := range []struct {
		key   string
		pairs []float64
		apply func(x, low, high float32) float32
	}{
		{"scaled_actions", o.ScaledActions, func(x, low, high float32) float32 { return (low*(1-x) + high*(1+x)) / 2 }},
		{"clip_actions", o.ClipActions, func(x, low, high float32) float32 { return min(max(x, low), high) }},
	} {
		if len(step.pairs) == 0 {
			continue
		}
		if d.Choices > 0 {
			return fmt.Errorf("data.%s is for continuous actions, and these are discrete", step.key)
		}
		low, high, err := bounds(step.key, step.pairs, d.ActionSize)
		if err != nil {
			return err
		}
		for _, action := range d.rowsOf(d.Actions, d.ActionSize) {
			for j, x := range action {
				if isFinite(float64(x)) { // anything else is left for the audit to find
					action[j] = step.apply(x, low[j], high[j])
				}
			}
		}
		if d.ActionLow, d.ActionHigh = nil, nil; isFinite(sum(low) + sum(high)) {
			d.ActionLow, d.ActionHigh = low, high
		}
		for _, s := range d.Sources {
			s.sums.actions = math.NaN()
		}
	}
	return nil
}

// finish derives what follows from the final table: missing successors, returns and hashes.
func (d *Dataset) finish() {
	for i, e := range d.Episodes {
		if d.Rewards != nil {
			d.Episodes[i].Return = sum(d.Rewards[e.Start:e.End])
		}
		if d.NextObservations != nil && !e.HasFinal {
			copy(d.NextObservations[e.Start*d.ObservationSize:], d.Observations[(e.Start+1)*d.ObservationSize:e.End*d.ObservationSize])
			copy(d.successor(e.End-1), d.observation(e.End-1))
		}
	}
	for i := range d.Sources {
		d.Sources[i].Hash = d.from(i).hash()
	}
}

// hash covers the rows from the first episode to the last, in pieces that all cores share. Runs record it, so
// a change to what it covers would keep them from continuing.
func (d *Dataset) hash() string {
	total := sha256.New()
	fmt.Fprintln(total, "forage data 1", d.ObservationSize, d.ObservationParts, d.ActionSize, d.ActionParts)
	if len(d.Episodes) > 0 {
		first := d.Episodes[0]
		from, to := first.Start, d.Episodes[len(d.Episodes)-1].End
		next := d.NextObservations
		if !first.HasFinal {
			next = nil
		}
		columns := [][]byte{
			number.Bytes(d.Observations), number.Bytes(next), number.Bytes(d.Actions),
			number.Bytes(d.Rewards), number.Bytes(d.Terminated), number.Bytes(d.Truncated),
		}
		if d.Agents > 1 {
			fmt.Fprintln(total, "agents", d.Agents)
			columns = append(columns, number.Bytes(d.AgentRewards))
		}
		var pieces [][]byte
		for _, column := range columns {
			width := len(column) / len(d.Terminated)
			pieces = append(slices.AppendSeq(pieces, slices.Chunk(column[from*width:to*width], 1<<22)), nil)
		}
		hashes := make([][sha256.Size]byte, len(pieces))
		var group sync.WaitGroup
		for i, piece := range pieces {
			group.Go(func() { hashes[i] = sha256.Sum256(piece) })
		}
		group.Wait()
		fmt.Fprintf(total, "%x", hashes)
	}
	return hex.EncodeToString(total.Sum(nil))
}
