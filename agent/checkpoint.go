package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// A checkpoint's tensors are named for what they are.
const (
	networksPrefix  = "networks."
	restPrefix      = "state."
	generatorPrefix = "generator."
	initName        = "init" // the file of the policy that the run began as
)

// loopState is the rest of a checkpoint.
type loopState struct {
	// RandomDevice is the kind of device, "cpu" or "cuda", that the generators' states are for.
	RandomDevice string `json:"random_device"`
	Stats        tally  `json:"stats"`
	Reported     report `json:"reported"`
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
	if err := a.setup.stats.read(a.step); err != nil {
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

// save writes a checkpoint and the policy.
func (a *Agent) save(s *torch.Scope) error {
	c := &a.config
	tensors, err := a.finiteState(s)
	if err != nil || a.dir == nil {
		return err
	}
	for _, purpose := range slices.Sorted(maps.Keys(a.setup.generators)) {
		tensors = append(tensors, bytesTensor(generatorPrefix+purpose, a.setup.generators[purpose].State()))
	}
	if a.setup.Init != nil {
		file, err := policyBytes(a.setup.Init)
		if err != nil {
			return err
		}
		tensors = append(tensors, bytesTensor(initName, file))
	}
	p, err := a.Policy()
	if err != nil {
		return divergence{fmt.Sprintf("the policy of step %d is unusable (%v)", a.step, err)}
	}
	if c.Checkpoint.Keep != 0 && (due(a.step, c.Checkpoint.Every) || a.step == c.Steps) {
		if err := a.dir.KeepPolicy(a.step, c.Checkpoint.Keep, p.Save); err != nil {
			return err
		}
	}
	if err := a.dir.SaveCheckpoint(a.step, tensors, loopState{a.randomDevice(), a.setup.stats.tally, a.reported}); err != nil {
		return err
	}
	a.saved = a.step
	return p.Save(rundir.PolicyPath(a.dir.Path()))
}

func (a *Agent) restore(s *torch.Scope, from *rundir.Checkpoint) error {
	var state loopState
	if err := json.Unmarshal(from.State, &state); err != nil {
		return fmt.Errorf("%s: %w", from.Path, err)
	}
	learned := slices.DeleteFunc(slices.Clone(from.Tensors), func(t tensorfile.Tensor) bool {
		return !strings.HasPrefix(t.Name, networksPrefix) && !strings.HasPrefix(t.Name, restPrefix)
	})
	if err := nn.Load(s, a.learnerState(), learned); err != nil {
		return fmt.Errorf("%s does not fit this learner: %w", from.Path, err)
	}
	for purpose, g := range a.setup.generators {
		saved, has := findTensor(from.Tensors, generatorPrefix+purpose)
		switch {
		case !has:
			return fmt.Errorf("%s does not fit this learner: it has no generator %q", from.Path, purpose)
		case state.RandomDevice == a.randomDevice():
			g.SetState(saved.Data)
		default:
			// The CPU and CUDA use different generators. The step keeps the new stream from repeating the run's first.
			g.Seed(torch.SeedFor(a.config.Seed, fmt.Sprintf("%s@%d", purpose, from.Step)))
		}
	}
	a.setup.stats.restore(state.Stats)
	a.step, a.saved, a.reported = from.Step, from.Step, state.Reported
	return nil
}

func findTensor(tensors []tensorfile.Tensor, name string) (tensorfile.Tensor, bool) {
	if at := slices.IndexFunc(tensors, func(t tensorfile.Tensor) bool { return t.Name == name }); at >= 0 {
		return tensors[at], true
	}
	return tensorfile.Tensor{}, false
}
