package manifest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/atomicfile"
)

// Pending is the status of a run that has not begun.
const Pending rundir.Status = "pending"

// State is where a run stands now.
type State struct {
	// Status is [Pending] or one of rundir's. A run that ended short of its planned steps, or that its judge
	// has yet to score, is stopped. One that could not start, crashed or cannot be read has failed.
	Status rundir.Status
	Error  string       // Why it failed.
	Info   *rundir.Info // Nil if the run has no readable record.
	Score  *Score       // Of a run of a search that is done.
}

// State reads where the run stands.
func (m *Manifest) State(run Run) State {
	info, err := rundir.Read(m.Path(run))
	state := State{Status: Pending}
	if err == nil {
		state = State{Status: info.Status, Error: info.Error, Info: info}
		if run.Judge != "" && info.Reached(run.Steps) {
			state.Score = m.Score(run, info)
		}
		if info.Status == rundir.Done && (!info.Reached(run.Steps) || run.Judge != "" && state.Score == nil) {
			state.Status = rundir.Stopped
		}
	} else if !errors.Is(err, rundir.ErrNotRun) {
		return State{Status: rundir.Failed, Error: err.Error()}
	}
	if state.Status == Pending || state.Status == rundir.Stopped {
		if cause, noted := m.Failure(run); noted {
			state.Status, state.Error = rundir.Failed, cause
		}
	}
	return state
}

// NoteFailure records why the run's last start failed, which a process that crashes or refuses to
// start cannot do itself. A nil cause removes the note.
func (m *Manifest) NoteFailure(run Run, cause error) error {
	if cause != nil {
		return atomicfile.WriteFile(m.failurePath(run), []byte(cause.Error()+"\n"))
	}
	if err := os.Remove(m.failurePath(run)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Failure returns what [Manifest.NoteFailure] recorded.
func (m *Manifest) Failure(run Run) (cause string, noted bool) {
	text, err := os.ReadFile(m.failurePath(run))
	return strings.TrimSpace(string(text)), err == nil
}

func (m *Manifest) failurePath(run Run) string {
	return filepath.Join(m.Dir, "logs", run.Folder+".failed")
}
