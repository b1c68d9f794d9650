package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
)

// buildsOf returns the different code that trained any of the runs.
func buildsOf(runs []*run) (builds []rundir.Build) {
	for _, run := range runs {
		if run.Info == nil {
			continue
		}
		for _, build := range run.Info.BuiltBy() {
			if !slices.ContainsFunc(builds, build.SameCode) {
				builds = append(builds, build)
			}
		}
	}
	return builds
}

func (r *report) codeNotes() (n notes) {
	builds := buildsOf(r.runs)
	if len(builds) < 2 {
		return nil
	}
	var names, pooled []string
	for _, build := range builds {
		names = append(names, build.String())
	}
	n.about(names, "The runs were trained by different code, which report-runs.csv gives for each: %s.")
	for i, g := range r.Groups {
		var runs []*run
		for _, t := range r.tasks {
			runs = append(runs, t.byGroup[i]...)
		}
		if len(buildsOf(runs)) > 1 {
			pooled = append(pooled, g.Name)
		}
	}
	n.about(pooled, "Some groups pool runs of different code: %s.")
	return n
}

// programCell names each program that trained the run by its hash, or else by its release.
func programCell(r *run) string {
	var names []string
	for _, build := range buildsOf([]*run{r}) {
		names = append(names, cmp.Or(build.Program, fmt.Sprint("release-", build.Release)))
	}
	return csvText(strings.Join(names, " "))
}
