package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/space"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// A checkpoint's tensors are named for what they are.
const (
	networksPrefix  = "networks."
	restPrefix      = "state."
	generatorPrefix = "generator."
	hostPrefix      = "host."
	sourcePrefix    = "random."
	envsName        = "environments"
	initName        = "init" // the file of the policy that the run began as
)

// loopState is the rest of a checkpoint.
type loopState struct {
	// RandomDevice is the kind of device, "cpu" or "cuda", that the generators' states are for.
	RandomDevice string `json:"random_device"`
	Stats        tally  `json:"stats"`
	Reported     report `json:"reported"`
	Means        means  `json:"means,omitempty"`
	Updates      int64  `json:"updates"`
	Episodes     int64  `json:"episodes,omitempty"`
	Ranks        int    `json:"ranks,omitempty"` // the processes that trained it, if several did
	Owed         int    `json:"owed,omitempty"`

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

// layout describes what the saved networks take and give.
func (s loopState) layout(owner string) space.Layout {
	return space.Layout{Owner: owner, Observation: s.Parts.Filled(s.ObsSize, 0), Action: s.Units.Actions.Fields()}
}

func loopStateOf(from *folder.Checkpoint) (state loopState, err error) {
	if err := json.Unmarshal(from.State, &state); err != nil {
		return state, fmt.Errorf("%s: %w", from.Path, err)
	}
	return state, nil
}

func (a *Agent) goal() string { return fmt.Sprint(a.config.Steps, a.config.Callbacks) }

// copies describes the environments that are played in.
func (a *Agent) copies() string {
	if a.collector == nil {
		return ""
	}
	return fmt.Sprint(a.setup.NumEnvs, " of ", a.setup.Task.ID)
}

func (a *Agent) learnerState() nn.Group {
	state := a.learner.State()
	return nn.Group{strings.TrimSuffix(networksPrefix, "."): state.Networks, strings.TrimSuffix(restPrefix, "."): state.Rest}
}

func (a *Agent) randomDevice() string {
	kind, _, _ := strings.Cut(string(a.setup.Noise.Device()), ":")
	return kind
}

// finiteState returns a copy of the learner's state, or says where it has diverged.
func (a *Agent) finiteState(s *torch.Scope) ([]tensorfile.Tensor, error) {
	if err := a.setup.stats.read(); err != nil {
		return nil, err
	}
	tensors := nn.Save(s, a.learnerState())
	for _, t := range tensors {
		if t.Len() > 0 && !allFinite(t.Float32()) {
			return nil, divergence{fmt.Sprintf("%s is not finite at step %d", t.Name, a.step)}
		}
	}
	return tensors, nil
}

func bytesTensor(name string, data []byte) tensorfile.Tensor {
	return tensorfile.Tensor{Name: name, DType: tensorfile.Uint8, Shape: []int{len(data)}, Data: data}
}

// hostState returns the learner's values in Go's memory and its buffer's, sorted by name.
func (a *Agent) hostState() (values []hostValue) {
	for name, value := range a.learner.State().Host {
		values = append(values, hostValue{name, value})
	}
	for prefix, buffer := range a.setup.growingBuffers {
		for name, value := range buffer.State() {
			values = append(values, hostValue{prefix + name, value})
		}
	}
	slices.SortFunc(values, func(x, y hostValue) int { return strings.Compare(x.name, y.name) })
	return values
}

// snapshot is a checkpoint that is ready to be written, until the run takes another step.
type snapshot struct {
	tensors []tensorfile.Tensor // the last few have no data: they stand for host
	host    []hostValue
	state   loopState
}

func (p *snapshot) contents(step int64) folder.Contents {
	return folder.Contents{Step: step, Tensors: p.tensors, State: p.state, Fill: p.fill}
}

func (p *snapshot) fill(i int, w io.Writer) error {
	if at := i - (len(p.tensors) - len(p.host)); at >= 0 {
		return p.host[at].write(w)
	}
	_, err := w.Write(p.tensors[i].Data)
	return err
}

func (a *Agent) snapshot(s *torch.Scope) (*snapshot, error) {
	run := a.setup
	tensors, err := a.finiteState(s)
	if err != nil {
		return nil, err
	}
	add := func(name string, encode func() ([]byte, error)) {
		data, failed := encode()
		tensors, err = append(tensors, bytesTensor(name, data)), errors.Join(err, failed)
	}
	for _, purpose := range slices.Sorted(maps.Keys(run.generators)) {
		tensors = append(tensors, bytesTensor(generatorPrefix+purpose, run.generators[purpose].State()))
	}
	for _, purpose := range slices.Sorted(maps.Keys(run.sources)) {
		add(sourcePrefix+purpose, run.sources[purpose].MarshalBinary)
	}
	if run.Init != nil {
		add(initName, func() ([]byte, error) { return policyBytes(run.began) })
	}
	if c := a.collector; c != nil && !c.broken && !run.Task.Unsaved {
		add(envsName, c.vector.SaveState)
	}
	var host []hostValue
	s.With(func(*torch.Scope) { host = a.hostState() })
	for _, h := range host {
		size, failed := h.size()
		tensors, err = append(tensors, tensorfile.Tensor{Name: hostPrefix + h.name, DType: tensorfile.Uint8, Shape: []int{size}}), errors.Join(err, failed)
	}
	memories, failed := a.callbackMemories()
	return &snapshot{tensors, host, loopState{
		RandomDevice: a.randomDevice(), Stats: run.stats.tally, Reported: a.reported, Means: run.means,
		Updates: a.updates, Episodes: a.episodes, Owed: a.owed,
		Callbacks: memories, StoppedBy: a.stoppedBy, Goal: a.goal(), ID: a.id,
		Algo: a.config.Algorithm.Name, ObsSize: run.ObsSize, Parts: a.inputs.observations.Fields().Trimmed(),
		Units: run.Transform, Horizon: run.Horizon, Copies: a.copies(),
	}}, errors.Join(err, failed)
}

// save writes a checkpoint and the policy.
func (a *Agent) save(s *torch.Scope) error {
	c := &a.config
	defer func() { a.savedAt, a.accord.overdue = time.Now(), false }()
	if err := a.poolMeans(); err != nil {
		return err
	}
	if c.follows() && a.leaderSaves {
		return a.sendState()
	}
	if a.dir == nil {
		_, err := a.finiteState(s)
		return err
	}
	now, err := a.snapshot(s)
	if err == nil && c.Peers != nil {
		err = a.addFollowers(now)
	}
	if err != nil {
		return err
	}
	p, err := a.Policy()
	if err != nil {
		return divergence{fmt.Sprintf("the policy of step %d is unusable (%v)", a.step, err)}
	}
	if c.Checkpoint.Keep != 0 && (a.due(c.Checkpoint.Every) || a.last()) {
		if err := a.dir.KeepPolicy(a.step, c.Checkpoint.Keep, p.Save); err != nil {
			return err
		}
	}
	if err := a.dir.SaveCheckpoint(now.contents(a.step)); err != nil {
		return err
	}
	a.saved = a.position()
	return p.Save(rundir.PolicyPath(a.dir.Path()))
}

func findTensor(tensors []tensorfile.Tensor, name string) (tensorfile.Tensor, bool) {
	if at := slices.IndexFunc(tensors, func(t tensorfile.Tensor) bool { return t.Name == name }); at >= 0 {
		return tensors[at], true
	}
	return tensorfile.Tensor{}, false
}
