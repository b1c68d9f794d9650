package dynamics

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/tensorfile"
)

const (
	fileFormat  = "forage-model"
	fileVersion = 1
)

func digest(values ...any) string {
	hash := sha256.New()
	for _, v := range values {
		_ = json.NewEncoder(hash).Encode(v) // Settings and units are finite.
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}

func checksum(tensors []tensorfile.Tensor, errors string) string {
	hash := sha256.New()
	for _, t := range tensors {
		hash.Write(t.Data)
	}
	return digest(hash.Sum(nil), errors)
}

// units identifies the scales of the model's inputs and outputs.
func (m *Ensemble) units() string { return unitsDigest(m.run.Transform) }

func unitsDigest(t replay.Transform) string {
	t.Fitted = nil
	return digest(t)
}

// TakesModelIn reports whether From names a model that was fitted in these units.
func (r Reuse) TakesModelIn(units replay.Transform) bool {
	if r.From == "" {
		return false
	}
	file, err := tensorfile.Open(modelPath(r.From))
	return err == nil && file.Metadata["units"] == unitsDigest(units)
}

// modelPath takes a file, or the folder of its run.
func modelPath(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, rundir.ModelFile)
	}
	return path
}

// identity covers all that decides an offline fit.
func (m *Ensemble) identity() string {
	var hashes []string
	for _, source := range m.run.Data.Sources {
		hashes = append(hashes, source.Hash)
	}
	rows, _ := m.run.Data.Usable()
	settings := m.cfg
	settings.Seed = &m.seed
	return digest(fileVersion, hashes, rows, m.units(), settings, m.subject.Ends)
}

// save writes the fitted ensemble as safetensors.
func (m *Ensemble) save(path string) error {
	tensors := nn.Save(m.scope, m.fitted())
	errors, err := json.Marshal(m.errors)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		return tensorfile.WriteSafetensors(w, tensors, map[string]string{
			"format": fileFormat, "version": strconv.Itoa(fileVersion), "units": m.units(),
			"holdout_errors": string(errors), "checksum": checksum(tensors, string(errors)),
		})
	})
}

// load takes a fitted ensemble of the same shape and units from a file, or from the folder of its run.
func (m *Ensemble) load(path string) error {
	path = modelPath(path)
	file, err := tensorfile.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; a model-based run has its model once the fit has ended", err)
	} else if err != nil {
		return err
	}
	meta := file.Metadata
	var held []float64
	switch version, _ := strconv.Atoi(meta["version"]); {
	case meta["format"] != fileFormat:
		return fmt.Errorf("%s is not a model of Forage's", path)
	case version > fileVersion:
		return fmt.Errorf("%s has format version %d, and this Forage reads up to %d; use a newer Forage", path, version, fileVersion)
	case meta["checksum"] != checksum(file.Tensors, meta["holdout_errors"]) || json.Unmarshal([]byte(meta["holdout_errors"]), &held) != nil:
		return fmt.Errorf("%s is damaged: its checksum does not match; delete it, and fit the model again", path)
	case meta["units"] != m.units():
		return fmt.Errorf("%s was fitted in other units; use its run's data, normalize_observations, observation_epsilon, action bounds and reward settings", path)
	}
	m.scope.With(func(s *torch.Scope) { err = nn.Load(s, m.fitted(), file.Tensors) })
	if err != nil {
		return fmt.Errorf("%s does not fit: %w; use its run's model.members, model.elites, model.hidden and model.ending", path, err)
	}
	copy(m.errors, held)
	m.progress.Fits, m.progress.Rows = cmp.Or(m.progress.Fits, 1), 0
	return nil
}
