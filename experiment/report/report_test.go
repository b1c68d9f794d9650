package report

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/forage-rl/forage/experiment/internal/plot"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
)

func scaled(name string, low, high float64) manifest.Task {
	return manifest.Task{Name: name, Score: &manifest.Range{Min: low, Max: high}}
}

func TestScoresAreNormalisedByTask(t *testing.T) {
	s := newSweep(t, scaled("small", 0, 10), scaled("large", -1000, 1000))
	s.returns("small", "bc", 1, 2)
	s.returns("small", "iql beta=3", 2, 10)
	s.returns("large", "bc", -400, 800)
	s.returns("large", "iql beta=3", 0, 200)
	r := s.report()

	// Scores: bc has (10, 20) and (30, 90), and iql has (20, 100) and (50, 60).
	assert.Equal(t, "normalized_score", r.Measure)
	assert.Equal(t, []Group{
		{Name: "bc", Algo: "bc", Planned: 4, Runs: 4, Tasks: 2, Mean: 37.5, IQM: 25, Low: 20, High: 55},
		{Name: "iql beta=3", Algo: "iql", Planned: 4, Runs: 4, Tasks: 2, Mean: 57.5, IQM: 55, Low: 35, High: 80},
	}, r.Groups)
	require.Len(t, r.Improvements, 1)
	p := r.Improvements[0]
	assert.Equal(t, []any{"iql beta=3", "bc", Number((3.5/4 + 2.0/4) / 2)}, []any{p.Group, p.Over, p.Probability})

	assert.Contains(t, r.text, `
Task                     bc     iql beta=3
------------------------------------------
small            15.0 ± 7.1    60.0 ± 56.6
large           60.0 ± 42.4     55.0 ± 7.1
------------------------------------------
Mean                   37.5           57.5
IQM                    25.0           55.0
95% interval   [20.0, 55.0]   [35.0, 80.0]
Runs                      4              4
`)
	assert.Equal(t, []string{"With as few as 2 runs on a task, expect the intervals to be too narrow."}, r.Notes)
	assert.Contains(t, r.file("report.md"), "| large | **200.0 ± 848.5** | 100.0 ± 141.4 |")
	assert.Contains(t, r.file("report.tex"), `small & 15.0 $\pm$ 7.1 & \textbf{60.0 $\pm$ 56.6} \\`)
	assert.Contains(t, r.file("report.csv"), "\n,bc,bc,normalized_score,4,4,37.5,,25,20,55,,late\n")
	assert.Contains(t, r.file("report.csv"), "\nsmall,bc,bc,return_mean,2,2,1.5,0.7071067811865476,,,,,late\n")
	assert.Equal(t, []string{"100", "10", "100", "10"}, r.csv("report-runs.csv")[4][12:])
	assert.Contains(t, r.file("report.html"), "forage sweep &#39;my sweep.yaml&#39;")
}

func TestHopperUsesItsOwnRangeUnlessOneIsGiven(t *testing.T) {
	s := newSweep(t)
	dataReturn := 1607.014
	info := ended(figures{"return_mean": 3234.3, "normalized_score": 100})
	info.Env, info.DataReturn = "Hopper-v5", &dataReturn
	info.Data = []rundir.DataFile{{Path: "hopper.hdf5", Hash: "0123abcd"}}
	s.add("hopper", "bc", info, evaluated(100, 3234.3))
	r := s.report()
	assert.Regexp(t, `Normalised score +100\.0 +50\.0\nReturn +3234 +1607\n`, r.text)
	assert.Contains(t, r.file("report.html"), ">data 1607<")
	assert.Contains(t, r.file("report.html"), "0123abcd")

	s.Tasks = []manifest.Task{scaled("hopper", 0, 10_000)}
	assert.Regexp(t, `Normalised score +32\.3 +16\.1\n`, s.report().text)
}

