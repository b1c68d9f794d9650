package checkpoint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// Restore gives the state a checkpoint's values. An earlier version's lacks what was added since, which keeps its
// first value; the names of those are returned. Networks and replay buffers must be whole.
func (st State) Restore(s *torch.Scope, from *Saved, seedFor func(purpose string) int64) (missing []string, err error) {
	find := func(name string) (data []byte, has bool) {
		if data, has = from.find(name); !has {
			missing = append(missing, name)
		}
		return data, has
	}
	learned := slices.DeleteFunc(slices.Clone(from.Tensors), func(t tensorfile.Tensor) bool {
		return !strings.HasPrefix(t.Name, networksPrefix) && !strings.HasPrefix(t.Name, restPrefix)
	})
	s.With(func(s *torch.Scope) {
		for name, value := range st.learned().State() {
			if _, has := find(name); !has && strings.HasPrefix(name, restPrefix) {
				learned = append(learned, nn.Save(s, nn.StateDict{name: value})...)
			}
		}
	})
	if err := nn.Load(s, st.learned(), learned); err != nil {
		return nil, err
	}
	for purpose, g := range st.Generators {
		switch saved, has := find(generatorPrefix + purpose); {
		case has && from.Loop.RandomDevice == st.Device:
			g.SetState(saved)
		case has:
			// The CPU and CUDA use different generators. The step keeps the new stream from repeating the run's first.
			g.Seed(seedFor(fmt.Sprintf("%s@%d", purpose, from.Step)))
		}
	}
	for purpose, source := range st.Sources {
		if saved, has := find(sourcePrefix + purpose); has {
			if err := source.UnmarshalBinary(saved); err != nil {
				return nil, fmt.Errorf("the generator %q: %w", purpose, err)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(st.Host)) {
		if saved, has := find(hostPrefix + name); has {
			err = hostValue{name, st.Host[name]}.read(saved)
		} else if strings.HasPrefix(name, bufferPrefix) {
			err = fmt.Errorf("%q is missing", name)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(missing)
	return missing, nil
}
