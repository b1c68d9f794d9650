package sweep

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// A batch is the file that tells each job of one array which runs are its own. It is written before
// sbatch is called and is found again by its script's name, so no moment's kill loses track of a job.
type batch struct {
	Version int     `json:"version"`
	Width   int     `json:"width"`
	Jobs    [][]job `json:"jobs"`
}

const batchVersion = 1

func batchPath(script string) string { return strings.TrimSuffix(script, ".sh") + ".json" }

func readBatch(path string) (*batch, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var b batch
	if err := json.Unmarshal(text, &b); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; cancel its jobs with scancel, and run the sweep again", path, err)
	}
	if b.Version != batchVersion {
		return nil, fmt.Errorf("%s has format version %d, and this Forage reads %d; use the Forage that submitted it", path, b.Version, batchVersion)
	}
	return &b, nil
}
