package data

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/hdf5"
)

// A tableStore is arrays that were opened, or made, beforehand.
type tableStore struct {
	arrays map[string]*array
	files  []store
}

func (s *tableStore) Kind(name string) (hdf5.Kind, error) {
	if s.arrays[name] != nil {
		return hdf5.Dataset, nil
	}
	return hdf5.Missing, nil
}

func (s *tableStore) List(string) ([]string, error)       { return slices.Sorted(maps.Keys(s.arrays)), nil }
func (s *tableStore) Text(string, string) (string, error) { return "", nil }
func (s *tableStore) array(name string) (*array, error)   { return new(*s.arrays[name]), nil }

func (s *tableStore) Close() (err error) {
	for _, file := range s.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// heldArray returns an array whose values come, in pieces, from a function.
func heldArray(dtype string, shape []int, pieces func() ([][]float32, error)) *array {
	return &array{shape: shape, dtype: dtype, scan32: scanHeld[float32](pieces), scan64: scanHeld[float64](pieces)}
}

func scanHeld[T float32 | float64](pieces func() ([][]float32, error)) scanner[T] {
	return func(into func(int) []T) (total float64, err error) {
		all, err := pieces()
		for _, piece := range all {
			block := into(len(piece))
			for i, x := range piece {
				block[i] = T(x)
			}
			total += sum(piece)
		}
		return total, err
	}
}

// ringNames are the archives in a saved replay buffer of the Overcooked-AI trainer, each with one array.
var ringNames = []string{"state", "next_state", "action", "reward", "done"}

func isRingFolder(dir string) bool {
	return slices.ContainsFunc(ringNames, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name+".npz"))
		return err == nil
	})
}

// openRing opens such a folder. Its info.txt, if it has one, says how much of the ring was filled and
// where its oldest row is.
func openRing(dir string, o *Options) (_ *tableStore, err error) {
	s := &tableStore{arrays: map[string]*array{}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	for _, name := range ringNames {
		a, err := s.openMember(filepath.Join(dir, name+".npz"), o)
		if err != nil {
			return nil, refusal(name+".npz", "%v", err)
		}
		if s.arrays[name] = a; len(a.shape) < 2 || a.rows() != s.arrays["state"].rows() {
			return nil, refusal(name+".npz", "has the shape %v, but state.npz has %v, and each needs a row a step and then an axis for the agents; save the buffer again",
				a.shape, s.arrays["state"].shape)
		}
	}
	rows := s.arrays["state"].rows()
	info := struct{ Size, Idx int }{Size: rows}
	text, err := os.ReadFile(filepath.Join(dir, "info.txt"))
	if err == nil {
		err = json.Unmarshal(text, &info)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) || info.Size < 0 || info.Idx < 0 {
		return nil, refusal("info.txt", "is not JSON with the counts size and idx; repair it, or remove it to read every row")
	}
	if size := min(info.Size, rows); size < rows || info.Idx%max(1, size) != 0 {
		for name, a := range s.arrays {
			s.arrays[name] = unrolled(a, size, min(info.Idx, size))
		}
	}
	return s, nil
}

func (s *tableStore) openMember(path string, o *Options) (*array, error) {
	file, err := openStore(path, o)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("is missing; a saved buffer has an archive for each of %s", listed(ringNames))
	} else if err != nil {
		return nil, err
	}
	s.files = append(s.files, file)
	names, err := file.List("")
	if _, isNPZ := file.(*npzStore); !isNPZ || len(names) != 1 || err != nil {
		return nil, errors.New("must be a NumPy archive with one array")
	}
	return file.array(names[0])
}

// unrolled returns the first size rows of a ring, from the oldest on.
func unrolled(ring *array, size, oldest int) *array {
	width := ring.width()
	return heldArray(ring.dtype, append([]int{size}, ring.shape[1:]...), func() ([][]float32, error) {
		if err := requireMemory(4 * float64(ring.rows()) * float64(width)); err != nil {
			return nil, fmt.Errorf("its values %w", err)
		}
		values := make([]float32, ring.rows()*width)
		rest := values
		_, err := ring.scan32(func(n int) (block []float32) {
			block, rest = rest[:n], rest[n:]
			return block
		})
		return [][]float32{values[oldest*width : size*width], values[:oldest*width]}, err
	})
}

// ring plans a saved buffer. Its trainer stores a time limit as "done", and its tasks have no other ending.
func (p *plan) ring(root *finder, s *tableStore, options *Options) error {
	o := *options
	if p.Layout, p.agents = "npz-folder", s.arrays["state"].shape[1]; o.Terminals == "" && o.Timeouts == "" {
		o.Timeouts = "done"
	}
	if strings.Contains(s.arrays["action"].dtype, "int") {
		p.actionType = discrete
	}
	return p.table(root, &o)
}