func TestPoolingRawReturnsIsStatedInEveryFormat(t *testing.T) {
	s := newSweep(t, scaled("scaled", 0, 10))
	add := func(task string, gravity, final float64) {
		info := ended(figures{"return_mean": final})
		info.Env, info.Settings = "Pendulum-v1", map[string]any{"env.g": gravity}
		s.add(task, "bc", info)
	}
	add("bare", 10, -200)
	add("scaled", 10, 2)
	assert.NotContains(t, s.report().notes(), "common scale", "one environment has one scale")

	add("heavy", 20, -12)
	r := s.report()
	assert.Equal(t, "return_mean", r.Measure)
	assert.Equal(t, Number(-70), r.Groups[0].Mean)
	assert.Contains(t, r.notes(), "in a sweep file for: bare, heavy.")
	for _, content := range []string{r.text, r.file("report.html"), r.file("report.md"), r.file("report.tex"), r.file("report.csv")} {
		assert.Contains(t, content, "no common scale")
	}
}

func TestSweepInProgress(t *testing.T) {
	s := newSweep(t, scaled("a", 0, 100), scaled("b", 0, 100))
	s.plan("a", "cql")
	r := s.report()
	assert.Contains(t, r.text, "0 of 1 run done, 1 unfinished.")
	encoded, err := json.Marshal(r.Summary)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"runs":0,"tasks":0,"mean":null,"iqm":null,"low":null,"high":null`)

	s.returns("a", "bc", 10)
	s.returns("b", "bc", 20)
	s.returns("a", "iql", 90)
	lucky := figures{"return_mean": 999}
	s.add("b", "iql", rundir.Info{Result: rundir.Result{Status: rundir.Stopped, Step: 50, Figures: lucky}}, evaluated(50, 999))
	s.add("a", "iql", rundir.Info{Result: rundir.Result{Status: rundir.Failed, Error: "the loss is NaN", Figures: lucky}})
	r = s.report()
	assert.Equal(t, []int{6, 3, 1, 2}, []int{r.Runs, r.Done, r.Failed, r.Unfinished})
	assert.Equal(t, Number(90), r.Groups[2].Mean)
	assert.Contains(t, r.text, "run5: the loss is NaN")
	assert.Contains(t, r.file("report.html"), "the loss is NaN")
	assert.Contains(t, r.notes(), "cannot be compared with others: iql.")
	assert.Contains(t, r.notes(), "leave out 1 failed run")
	markdown := r.file("report.md")
	assert.Contains(t, markdown, "| a | - (0/1) | 10.0 | **90.0 (1/2)** |")
	assert.Contains(t, markdown, "| IQM | - | 15.0 | 90.0 |", "a group that lacks a task does not win")
	assert.Contains(t, markdown, "| 95% interval | - | - | - |", "one run has no interval")
}

func TestRunsWithoutAnEnvironment(t *testing.T) {
	s := newSweep(t)
	s.add("logs", "bc", ended(nil), rundir.Row{Step: 100, Values: figures{"train/loss": 1}})
	s.add("logs", "iql", ended(nil))
	r := s.report()
	assert.Contains(t, r.notes(), "No finished run has a score")
	assert.Contains(t, r.file("report.html"), "train/loss")

	s = newSweep(t)
	for group, value := range map[string]float64{"bc": 0.0125, "iql": 0.5} {
		held := figures{"validation/action_error": value, "validation/q_mean": 7}
		s.add("logs", group, ended(held), rundir.Row{Step: 100, Values: held})
	}
	r = s.report()
	assert.Equal(t, "validation/action_error", r.Measure)
	assert.Contains(t, r.text, "0.0125")
	assert.Empty(t, r.Improvements)
	assert.NotContains(t, r.file("report.tex"), `\textbf`, "held-out figures rank nothing")
	assert.Equal(t, 2, strings.Count(r.file("report.html"), "<figure>"))

	s.returns("played", "bc", 5)
	r = s.report()
	assert.Equal(t, "return_mean", r.Measure)
	assert.Contains(t, r.notes(), "no return: logs.")
	assert.Contains(t, r.text, "0.0125", "every task is in some printed table")
}

func TestRunsThatAreNotFairRepeatsAreNoted(t *testing.T) {
	good := func() rundir.Info {
		info := ended(figures{"return_mean": 1})
		info.Data, info.DataReturn = []rundir.DataFile{{Path: "d", Hash: "aa"}}, new(3.0)
		return info
	}
	for note, change := range map[string]func(*rundir.Info){
		"different hashes: a.":         func(i *rundir.Info) { i.Data[0].Hash = "bb" },
		"differ in their data's":       func(i *rundir.Info) { *i.DataReturn = 4 },
		"different steps on: a.":       func(i *rundir.Info) { i.Step = 200 },
		"differ in schedule_steps":     func(i *rundir.Info) { i.Settings = map[string]any{"schedule_steps": 50} },
		"share a seed":                 func(i *rundir.Info) { i.Seed = 1 },
		"no finite return_mean: run2.": func(i *rundir.Info) { i.Figures["return_mean"] = math.NaN() },
	} {
		s := newSweep(t)
		s.add("a", "bc", good())
		s.add("a", "bc", good())
		assert.NotContains(t, s.report().notes(), note)
		odd := good()
		change(&odd)
		s.add("a", "bc", odd)
		assert.Contains(t, s.report().notes(), note)
	}
}

func TestDamagedRunsDoNotStopTheReport(t *testing.T) {
	s := newSweep(t)
	s.returns("a", "bc", 1, 3, 100)
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "run1", "metrics.csv"), []byte("step,eval/return_mean\n1,oops\n2,3\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "run2", "run.json"), nil, 0o600))
	r := s.report()
	assert.Equal(t, Number(2), r.Groups[0].Mean)
	assert.Contains(t, r.notes(), "metrics.csv:2")
	assert.Contains(t, r.text, "run.json is damaged")
}

func TestLargeGridKeepsItsBaseline(t *testing.T) {
	s := newSweep(t)
	for i := range 12 {
		s.returns("a", fmt.Sprint("iql learning_rate=", i), float64(10+i), float64(10+i))
	}
	s.returns("a", "bc", 0, 0)
	r := s.report()
	require.Len(t, r.Improvements, 7*6/2)
	assert.Equal(t, []string{"iql learning_rate=11", "bc"}, []string{r.Improvements[5].Group, r.Improvements[5].Over})
	for line := range strings.Lines(r.text) {
		if strings.HasPrefix(line, "Task") {
			assert.LessOrEqual(t, len(line), terminalColumns)
		}
	}
	assert.Equal(t, 12, strings.Count(r.text, "iql learning_rate="))
	assert.Equal(t, 12, strings.Count(r.file("report.tex"), `iql learning\_rate=`))
}

func TestNamesStayText(t *testing.T) {
	const task, group = `=1+1 <script>alert("x")</script>`, "@a|b $(touch x) 'q' \\input{y} 5%_#&^~\n\x1b[2J"
	s := newSweep(t)
	s.Command = []string{"printf", "%s,", task, group, "", "*", "a=b", "~"}
	s.returns(task, group, 1, 2)
	s.returns("[x]", "*", -3)
	s.add(task, group, rundir.Info{Result: rundir.Result{Status: rundir.Failed, Error: task}})
	r := s.report()

	page := r.file("report.html")
	assert.Equal(t, 1, strings.Count(page, "<script"))
	assert.NotContains(t, page, "ZgotmplZ")
	assert.NotRegexp(t, `https?:|src=`, page, "the page needs nothing else")
	assert.NotContains(t, r.text, "\x1b")
	assert.Equal(t, []string{"'" + task, "'" + group}, r.csv("report.csv")[1][:2])
	assert.Equal(t, "'"+task, r.csv("report-runs.csv")[4][10])
	assert.Contains(t, r.csv("report-runs.csv")[3], "-3", "numbers stay numbers")
	assert.Contains(t, r.file("report.md"), `| =1+1 \<script\>alert("x")\</script\> |`)
	assert.Contains(t, r.file("report.md"), `@a\|b \$(touch x)`)
	assert.Contains(t, r.file("report.tex"), `\textbackslash{}input\{y\} 5\%\_\#\&`)
	assert.Contains(t, r.file("report.tex"), "\n{[}x] &")

	shell := exec.CommandContext(t.Context(), "sh", "-c", commandLine(s.Command))
	shell.Dir = t.TempDir()
	echoed, err := shell.Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Join(s.Command[2:], ",")+",", string(echoed))
}

