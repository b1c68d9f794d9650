package sweep

import (
	"cmp"
	"fmt"

	"github.com/forage-rl/forage/agent/rundir"
)

// A run keeps the schedule_steps that it began with. If the file's steps have changed since, runs that begin
// now take the same, or seeds and algorithms would be compared under different schedules.

// peers are the runs of a task with the same steps, and of one group unless that is empty.
type peers struct {
	task, group string
	steps       int64
}

// schedules holds the schedule_steps of the first peer that has begun.
type schedules map[peers]int64

// peers returns them, the nearest first. There are none if the file or a search decides the run's schedules.
func (r *planned) peers() []peers {
	if r.config.ScheduleSteps != 0 || r.Role != "" {
		return nil
	}
	return []peers{{r.Task, r.Group, r.Steps}, {r.Task, "", r.Steps}}
}

func (s schedules) note(run *planned, info *rundir.Info) {
	for _, peers := range run.peers() {
		if s[peers] == 0 {
			s[peers] = info.ScheduleSteps()
		}
	}
}

func (s schedules) passOn(fresh []*planned, warn func(string)) {
	warned := false
	for _, run := range fresh {
		var span int64
		for _, peers := range run.peers() {
			span = cmp.Or(span, s[peers])
		}
		if span == 0 || span == run.Steps {
			continue
		}
		run.given["schedule_steps"] = span
		run.Config = string(run.given.YAML())
		if !warned {
			warn(fmt.Sprintf("new runs, such as %s, take schedule_steps=%d from those that began with so many steps; "+
				"for schedules over all %d, sweep into another --out", run.Folder, span, run.Steps))
		}
		warned = true
	}
}
