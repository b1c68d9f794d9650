package checkpoint

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/agent/internal/metrics"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// State is what a checkpoint is taken from and restored to.
type State struct {
	// Networks, Rest and Host are the learner's. Host has its buffers too, under "replay.".
	Networks, Rest nn.Group
	Host           map[string]any
	// Generators and Sources are by purpose. Device is the first's kind, "cpu" or "cuda".
	Generators map[string]*torch.Generator
	Sources    map[string]*rand.PCG
	Device     string
}

func (st State) learned() nn.Group {
	return nn.Group{strings.TrimSuffix(networksPrefix, "."): st.Networks, strings.TrimSuffix(restPrefix, "."): st.Rest}
}

// Learned returns a copy of Networks and Rest at a step, or says where they have diverged.
func (st State) Learned(s *torch.Scope, step int64) ([]tensorfile.Tensor, error) {
	tensors := nn.Save(s, st.learned())
	for _, t := range tensors {
		if t.Len() > 0 && !metrics.AllFinite(t.Float32()) {
			return nil, metrics.Diverged("%s is not finite at step %d", t.Name, step)
		}
	}
	return tensors, nil
}

// Snapshot is a checkpoint that is ready to be written, until the run takes another step.
type Snapshot struct {
	Loop Loop

	step    int64
	tensors []tensorfile.Tensor
	host    []hostValue
	headers []tensorfile.Tensor // of host, with no data
}

// Snapshot takes one. The policy that the run began as, and its environments, may be nil.
func (st State) Snapshot(s *torch.Scope, step int64, init *policy.Policy, vector *envs.Vector) (*Snapshot, error) {
	tensors, err := st.Learned(s, step)
	if err != nil {
		return nil, err
	}
	p := &Snapshot{step: step, tensors: tensors}
	add := func(name string, data []byte, failed error) {
		p.tensors, err = append(p.tensors, byteTensor(name, len(data), data)), errors.Join(err, failed)
	}
	for _, purpose := range slices.Sorted(maps.Keys(st.Generators)) {
		add(generatorPrefix+purpose, st.Generators[purpose].State(), nil)
	}
	for _, purpose := range slices.Sorted(maps.Keys(st.Sources)) {
		data, failed := st.Sources[purpose].MarshalBinary()
		add(sourcePrefix+purpose, data, failed)
	}
	if init != nil {
		var file bytes.Buffer
		failed := init.Write(&file)
		add(initName, file.Bytes(), failed)
	}
	if vector != nil {
		data, failed := vector.SaveState()
		add(envsName, data, failed)
	}
	for _, name := range slices.Sorted(maps.Keys(st.Host)) {
		h := hostValue{name, st.Host[name]}
		size, failed := h.size()
		p.host, p.headers = append(p.host, h), append(p.headers, byteTensor(hostPrefix+name, size, nil))
		err = errors.Join(err, failed)
	}
	return p, err
}

func byteTensor(name string, size int, data []byte) tensorfile.Tensor {
	return tensorfile.Tensor{Name: name, DType: tensorfile.Uint8, Shape: []int{size}, Data: data}
}

// Contents returns what the file is to hold.
func (p *Snapshot) Contents() folder.Contents {
	fill := func(i int, w io.Writer) error {
		if i >= len(p.tensors) {
			return p.host[i-len(p.tensors)].write(w)
		}
		_, err := w.Write(p.tensors[i].Data)
		return err
	}
	return folder.Contents{Step: p.step, Tensors: slices.Concat(p.tensors, p.headers), State: p.Loop, Fill: fill}
}
