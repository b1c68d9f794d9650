package data

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/space"
)

// declare gives the table the spaces that its sources declare, which must be the same ones.
func (d *Dataset) declare(plans []*source.Plan) error {
	var first *source.Plan
	for _, p := range plans {
		if p.Declared.Observation == nil && p.Declared.Action == nil {
			continue
		}
		own := space.Layout{
			Observation: declaredIn(d.ObservationParts, d.ObservationSize/d.NumAgents(), p.Declared.Observation),
			Action:      declaredIn(d.ActionParts, d.ActionSize/d.NumAgents(), p.Declared.Action),
		}
		if first != nil && !reflect.DeepEqual(own, d.declared) {
			return about(p.Path, source.Refusal("", "declares other discrete spaces than %s; merge only logs of one task", first.Path))
		}
		d.declared, first = own, cmp.Or(first, p)
	}
	return nil
}

// declaredIn returns a table's parts with the choices that a source declares for them, or nil if that changes nothing.
func declaredIn(parts space.Fields, size int, declared space.Fields) space.Fields {
	if declared == nil {
		return nil
	}
	parts = parts.Filled(size, 0)
	// What the keys chose may be no part of the declared space, and is then taken as it is.
	var all space.Fields
	for _, part := range parts {
		at := slices.IndexFunc(declared, func(f space.Field) bool { return f.Name == part.Name && f.Count() == part.Size })
		if at >= 0 && part.Encoding == space.Numbers {
			part = declared[at]
		}
		all = append(all, part)
	}
	if reflect.DeepEqual(all, parts) || all.Validate(all.Size()) != nil || all.Size() > source.MaxWidth {
		return nil
	}
	return all
}
