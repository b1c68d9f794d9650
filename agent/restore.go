package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

func (a *Agent) restore(s *torch.Scope, from *folder.Checkpoint) error {
	state, err := loopStateOf(from)
	if err != nil {
		return err
	}
	learned := slices.DeleteFunc(slices.Clone(from.Tensors), func(t tensorfile.Tensor) bool {
		return !strings.HasPrefix(t.Name, networksPrefix) && !strings.HasPrefix(t.Name, restPrefix)
	})
	// An earlier version's checkpoint lacks the state that was added since, which keeps its first value.
	var added []string
	s.With(func(s *torch.Scope) {
		for name, value := range a.learnerState().State() {
			if _, has := findTensor(learned, name); !has && strings.HasPrefix(name, restPrefix) {
				learned, added = append(learned, nn.Save(s, nn.StateDict{name: value})...), append(added, name)
			}
		}
	})
	if err := nn.Load(s, a.learnerState(), learned); err != nil {
		return fmt.Errorf("%s does not fit this learner: %w", from.Path, err)
	}
	for purpose, g := range a.setup.generators {
		saved, has := findTensor(from.Tensors, generatorPrefix+purpose)
		switch {
		case !has:
			added = append(added, generatorPrefix+purpose)
		case state.RandomDevice == a.randomDevice():
			g.SetState(saved.Data)
		default:
			// The CPU and CUDA use different generators. The step keeps the new stream from repeating the run's first.
			g.Seed(a.config.seedFor(fmt.Sprintf("%s@%d", purpose, from.Step)))
		}
	}
	a.setup.stats.restore(state.Stats)
	if !a.config.follows() {
		maps.Copy(a.setup.means, state.Means)
	}
	a.step, a.reported, a.counts = from.Step, state.Reported, counts{state.Updates, state.Episodes, state.Owed}
	a.saved, a.remembered, a.id = a.position(), state.Callbacks, state.ID
	if state.Goal == a.goal() && !a.config.follows() {
		a.stoppedBy = state.StoppedBy
	}
	addedHost, err := a.restoreHost(from.Tensors)
	if err != nil {
		return fmt.Errorf("%s does not fit this learner: %w", from.Path, err)
	}
	if added = append(added, addedHost...); len(added) > 0 {
		slices.Sort(added)
		a.warn(fmt.Sprintf("%s has no %s; these start afresh", from.Path, strings.Join(added, ", ")))
	}
	if a.collector == nil {
		return nil
	}
	saved, has := findTensor(from.Tensors, envsName)
	if a.collector.broken = !has; !has {
		a.warn(fmt.Sprintf("the checkpoint has no state of %s, so new episodes start, and the run will differ from an unbroken one", a.inputs.task.ID))
	} else if err := a.collector.vector.RestoreState(saved.Data); err != nil {
		return fmt.Errorf("%s: %w", from.Path, err)
	}
	return nil
}

// restoreHost returns the names of what the checkpoint lacks. A replay buffer must be whole.
func (a *Agent) restoreHost(tensors []tensorfile.Tensor) (missing []string, err error) {
	for purpose, source := range a.setup.sources {
		if saved, has := findTensor(tensors, sourcePrefix+purpose); !has {
			missing = append(missing, sourcePrefix+purpose)
		} else if err := source.UnmarshalBinary(saved.Data); err != nil {
			return nil, fmt.Errorf("the generator %q: %w", purpose, err)
		}
	}
	for _, h := range a.hostState() {
		switch saved, has := findTensor(tensors, hostPrefix+h.name); {
		case has:
			err = h.read(saved.Data)
		case strings.HasPrefix(h.name, "replay."):
			err = fmt.Errorf("%q is missing", h.name)
		default:
			missing = append(missing, hostPrefix+h.name)
		}
		if err != nil {
			return nil, err
		}
	}
	return missing, nil
}
