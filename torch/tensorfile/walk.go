package tensorfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/forage-rl/forage/torch/tensorfile/internal/pickle"
)

const (
	maxDepth   = 200
	maxName    = 4096
	maxTensors = 250_000
	maxSteps   = 1 << 24 // shared containers can make a small file spell out any number of paths
)

// walker lists the tensors that can be reached from a saved object.
type walker struct {
	*reader
	arrays  bool // whether NumPy arrays count
	tensors []Tensor
	path    []string
	open    map[*pickle.Object]int // the depth of each object on the path
	seen    map[*pickle.Object]bool
	barren  map[*pickle.Object]bool
	steps   int
}

// file lists the tensors under each root. The first is the saved object.
func (r *reader) file(format string, roots ...field) (*File, error) {
	w := walker{
		reader: r, arrays: format == "pickle",
		open: map[*pickle.Object]int{}, seen: map[*pickle.Object]bool{}, barren: map[*pickle.Object]bool{},
	}
	for i, root := range roots {
		if i > 0 {
			w.path = []string{root.name}
		}
		if err := w.visit(root.value, -1); err != nil {
			return nil, err
		}
	}
	slices.Sort(r.devices)
	return &File{Format: format, Tensors: w.tensors, Devices: r.devices, Root: roots[0].value}, nil
}

// visit walks v. The path last went through an attribute at the depth lastAttribute.
//
// Instances often point back at their owners, so an attribute that leads to an object on the path,
// or to an instance that was listed already, is passed over. A container or module that holds
// itself as an item has no finite list of names, and is an error.
func (w *walker) visit(v Value, lastAttribute int) error {
	o, depth := v.object(), len(w.path)
	switch at, isOpen := w.open[o]; {
	case o == &notAnObject || w.barren[o]:
		return nil
	case v.isTensor():
		return w.add(w.tensorView(v))
	case strings.HasPrefix(o.Class, "numpy."):
		if !w.arrays {
			return nil
		}
		if array, err := arrayView(v); !errors.Is(err, errNoArray) {
			return w.add(array, err)
		}
	case isOpen && at > lastAttribute:
		return fmt.Errorf("%q contains itself: a cycle has no list of tensors", w.name())
	case isOpen, w.seen[o] && o.State != nil && len(o.Pairs) == 0 && lastAttribute == depth-1:
		return nil
	case depth > maxDepth:
		return fmt.Errorf("%.60q… is nested more than %d deep", w.name(), maxDepth)
	}
	w.open[o], w.seen[o] = depth, true
	defer delete(w.open, o)
	before := len(w.tensors)
	state := Value{o.State}
	if err := w.step(len(state.object().Pairs) + len(state.item(0).object().Pairs) + len(state.item(1).object().Pairs)); err != nil {
		return err
	}
	for f := range v.fields {
		if err := w.step(1); err != nil {
			return err
		}
		last := lastAttribute
		if f.attribute {
			last = depth
		}
		w.path = append(w.path[:depth], f.name[:min(len(f.name), maxName+1)])
		if err := w.visit(f.value, last); err != nil {
			return err
		}
	}
	w.barren[o] = len(w.tensors) == before
	return nil
}

func (w *walker) step(n int) error {
	if w.steps += n; w.steps > maxSteps {
		return fmt.Errorf("it has more than %d items, counting shared ones each time they appear", maxSteps)
	}
	return nil
}

func (w *walker) name() string { return strings.Join(w.path, ".") }

func (w *walker) add(v view, err error) error {
	name, size := w.name(), 0
	switch {
	case len(name) > maxName:
		return fmt.Errorf("the name %.60q… is longer than %d bytes", name, maxName)
	case len(w.tensors) == maxTensors:
		return fmt.Errorf("it has more than %d tensors, counting shared ones each time they appear", maxTensors)
	}
	if err == nil {
		size, err = v.byteSize()
	}
	if err == nil {
		err = cmp.Or(w.spend(size), w.spend(len(name)+16*len(v.shape)))
	}
	if err != nil {
		return fmt.Errorf("tensor %q: %w", name, err)
	}
	t := v.tensor()
	t.Name = name
	w.tensors = append(w.tensors, t)
	return nil
}
