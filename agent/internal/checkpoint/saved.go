// Package checkpoint turns a run's state into named tensors, and back. Package folder has the file around them.
package checkpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/agent/internal/metrics"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// A checkpoint's tensors are named for what they are.
const (
	networksPrefix  = "networks."
	restPrefix      = "state."
	generatorPrefix = "generator."
	hostPrefix      = "host."
	sourcePrefix    = "random."
	bufferPrefix    = "replay." // within hostPrefix
	envsName        = "environments"
	initName        = "init" // the file of the policy that the run began as
)

// Loop is the rest of a checkpoint.
type Loop struct {
	// RandomDevice is the kind of device, "cpu" or "cuda", that the generators' states are for.
	RandomDevice string        `json:"random_device"`
	Stats        metrics.Tally `json:"stats"`
	Reported     Report        `json:"reported"`
	Means        metrics.Means `json:"means,omitempty"`
	Updates      int64         `json:"updates"`
	Episodes     int64         `json:"episodes,omitempty"`
	Ranks        int           `json:"ranks,omitempty"` // the processes that trained it, if several did
	Owed         int           `json:"owed,omitempty"`

	Callbacks map[string]json.RawMessage `json:"callbacks,omitempty"`
	// StoppedBy is a callback's reason to end the run. It holds while Goal, the steps and the callbacks asked for, does.
	StoppedBy string `json:"stopped_by,omitempty"`
	Goal      string `json:"goal,omitempty"`
	ID        string `json:"id,omitempty"`

	// What a run folder knows by its record, for an agent that is loaded without one.
	Algo    string           `json:"algo"`
	ObsSize int              `json:"observation_size"`
	Parts   space.Fields     `json:"observation_parts,omitempty"`
	Units   replay.Transform `json:"units"`
	Horizon int64            `json:"horizon"`
	Copies  string           `json:"copies,omitempty"`
}

// Report is the newest evaluation and validation.
type Report struct {
	Step   int64              `json:"step"`
	How    string             `json:"how"`    // the settings of the evaluation, and the hashes of validation.data
	Values map[string]float64 `json:"values"` // under their names in the log
}

// Saved is a checkpoint that has been read.
type Saved struct {
	folder.Checkpoint
	Loop Loop
}

// Read returns the checkpoint in a file, or the newest of the run in a folder.
func Read(path string) (*Saved, error) { return Parse(folder.ReadCheckpoint(path)) }

// Decode reads one from a stream. Messages call it by name.
func Decode(r io.Reader, name string) (*Saved, error) { return Parse(folder.DecodeCheckpoint(r, name)) }

// Parse takes the results of reading a file, which may both be nil.
func Parse(file *folder.Checkpoint, err error) (*Saved, error) {
	if file == nil || err != nil {
		return nil, err
	}
	c := &Saved{Checkpoint: *file}
	if err := json.Unmarshal(file.State, &c.Loop); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	return c, nil
}

func indexOf(tensors []tensorfile.Tensor, name string) int {
	return slices.IndexFunc(tensors, func(t tensorfile.Tensor) bool { return t.Name == name })
}

func (c *Saved) find(name string) (data []byte, has bool) {
	if at := indexOf(c.Tensors, name); at >= 0 {
		return c.Tensors[at].Data, true
	}
	return nil, false
}

// Environments returns the state of the vector of environments, if that could be saved.
func (c *Saved) Environments() (state []byte, has bool) { return c.find(envsName) }

// Init returns the policy that the run began as, or nil.
func (c *Saved) Init() (*policy.Policy, error) {
	if file, began := c.find(initName); began {
		return policy.Read(bytes.NewReader(file))
	}
	return nil, nil
}

// Networks returns the weights, under the learner's own names.
func (c *Saved) Networks() []tensorfile.Tensor { return c.under(networksPrefix) }

// under returns the tensors whose names have a prefix, without it.
func (c *Saved) under(prefix string) (tensors []tensorfile.Tensor) {
	for _, t := range c.Tensors {
		var has bool
		if t.Name, has = strings.CutPrefix(t.Name, prefix); has {
			tensors = append(tensors, t)
		}
	}
	return tensors
}

// Layout describes what the saved networks take and give.
func (c *Saved) Layout() space.Layout {
	return space.Layout{Owner: c.Path, Observation: c.Loop.Parts.Filled(c.Loop.ObsSize, 0), Action: c.Loop.Units.Actions.Fields()}
}

// put replaces the tensor of that name, or else adds it.
func (c *Saved) put(t tensorfile.Tensor) {
	if at := indexOf(c.Tensors, t.Name); at >= 0 {
		c.Tensors[at] = t
	} else {
		c.Tensors = append(c.Tensors, t)
	}
}

// Renew takes from a fresh learner's checkpoint what is not to carry over: the actor, or the episodes under way.
func (c *Saved) Renew(fresh *Saved, actor, episodes bool) {
	for _, t := range fresh.Tensors {
		at := indexOf(c.Tensors, t.Name)
		under := func(prefix string) bool { return at >= 0 && strings.HasPrefix(t.Name, prefix) }
		// Whatever has a row for each copy, or holds steps of the episodes, differs from the fresh one in shape.
		ofEpisodes := (under(restPrefix) || under(hostPrefix) && !under(hostPrefix+bufferPrefix)) && !slices.Equal(t.Shape, c.Tensors[at].Shape)
		if t.Name == envsName && (at < 0 || episodes) || actor && under(networksPrefix+"actor") || episodes && ofEpisodes {
			c.put(t)
		}
	}
}
