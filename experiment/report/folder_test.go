package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
)

// sweep makes a sweep's folder without training.
type sweep struct {
	t testing.TB
	manifest.Manifest
}

func newSweep(t testing.TB, tasks ...manifest.Task) *sweep {
	return &sweep{t, manifest.Manifest{Dir: t.TempDir(), Command: []string{"forage", "sweep", "my sweep.yaml"}, Tasks: tasks}}
}

type figures = map[string]float64

// plan adds a run of 100 steps that has not begun, with the next seed of its task and group.
func (s *sweep) plan(task, group string) manifest.Run {
	algo, _, _ := strings.Cut(group, " ")
	run := manifest.Run{Folder: fmt.Sprint("run", len(s.Runs)), Task: task, Algo: algo, Group: group, Steps: 100}
	for _, other := range s.Runs {
		if other.Task == task && other.Group == group {
			run.Seed++
		}
	}
	s.Runs = append(s.Runs, run)
	return run
}

// add writes a run that logged the rows, and ended as info says: by default, done at step 100.
func (s *sweep) add(task, group string, info rundir.Info, rows ...rundir.Row) (folder string) {
	run := s.plan(task, group)
	result := info.Result
	result.Status, result.Step = cmp.Or(result.Status, rundir.Done), cmp.Or(result.Step, 100)
	info.Algo, info.Seed, info.TargetSteps, info.Result = run.Algo, cmp.Or(info.Seed, run.Seed), run.Steps, result
	require.NoError(s.t, rundir.Write(s.Path(run), info))
	require.NoError(s.t, rundir.WriteMetrics(s.Path(run), &rundir.Metrics{Rows: rows}))
	return s.Path(run)
}

func ended(final figures) rundir.Info { return rundir.Info{Result: rundir.Result{Figures: final}} }

func evaluated(step int64, value float64) rundir.Row {
	return rundir.Row{Step: step, Values: figures{"eval/return_mean": value}}
}

// returns adds a run for each final return. Each did far better halfway.
func (s *sweep) returns(task, group string, finals ...float64) {
	for _, final := range finals {
		s.add(task, group, ended(figures{"return_mean": final}), evaluated(50, final+1000), evaluated(100, final))
	}
}

// made is a report as a user finds it.
type made struct {
	*Summary
	t    testing.TB
	text string
}

func (s *sweep) report() made {
	require.NoError(s.t, s.Write())
	return makeReport(s.t, s.Dir)
}

func makeReport(t testing.TB, dir string) made {
	var text strings.Builder
	summary, err := Make(dir, Options{Table: &text})
	require.NoError(t, err)
	return made{summary, t, text.String()}
}

func (m made) file(name string) string {
	content, err := os.ReadFile(filepath.Join(filepath.Dir(m.Files[0]), name))
	require.NoError(m.t, err)
	return string(content)
}

func (m made) csv(name string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(m.file(name))).ReadAll()
	require.NoError(m.t, err)
	return rows
}

func (m made) notes() string { return strings.Join(m.Notes, "\n") }
