package sweep

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/internal/keypath"
)

// An input is a file or folder that a run's settings name beside its data, as it was when the sweep was checked.
type input struct {
	Key     string `json:"key"`
	Path    string `json:"path"`
	Pattern string `json:"pattern"` // Which files of a folder count.
	Hash    string `json:"hash"`
}

// hash returns "" for what cannot be read. A run that continues may not need it, and train tells any other.
func (in input) hash() string {
	names, err := keypath.Files(in.Path, in.Pattern)
	if err != nil {
		return ""
	}
	sum := sha256.New()
	for _, name := range names {
		file, err := os.Open(name)
		if err != nil {
			return ""
		}
		_, err = io.Copy(sum, file)
		if _ = file.Close(); err != nil {
			return ""
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// pinInputs notes in the job of each run that is not done what it is to learn from, so that no run of a sweep
// learns from other files than the rest.
func pinInputs(runs []*planned, known map[input]string) {
	for _, run := range runs {
		if run.done {
			continue
		}
		run.DataHashes, run.Inputs = nil, nil
		for _, file := range run.files {
			run.DataHashes = append(run.DataHashes, file.Hash)
		}
		for _, setting := range run.inputs {
			in := input{Key: setting.Key, Path: setting.Text(), Pattern: run.pathKeys[setting.Key]}
			if _, has := known[in]; !has {
				known[in] = in.hash()
			}
			in.Hash = known[in]
			run.Inputs = append(run.Inputs, in)
		}
	}
}

// checkInputs fails if one has changed. The data itself is left to train, which compares what it has read.
func (j job) checkInputs() error {
	for _, in := range j.Inputs {
		if now := in.hash(); now != "" && now != in.Hash {
			return fmt.Errorf("%s: %w", in.Key, changed(in.Path))
		}
	}
	return nil
}

// DataHashesFlag is the hidden flag by which a sweep tells train what data it must find.
const DataHashesFlag = "data-hashes"

// CheckData compares what a run has read with the hashes of that flag, if it was given any.
func CheckData(files []rundir.DataFile, hashes []string) error {
	if hashes == nil || slices.EqualFunc(files, hashes, func(f rundir.DataFile, hash string) bool { return f.Hash == hash }) {
		return nil
	}
	if i := slices.IndexFunc(files, func(f rundir.DataFile) bool { return !slices.Contains(hashes, f.Hash) }); i >= 0 {
		return changed(files[i].Path)
	}
	return changed("the data")
}

func changed(name string) error {
	return fmt.Errorf("%s has changed since the sweep began; restore it, or run the sweep afresh with another --out", name)
}
