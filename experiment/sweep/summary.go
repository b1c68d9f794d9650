package sweep

import (
	"fmt"
	"path/filepath"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/experiment/manifest"
)

// The states that a run has in a [Summary], beside those of [manifest.State].
const (
	Skipped rundir.Status = "skipped" // It was done already.
	Queued  rundir.Status = "queued"  // A Slurm job is yet to reach it.
)

// Summary says where a sweep stands. Done, Failed, Skipped and Unfinished add up to Runs.
type Summary struct {
	Out        string    `json:"out"`
	Runs       int       `json:"runs"`
	Done       int       `json:"done"`
	Failed     int       `json:"failed"`
	Skipped    int       `json:"skipped"`
	Unfinished int       `json:"unfinished"`
	Submitted  int       `json:"submitted"`  // Runs that this call gave to Slurm.
	Held       int       `json:"held"`       // Runs that Slurm has no room for yet, which [Wait] submits.
	SlurmJobs  []string  `json:"slurm_jobs"` // The ids of the sweep's unfinished jobs.
	List       []Outcome `json:"list"`
	// Searches may have rounds to come, whose runs are not counted yet.
	Searches []manifest.Search `json:"searches,omitempty"`
}

// Outcome is where one run stands.
type Outcome struct {
	manifest.Run
	Status rundir.Status `json:"status"`
	Step   int64         `json:"step"`
	Error  string        `json:"error,omitempty"`
}

// Summary says where the planned runs stand, without starting any.
func (p *Plan) Summary() *Summary { return p.summary(nil) }

func (p *Plan) summary(queue *queue) *Summary { return summarize(p.manifest, queue, p.runs) }

// summarize reads the runs' folders. Given the plan's runs, it also knows which were done before
// and which have to be evaluated again.
func summarize(m *manifest.Manifest, queue *queue, plan []*planned) *Summary {
	s := &Summary{Out: m.Dir, Runs: len(m.Runs), SlurmJobs: queue.ids(), Searches: m.Searches}
	if queue != nil {
		s.Held = queue.held
	}
	for i, run := range m.Runs {
		state := m.State(run)
		if plan != nil && plan[i].redo {
			state = manifest.State{Status: manifest.Pending}
		}
		outcome := Outcome{Run: run, Status: state.Status, Error: state.Error}
		if state.Info != nil {
			outcome.Step = state.Info.Step
		}
		if plan != nil && state.Status == rundir.Done && !plan[i].finished(m.Path(run), state.Info) {
			outcome.Status = rundir.Stopped
		}
		// Only a failure since the last start or submission has a note.
		switch cause, noted := m.Failure(run); {
		case plan != nil && plan[i].done:
			outcome.Status = Skipped
		case outcome.Status == rundir.Running || outcome.Status == rundir.Done:
		case noted:
			outcome.Status, outcome.Error = rundir.Failed, cause
		case queue.has(run):
			outcome.Status, outcome.Error = Queued, ""
		}
		switch outcome.Status {
		case rundir.Done:
			s.Done++
		case rundir.Failed:
			s.Failed++
		case Skipped:
			s.Skipped++
		default:
			s.Unfinished++
		}
		s.List = append(s.List, outcome)
	}
	return s
}

// Err returns an error if a run has failed, or a run or a search is unfinished.
func (s *Summary) Err() error {
	switch {
	case s.Failed > 0:
		return fmt.Errorf("%d of %d runs failed; their logs are in %s, and the same command tries them again", s.Failed, s.Runs, filepath.Join(s.Out, logDir))
	case s.Unfinished > 0:
		return fmt.Errorf("%d of %d runs are unfinished; the same command continues them", s.Unfinished, s.Runs)
	}
	for _, search := range s.Searches {
		if search.Winner == "" {
			return fmt.Errorf("the search for %s on %s has more to do; the command that started the sweep continues it", search.Name, search.Task)
		}
	}
	return nil
}

// steps counts those of a failed run as behind, since it will take no more time.
func (s *Summary) steps() (done, total int64, running int) {
	for _, run := range s.List {
		total += run.Steps
		switch run.Status {
		case rundir.Failed:
			run.Step = run.Steps
		case rundir.Running:
			running++
		}
		done += min(run.Step, run.Steps)
	}
	return done, total, running
}
