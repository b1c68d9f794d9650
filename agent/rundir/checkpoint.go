package rundir

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/forage-rl/forage/internal/atomicfile"
	"github.com/forage-rl/forage/torch/tensorfile"
)

const (
	checkpointFormat  = "forage-checkpoint"
	checkpointVersion = 1
	checkpointsKept   = 2

	// The last tensor is the checksum of every byte before it. So the file is written in one pass,
	// and is still ordinary safetensors.
	checksumName = "forage.crc32c"
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("damaged")
)

// Checkpoint is what was saved at a step.
type Checkpoint struct {
	Step    int64
	Path    string
	Tensors []tensorfile.Tensor // In the order in which they were saved.
	State   json.RawMessage

	rows int // How many log rows came before it.
}

// SaveCheckpoint makes the logs durable, and then saves the tensors, and state as JSON. The
// checkpoint before it is kept, and a failure loses none. Log a step's rows before its checkpoint:
// a run continues from the step after it.
func (d *Dir) SaveCheckpoint(step int64, tensors []tensorfile.Tensor, state any) error {
	return d.StreamCheckpoint(step, tensors, state, func(i int, w io.Writer) error {
		_, err := w.Write(tensors[i].Data)
		return err
	})
}

// StreamCheckpoint is [Dir.SaveCheckpoint] for tensors that are not in host memory all at once. It
// ignores their Data and calls fill for each in turn, which writes its bytes in any pieces.
func (d *Dir) StreamCheckpoint(step int64, tensors []tensorfile.Tensor, state any, fill func(i int, w io.Writer) error) error {
	if err := d.writable(); err != nil {
		return err
	}
	if err := d.saveCheckpoint(step, tensors, state, fill); err != nil {
		return fmt.Errorf("saving the checkpoint of step %d: %w", step, err)
	}
	d.info.Step, d.info.CheckpointStep = step, step
	return d.writeInfo()
}

func (d *Dir) saveCheckpoint(step int64, tensors []tensorfile.Tensor, state any, fill func(int, io.Writer) error) error {
	if err := d.log.advance(step); err != nil {
		return err
	}
	if err := d.log.sync(); err != nil {
		return err
	}
	return saveStep(filepath.Join(d.path, checkpointDir), step, checkpointsKept, func(path string) error {
		return atomicfile.Write(path, func(w io.Writer) error {
			return cmp.Or(writeCheckpoint(w, position{step, d.log.rows}, tensors, state, fill), d.claim.check())
		})
	})
}

// WriteCheckpoint is [Dir.StreamCheckpoint] for a checkpoint that belongs to no folder.
func WriteCheckpoint(w io.Writer, step int64, tensors []tensorfile.Tensor, state any, fill func(i int, w io.Writer) error) error {
	return writeCheckpoint(w, position{step: step}, tensors, state, fill)
}

func writeCheckpoint(file io.Writer, at position, tensors []tensorfile.Tensor, state any, fill func(int, io.Writer) error) error {
	stateJSON, err := json.Marshal(state)
	if err != nil {
		return err
	}
	metadata := map[string]string{
		"format": checkpointFormat, "version": strconv.Itoa(checkpointVersion),
		"step": strconv.FormatInt(at.step, 10), "log_rows": strconv.Itoa(at.rows), "state": string(stateJSON),
	}
	all := append(slices.Clip(tensors), tensorfile.Tensor{Name: checksumName, DType: tensorfile.Uint8, Shape: []int{crc32.Size}})
	sum := crc32.New(castagnoli)
	return tensorfile.StreamSafetensors(io.MultiWriter(file, sum), all, metadata, func(i int, w io.Writer) error {
		if i < len(tensors) {
			return fill(i, w)
		}
		return binary.Write(w, binary.LittleEndian, sum.Sum32())
	})
}

// newestCheckpoint returns nil only for a run that never had a checkpoint.
func (d *Dir) newestCheckpoint() (*Checkpoint, error) {
	dir := filepath.Join(d.path, checkpointDir)
	files, err := stepFiles(dir)
	if err != nil {
		return nil, err
	}
	var problem error
	if recorded := d.previous.CheckpointStep; recorded > 0 && (len(files) == 0 || files[len(files)-1].Step < recorded) {
		problem = fmt.Errorf("%s: the checkpoint of step %d is missing", dir, recorded)
	}
	for _, file := range slices.Backward(files) {
		checkpoint, err := readCheckpoint(file)
		if !errors.Is(err, errDamaged) {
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

func readCheckpoint(file StepFile) (*Checkpoint, error) {
	c, err := readCheckpointFile(file.Path)
	if err == nil && c.Step != file.Step {
		return nil, fmt.Errorf("%s is %w (it is not the checkpoint of that step)", file.Path, errDamaged)
	}
	return c, err
}

func readCheckpointFile(path string) (*Checkpoint, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseCheckpoint(data, path)
}

// DecodeCheckpoint reads what [WriteCheckpoint] wrote. Messages call it by name.
func DecodeCheckpoint(r io.Reader, name string) (*Checkpoint, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parseCheckpoint(data, name)
}

func parseCheckpoint(data []byte, path string) (*Checkpoint, error) {
	damaged := func(cause any) error { return fmt.Errorf("%s is %w (%v)", path, errDamaged, cause) }
	tensors, metadata, err := tensorfile.ParseSafetensors(data)
	if err != nil {
		return nil, damaged(err)
	}
	// The checksum comes first, as damage can look like a version. A later format may have none.
	last, end := len(tensors)-1, len(data)-crc32.Size
	hasChecksum := last >= 0 && tensors[last].Name == checksumName
	if hasChecksum && crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, damaged("its checksum does not match")
	}
	if version, _ := strconv.Atoi(metadata["version"]); metadata["format"] == checkpointFormat && version > checkpointVersion {
		return nil, newerFormat(path, version, checkpointVersion)
	}
	rows, errRows := strconv.Atoi(metadata["log_rows"])
	step, errStep := strconv.ParseInt(metadata["step"], 10, 64)
	if errRows != nil || errStep != nil || !hasChecksum {
		return nil, damaged("it is not a checkpoint of a run")
	}
	return &Checkpoint{step, path, tensors[:last], json.RawMessage(metadata["state"]), rows}, nil
}

// ReadCheckpoint returns the checkpoint in a file, or the newest of the run in a folder, without taking that.
func ReadCheckpoint(path string) (*Checkpoint, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return readCheckpointFile(path)
	}
	files, err := stepFiles(filepath.Join(path, checkpointDir))
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no checkpoint", path)
	}
	return readCheckpoint(files[len(files)-1])
}
