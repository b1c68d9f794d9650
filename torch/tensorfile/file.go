package tensorfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/forage-rl/forage/internal/memory"
	"github.com/forage-rl/forage/internal/zipfile"
)

// File is the contents of a checkpoint.
type File struct {
	// Format is "torch-zip", "torch-legacy", "torchscript", "safetensors" or "pickle".
	Format string
	// Tensors has every tensor in the order saved, under nested keys joined with dots.
	// Those of a module have their state-dict names. NumPy arrays count only in a plain pickle.
	Tensors []Tensor
	// Devices are where the tensors were when saved, such as "cuda:0". It makes no difference to them.
	Devices []string
	// Metadata is that of a safetensors file.
	Metadata map[string]string
	// Root is the saved Python object, for what is not a tensor. Safetensors has none.
	Root Value
	// Code is the source text in a TorchScript archive, by module, such as "__torch__.torch.nn.functional".
	Code map[string]string
}

// Open reads a checkpoint of any format, which it tells from the content.
func Open(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	// A large file of some other format is refused without being read.
	var data bytes.Buffer
	if _, err := data.ReadFrom(io.LimitReader(in, 512)); err != nil {
		return nil, err
	}
	if err := checkStart(data.Bytes()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if info, err := in.Stat(); err == nil {
		if size, free := float64(info.Size()), memory.Available(); size > free {
			return nil, fmt.Errorf("%s has %.3g GB, and %.3g GB of memory are available to read it into", path, size/1e9, free/1e9)
		}
		data.Grow(int(info.Size()))
	}
	if _, err := data.ReadFrom(in); err != nil {
		return nil, err
	}
	f, err := Parse(data.Bytes())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Parse is [Open] for a file in memory, which the tensors may share.
func Parse(data []byte) (*File, error) {
	switch err := checkStart(data); {
	case err != nil:
		return nil, err
	case zipfile.Is(data):
		return newReader(data).zip(data)
	case isSafetensors(data):
		tensors, metadata, err := ParseSafetensors(data)
		if err != nil {
			return nil, err
		}
		return &File{Format: "safetensors", Tensors: tensors, Metadata: metadata}, nil
	default:
		return newReader(data).pickles(data)
	}
}

var errNoCheckpoint = fmt.Errorf("%w: not from torch.save, and neither safetensors nor a pickle", ErrFormat)

// checkStart refuses what the first bytes show to be no checkpoint.
func checkStart(data []byte) error {
	if len(data) == 0 {
		return errors.New("the file is empty")
	}
	if zipfile.Is(data) || isSafetensors(data) {
		return nil
	}
	for _, other := range otherFormats {
		if len(data) > other.offset && bytes.HasPrefix(data[other.offset:], []byte(other.magic)) {
			return fmt.Errorf("%w: it is %s", ErrFormat, other.advice)
		}
	}
	if !strings.Contains("\x80(}])cL\x8a", string(data[:1])) { // how pickles start, with or without a protocol number
		return errNoCheckpoint
	}
	return nil
}

// otherFormats are files that people mistake for checkpoints.
var otherFormats = []struct {
	offset        int
	magic, advice string
}{
	{0, "version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
	{0, "\x89HDF\r\n", "HDF5, not a PyTorch or safetensors checkpoint"},
	{0, "\x1f\x8b\x08", "compressed with gzip; unpack it first"},
	{257, "ustar\x00", "a tar archive; unpack it or, if an early PyTorch wrote it, save it again with a newer one"},
	{257, "ustar  \x00", "a tar archive; unpack it first"},
}

// Tensor returns the tensor of that name.
func (f *File) Tensor(name string) (Tensor, bool) {
	i := slices.IndexFunc(f.Tensors, func(t Tensor) bool { return t.Name == name })
	if i < 0 {
		return Tensor{}, false
	}
	return f.Tensors[i], true
}
