package report

import (
	"slices"
	"strings"
)

// dataNotes tells, once each, what was repaired or noticed in the runs' data.
func (r *report) dataNotes() (n notes) {
	for _, run := range r.runs {
		if run.Info == nil {
			continue
		}
		for _, p := range run.Info.Problems {
			if note := dataNote(p.Repaired, p.File, p.Column, p.Message); !slices.Contains(n, note) {
				n = append(n, note)
			}
		}
	}
	return n
}

func dataNote(repaired bool, parts ...string) string {
	label := "Noticed in the data"
	if repaired {
		label = "Repaired in the data"
	}
	return label + ": " + strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ") + "."
}
