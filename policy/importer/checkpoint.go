package importer

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/forage-rl/forage/internal/zipfile"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// Checkpoint is a file of tensors, which a tool may have wrapped together with its settings.
type Checkpoint struct {
	*tensorfile.File
	// Wrapper is "sb3-zip" or "d3rlpy" if File was inside such a file, and otherwise empty.
	Wrapper string

	path     string
	settings []byte // the wrapper's JSON
}

const (
	wrapperSB3 = "sb3-zip"
	wrapperD3  = "d3rlpy"
)

// Open is [tensorfile.Open] that also looks inside a Stable-Baselines3 zip, for its policy.pth,
// and inside a d3rlpy .d3 file.
func Open(path string) (*Checkpoint, error) {
	file, err := tensorfile.Open(path)
	c := &Checkpoint{File: file, path: path}
	switch {
	case errors.Is(err, tensorfile.ErrFormat) && startsLikeZip(path):
		err = c.unwrapSB3()
	case err != nil:
		return nil, err
	default:
		err = c.unwrapD3()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func startsLikeZip(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 4))
	return zipfile.Is(start)
}

func (c *Checkpoint) unwrapSB3() error {
	data, err := os.ReadFile(c.path)
	if err != nil {
		return err
	}
	archive, err := zipfile.Open(data)
	if err != nil {
		return err
	}
	switch {
	case archive.Has("parameter_list"):
		return errors.New("it is from the TensorFlow Stable-Baselines, not Stable-Baselines3, and cannot be read")
	case !archive.Has("policy.pth"):
		return fmt.Errorf("%w: a zip from neither torch.save nor Stable-Baselines3; if a checkpoint is inside, unpack it", tensorfile.ErrFormat)
	}
	if c.settings, err = archive.Read("data"); err != nil {
		return err
	}
	if data, err = archive.Read("policy.pth"); err != nil {
		return err
	}
	return c.unwrap(wrapperSB3, "policy.pth", data)
}

func (c *Checkpoint) unwrapD3() error {
	weights, hasWeights := c.Root.Get("torch").Bytes()
	settings, hasSettings := c.Root.Get("config").Text()
	if !hasWeights || !hasSettings {
		return nil
	}
	c.settings = []byte(settings)
	return c.unwrap(wrapperD3, "its weights", weights)
}

func (c *Checkpoint) unwrap(wrapper, member string, data []byte) (err error) {
	c.Wrapper = wrapper
	if c.File, err = tensorfile.Parse(data); err != nil {
		return fmt.Errorf("%s: %w", member, err)
	}
	return nil
}
