package data

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/forage-rl/forage/internal/pyjson"
	"github.com/forage-rl/forage/internal/textfile"
	"github.com/forage-rl/forage/space"
)

const (
	minariFile       = "main_data.hdf5"
	minariMetadata   = "metadata.json"
	maxMetadataBytes = 1 << 28
)

// minariDescription is what we use of a Minari dataset's metadata. Its strings hold more JSON.
type minariDescription struct {
	Episodes         *int   `json:"total_episodes"`
	EnvSpec          string `json:"env_spec"`
	ActionSpace      string `json:"action_space"`
	ObservationSpace string `json:"observation_space"`
}

// minari plans a file with a group episode_i for each episode.
func (p *plan) minari(episodes []string, o *Options) error {
	p.Layout = "minari"
	description, err := p.describeMinari()
	if err != nil {
		return fmt.Errorf("%s: %w; repair or remove it", minariMetadata, withoutPath(err))
	}
	if n := description.Episodes; n != nil && *n != len(episodes) {
		p.note(minariMetadata, "counts %d episodes, but the file has %d, which are all read; check that the recording and the copy finished", *n, len(episodes))
	}
	var spec struct{ ID string }
	if pyjson.Unmarshal(description.EnvSpec, &spec) == nil {
		p.task = spec.ID
	}
	for _, name := range episodes {
		f := newFinder(p.store, name)
		g := f.segment(o, f.usual(observationsRole))
		if len(g.actions) > 0 && len(g.observations) > 0 {
			g.lengths = []int{g.rows()}
			// Hand-made files borrow these groups, but may have an observation for each action only.
			g.extraRow = g.next == nil && (g.observations[0].rows() != g.rows() || description.ActionSpace != "")
		}
		if len(p.segments) > 0 && p.segments[0].extraRow != g.extraRow && f.err == nil {
			return refusal("observations", "only one of %s and %s has more observations than actions; write the file again", episodes[0], name)
		}
		p.names = f.names
		if err := p.add(f, g); err != nil {
			return err
		}
	}
	p.declareSpaces(description, o)
	return nil
}

// describeMinari reads the file beside the data, or the attributes that held the same before 0.5.
func (p *plan) describeMinari() (d minariDescription, err error) {
	if filepath.Base(p.file) == minariFile {
		text, err := textfile.Read(filepath.Join(filepath.Dir(p.file), minariMetadata), maxMetadataBytes)
		if err == nil {
			err = pyjson.Unmarshal(text, &d)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return d, err
		}
	}
	d.EnvSpec, _ = p.store.Text("", "env_spec")                   // the task's name is only shown
	d.ObservationSpace, _ = p.store.Text("", "observation_space") // it would fail as the next does
	d.ActionSpace, err = p.store.Text("", "action_space")
	return d, err
}

// declareSpaces takes what it can from the Gymnasium spaces. Of any other, the values decide.
func (p *plan) declareSpaces(description minariDescription, o *Options) {
	observations, actions := parseSpace(description.ObservationSpace), parseSpace(description.ActionSpace)
	p.declared = space.Layout{Observation: observations.fields(false), Action: actions.fields(true)}
	if len(o.Actions) > 0 && actions.Subspaces == nil {
		p.declared.Action = nil // another column was chosen
		return
	}
	parts := column(p.segments[0].actions).parts()
	p.actionLow, p.actionHigh = actions.bounds(parts.Filled(0, 0))
	switch {
	case p.declared.Choices() > 0:
		choice := p.declared.Action[0].Choices[0]
		if p.actionType = discrete; choice.Start >= 0 {
			p.choices = choice.Start + choice.N
		}
		if choice.FromZero() {
			p.declared.Action = nil
		}
	case actions.Type != "":
		p.actionType = continuous
	}
}
