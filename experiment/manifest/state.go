package manifest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
)

// Pending is the status of a run that has not begun.
const Pending rundir.Status = "pending"

// State is where a run stands now.
type State struct {
	// Status is [Pending] or one of rundir's. A run that ended short of its planned steps is
	// stopped, and one that could not start, crashed or cannot be read has failed.
	Status rundir.Status
	Error  string       // Why it failed.
	Info   *rundir.Info // Nil if the run has no readable record.
}

// FailurePath names the file in which a sweep notes why the run's last start failed. A process that
// crashes or refuses to start cannot record that itself.
func (m *Manifest) FailurePath(run Run) string {
	return filepath.Join(m.Dir, "logs", run.Folder+".failed")
}

// State reads where the run stands.
func (m *Manifest) State(run Run) State {
	info, err := rundir.Read(m.Path(run))
	state := State{Status: Pending}
	if err == nil {
		state = State{Status: info.Status, Error: info.Error, Info: info}
		if info.Status == rundir.Done && !info.Reached(run.Steps) {
			state.Status = rundir.Stopped
		}
	} else if !errors.Is(err, rundir.ErrNotRun) {
		return State{Status: rundir.Failed, Error: err.Error()}
	}
	if state.Status == Pending || state.Status == rundir.Stopped {
		if cause, err := os.ReadFile(m.FailurePath(run)); err == nil {
			state.Status, state.Error = rundir.Failed, strings.TrimSpace(string(cause))
		}
	}
	return state
}
