package rundir

import (
	"encoding/json"
	"path/filepath"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// The files that only some runs have.
const (
	BestFile   = folder.BestFile   // the policy with the best evaluation
	ModelFile  = folder.ModelFile  // a fitted model of the dynamics
	PathsFile  = folder.PathsFile  // predicted paths beside true ones
	VisitsFile = folder.VisitsFile // where training has been
)

// PolicyPath returns where the run in dir has its final policy.
func PolicyPath(dir string) string { return filepath.Join(dir, folder.PolicyFile) }

// PoliciesAfter returns the paths of the policies that the run in dir has retained from after a step, oldest first.
func PoliciesAfter(dir string, step int64) (paths []string, err error) {
	files, err := folder.StepFiles(filepath.Join(dir, folder.PolicyDir))
	for _, file := range files {
		if file.Step > step {
			paths = append(paths, file.Path)
		}
	}
	return paths, err
}

// Checkpoint is what was saved at a step.
type Checkpoint struct {
	Step    int64
	Path    string
	Tensors []tensorfile.Tensor // In the order in which they were saved.
	State   json.RawMessage     // Whatever is not a tensor.
}

// ReadCheckpoint returns the checkpoint in a file, or the newest of the run in a folder. It verifies the checksum.
func ReadCheckpoint(path string) (*Checkpoint, error) {
	c, err := folder.ReadCheckpoint(path)
	if err != nil {
		return nil, err
	}
	return &Checkpoint{c.Step, c.Path, c.Tensors, c.State}, nil
}

// Files returns the paths of the files that the run in dir has written there. Any other folder has none.
func Files(dir string) []string {
	info, err := Read(dir)
	if err != nil {
		return nil
	}
	return folder.Own(dir, info.Settings, info.Written)
}