func TestOtherFilesAreKept(t *testing.T) {
	for _, f := range files {
		s := newSweep(t)
		s.returns("a", "bc", 1)
		require.NoError(t, s.Write())
		path := filepath.Join(s.Dir, f.name)
		require.NoError(t, os.WriteFile(path, []byte("my thesis"), 0o600))
		_, err := Make(s.Dir, Options{})
		require.ErrorContains(t, err, path+" was not written by forage report")
		written, _ := filepath.Glob(filepath.Join(s.Dir, "report*"))
		assert.Equal(t, []string{path}, written)

		_, err = Make(s.Dir, Options{Force: true})
		require.NoError(t, err)
		kept, _ := os.ReadFile(path)
		assert.Equal(t, "my thesis", string(kept))
		first, _ := os.ReadFile(filepath.Join(s.Dir, sidePrefix+f.name))
		require.NoError(t, os.Remove(path))
		makeReport(t, s.Dir)
		assert.Equal(t, string(first), makeReport(t, s.Dir).file(f.name), "a report replaces its own files, with the same bytes")
	}
}

func TestBandSpansTheRunsThatReachedEachStep(t *testing.T) {
	logged := func(steps []int64, values ...float64) *run {
		return &run{curves: map[string]series{"x": {steps, values}}}
	}
	runs := []*run{logged([]int64{10, 30, 40}, 0, 4, 9), logged([]int64{10, 20, 30}, 2, 6, 4), {}}
	assert.Equal(t, []point{{10, 1, 0, 2}, {20, 4, 2, 6}, {30, 4, 4, 4}, {40, 9, 9, 9}}, band(runs, "x"))

	long := series{}
	for step := range int64(1001) {
		long = series{append(long.steps, step), append(long.values, float64(step))}
	}
	points := band([]*run{logged(long.steps, long.values...)}, "x")
	require.Len(t, points, maxPoints)
	assert.Equal(t, []float64{0, 1000}, []float64{points[0].mean, points[maxPoints-1].mean})
}

