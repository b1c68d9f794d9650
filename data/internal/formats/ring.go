package formats

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/data/internal/source"
	"github.com/forage-rl/forage/data/internal/table"
	"github.com/forage-rl/forage/internal/textfile"
)

// ringNames are the archives in a saved replay buffer of the Overcooked-AI trainer, each with one array.
var ringNames = []string{"state", "next_state", "action", "reward", "done"}

func init() {
	source.Container{Name: "ring", Recognises: isRing, Open: openRing, Flat: planRing, Files: ringFiles}.Register()
}

func ringFiles(dir string) (files []string) {
	for _, name := range ringNames {
		files = append(files, filepath.Join(dir, name+".npz"))
	}
	return append(files, filepath.Join(dir, "info.txt"))
}

func isRing(dir string, _ []byte) bool {
	return slices.ContainsFunc(ringFiles(dir)[:len(ringNames)], isFile)
}

// openRing opens such a folder. Its info.txt, if it has one, says how much of the ring was filled and
// where its oldest row is.
func openRing(p *source.Plan) (err error) {
	s, dir, arrays := source.NewTree(), p.Path, map[string]*source.Array{}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	for _, name := range ringNames {
		a, err := onlyArray(filepath.Join(dir, name+".npz"), s)
		if err != nil {
			return source.Refusal(name+".npz", "%v", err)
		}
		if arrays[name] = a; len(a.Shape) < 2 || a.Rows() != arrays["state"].Rows() {
			return source.Refusal(name+".npz", "has the shape %v, but state.npz has %v, and each needs a row a step and then an axis for the agents; save the buffer again",
				a.Shape, arrays["state"].Shape)
		}
	}
	rows := arrays["state"].Rows()
	info := struct{ Size, Idx int }{Size: rows}
	text, err := textfile.Read(filepath.Join(dir, "info.txt"), 1<<20)
	if err == nil {
		err = json.Unmarshal([]byte(text), &info)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) || info.Size < 0 || info.Idx < 0 {
		return source.Refusal("info.txt", "is not JSON with the counts size and idx; repair it, or remove it to read every row")
	}
	size := min(info.Size, rows)
	for name, a := range arrays {
		if oldest := info.Idx % max(1, size); size < rows || oldest > 0 {
			a = unrolled(a, size, oldest)
		}
		s.Hold(name, a)
	}
	p.Store, p.Layout, p.Agents = s, "npz-folder", arrays["state"].Shape[1]
	if strings.Contains(arrays["action"].Type, "int") {
		p.ActionType = source.Discrete
	}
	return nil
}

// onlyArray opens an archive, which the owner is to close.
func onlyArray(path string, owner *source.Tree) (*source.Array, error) {
	archive, err := openArchive(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("is missing; a saved buffer has an archive for each of %s", source.Listed(ringNames))
	} else if err != nil {
		return nil, err
	}
	owner.Files = append(owner.Files, archive)
	names, _ := archive.List("")
	if len(names) != 1 {
		return nil, errors.New("must be a NumPy archive with one array")
	}
	return archive.Array(names[0])
}

// unrolled returns the first size rows of a ring, from the oldest on.
func unrolled(ring *source.Array, size, oldest int) *source.Array {
	width := ring.Width()
	return source.HeldArray(ring.Type, append([]int{size}, ring.Shape[1:]...), func() ([][]float32, error) {
		if err := table.RequireMemory(4 * float64(ring.Rows()) * float64(width)); err != nil {
			return nil, fmt.Errorf("its values %w", err)
		}
		values := make([]float32, ring.Rows()*width)
		_, err := ring.ReadInto(values)
		return [][]float32{values[oldest*width : size*width], values[:oldest*width]}, err
	})
}

// planRing takes "done" for a timeout: the trainer stores its time limit so, and its tasks have no other ending.
func planRing(p *source.Plan, root *source.Finder) error {
	if o := *p.Options; o.Terminals == "" && o.Timeouts == "" {
		o.Timeouts, p.Options = "done", &o
	}
	return p.FlatTable(root)
}
