package data

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/internal/textfile"
)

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
	text, err := textfile.Read(filepath.Join(dir, "info.txt"), 1<<20)
	if err == nil {
		err = json.Unmarshal([]byte(text), &info)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) || info.Size < 0 || info.Idx < 0 {
		return nil, refusal("info.txt", "is not JSON with the counts size and idx; repair it, or remove it to read every row")
	}
	size := min(info.Size, rows)
	if oldest := info.Idx % max(1, size); size < rows || oldest > 0 {
		for name, a := range s.arrays {
			s.arrays[name] = unrolled(a, size, oldest)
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
