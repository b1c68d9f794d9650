package report

import (
	"maps"
	"math"
	"slices"

	"github.com/forage-rl/forage/experiment/internal/plot"

	"golang.org/x/sync/errgroup"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/envs/registry"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/cores"
)

// measure is a figure that gets a table.
type measure struct {
	key    string // In run.json.
	logged string // In metrics.csv, if it gets a curve.
	title  string
	ranked bool // Higher is a better policy.
}

var (
	normalized  = measure{"normalized_score", "", "Normalised score", true}
	rawReturn   = measure{"return_mean", "eval/return_mean", "Return", true}
	successRate = measure{"success_rate", "eval/success_rate", "Success rate", true}
	actionError = measure{"validation/action_error", "validation/action_error", "Held-out action error", false}

	measures = []measure{
		normalized, rawReturn, successRate, actionError,
		{"validation/td_error", "validation/td_error", "Held-out TD error", false},
		{"validation/q_mean", "validation/q_mean", "Held-out mean Q", false},
	}
)

// report is all that is known of a folder.
type report struct {
	Summary
	manifest *manifest.Manifest
	runs     []*run
	tasks    []*task // With the runs that are compared, which a search's trials are not.
	measure  measure // The one that Summary names.
	leaders  []int   // The groups that are compared in pairs and first shown in colour.

	searches   []*search
	selections []table
}

type run struct {
	manifest.Run
	manifest.State
	// These hold figures by key, and are empty unless the run is done.
	final, late map[string]float64
	figures     map[string]float64 // The one of those two that the report's rule names.
	evaluations int                // In the late mean.

	curves map[string]series
	logErr error
}

type task struct {
	name       string
	runs       []*run
	byGroup    [][]*run // In the order of Summary.Groups.
	scale      envs.ScoreRange
	dataReturn float64 // NaN if unknown.
	quoted     []manifest.Published
}

func newTask(name string, groups int) *task {
	return &task{name: name, byGroup: make([][]*run, groups), dataReturn: math.NaN()}
}

func load(m *manifest.Manifest, rule Rule) *report {
	r := &report{manifest: m, runs: make([]*run, len(m.Runs))}
	r.Rule, r.Published = rule, []Published{}
	var readers errgroup.Group
	readers.SetLimit(max(4, cores.Available())) // On a shared file system, most of the time is waiting.
	for i, planned := range m.Runs {
		readers.Go(func() error {
			r.runs[i] = loadRun(m, planned, rule)
			return nil
		})
	}
	_ = readers.Wait() // A run that cannot be read is reported as such.

	groups, tasks := map[string]int{}, map[string]*task{}
	r.Groups = []Group{}
	for _, run := range r.compared() {
		if _, ok := groups[run.Group]; !ok {
			groups[run.Group] = len(r.Groups)
			r.Groups = append(r.Groups, Group{Name: run.Group, Algo: run.Algo})
		}
		r.Groups[groups[run.Group]].Planned++
	}
	for _, run := range r.runs {
		r.Runs++
		switch run.Status {
		case rundir.Done:
			r.Done++
		case rundir.Failed:
			r.Failed++
		default:
			r.Unfinished++
		}
	}
	for _, run := range r.compared() {
		t := tasks[run.Task]
		if t == nil {
			t = newTask(run.Task, len(r.Groups))
			tasks[run.Task], r.tasks = t, append(r.tasks, t)
		}
		t.runs = append(t.runs, run)
		t.byGroup[groups[run.Group]] = append(t.byGroup[groups[run.Group]], run)
		if math.IsNaN(t.dataReturn) && run.Info != nil && run.Info.DataReturn != nil {
			t.dataReturn = *run.Info.DataReturn
		}
	}
	for _, t := range r.tasks {
		t.scale = t.environmentScale()
	}
	for _, planned := range m.Tasks {
		for _, run := range r.runs {
			if run.Task == planned.Name && planned.Score != nil {
				run.rescale(envs.ScoreRange(*planned.Score))
			}
		}
		t := tasks[planned.Name]
		if t == nil {
			continue
		}
		if planned.Score != nil {
			t.scale = envs.ScoreRange(*planned.Score)
		}
		t.quoted = planned.Published
		for _, p := range t.quoted {
			r.Published = append(r.Published, Published{t.name, p})
		}
	}
	return r
}

func (r *report) compared() []*run {
	return slices.DeleteFunc(slices.Clone(r.runs), func(run *run) bool { return run.Role == manifest.Trial })
}

// single reports whether the folder is one run, which has nothing to be compared with.
func (r *report) single() bool { return r.Runs == 1 && len(r.searches) == 0 }

func loadRun(m *manifest.Manifest, planned manifest.Run, rule Rule) *run {
	r := &run{Run: planned, State: m.State(planned)}
	if r.Info == nil {
		return r
	}
	r.curves, r.logErr = readCurves(m.Path(planned))
	if r.Status != rundir.Done {
		return r
	}
	r.final = maps.Clone(r.Info.Figures)
	r.averageLate()
	if r.figures = r.late; rule == Final {
		r.figures = r.final
	}
	return r
}

// rescale normalises the run's returns by a range that the user gave, in place of the environment's.
func (r *run) rescale(scale envs.ScoreRange) {
	for _, figures := range []map[string]float64{r.final, r.late} {
		raw, played := figures[rawReturn.key]
		if score, ok := scale.Normalize(raw); played && ok && plot.Finite(score) {
			figures[normalized.key] = score
		}
	}
}

// environmentScale returns the range by which the runs normalised themselves, or else an empty one.
// They do not record it, so the environment's default is trusted only if it gives a run's own score.
func (t *task) environmentScale() envs.ScoreRange {
	for _, run := range t.runs {
		want, ok := run.final[normalized.key]
		if !ok || !slices.Contains(registry.Names(), run.Info.Env) {
			continue
		}
		spec, err := registry.Spec(run.Info.Env, nil)
		if got, ok := spec.Reference.Normalize(run.final[rawReturn.key]); err == nil && ok && math.Abs(got-want) < 1e-6 {
			return spec.Reference
		}
		break
	}
	return envs.ScoreRange{}
}

// reference returns the data's own figure under a measure, or NaN.
func (t *task) reference(m measure) float64 {
	if score, ok := t.scale.Normalize(t.dataReturn); ok && m == normalized {
		return score
	} else if m == rawReturn {
		return t.dataReturn
	}
	return math.NaN()
}

// scoresOf returns the figures of those runs that finished and have the measure.
func scoresOf(runs []*run, m measure) []float64 {
	var values []float64
	for _, run := range runs {
		if value, ok := run.figures[m.key]; ok {
			values = append(values, value)
		}
	}
	return values
}

func (t *task) has(m measure) bool { return len(scoresOf(t.runs, m)) > 0 }

// tasksWith returns the tasks on which some run finished with the measure.
func (r *report) tasksWith(m measure) []*task {
	return slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool { return !t.has(m) })
}
