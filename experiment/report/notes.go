package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/internal/alike"
)

// fewRuns is the number of runs on a task below which a note warns of narrow intervals.
const fewRuns = 5

// notes collects what a reader must know before trusting the figures.
type notes []string

// about adds a note that lists names at its %s, unless there are none.
func (n *notes) about(names []string, format string) {
	const most = 4
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	if len(names) > 0 {
		*n = append(*n, fmt.Sprintf(format, strings.Join(names, ", ")))
	}
}

func taskNames(tasks []*task, keep func(*task) bool) (names []string) {
	for _, t := range tasks {
		if keep == nil || keep(t) {
			names = append(names, t.name)
		}
	}
	return names
}

// mixesScales reports whether the summary pools figures that have no common scale. Raw returns have
// one if the tasks are datasets of one environment.
func (r *report) mixesScales() bool {
	scored := r.tasksWith(r.measure)
	if r.measure == normalized || len(scored) < 2 {
		return false
	}
	var begun []*rundir.Info
	for _, t := range scored {
		for _, run := range t.runs {
			if run.Info != nil {
				begun = append(begun, run.Info)
			}
		}
	}
	environments := map[string]bool{}
	for i, settings := range alike.Settings(begun) {
		environments[alike.Environment(begun[i].Env, settings)] = true
	}
	return r.measure != rawReturn || len(environments) > 1
}

// scaleNotes says what the summary over tasks does and does not measure.
func (r *report) scaleNotes() (n notes) {
	scored := r.tasksWith(r.measure)
	switch {
	case r.Measure == "" && r.Done > 0 && len(r.searches) == 0:
		return notes{"No finished run has a score. Train with an environment, or with held-out data."}
	case r.Measure == "":
		return nil
	case r.measure == actionError:
		n = append(n, "No finished run was evaluated in an environment. Action error says how closely a policy copies held-out data, not how well it acts, so nothing is ranked.")
		if r.mixesScales() {
			n = append(n, "Mean and IQM pool the errors of different tasks, which have no common scale.")
		}
	case r.mixesScales():
		n.about(taskNames(r.unscaled(), nil), "Mean and IQM pool raw returns of different tasks, which have no common scale. "+
			"Compare row by row or by probability of improvement, or set score: {min, max} in a sweep file for: %s.")
	}
	n.about(taskNames(r.tasks, func(t *task) bool { return !t.has(r.measure) }),
		"Mean and IQM leave out tasks that have no "+strings.ToLower(r.measure.title)+": %s.")

	var partial []string
	fewest := r.Runs
	for i, g := range r.Groups {
		if g.Runs > 0 && g.Tasks < len(scored) {
			partial = append(partial, g.Name)
		}
		for _, t := range scored {
			if runs := len(scoresOf(t.byGroup[i], r.measure)); runs > 0 {
				fewest = min(fewest, runs)
			}
		}
	}
	n.about(partial, "Groups marked * lack some tasks, so their mean and IQM cannot be compared with others: %s.")
	switch {
	case r.single():
	case fewest == 1:
		n = append(n, "Some results rest on one run, whose variation between seeds no interval can show. They give no probability of improvement.")
	case fewest < fewRuns:
		n = append(n, fmt.Sprintf("With as few as %d runs on a task, expect the intervals to be too narrow.", fewest))
	}
	return n
}

// runNotes says which runs are missing from the figures.
func (r *report) runNotes() (n notes) {
	runs, statuses := r.compared(), map[rundir.Status]int{}
	for _, run := range runs {
		statuses[run.Status]++
	}
	done, failed := statuses[rundir.Done], statuses[rundir.Failed]
	if failed > 0 && done > 0 {
		n = append(n, fmt.Sprintf("Scores leave out %s, which may flatter the groups concerned.", count(failed, "failed run")))
	}
	if unfinished := len(runs) - done - failed; unfinished > 0 && done > 0 {
		n = append(n, fmt.Sprintf("Scores leave out %s.", count(unfinished, "unfinished run")))
	}
	var unscored, damaged []string
	for _, t := range r.tasksWith(r.measure) {
		for _, run := range t.runs {
			if _, ok := run.figures[r.Measure]; !ok && run.Status == rundir.Done {
				unscored = append(unscored, run.Folder)
			}
		}
	}
	n.about(unscored, "Scores leave out runs that finished with no finite "+r.Measure+": %s.")
	for _, run := range r.runs {
		if run.logErr != nil {
			damaged = append(damaged, run.logErr.Error())
		}
	}
	n.about(damaged, "Curves and late means leave out logs that cannot be read: %s.")
	return n
}

// taskNotes names the tasks whose runs are not the fair repeats that the statistics assume.
func (r *report) taskNotes() (n notes) {
	n.about(taskNames(r.tasks, func(t *task) bool { return distinct(t.runs, dataHashes) > 1 }),
		"Runs of one task were trained on data with different hashes: %s.")
	n.about(taskNames(r.tasks, func(t *task) bool { return distinct(t.runs, dataReturn) > 1 }),
		"Runs of one task differ in their data's return, and the first run's is shown: %s.")
	inSomeGroup := func(odd func(done []*run) bool) func(*task) bool {
		return func(t *task) bool {
			return slices.ContainsFunc(t.byGroup, func(runs []*run) bool {
				return odd(slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return r.Status != rundir.Done }))
			})
		}
	}
	n.about(taskNames(r.tasks, inSomeGroup(func(done []*run) bool {
		return distinct(done, func(i *rundir.Info) string { return fmt.Sprint(i.Step) }) > 1
	})), "Runs of one group ended at different steps on: %s.")
	n.about(taskNames(r.tasks, inSomeGroup(func(done []*run) bool {
		return distinct(done, func(i *rundir.Info) string { return fmt.Sprint(i.ScheduleSteps()) }) > 1
	})), "Runs of one group differ in schedule_steps, as extended runs do, on: %s.")
	n.about(taskNames(r.tasks, inSomeGroup(func(done []*run) bool {
		return distinct(done, func(i *rundir.Info) string { return fmt.Sprint(i.Seed) }) < len(done)
	})), "Runs of one group share a seed, so they are not independent, on: %s.")
	return n
}

// distinct counts the different values of a property among the runs that have begun.
func distinct(runs []*run, property func(*rundir.Info) string) int {
	seen := map[string]bool{}
	for _, run := range runs {
		if run.Info != nil {
			seen[property(run.Info)] = true
		}
	}
	return len(seen)
}

func dataHashes(info *rundir.Info) string {
	var hashes []string
	for _, file := range info.Data {
		hashes = append(hashes, file.Hash)
	}
	return strings.Join(hashes, " ")
}

func dataReturn(info *rundir.Info) string {
	if info.DataReturn == nil {
		return ""
	}
	return figure(*info.DataReturn)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// progress says how many runs are done.
func (r *report) progress() string {
	text := fmt.Sprintf("%d of %s done", r.Done, count(r.Runs, "run"))
	if r.Failed > 0 {
		text += fmt.Sprintf(", %d failed", r.Failed)
	}
	if r.Unfinished > 0 {
		text += fmt.Sprintf(", %d unfinished", r.Unfinished)
	}
	return text
}
