package folder

import (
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

	"github.com/forage-rl/forage/torch/tensorfile"
)

const (
	checkpointFormat  = "forage-checkpoint"
	checkpointVersion = 2

	// The last tensor is the checksum of every byte before it. So the file is written in one pass,
	// and is still ordinary safetensors.
	checksumName = "forage.crc32c"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrDamaged is wrapped by the error for a checkpoint that is not whole.
var ErrDamaged = errors.New("damaged")

// Checkpoint is what was saved at a step.
type Checkpoint struct {
	Step    int64
	Path    string
	Tensors []tensorfile.Tensor // In the order in which they were saved.
	State   json.RawMessage
	LogRows int // How many came before it.
}

// Contents is what a checkpoint is to hold. The tensors need not be in memory all at once: their Data
// is ignored, and Fill is called for each in turn, to write its bytes in any pieces.
type Contents struct {
	Step    int64
	Tensors []tensorfile.Tensor
	Fill    func(i int, w io.Writer) error
	State   any // for encoding/json
}

// WriteCheckpoint writes one that comes after so many rows of the log.
func WriteCheckpoint(file io.Writer, c Contents, logRows int) error {
	stateJSON, err := json.Marshal(c.State)
	if err != nil {
		return err
	}
	metadata := map[string]string{
		"format": checkpointFormat, "version": strconv.Itoa(checkpointVersion),
		"step": strconv.FormatInt(c.Step, 10), "log_rows": strconv.Itoa(logRows), "state": string(stateJSON),
	}
	all := append(slices.Clip(c.Tensors), tensorfile.Tensor{Name: checksumName, DType: tensorfile.Uint8, Shape: []int{crc32.Size}})
	sum := crc32.New(castagnoli)
	return tensorfile.StreamSafetensors(io.MultiWriter(file, sum), all, metadata, func(i int, w io.Writer) error {
		if i < len(c.Tensors) {
			return c.Fill(i, w)
		}
		return binary.Write(w, binary.LittleEndian, sum.Sum32())
	})
}

// ReadStep reads a checkpoint that is named for its step.
func ReadStep(file StepFile) (*Checkpoint, error) {
	c, err := readCheckpointFile(file.Path)
	if err == nil && c.Step != file.Step {
		return nil, fmt.Errorf("%s is %w (it is not the checkpoint of that step)", file.Path, ErrDamaged)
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
	damaged := func(cause any) error { return fmt.Errorf("%s is %w (%v)", path, ErrDamaged, cause) }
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
	version, _ := strconv.Atoi(metadata["version"])
	if metadata["format"] == checkpointFormat && version > checkpointVersion {
		return nil, NewerFormat(path, version, checkpointVersion)
	}
	rows, errRows := strconv.Atoi(metadata["log_rows"])
	step, errStep := strconv.ParseInt(metadata["step"], 10, 64)
	if errRows != nil || errStep != nil || !hasChecksum {
		return nil, damaged("it is not a checkpoint of a run")
	}
	c := &Checkpoint{step, path, tensors[:last], json.RawMessage(metadata["state"]), rows}
	if version == 1 {
		if err := c.migrate(); err != nil {
			return nil, damaged(err)
		}
	}
	return c, nil
}

// ReadCheckpoint returns the checkpoint in a file, or the newest of the run in a folder, without taking that.
func ReadCheckpoint(path string) (*Checkpoint, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return readCheckpointFile(path)
	}
	files, err := StepFiles(filepath.Join(path, CheckpointDir))
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no checkpoint", path)
	}
	return ReadStep(files[len(files)-1])
}
