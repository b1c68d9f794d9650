package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/forage-rl/forage/torch/tensorfile"
)

// StateDict returns a copy of the policy's numbers, under names such as "normalizer.shift",
// "layers.0.weight" and "action.low". Its JSON encoding holds the rest of how it acts. Of a team, both hold seat 0.
func (p *Policy) StateDict() []tensorfile.Tensor { return gather("", p.slots()) }

// LoadStateDict is the reverse of [Policy.StateDict], for a policy decoded from JSON.
// If the result would not be valid, it changes nothing.
func (p *Policy) LoadStateDict(tensors []tensorfile.Tensor) error {
	if err := p.checkLimits(); err != nil {
		return err
	}
	loaded := *p
	loaded.ownSlots()
	if err := fill("", loaded.slots(), tensors); err != nil {
		return err
	}
	if err := loaded.Validate(); err != nil {
		return err
	}
	*p = loaded
	return nil
}

// ownSlots lets a copy of a policy be given other tensors while the original keeps its own.
func (p *Policy) ownSlots() {
	p.Layers = cloneLayers(p.Layers)
	if p.Skills != nil {
		p.Skills = new(*p.Skills)
		p.Skills.Layers = cloneLayers(p.Skills.Layers)
	}
	if p.Summary != nil {
		p.Summary = new(*p.Summary)
	}
	if p.Clone != nil {
		p.Clone = new(*p.Clone)
		p.Clone.ownSlots()
	}
}

// cloneLayers copies layers at every depth, but not their tensors.
func cloneLayers(layers []Layer) []Layer {
	layers = slices.Clone(layers)
	for i := range layers {
		layers[i].Layers = cloneLayers(layers[i].Layers)
	}
	return layers
}

// slot is where a tensor lives in memory.
type slot struct {
	name    string
	values  *[]float32
	columns int // 0 for a vector
}

func (p *Policy) slots() []slot {
	all := []slot{{"normalizer.shift", &p.Normalizer.Shift, 0}, {"normalizer.scale", &p.Normalizer.Scale, 0}}
	all = append(all, p.weightSlots()...)
	all = append(all, slot{"action.low", &p.Action.Low, 0}, slot{"action.high", &p.Action.High, 0})
	if p.Summary != nil {
		all = append(all, p.Summary.slots()...)
	}
	if p.Clone != nil {
		for _, s := range p.Clone.slots() {
			all = append(all, slot{clonePrefix + s.name, s.values, s.columns})
		}
	}
	return all
}

// weightSlots are those that training changes.
func (p *Policy) weightSlots() []slot {
	all := networkSlots("", p.Layers, &p.Head)
	if p.Skills != nil {
		all = append(all, networkSlots(skillsPrefix, p.Skills.Layers, &p.Skills.Head)...)
	}
	return all
}

func networkSlots(level string, layers []Layer, head *Head) (all []slot) {
	for l := range walk(level, layers, 0) {
		prefix := l.name + "."
		all = append(all,
			slot{prefix + "weight", &l.Weight, l.In}, slot{prefix + "bias", &l.Bias, 0},
			slot{prefix + "state_weight", &l.StateWeight, l.Out}, slot{prefix + "state_bias", &l.StateBias, 0})
	}
	return append(all, slot{level + "head.log_std", &head.LogStd, 0})
}

func gather(prefix string, slots []slot) (tensors []tensorfile.Tensor) {
	for _, s := range slots {
		if len(*s.values) == 0 {
			continue
		}
		t := tensorfile.FromFloat32(prefix+s.name, *s.values)
		if s.columns > 0 {
			t.Shape = []int{t.Len() / s.columns, s.columns}
		}
		tensors = append(tensors, t)
	}
	return tensors
}

func fill(prefix string, slots []slot, tensors []tensorfile.Tensor) error {
	left := map[string]tensorfile.Tensor{}
	for _, t := range tensors {
		left[t.Name] = t
	}
	for _, s := range slots {
		*s.values = nil
		if t, ok := left[prefix+s.name]; ok {
			if s.columns > 0 && (len(t.Shape) != 2 || t.Shape[1] != s.columns) {
				return fmt.Errorf("the tensor %q has the shape %v, and must have %d columns", t.Name, t.Shape, s.columns)
			}
			*s.values = t.Float32()
			delete(left, t.Name)
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("the tensor %q belongs to no layer; the file is damaged or from a newer Forage", slices.Sorted(maps.Keys(left))[0])
	}
	return nil
}
