package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/internal/memory"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
)

// The usual columns. Checkpoints know them by these names.
const (
	obs        = "obs"
	action     = "action"
	reward     = "reward"
	terminated = "terminated"
	nextObs    = "next_obs"
	nextAction = "next_action"
	nextMask   = "next_mask"
	toGo       = "return" // a [tail]
)

// Store holds transitions on the device of the scope that owns it.
type Store struct {
	scope   *torch.Scope
	request Request
	columns map[string]torch.Column
	names   []string // of those, in a fixed order
	bounds  *bounds  // nil unless the request needs them

	size         int
	count        torch.Tensor // size, which a recorded step sees change
	ramp         torch.Tensor // 0, 1, 2 and so on, as far as the request looks
	obs, rewards units
	clip         float64
	discrete     bool

	stage stage            // nil unless the store is staged
	scout *torch.Generator // draws the next batch ahead; nil unless its rows never change
}

// units turn x into (x - shift) / scale.
type units struct{ shift, scale torch.Tensor }

func newStore(s *torch.Scope, size int, t Transform, r Request) *Store {
	b := &Store{
		scope: s, request: r, columns: map[string]torch.Column{}, size: size, count: s.Int(int64(size)),
		ramp: s.Arange(max(2, r.History, r.Steps, r.Chunk)), clip: float64(t.Observations.Clip), discrete: t.Actions.Discrete(),
	}
	scale := cmp.Or(t.RewardScale, 1)
	b.rewards = units{s.Full(-t.RewardShift / scale), s.Full(1 / scale)}
	if n := t.Observations; n.Shift != nil {
		b.obs = units{s.Floats(n.Shift), s.Floats(n.Scale)}
	}
	return b
}

// convertsLate reports whether observations are standardised only once they are joined or staged, and not as they are gathered.
func (b *Store) convertsLate() bool { return b.request.History > 1 || b.stage != nil }

// put adds a column, in the store's units if it has any for it.
func (b *Store) put(name string, table, through torch.Tensor) {
	var u units
	if name == reward {
		u = b.rewards
	} else if (name == obs || name == nextObs) && !b.convertsLate() {
		u = b.obs
	}
	b.Put(name, torch.Column{Table: table, Through: through, Shift: u.shift, Scale: u.scale})
}

// Put adds a column to every batch, for [Batch.Column]. Its items are the store's rows.
func (b *Store) Put(name string, c torch.Column) {
	if !slices.Contains(b.names, name) {
		b.names = append(b.names, name)
	}
	b.columns[name] = c
}

// Len returns the number of rows that can be drawn.
func (b *Store) Len() int { return b.size }

// New returns a store of a dataset's usable rows, in their order: see [data.Dataset.Usable]. With a history,
// the transform's normaliser is that of the joined observations. With goals, it may be that of an observation and a goal.
func New(s *torch.Scope, d *data.Dataset, t Transform, r Request) (*Store, error) {
	everyRow := r.Imitates && len(r.Goals) == 0
	rows, next := d.Usable()
	if r.Imitates && !everyRow {
		rows, next = withSuccessors(d)
	}
	if everyRow {
		rows, next = rows[:0], nil
		for _, e := range d.Episodes {
			for row := e.Start; row < e.End; row++ {
				rows = append(rows, int32(row))
			}
		}
	}
	switch {
	case d.Rewards == nil && (!r.Imitates || r.Return):
		return nil, errors.New("the data has no rewards")
	case d.ObservationParts.HasImages() && r.Sight == nil:
		return nil, errors.New("the observations have images, and there is no encoder for them")
	case len(rows) == 0:
		return nil, errors.New("the data has no transition to learn a value from: every episode is one step, cut short with no next observation")
	}
	if len(r.Goals) > 0 && r.History <= 1 {
		var err error
		if t.Observations, err = withoutGoal(t.Observations, d.ObservationSize-len(d.Cameras)); err != nil {
			return nil, err
		}
	}
	n := len(d.Terminated)
	b := newStore(s, len(rows), t, r)
	observations, following, err := b.place(d, everyRow)
	if err != nil {
		return nil, err
	}
	// Most data lies within the clip, and then no batch need pay for it.
	if n := t.Observations; n.Clip > 0 && n.Shift != nil && !b.convertsLate() && !reachesClip(n, d.Observations) && !reachesClip(n, d.NextObservations) {
		b.clip = 0
	}
	through, width := torch.Table(s, rows), len(observations)/n
	b.put(obs, torch.Table(s, observations, n, width), through)
	b.Put(action, ActionColumn(s, d.Actions, t.Actions, through))
	switch {
	case everyRow:
	case following != nil:
		b.put(nextObs, torch.Table(s, following, n, width), through)
	default:
		b.put(nextObs, b.columns[obs].Table, torch.Table(s, next))
	}
	if !r.Imitates {
		b.put(reward, torch.Table(s, d.Rewards), through)
		b.put(terminated, torch.Table(s, asNumbers(d.Absorbing())), through)
	}
	if r.NextAction {
		answers := b.columns[action]
		answers.Through = torch.Table(s, next)
		b.Put(nextAction, answers)
	}
	if r.Return {
		b.put(toGo, torch.Table(s, tails(d, r), n, tailSize), through)
	}
	if r.needsBounds() {
		b.bounds = newBounds(s, episodeLengths(d, rows), 0)
	}
	return b, nil
}

