// Package data turns logs into one table of transitions, and says what is wrong with them.
//
// [Load] recognises a file by its content: D4RL and other flat files, Minari, d3rlpy, robomimic,
// OGBench, NumPy archives, CSV and Parquet. [New] takes slices. Either gives a [Dataset], whose row i holds an
// observation, the action that answered it, and that step's reward. [Dataset.Audit] repairs what it
// has clear evidence of and finds the rest, and [Prepare] loads and audits.
//
// An episode ends in two ways, which stay apart from file to loss. After a terminated row nothing
// more can be earned. A truncated row only ends the recording, so learning from it needs the
// observation that followed, which many files do not store. [Dataset.Usable] lists the rows that
// can be learned from, and never takes a successor from another episode.
package data

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
	"github.com/forage-rl/forage/space"
)

// Columns is a table of N rows. Each slice is flat and row-major.
type Columns struct {
	ObservationSize int // O
	ActionSize      int // A; a discrete action is one number
	Choices         int // above every discrete action; 0 for continuous ones. See also [Dataset.Layout].

	Observations     []float32 // [N,O], before the action
	Actions          []float32 // [N,A]; a discrete action is its index
	Rewards          []float32 // [N], or nil
	NextObservations []float32 // [N,O], or nil
	Terminated       []bool    // [N]: the task ended here. It wins where both flags are set.
	Truncated        []bool    // [N]: the recording ended here

	// The names of the stretches of an observation and of an action, in order: a dictionary's
	// keys or a CSV file's columns. They are nil for a plain array.
	ObservationParts, ActionParts space.Fields

	// Agents, if above 1, says that a row is one step of a team: its observation and its action are those
	// of each agent in turn. AgentRewards is then [N,Agents], and Rewards their sum, which [New] makes.
	Agents       int
	AgentRewards []float32

	// Variant is the [envs.Spec].Variant that it was recorded under, if that is known.
	Variant string

	// The bounds of the actions, where the file declares finite ones, and otherwise nil.
	ActionLow, ActionHigh []float32
}

// A Dataset is a list of episodes over a table. The last row of each episode has a flag, and no
// other row has one. Datasets may share a table, so treat its slices as read-only; a subset's
// table also has rows that belong to none of its episodes. Only [Load] and [New] make one.
type Dataset struct {
	Columns
	Episodes []Episode // in the order of their rows
	Sources  []Source  // in the order of their rows
	Cameras  []Camera  // one for each image among ObservationParts, in order
	Problems Problems  // what [Dataset.Audit] repaired and noticed; nil before it
	// Period is the usual time from a row to the next. It is 0 if no column tells, or if the files differ in it.
	Period time.Duration
	// ZeroSolves says that a row with a reward of 0 has solved the task, so that no value follows it although its
	// episode goes on. That is OGBench's mask: see [Dataset.Absorbing].
	ZeroSolves bool

	repairs  Problems
	declared space.Layout // what the logged values stand for; either is nil where the parts say it all
}

// An Episode is the rows from Start up to, but without, End.
type Episode struct {
	Start, End int
	Return     float64 // the sum of its rewards

	// HasFinal says that NextObservations holds the observation that followed the last action.
	// Otherwise that row of NextObservations, if there are any, repeats the row's own observation.
	HasFinal bool

	// These are small, since a log may have an episode for each row.
	marks  mark
	source uint16 // its index in Sources
	origin int32  // the place of Start among the source's rows
}

type mark uint8

const (
	unfinished mark = 1 << iota // the file ended with no flag
	continues
	resumes
)

func (e Episode) is(m mark) bool { return e.marks&m != 0 }

// Resumes reports whether only dropped rows part the episode from the one before, so that its first row is no start of the task.
func (e Episode) Resumes() bool { return e.is(resumes) }

// Len returns the number of steps.
func (e Episode) Len() int { return e.End - e.Start }

// A Source is a file, or a Minari folder, that some of a dataset came from.
type Source struct {
	Path   string `json:"path"`
	Layout string `json:"layout"`
	// Hash is a SHA-256 of the numbers, frames, flags and names that were taken from it. It depends on
	// neither the path nor the compression, nor on the other sources.
	Hash string `json:"hash"`
	// ReadHash is the hash before the audit's repairs, which may depend on the task. It is empty if there were none.
	ReadHash string `json:"read_hash,omitempty"`

	record *source.Record
}

// New makes a dataset from slices. It keeps them rather than copy them, except for the flags,
// which may be nil. An episode ends after each row with a flag, and after the last row.
// Images among the ObservationParts are given as [space.Pixels], and become frames.
func New(c Columns) (*Dataset, error) { return NewWithCameras(c, nil) }

