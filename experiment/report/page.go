package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/experiment/internal/plot"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
)

//go:embed page.html
var pageHTML string

// Okabe and Ito's colours, which stay apart under colour blindness, less the yellow that is lost on
// white. Lines differ in their dashes too.
var (
	colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"}
	dashes  = []string{"none", "7 3", "1 4", "9 4 1 4", "4 4", "13 4"}
)

// page is what page.html shows.
type page struct {
	Title, Progress  string
	Style            template.CSS
	Notes            []string
	Measure, When    string
	IQM, Improvement *intervalPlot
	Legend           []line
	Others           []line // The groups that start grey.
	Curves           []*chart
	MoreCurves       []*chart
	Training         []taskCharts // Losses, Q values and whatever else was logged beside evaluations.
	Searches         []searchCharts
	Tables           []table
	Problems, Runs   []runRow
	Data             []dataRow
	Command          string
	Single           bool   // The folder holds one run.
	Settings         string // Of that run.
	Machines         []string
}

type taskCharts struct {
	Task   string
	Charts []*chart
}

type runRow struct{ Folder, Status, Steps, Figure, Error, Command string }

type dataRow struct{ Task, Env, Path, Hash string }

func (r *report) page() ([]byte, error) {
	dir, err := filepath.Abs(r.manifest.Dir)
	if err != nil {
		return nil, err
	}
	p := page{
		Title: filepath.Base(dir), Progress: r.progress(), Notes: r.Notes, Measure: r.measure.title, When: r.when(r.measure),
		IQM: r.iqmPlot(), Improvement: r.improvementPlot(), Tables: r.tables(), Command: commandLine(r.manifest.Command),
		Single: r.single(),
	}
	r.addLegend(&p)
	for _, t := range r.tasks {
		r.addCharts(&p, t)
	}
	for _, s := range r.searches {
		p.Searches = append(p.Searches, s.charts())
	}
	r.addRuns(&p)
	layout, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = layout.Execute(&b, p)
	return b.Bytes(), err
}

// addLegend gives each group a colour and a dash, the leaders first so that theirs all differ.
func (r *report) addLegend(p *page) {
	for i, g := range r.Groups {
		if l := (line{Group: i, Name: g.Name, Leader: slices.Contains(r.leaders, i)}); l.Leader {
			p.Legend = append(p.Legend, l)
		} else {
			p.Others = append(p.Others, l)
		}
	}
	style := []byte(plot.Style)
	for n, l := range slices.Concat(p.Legend, p.Others) {
		style = fmt.Appendf(style, ".g%d { --colour: %s; --dash: %s; }\n", l.Group, colours[n%len(colours)], dashes[n%len(dashes)])
	}
	p.Style = template.CSS(style) // No user's text is in it.
}

// addCharts shows the task's most telling curve, and puts the others among the further ones or those of training.
func (r *report) addCharts(p *page, t *task) {
	var charts []*chart
	logged := map[string]series{}
	for _, run := range r.drawn(t.runs) {
		maps.Copy(logged, run.curves)
	}
	for _, m := range measures {
		if _, ok := logged[m.logged]; ok {
			charts = append(charts, r.chart(t, m.logged, t.name, m.title))
			delete(logged, m.logged)
		}
	}
	var training []*chart
	for _, name := range slices.Sorted(maps.Keys(logged)) {
		switch {
		case p.Single:
			charts = append(charts, r.chart(t, name, t.name, name))
		case !strings.HasPrefix(name, "eval/"):
			training = append(training, r.chart(t, name, t.name, name))
		}
	}
	if training != nil {
		p.Training = append(p.Training, taskCharts{t.name, training})
	}
	shown := min(1, len(charts))
	if len(r.tasks) == 1 {
		shown = len(charts)
	}
	p.Curves, p.MoreCurves = append(p.Curves, charts[:shown]...), append(p.MoreCurves, charts[shown:]...)
}

func (r *report) addRuns(p *page) {
	machines := map[string]bool{}
	for _, run := range r.runs {
		row := runRow{Folder: run.Folder, Status: string(run.Status), Steps: fmt.Sprint("0 / ", run.Steps), Figure: none}
		row.Error = keypath.ShortenAll(run.Error)
		if run.Folder == "." {
			row.Folder = p.Title
		}
		if value, ok := run.figures[r.Measure]; ok {
			row.Figure = r.measure.format(value, value)
		}
		if info := run.Info; info != nil {
			row.Steps = fmt.Sprint(info.Step, " / ", run.Steps)
			machines[machine(info)] = true
			if p.Command == "" {
				row.Command = commandLine(info.Command)
			}
			if p.Single {
				p.Settings = keypath.ShortenAll(string(config.Values(info.Settings).YAML()))
			}
			files := info.Data
			if len(files) == 0 {
				files = []rundir.DataFile{{Path: none, Hash: none}}
			}
			for _, file := range files {
				if data := (dataRow{run.Task, cmp.Or(info.Env, none), keypath.Shorten(file.Path), file.Hash}); !slices.Contains(p.Data, data) {
					p.Data = append(p.Data, data)
				}
			}
		}
		if p.Runs = append(p.Runs, row); notDone(run) {
			p.Problems = append(p.Problems, row)
		}
	}
	urgency := []string{string(rundir.Running), string(rundir.Stopped), string(rundir.Failed)} // Rising.
	slices.SortStableFunc(p.Problems, func(a, b runRow) int { return slices.Index(urgency, b.Status) - slices.Index(urgency, a.Status) })
	p.Machines = slices.Sorted(maps.Keys(machines))
	for _, build := range buildsOf(r.runs) {
		p.Machines = append(p.Machines, "Trained by "+build.String())
	}
}

func machine(info *rundir.Info) string {
	parts := []string{info.CPU, "device " + info.Device, count(info.Threads, "thread")}
	for _, name := range slices.Sorted(maps.Keys(info.Versions)) {
		parts = append(parts, name+" "+info.Versions[name])
	}
	return strings.Join(parts, ", ")
}
