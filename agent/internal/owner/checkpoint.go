package owner

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/internal/atomicfile"
)

const checkpointsKept = 2

// SaveCheckpoint makes the logs durable, and then saves. The checkpoint before it is kept, and a failure
// loses none. Log a step's rows before its checkpoint: a run continues from the step after it.
func (d *Dir) SaveCheckpoint(c folder.Contents) error {
	if err := d.writable(); err != nil {
		return err
	}
	if err := d.saveCheckpoint(c); err != nil {
		return fmt.Errorf("saving the checkpoint of step %d: %w", c.Step, err)
	}
	d.info.Step, d.info.CheckpointStep = c.Step, c.Step
	return d.writeInfo()
}

func (d *Dir) saveCheckpoint(c folder.Contents) error {
	if err := d.log.advance(c.Step); err != nil {
		return err
	}
	if err := d.log.sync(); err != nil {
		return err
	}
	return saveStep(filepath.Join(d.path, folder.CheckpointDir), c.Step, checkpointsKept, func(path string) error {
		return atomicfile.Write(path, func(w io.Writer) error {
			return cmp.Or(folder.WriteCheckpoint(w, c, d.log.rows), d.claim.Check())
		})
	})
}

// newestCheckpoint returns nil only for a run that never had a checkpoint.
func (d *Dir) newestCheckpoint() (*folder.Checkpoint, error) {
	dir := filepath.Join(d.path, folder.CheckpointDir)
	files, err := folder.StepFiles(dir)
	if err != nil {
		return nil, err
	}
	var problem error
	if recorded := d.previous.CheckpointStep; recorded > 0 && (len(files) == 0 || files[len(files)-1].Step < recorded) {
		problem = fmt.Errorf("%s: the checkpoint of step %d is missing", dir, recorded)
	}
	for _, file := range slices.Backward(files) {
		checkpoint, err := folder.ReadStep(file)
		if !errors.Is(err, folder.ErrDamaged) {
			if err == nil && problem != nil {
				d.warn(fmt.Sprintf("%v; continuing from the one before, at step %d", problem, file.Step))
			}
			return checkpoint, err
		}
		if problem == nil {
			problem = err
		}
	}
	if problem != nil {
		return nil, fmt.Errorf("%w, and no whole checkpoint is left; restore one from a copy, or train afresh with --force", problem)
	}
	return nil, nil
}