func TestCurvesAreDrawnAgainstTheirAxes(t *testing.T) {
	s := newSweep(t, scaled("a", 0, 400))
	info := ended(figures{"return_mean": 200})
	info.DataReturn = new(100.0)
	s.add("a", "bc", info, evaluated(20, 0), evaluated(60, math.Inf(1)), evaluated(100, 200))
	page := s.report().file("report.html")
	position := func(pattern string) string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(page)
		require.NotNil(t, match, pattern)
		return match[1]
	}
	x := func(label string) string { return position(`x="([\d.]+)" y="232"[^>]*>` + label + "<") }
	y := func(label string) string { return position(`x="41" y="([\d.]+)"[^>]*>` + label + "<") }
	assert.Contains(t, page, fmt.Sprintf(`points="%s,%s %s,%s"`, x("20"), y("0"), x("100"), y("200")))
	assert.Equal(t, y("100"), position(`class="mark" d="M46 ([\d.]+)`))
	assert.Equal(t, y("200"), position(`x="373" y="([\d.]+)"[^>]*>50<`))
}

func TestAxesHoldAnyFiniteValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64(), 1, 3).Draw(t, "values")
		a := plot.Fit(values, rapid.Bool().Draw(t, "log"), 0, 100)
		for _, value := range values {
			at, err := strconv.ParseFloat(a.At(value), 64)
			require.NoError(t, err)
			assert.True(t, at >= 0 && at <= 100, at)
		}
		labels := map[string]bool{}
		for _, tick := range a.Ticks() {
			labels[tick.Label] = true
		}
		assert.GreaterOrEqual(t, len(labels), 2)
		assert.Len(t, a.Ticks(), len(labels), "labels differ")
	})
}

func TestFormat(t *testing.T) {
	for value, want := range map[float64]string{3234.3: "3234", -151.26: "-151.3", 6.8: "6.80", 0.01254: "0.0125", 3e-7: "3e-07", 2e12: "2.00e+12", 0: "0.00"} {
		assert.Equal(t, want, figure(value))
	}
	assert.Equal(t, "0.0", normalized.format(-0.01, -0.01))
}
