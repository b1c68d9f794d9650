package data

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/forage-rl/forage/data/internal/hdf5"
)

var errNoRows = refusal("actions", "no data: the file has no rows; record it again")

// Load reads files, or Minari folders, into one dataset. No episode runs from one into the next.
// They may differ in layout, but not in what an observation or an action is.
//
// Load refuses what it cannot make a table of, with a [Problem]. It does not judge the values:
// call [Dataset.Audit] before training.
func Load(paths []string, options Options) (*Dataset, error) { return load(paths, &options, false) }

// load is Load. To describe a file that is alone, it also takes one without rows or observations.
func load(paths []string, o *Options, describing bool) (*Dataset, error) {
	d, err := hdf5.Guard(func() (*Dataset, error) { return loadUnguarded(paths, o, describing) })
	if loop, is := errors.AsType[*fs.PathError](err); is && !errors.As(err, new(Problem)) {
		return nil, about(loop.Path, loop.Err)
	}
	return d, err
}

func loadUnguarded(paths []string, o *Options, describing bool) (*Dataset, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, errors.New("no dataset was named")
	}
	if len(paths) > maxFiles {
		return nil, fmt.Errorf("%d files are more than the limit of %d; merge some with `forage data convert`", len(paths), maxFiles)
	}
	var plans []*plan
	for _, path := range paths {
		p, err := open(path, o)
		if err != nil {
			return nil, about(path, err)
		}
		defer p.store.Close()
		if !describing || len(paths) > 1 || p.observations == nil && p.states == nil {
			err = p.requireSteps()
		}
		if err != nil {
			return nil, about(path, err)
		}
		plans = append(plans, p)
	}
	if err := lineUp(plans, o); err != nil {
		return nil, err
	}
	d, err := allocate(plans)
	if err != nil {
		return nil, about(paths[len(paths)-1], err)
	}
	r := reader{Dataset: d}
	for _, p := range plans {
		first := r.row
		if err := r.read(p); err != nil {
			return nil, about(p.Path, err)
		}
		if err := r.reorder(p, plans, first); err != nil {
			return nil, about(p.Path, err)
		}
	}
	r.trim()
	d.inOrder = o.InOrder()
	if err := d.declare(plans); err != nil {
		return nil, err
	}
	if err := d.repair(plans, o); err != nil {
		return nil, err
	}
	d.finish()
	return d, nil
}

func open(path string, o *Options) (*plan, error) {
	p := &plan{Source: Source{Path: path, record: &record{options: o, judged: o.repairs()}}, agents: o.Agents, noted: map[string]bool{}}
	var err error
	if isRingFolder(path) {
		p.store, err = openRing(path, o)
	} else if p.file, err = mainFile(path); err == nil {
		p.store, err = openStore(p.file, o)
	}
	if err != nil {
		return nil, err
	}
	if err = p.recognize(o); err == nil {
		p.readSpaces()
		err = p.settle()
	}
	if err != nil {
		return nil, errors.Join(err, p.store.Close())
	}
	return p, nil
}

func (p *plan) requireSteps() error {
	switch {
	case p.states != nil:
		problem := refusal("observations", "a raw recording with simulator states but no observations; "+
			"convert it with robomimic's dataset_states_to_obs.py, or learn from the states with data.observations=[states]")
		problem.Remedy = "data.observations=[states]"
		return problem
	case p.observations == nil:
		return refusal("observations", "no column of observations; name it with data.observations=[NAME,...]. The file has: %s", listed(p.names))
	case p.rows() == 0:
		return errNoRows
	}
	return nil
}

// allocate makes the whole table, unless it would not fit.
func allocate(plans []*plan) (*Dataset, error) {
	first, rows, nextSize := plans[0], 0, 0
	d := &Dataset{Columns: Columns{
		ObservationSize: first.observations.width(), ObservationParts: leader(plans, observationsOf).fields(observationsOf),
		ActionSize: first.actions.width(), ActionParts: leader(plans, actionsOf).fields(actionsOf),
	}}
	for _, p := range plans {
		d.Variant = cmp.Or(d.Variant, p.variant)
		if rows += p.rows(); p.successors != absent {
			nextSize = d.ObservationSize
		}
	}
	if rows > maxRows {
		return nil, fmt.Errorf("%d rows are more than the limit of %d; use a part of the data", rows, maxRows)
	}
	if err := requireMemory(float64(rows) * float64(4*(d.ObservationSize+nextSize+d.ActionSize+1+first.agents)+2)); err != nil {
		return nil, fmt.Errorf("%d rows %w", rows, err)
	}
	d.Observations, d.Actions = newColumn(rows*d.ObservationSize), newColumn(rows*d.ActionSize)
	d.Terminated, d.Truncated = make([]bool, rows), make([]bool, rows)
	if nextSize > 0 {
		d.NextObservations = newColumn(rows * nextSize)
	}
	if first.rewards != nil {
		d.Rewards = newColumn(rows)
	}
	if first.agents > 1 {
		if d.Agents = first.agents; first.rewards != nil {
			d.AgentRewards = newColumn(rows * d.Agents)
		}
	}
	sameBounds := func(p *plan) bool {
		return len(p.actionLow) == d.ActionSize && p.toTable.Action == nil && slices.Equal(p.actionLow, first.actionLow) && slices.Equal(p.actionHigh, first.actionHigh)
	}
	if !slices.ContainsFunc(plans, func(p *plan) bool { return !sameBounds(p) }) {
		d.ActionLow, d.ActionHigh = first.actionLow, first.actionHigh
	}
	return d, nil
}
