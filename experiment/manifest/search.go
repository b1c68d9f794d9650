package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/atomicfile"
)

// Role is the part that a run has in a search.
type Role string

// The roles. Only fresh runs stand for a search in a comparison, since its trials were chosen among.
const (
	Trial Role = "trial"
	Fresh Role = "fresh" // The winner's settings, on a seed that no trial had.
)

// What a search is judged by.
const (
	ByEvaluation = "evaluation"
	BySelect     = "select"
)

// How a search draws a key.
const (
	Uniform = "uniform"
	Log     = "log"
	Choice  = "choice"
)

// Search is one algorithm's search on one task, as far as it had come when the manifest was written.
type Search struct {
	Task string `json:"task"`
	// Name is the group of its fresh runs.
	Name  string `json:"name"`
	Judge string `json:"judge"`
	// Draws says how each key is drawn.
	Draws  map[string]string `json:"draws"`
	Trials []Drawn           `json:"trials"`
	// Round is the one that is planned, from 1.
	Round  int `json:"round"`
	Rounds int `json:"rounds"`
	// Winner is the group of the best trial, once all rounds are played.
	Winner string `json:"winner,omitempty"`
}

// Drawn is one trial: a group of runs, one for each seed.
type Drawn struct {
	Group    string         `json:"group"`
	Settings map[string]any `json:"settings"`
}

// Score is what a search's judge made of a run after some steps.
type Score struct {
	Judge   string  `json:"judge"` // As in [Run].
	Steps   int64   `json:"steps"`
	Weights string  `json:"weights_sha256"`
	Value   float64 `json:"value"`
	Warning string  `json:"warning,omitempty"`
}

// The scores lie in the run's folder, so that they go when it does.
const (
	scoresFile    = "search-scores.json"
	scoresFormat  = "forage-scores"
	scoresVersion = 1
)

type storedScores struct {
	Format  string  `json:"format"`
	Version int     `json:"version"`
	Scores  []Score `json:"scores"`
}

// scores returns none from a file that it cannot read. The run is then judged again.
func (m *Manifest) scores(run Run) []Score {
	var file storedScores
	text, err := os.ReadFile(filepath.Join(m.Path(run), scoresFile))
	if err != nil || json.Unmarshal(text, &file) != nil || file.Version != scoresVersion {
		return nil
	}
	return file.Scores
}

// Score returns what the run's judge gave it at its planned steps, or nil. The run may have trained on since.
func (m *Manifest) Score(run Run, info *rundir.Info) *Score {
	for _, score := range m.scores(run) {
		if score.Judge == run.Judge && score.Steps == run.Steps && (info.TargetSteps > run.Steps || score.Weights == info.WeightsSHA256) {
			return &score
		}
	}
	return nil
}

// NoteScore records a score, in place of any of the same judge and steps.
func (m *Manifest) NoteScore(run Run, score Score) error {
	others := slices.DeleteFunc(m.scores(run), func(s Score) bool { return s.Judge == score.Judge && s.Steps == score.Steps })
	text, err := json.MarshalIndent(storedScores{scoresFormat, scoresVersion, append(others, score)}, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(m.Path(run), scoresFile), append(text, '\n'))
}
