package replay

import (
	"fmt"

	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/torch"
)

// Transition is one agent's step, in the environment's units but for its action.
type Transition struct {
	Obs, NextObs []float32
	Action       []float32 // in [-1, 1], or an index
	Reward       float64
	Terminated   bool
	NextMask     []bool // the choices allowed at NextObs; empty allows all
}

// GrowingConfig describes a [Growing] buffer.
type GrowingConfig struct {
	Capacity int // of added transitions; beyond it the oldest give way
	ObsSize  int
	Masked   bool // batches have a NextMask
	// Start, if set, is a dataset whose usable transitions come first. They never give way.
	Start *data.Dataset
}

// Growing is a buffer that transitions are added to. They are written in Go's memory, which on the
// CPU is the tables themselves; a GPU has copies, which [Growing.Flush] brings up to date.
type Growing struct {
	*Buffer
	tables   []table
	fixed    int // rows from the dataset
	capacity int
	added    int64
	flushed  int64 // of added
	copied   bool  // the device's tables are copies
}

type table struct {
	width  int
	all    []float32
	filled []float32 // the added rows, within all
}

// NewGrowing returns a buffer owned by s.
func NewGrowing(s *torch.Scope, config GrowingConfig, t Transform) (*Growing, error) {
	var rows, next []int32
	if config.Start != nil {
		rows, next = config.Start.Usable()
	}
	widths := []int{config.ObsSize, t.Actions.Size(), 1, config.ObsSize, 1} // in the order of Batch's fields
	if config.Masked {
		widths = append(widths, t.Actions.Choices)
	}
	n, numbers := len(rows)+config.Capacity, 0.0
	for _, width := range widths {
		numbers += float64(n) * float64(width)
	}
	if err := checkHostRoom(4 * numbers); err != nil {
		return nil, err
	}
	if err := checkRoom(s, int(numbers)); err != nil {
		return nil, fmt.Errorf("with room for %d more transitions, %w", config.Capacity, err)
	}
	b := &Growing{
		Buffer: &Buffer{count: s.Int(int64(len(rows))), size: len(rows), clip: float64(t.Observations.Clip), discrete: t.Actions.Discrete(), masked: config.Masked},
		fixed:  len(rows), capacity: config.Capacity,
		copied: s.Device() != torch.CPU || s.Session().Options().Strict, // strict sessions do as a GPU does
	}
	for _, width := range widths {
		all := make([]float32, n*width)
		b.tables = append(b.tables, table{width, all, all[b.fixed*width : b.fixed*width]})
	}
	b.fill(config.Start, rows, next, t)

	for i, table := range b.tables {
		shape, place := []int{n, table.width}, torch.Share[float32]
		if i == 2 || i == 4 || i == 1 && b.discrete {
			shape = shape[:1]
		}
		if b.copied {
			place = torch.From[float32]
		}
		b.columns = append(b.columns, torch.Column{Table: place(s, table.all, shape...)})
	}
	if t.Observations.Shift != nil || t.Fitted != nil && t.Fitted.Observations != nil {
		shift, scale := s.Zeros(config.ObsSize), s.Full(1, config.ObsSize)
		b.columns[0].Shift, b.columns[0].Scale, b.columns[3].Shift, b.columns[3].Scale = shift, scale, shift, scale
	}
	b.columns[2].Shift, b.columns[2].Scale = s.Zeros(), s.Zeros()
	b.SetUnits(t)
	return b, nil
}

// SetUnits gives later batches another shift and scale of observations and rewards. Call it between steps.
func (b *Growing) SetUnits(t Transform) {
	obs, reward := b.columns[0], b.columns[2]
	b.count.Scope().With(func(s *torch.Scope) {
		if t.Observations.Shift != nil {
			obs.Shift.Set(s.Floats(t.Observations.Shift))
			obs.Scale.Set(s.Floats(t.Observations.Scale))
		}
		reward.Shift.Fill(-t.RewardShift / t.RewardScale)
		reward.Scale.Fill(1 / t.RewardScale)
	})
}

func (b *Growing) fill(d *data.Dataset, rows, next []int32, t Transform) {
	middle, half := Middle(t.Actions)
	action := make([]float32, t.Actions.Size())
	for i, row := range rows {
		at, size := int(row), d.ObservationSize
		step := Transition{Obs: d.Observations[at*size:][:size], Action: action, Reward: float64(d.Rewards[at]), Terminated: d.Terminated[at]}
		if d.NextObservations != nil {
			step.NextObs = d.NextObservations[at*size:][:size]
		} else {
			step.NextObs = d.Observations[int(next[i])*size:][:size]
		}
		copy(action, d.Actions[at*len(action):])
		for j := range middle {
			action[j] = (action[j] - middle[j]) / half[j]
		}
		b.put(i, step)
	}
}

func (b *Growing) put(at int, t Transition) {
	row := func(i int) []float32 { return b.tables[i].all[at*b.tables[i].width:][:b.tables[i].width] }
	copy(row(0), t.Obs)
	copy(row(1), t.Action)
	row(2)[0] = float32(t.Reward)
	copy(row(3), t.NextObs)
	row(4)[0] = indicator(t.Terminated)
	if len(b.tables) > 5 {
		for i, mask := 0, row(5); i < len(mask); i++ {
			mask[i] = indicator(len(t.NextMask) == 0 || t.NextMask[i])
		}
	}
}

func indicator(b bool) float32 {
	if b {
		return 1
	}
	return 0
}

// Add copies a transition in. Batches hold it only after [Growing.Flush].
func (b *Growing) Add(t Transition) {
	b.put(b.fixed+int(b.added%int64(b.capacity)), t)
	b.added++
}

func (b *Growing) held() int { return int(min(b.added, int64(b.capacity))) }

// Flush shows the device what was added. Call it between steps.
func (b *Growing) Flush() {
	if b.flushed == b.added {
		return
	}
	for from := max(b.flushed, b.added-int64(b.capacity)); b.copied && from < b.added; {
		at := int(from % int64(b.capacity))
		n := min(int(b.added-from), b.capacity-at, 1<<14)
		b.upload(b.fixed+at, n)
		from += int64(n)
	}
	b.flushed = b.added
	if size := b.fixed + b.held(); size != b.size {
		b.size = size
		b.count.Fill(float64(size))
	}
}

// upload sends n rows of every table in one transfer.
func (b *Growing) upload(at, n int) {
	var joined []float32
	for _, t := range b.tables {
		joined = append(joined, t.all[at*t.width:][:n*t.width]...)
	}
	b.count.Scope().With(func(s *torch.Scope) {
		sent, start := s.Floats(joined), 0
		for i, t := range b.tables {
			b.columns[i].Table.Narrow(0, at, n).Reshape(-1).Set(sent.Narrow(0, start, n*t.width))
			start += n * t.width
		}
	})
}

// State names what was added, as pointers that a checkpoint reads and restores: a count, and slices
// that may be lengthened within their capacity. Flush after restoring them.
func (b *Growing) State() map[string]any {
	state := map[string]any{"added": &b.added}
	for i := range b.tables {
		t := &b.tables[i]
		t.filled = t.filled[:b.held()*t.width]
		state[[]string{"obs", "action", "reward", "next_obs", "terminated", "next_mask"}[i]] = &t.filled
	}
	return state
}

// checkHostRoom refuses a size that is surely a slip, for which Go would crash. Memory is only used as rows are written.
func checkHostRoom(bytes float64) error {
	const gibibyte = 1 << 30
	if bytes > 256*gibibyte {
		return fmt.Errorf("the buffer would need %.0f GiB; lower buffer_size", bytes/gibibyte)
	}
	return nil
}