// NewWithCameras is [New] for observations whose images are [space.Frame]s of these cameras, such as a [Recorder]'s.
func NewWithCameras(c Columns, cameras []Camera) (_ *Dataset, err error) {
	if c.Choices > 0 {
		c.ActionSize = cmp.Or(c.ActionSize, c.NumAgents())
	}
	if c.Agents > 1 && c.AgentRewards != nil {
		c.Rewards = make([]float32, len(c.AgentRewards)/c.Agents)
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	if parts := c.ObservationParts; cameras == nil && parts.HasImages() && reflect.DeepEqual(parts, parts.AsPixels()) {
		if c, cameras, err = c.framed(); err != nil {
			return nil, err
		}
	}
	if err := c.checkCameras(cameras); err != nil {
		return nil, err
	}
	rows := len(c.Observations) / c.ObservationSize
	r := &source.Record{
		Successors: source.Absent, HasTerminals: c.Terminated != nil, HasTimeouts: c.Truncated != nil, Flat: true,
		Options: new(source.Options(DefaultOptions())), TrueTerminals: true,
		Continuing:        !slices.Contains(c.Terminated, true) && !slices.Contains(c.Truncated, true),
		ObservationArrays: source.Described("observations", c.ObservationSize), NextArrays: source.Described("next_observations", c.ObservationSize),
		ActionArrays: source.Described("actions", c.ActionSize), RewardArrays: source.Described("rewards", 1), TerminalName: "terminals",
	}
	if c.NextObservations != nil {
		r.Successors = source.Stored
	}
	d := &Dataset{Columns: c, Cameras: cameras, Sources: []Source{{Layout: "memory", record: r}}}
	if c.AgentRewards != nil {
		d.table().SumRewards(0, rows)
	}
	d.Terminated, d.Truncated = make([]bool, rows), make([]bool, rows)
	copy(d.Terminated, c.Terminated)
	copy(d.Truncated, c.Truncated)
	d.addEpisodes(Episode{End: rows, HasFinal: r.Successors == source.Stored}, d.table().Flagged)
	d.finish()
	return d, nil
}

func (c *Columns) validate() error {
	switch {
	case c.ObservationSize < 1 || c.ActionSize < 1 || c.Choices < 0 || c.Choices > 0 && c.ActionSize != c.NumAgents():
		return fmt.Errorf("ObservationSize is %d, ActionSize %d and Choices %d; the sizes must be positive, "+
			"and a discrete action is one number", c.ObservationSize, c.ActionSize, c.Choices)
	case c.ObservationSize%c.NumAgents()+c.ActionSize%c.NumAgents() > 0:
		return fmt.Errorf("ObservationSize and ActionSize are %d and %d, which %d agents cannot share equally", c.ObservationSize, c.ActionSize, c.Agents)
	case (c.Agents > 1 && c.Rewards != nil) != (c.AgentRewards != nil):
		return errors.New("a team's rewards go in AgentRewards, and a single agent's in Rewards")
	case len(c.Observations) == 0:
		return errors.New("there are no observations")
	case len(c.Observations)/c.ObservationSize > source.MaxRows:
		return fmt.Errorf("there are more than %d rows", source.MaxRows)
	}
	rows := len(c.Observations) / c.ObservationSize
	for _, column := range []struct {
		name      string
		has, want int
		absent    bool
	}{
		{"Observations", len(c.Observations), rows * c.ObservationSize, false},
		{"Actions", len(c.Actions), rows * c.ActionSize, false},
		{"Rewards", len(c.Rewards), rows, c.Rewards == nil},
		{"AgentRewards", len(c.AgentRewards), rows * c.Agents, c.AgentRewards == nil},
		{"NextObservations", len(c.NextObservations), rows * c.ObservationSize, c.NextObservations == nil},
		{"Terminated", len(c.Terminated), rows, c.Terminated == nil},
		{"Truncated", len(c.Truncated), rows, c.Truncated == nil},
		{"ObservationParts", c.ObservationParts.Size(), c.ObservationSize, c.ObservationParts == nil},
		{"ActionParts", c.ActionParts.Size(), c.ActionSize, c.ActionParts == nil},
		{"ActionLow", len(c.ActionLow), c.ActionSize, c.ActionLow == nil && c.ActionHigh == nil},
		{"ActionHigh", len(c.ActionHigh), len(c.ActionLow), false},
	} {
		if !column.absent && column.has != column.want {
			return fmt.Errorf("%s has %d values where %d are needed, for %d rows", column.name, column.has, column.want, rows)
		}
	}
	return cmp.Or(c.ObservationParts.Validate(c.ObservationSize), c.ActionParts.Validate(c.ActionSize))
}

// Len returns the number of rows in the episodes.
func (d *Dataset) Len() (rows int) {
	for _, e := range d.Episodes {
		rows += e.Len()
	}
	return rows
}

// Usable returns the rows that a value can be learned from: all but the last of a truncated
// episode whose final observation is unknown. For each it also returns the row that follows it,
// or the row itself at an episode's end. The successor of rows[i] is NextObservations[rows[i]]
// if those are stored, and otherwise Observations[next[i]]; its next action is Actions[next[i]].
func (d *Dataset) Usable() (rows, next []int32) {
	rows, next = make([]int32, 0, d.Len()), make([]int32, 0, d.Len())
	for _, e := range d.Episodes {
		for row := e.Start; row < d.usableEnd(e); row++ {
			rows, next = append(rows, int32(row)), append(next, int32(min(row+1, e.End-1)))
		}
	}
	return rows, next
}

func (d *Dataset) usableEnd(e Episode) int {
	if e.HasFinal || d.Terminated[e.End-1] {
		return e.End
	}
	return e.End - 1
}

// Filter returns the dataset of the episodes that keep accepts. It shares the table.
func (d *Dataset) Filter(keep func(Episode) bool) *Dataset {
	subset := *d
	// They are counted first, since a log may have an episode for each row, and a growing slice leaves garbage.
	kept, n := make([]bool, len(d.Episodes)), 0
	for i, e := range d.Episodes {
		if kept[i] = keep(e); kept[i] {
			n++
		}
	}
	subset.Episodes = make([]Episode, 0, n)
	for i, e := range d.Episodes {
		if kept[i] {
			subset.Episodes = append(subset.Episodes, e)
		}
	}
	return &subset
}

// from returns the episodes that came from one source.
func (d *Dataset) from(from int) *Dataset {
	bound := func(from int) int {
		i, _ := slices.BinarySearchFunc(d.Episodes, from, func(e Episode, from int) int { return int(e.source) - from })
		return i
	}
	subset := *d
	subset.Episodes = d.Episodes[bound(from):bound(from+1)]
	return &subset
}

func (c *Columns) table() *table.Columns { return (*table.Columns)(c) }