// tableShare is the most of a GPU's free memory that observations may take. The networks and their updates need the rest.
const tableShare = 0.8

// place decides what stays on the host, and returns the tables of observations and next observations for the device.
func (b *Store) place(d *data.Dataset, everyRow bool) (observations, next []float32, err error) {
	s := b.scope
	if observations = d.Observations; !everyRow {
		next = d.NextObservations
	}
	const perRow = 4 // the reward, the flag and two indices
	bytes := func() float64 {
		return floatSize * float64(len(observations)+len(next)+len(d.Actions)+perRow*len(d.Terminated))
	}
	resident := torch.HasTable(s, d.Observations)
	switch {
	case b.request.Sight != nil:
		b.stageFrames(func(camera, number int) []byte { return d.Cameras[camera].Frame(number) })
	case b.request.OnHost, !resident && d.ObservationSize > placeDigits && requireOnDevice(s, bytes()/tableShare) != nil:
		observations, next = b.stageVectors(d)
	}
	if err := requireOnDevice(s, bytes()); err != nil && !resident {
		return nil, nil, fmt.Errorf("%w, even with the observations on the host; use fewer rows, another GPU, or --device cpu", err)
	}
	if b.stage != nil {
		b.scout = s.Generator(0)
	}
	return observations, next, nil
}

func asNumbers(flags []bool) []float32 {
	numbers := make([]float32, len(flags))
	for i, flag := range flags {
		if flag {
			numbers[i] = 1
		}
	}
	return numbers
}

// ActionColumn returns a table of actions as a column that gives them in a learner's units.
func ActionColumn(s *torch.Scope, actions []float32, space policy.ActionSpace, through torch.Tensor) torch.Column {
	if space.Discrete() {
		return torch.Column{Table: torch.Table(s, actions), Through: through}
	}
	middle, half := Middle(space)
	return torch.Column{Table: torch.Table(s, actions, len(actions)/len(half), len(half)), Through: through, Shift: s.Floats(middle), Scale: s.Floats(half)}
}

// episodeLengths returns how many of the rows each episode has, for those that have any.
func episodeLengths(d *data.Dataset, rows []int32) (lengths []int) {
	for _, e := range d.Episodes {
		if n, _ := slices.BinarySearch(rows, int32(e.End)); n > 0 {
			lengths, rows = append(lengths, n), rows[n:]
		}
	}
	return lengths
}

func reachesClip(n policy.Normalizer, observations []float32) bool {
	shift, limits := n.Shift, make([]float32, len(n.Shift))
	for i := range limits {
		limits[i] = n.Clip * n.Scale[i]
	}
	for row := range slices.Chunk(observations, len(shift)) {
		for i, limit := range limits {
			if gap := row[i] - shift[i]; gap > limit || gap < -limit {
				return true
			}
		}
	}
	return false
}

// A tail is the discounted sum of an episode's rewards from a step on, and the sum of those discounts,
// by which a shift of the rewards counts.
type tail struct{ sum, weight float64 }

const tailSize = 2

// prepend takes in the step before, and writes the result to a row.
func (t *tail) prepend(reward, discount float64, row []float32) {
	t.sum, t.weight = reward+discount*t.sum, 1+discount*t.weight
	row[0], row[1] = float32(t.sum), float32(t.weight)
}

// afterTimeLimit returns the tail that follows the last step of an episode that did not terminate.
func (r Request) afterTimeLimit(meanReward float64) tail {
	if !r.PastTimeLimit || r.Discount == 1 {
		return tail{}
	}
	return tail{sum: meanReward / (1 - r.Discount), weight: 1 / (1 - r.Discount)}
}

func tails(d *data.Dataset, r Request) []float32 {
	column := make([]float32, tailSize*len(d.Rewards))
	for _, e := range d.Episodes {
		var t tail
		if !d.Terminated[e.End-1] {
			earned := 0.0
			for _, reward := range d.Rewards[e.Start:e.End] {
				earned += float64(reward)
			}
			t = r.afterTimeLimit(earned / float64(e.End-e.Start))
		}
		for row := e.End - 1; row >= e.Start; row-- {
			if d.ZeroSolves && d.Rewards[row] == 0 {
				t = tail{}
			}
			t.prepend(float64(d.Rewards[row]), r.Discount, column[tailSize*row:])
		}
	}
	return column
}

const floatSize = 4

// requireOnDevice refuses what a GPU cannot hold.
func requireOnDevice(s *torch.Scope, bytes float64) error {
	if free, known := s.FreeMemory(); known && bytes > float64(free) {
		return &memory.Shortage{Needed: bytes, Free: float64(free), Where: "on " + string(s.Device())}
	}
	return nil
}
